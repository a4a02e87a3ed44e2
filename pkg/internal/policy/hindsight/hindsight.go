// Package hindsight decides inputs of which parts were withheld from the record.
//
// It finds out whether a team's rules depend on the withheld values, and asks the policy's decider for the
// mildest and the strictest verdict that they could give. An [Analysis] never changes.
package hindsight

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// An Analysis is a policy that is prepared for records.
type Analysis struct {
	*policy.Policy
	decider   *policy.Decider
	reads     []ast.Ref // what the team's rules may read of the input
	readsTime bool
	lookups   map[ast.Var]ast.Ref
	sets      map[string]*messageSet // by the name of their rules
}

// Bounds are the decisions between which the real one lies, whatever the withheld values were.
type Bounds struct {
	Mildest, Strictest policy.Decision
	Readers            []policy.Place // where rules read withheld values that they may depend on
}

// New analyses a policy.
func New(ctx context.Context, p *policy.Policy) (*Analysis, error) {
	reachable := p.Program().Reachable(append(p.TeamRules(policy.RefusingRuleNames...), p.TeamRules(policy.RedactRule)...))
	a := &Analysis{
		Policy:  p,
		decider: p.Decider().IgnoringExpiry().NamingNoRules(),
		reads:   reachable.RefsTo(ast.InputRootRef),
		lookups: findLookups(reachable),
		sets:    map[string]*messageSet{},
	}
	if p.HasExpiries() {
		a.reads = append(a.reads, policy.InputRef("/time"))
	}
	a.readsTime = a.Reads("/time")
	for _, name := range policy.RefusingRuleNames {
		if len(p.TeamRules(name)) == 0 {
			continue
		}
		set, err := prepareSet(ctx, p.Program(), name)
		if err != nil {
			return nil, err
		}
		a.sets[name] = set
	}
	return a, nil
}

// Decider returns one for questions about the past, on which the policy's expiry has no bearing. It names no rules.
func (a *Analysis) Decider() *policy.Decider { return a.decider }

// ReadsTime reports whether a verdict may depend on when the call was made.
func (a *Analysis) ReadsTime() bool { return a.readsTime }

// Reads reports whether a team's rule may read the part of the input at a JSON pointer.
func (a *Analysis) Reads(pointer string) bool {
	return engine.OverlapsAny(policy.InputRef(pointer), a.reads)
}

// Bound decides an input whose values at these JSON pointers are stand-ins.
// It covers the team's rules. What the library reads, the caller must vary.
func (a *Analysis) Bound(ctx context.Context, in *policy.Input, withheld []string) Bounds {
	var unknown []ast.Ref
	for _, pointer := range withheld {
		if a.Reads(pointer) {
			unknown = append(unknown, policy.InputRef(pointer))
		}
	}
	if unknown == nil {
		return a.exactly(ctx, in)
	}

	input := a.decider.Completed(ctx, in).Value()
	fewest, most := map[string]ast.Value{}, map[string]ast.Value{}
	var readers []policy.Place
	isExact := !a.decider.Redacts() // a redact rule refuses nothing, but could fail on a stand-in
	for name, set := range a.setsAt(in) {
		messages := a.boundSet(ctx, set, input, unknown)
		fewest[name] = messages.certain
		most[name] = messages.possible
		readers = append(readers, messages.readers...)
		isExact = isExact && messages.isExact
	}
	if isExact {
		return a.exactly(ctx, in)
	}
	return Bounds{Mildest: a.decider.Suppose(ctx, in, fewest), Strictest: a.decider.Suppose(ctx, in, most), Readers: readers}
}

// BoundFromStart is [Analysis.Bound] for a request that also needs its server to start.
func (a *Analysis) BoundFromStart(ctx context.Context, in *policy.Input, withheld []string) Bounds {
	bounds := a.Bound(ctx, in, withheld)
	if a.sets["hide"] == nil {
		return bounds
	}
	withheld = slices.DeleteFunc(slices.Clone(withheld), func(pointer string) bool { return !isKnownAtStart(pointer) })
	for _, question := range in.StartQuestions() {
		start := a.Bound(ctx, question, withheld)
		bounds.Mildest = stricter(bounds.Mildest, start.Mildest)
		bounds.Strictest = stricter(bounds.Strictest, start.Strictest)
		bounds.Readers = append(bounds.Readers, start.Readers...)
	}
	return bounds
}

// isKnownAtStart reports whether the question about starting a server has the part of the input at a JSON pointer.
func isKnownAtStart(pointer string) bool {
	return strings.HasPrefix(pointer, "/user") || strings.HasPrefix(pointer, "/server") || pointer == "/client"
}

// stricter gives a request the refusal of its server's start, unless it is denied already.
func stricter(request, start policy.Decision) policy.Decision {
	isDenied := !request.Allow && request.Reason != policy.ApprovalRequired
	if !start.Allow && !isDenied {
		request.Allow = false
		request.Reason = start.Reason
		request.Messages = start.Messages
	}
	return request
}

// setsAt yields the sets that the library asks at an input's phase, in a fixed order.
func (a *Analysis) setsAt(in *policy.Input) iter.Seq2[string, *messageSet] {
	return func(yield func(string, *messageSet) bool) {
		for _, name := range policy.RefusingRuleNames {
			isAsked := name == "hide" || in.Phase == policy.Call
			if isAsked && a.sets[name] != nil && !yield(name, a.sets[name]) {
				return
			}
		}
	}
}

func (a *Analysis) exactly(ctx context.Context, in *policy.Input) Bounds {
	decision := a.decider.Decide(ctx, in).Decision(nil)
	return Bounds{Mildest: decision, Strictest: decision}
}

// RefusesSomeHistory reports whether a call would not be allowed after calls with some combination of labels.
func (a *Analysis) RefusesSomeHistory(ctx context.Context, in policy.Input) bool {
	for combination := range 1 << len(policy.Labels) {
		in.History.Labels = nil
		for i, label := range policy.Labels {
			if combination&(1<<i) != 0 {
				in.History.Labels = append(in.History.Labels, label)
			}
		}
		if !a.decider.Decide(ctx, &in).Allowed() {
			return true
		}
	}
	return false
}
