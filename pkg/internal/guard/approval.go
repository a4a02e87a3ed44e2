package guard

import (
	"context"
	"errors"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
)

// A Pass is what a call has already obtained, and need not obtain again. The zero value is nothing.
type Pass struct {
	approver *state.Approver // nil if nobody has approved the call
	RatePaid bool            // an earlier round of the call took its place in the rate
	binding  string
}

// ApprovedBy returns the id of whoever approved the call, or "".
func (p Pass) ApprovedBy() string { return p.by().ID }

// VerifiedApprover returns what the policy is told of whoever approved the call: nil unless a token proved it.
func (p Pass) VerifiedApprover() *policy.Approver {
	by := p.by()
	if !by.Verified {
		return nil
	}
	return &policy.Approver{ID: by.ID, Groups: by.Groups, Verified: true}
}

func (p Pass) by() state.Approver {
	if p.approver == nil {
		return state.Approver{}
	}
	return *p.approver
}

// Covers reports whether a pass was given for this very call. A new policy may route its name to another tool.
func (p Pass) Covers(call Call) bool { return p == Pass{} || p.binding == call.binding() }

// SpendApproval uses up the approval that a person has given for a call. Without one, the pass is unchanged.
func (g *Guard) SpendApproval(ctx context.Context, call Call, pass Pass) (Pass, *policy.Refusal) {
	binding := call.binding()
	approver, err := g.store.Spend(ctx, binding)
	if approver.ID != "" && err == nil {
		pass.approver = &approver
		pass.binding = binding
	}
	return pass, g.refusalFor(ctx, call, err)
}

// A Hold is why a call needs approval.
type Hold struct {
	Reasons        []string
	UnknownTargets []string
	Second         *state.SecondPerson
}

// Describe returns a call as a person is shown it.
func (g *Guard) Describe(call Call, hold Hold) state.Approval {
	name := call.Name
	if call.Kind != policy.KindResource {
		name = call.Server + "." + name
	}
	cleaner := journal.WithoutSecrets(g.masker) // it is stored, and others than the caller may be shown it
	approval := state.Approval{
		ID: call.ID, User: call.User, Server: call.Server,
		Name: cleaner.Text(name), Args: cleaner.Data(args.Encode(call.Args)),
		Targets: g.rememberable(hold.UnknownTargets), Second: hold.Second,
	}
	for _, reason := range hold.Reasons {
		approval.Reasons = append(approval.Reasons, cleaner.Text(reason))
	}
	return approval
}

// AwaitApproval puts a call among those that wait for a person. If the same call waits already, it has that one's id.
func (g *Guard) AwaitApproval(ctx context.Context, call Call, hold Hold) (state.Approval, *policy.Refusal) {
	approval := g.Describe(call, hold)
	id, err := g.store.Hold(ctx, call.binding(), approval)
	approval.ID = id
	return approval, g.refusalFor(ctx, call, err)
}

// Answer approves or declines a call that waits, in the name of a person. It is recorded before it takes effect.
func (g *Guard) Answer(ctx context.Context, decider *policy.Decider, approval state.Approval, by state.Approver, yes bool) error {
	if err := approval.CheckApprover(by); yes && err != nil {
		return err
	}
	name := strings.TrimPrefix(approval.Name, approval.Server+".")
	unrecorded := g.journal.Event(decider, audit.Record{
		Event: audit.ApprovalEvent, Call: approval.ID, User: approval.User, Server: approval.Server,
		Name: journal.WithoutQueries(name), Decision: audit.Verdict(yes), By: by.ID,
	})
	if unrecorded != nil {
		return unrecorded
	}
	return g.store.Answer(ctx, approval.ID, by, yes)
}

// A Reply is what a person says about a call that waits.
type Reply struct {
	Yes      bool
	Remember bool // its unknown targets; it counts only with Yes
}

// RecordApproval takes the answer that the caller gave in their own client.
func (g *Guard) RecordApproval(ctx context.Context, decider *policy.Decider, call Call, approval state.Approval, reply Reply) *policy.Refusal {
	err := g.Answer(ctx, decider, approval, state.Approver{ID: call.User}, reply.Yes)
	if err == nil && reply.Yes && reply.Remember {
		err = g.RememberTargets(ctx, decider, approval, call.User)
	}
	if unrecorded, isRefusal := errors.AsType[*policy.Refusal](err); isRefusal {
		return unrecorded
	}
	if err != nil && !errors.Is(err, state.ErrNotWaiting) {
		return g.refusalFor(ctx, call, err)
	}
	if !reply.Yes {
		return policy.Refuse(policy.ApprovalRequired, "the person who was asked did not approve it")
	}
	return nil
}
