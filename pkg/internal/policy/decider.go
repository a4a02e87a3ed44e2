package policy

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// A Decider is the only route to Rego: the gate, explain, replay and test all ask one.
// It never changes, and is safe for concurrent use.
type Decider struct {
	policy        *Policy // the main bundle; nil if there is none
	baselines     []Baseline
	needs         needs // of all of them
	stamp         Stamp
	ignoresExpiry bool
	namesNoRules  bool
}

// NewDecider returns a decider for a policy under some baselines. If any of them is nil, it denies everything.
func NewDecider(p *Policy, baselines ...Baseline) *Decider {
	return &Decider{policy: p, baselines: baselines, needs: needsOf(p, baselines), stamp: stampOf(p, baselines)}
}

// Decide answers one question. An evaluation that fails, takes over a second or gives no proper answer is a denial
// with [PolicyError]. Its message says where it failed but not on which value, so it may be logged.
func (d *Decider) Decide(ctx context.Context, in *Input) Verdict {
	if in.User.SignedOut != "" {
		return Verdict{Findings: []Finding{{Reason: SignedOut, Message: in.User.SignedOut}}}
	}
	if lack := d.lack(in.Time); lack != nil {
		return Verdict{Findings: []Finding{*lack}}
	}
	return d.narrow(ctx, in, d.verdict(ctx, d.policy, in))
}

// Decider returns one that asks this policy alone.
func (p *Policy) Decider() *Decider { return NewDecider(p) }

// IgnoringExpiry returns a decider for questions about the past, which the policy's expiry has no bearing on.
func (d *Decider) IgnoringExpiry() *Decider {
	timeless := *d
	timeless.ignoresExpiry = true
	return &timeless
}

// NamingNoRules returns a decider whose verdicts don't say which rules held, and have no warnings.
// It refuses sooner, since finding the rules takes an evaluation of its own.
func (d *Decider) NamingNoRules() *Decider {
	quicker := *d
	quicker.namesNoRules = true
	return &quicker
}

// Suppose returns what the decision would be if the team's sets, such as deny, held these messages.
// A set that is left out is empty. It asks no baseline.
func (d *Decider) Suppose(ctx context.Context, in *Input, messages map[string]ast.Value) Decision {
	if reason := d.Unusable(in.Time); reason != "" {
		return Refuse(NoPolicy, "%s", reason).Decision()
	}
	query, err := d.policy.supposed()
	if err != nil {
		return failed("the policy could not be evaluated")
	}
	sets := ast.NewObject()
	for _, name := range RefusingRuleNames {
		set := messages[name]
		if set == nil {
			set = ast.NewSet()
		}
		sets.Insert(text(name), ast.NewTerm(set))
	}
	input := d.Completed(ctx, in).Value()
	input.Insert(text("supposed"), ast.NewTerm(sets))
	decision := d.policy.decisionOf(query.Eval(ctx, input, engine.Options{Timeout: DecisionTimeout}))
	return d.policy.refuseUnchecked(in, decision)
}

// Unusable says why no policy is in force at a moment, or returns "".
func (d *Decider) Unusable(at time.Time) string {
	if lack := d.lack(at); lack != nil {
		return InLayer(lack.Layer, lack.Message)
	}
	return ""
}

// lack returns the finding on the first layer that is missing or expired at a moment, or nil.
func (d *Decider) lack(at time.Time) *Finding {
	hasExpired := func(p *Policy) bool {
		return !d.ignoresExpiry && !p.Expires.IsZero() && !at.Before(p.Expires.Truncate(time.Second))
	}
	switch {
	case d.policy == nil:
		return &Finding{Reason: NoPolicy, Message: "the host has no valid policy"}
	case hasExpired(d.policy):
		return &Finding{Reason: NoPolicy, Message: "the host's policy has expired"}
	}
	for _, baseline := range d.baselines {
		switch {
		case baseline.Policy == nil:
			return &Finding{Layer: baseline.Name, Reason: NoPolicy, Message: "the host has no valid bundle of it"}
		case hasExpired(baseline.Policy):
			return &Finding{Layer: baseline.Name, Reason: NoPolicy, Message: "its bundle has expired"}
		}
	}
	return nil
}

// Tables returns each server's table, by its name. The caller must not change them.
func (d *Decider) Tables() map[string]*Table {
	if d.policy == nil {
		return nil
	}
	return d.policy.Servers
}

// Table returns a server's table, or nil if it has none.
func (d *Decider) Table(server string) *Table { return d.Tables()[server] }

// A Stamp names a policy in records and refusals.
type Stamp struct {
	Revision string
	Digest   string

	// These are by the name of each baseline, and nil without one. The caller must not change them.
	Baselines       map[string]string
	BaselineDigests map[string]string
}

// NoStamp is the revision and the digest of a decider without a policy.
const NoStamp = "none"

// Stamp names the decider's policy.
func (d *Decider) Stamp() Stamp { return d.stamp }

func stampOf(p *Policy, baselines []Baseline) Stamp {
	stamp := Stamp{Revision: NoStamp, Digest: NoStamp}
	if p != nil {
		stamp = Stamp{Revision: p.Revision, Digest: p.Digest}
	}
	if len(baselines) == 0 {
		return stamp
	}
	stamp.Baselines = map[string]string{}
	stamp.BaselineDigests = map[string]string{}
	for _, baseline := range baselines {
		own := stampOf(baseline.Policy, nil)
		stamp.Baselines[baseline.Name] = own.Revision
		stamp.BaselineDigests[baseline.Name] = own.Digest
	}
	return stamp
}

// verdict evaluates the decision of one of the decider's bundles, and adds what the host needs to act on it.
func (d *Decider) verdict(ctx context.Context, p *Policy, in *Input) Verdict {
	completed, failure := p.complete(ctx, in)
	if failure != nil {
		return Verdict{Findings: findings(*failure, nil)}
	}
	asked := &question{Input: completed}
	decision := p.refuseUnchecked(in, p.ask(ctx, asked))

	verdict := Verdict{Obligations: Obligations{Risk: decision.Risk, ApprovedBy: decision.ApprovedBy}}
	if in.Kind == KindResource {
		verdict.Obligations.Row = p.Row(in.Kind, in.Server.Name, decision.Pattern)
	} else {
		verdict.Obligations.Row = p.Row(in.Kind, in.Server.Name, in.Name)
	}
	verdict.Obligations.Redact = verdict.Obligations.Row.Redactions() | detect.SetOf(decision.Redact...)
	verdict.Obligations.redactByRule = decision.Redact
	if !d.namesNoRules {
		verdict.Rules, verdict.WarnFailure = p.rulesBehind(ctx, asked, decision)
	}
	if decision.Allow {
		verdict.Effect = Allow
		return verdict
	}
	if decision.Reason == ApprovalRequired {
		verdict.Effect = Ask
	}
	verdict.Findings = findings(decision, verdict.Rules)
	return verdict
}

// findings gives each message of a decision its rule.
func findings(decision Decision, fired []FiredRule) []Finding {
	if len(decision.Messages) == 0 {
		return []Finding{{Reason: decision.Reason}}
	}
	found := make([]Finding, len(decision.Messages))
	for i, message := range decision.Messages {
		found[i] = Finding{Reason: decision.Reason, Message: message}
		for _, rule := range fired {
			if rule.Message == message && rule.Name != WarnRule {
				found[i].Rule = rule.Place
				break
			}
		}
	}
	return found
}

// TryCall turns a question about a name into one about a call of it, and decides that as the gate would, schema
// included. It is for commands that make no real call, and so know no credentials. arguments may be nil.
func (d *Decider) TryCall(ctx context.Context, in *Input, arguments jsontext.Value) Decision {
	if arguments != nil {
		parsed, err := args.Parse(arguments)
		if err != nil {
			return d.Decide(ctx, in).Decision(&Refusal{Reason: InvalidArgs, Message: err.Error()})
		}
		d.Table(in.Server.Name).Rows(in.Kind)[in.Name].Strip(parsed)
		in.Args = parsed
	}
	in.Phase = Call
	d.ScanArguments(in, credential.Masker{})
	verdict := d.Decide(ctx, in)
	return verdict.Decision(verdict.Validate(in.Args))
}
