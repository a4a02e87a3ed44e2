package policy

import "context"

// Completed returns the input as Rego gets it, with its client and with its row's risk and labels under this policy.
func (d *Decider) Completed(ctx context.Context, in *Input) *Input {
	completed, _ := d.policy.complete(ctx, in) // the verdict reports a failure
	return completed
}

// complete also returns the decision to give instead, if the row could not be found out.
func (p *Policy) complete(ctx context.Context, in *Input) (completed *Input, failure *Decision) {
	if p.entries == baselineEntries {
		return in, nil // it has no rows, and was given the team's by [Input.ForBaseline]
	}
	if in.Kind != KindResource {
		return in.Completed(p.Row(in.Kind, in.Server.Name, in.Name)), nil
	}
	if !p.needs.row {
		return in.Completed(nil), nil
	}

	// Only the library knows which row a URI has, and it names that row whatever it decides.
	listing := in.Completed(nil)
	listing.Phase = List
	decision := p.ask(ctx, &question{Input: listing})
	if decision.Reason == PolicyError {
		return in.Completed(nil), &decision
	}
	return in.Completed(p.Row(in.Kind, in.Server.Name, decision.Pattern)), nil
}
