package policy

import (
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// A FiredRule is one of a team's hide, deny or ask rules that held.
type FiredRule struct {
	Name  string
	Place Place
}

// Fired returns the team's rules that hold on the way to a decision.
func (p *Policy) Fired(ctx context.Context, in *Input) []FiredRule {
	tracer := &ruleTracer{source: p.source}
	_, _ = evaluate(ctx, p.decision, in.value(), loadTimeout, rego.EvalQueryTracer(tracer)) // Decide reports failures
	return tracer.fired
}

type ruleTracer struct {
	source *source
	fired  []FiredRule
}

func (*ruleTracer) Enabled() bool { return true }

func (*ruleTracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *ruleTracer) TraceEvent(event topdown.Event) {
	rule, ok := event.Node.(*ast.Rule)
	if ok && event.Op == topdown.ExitOp && packageName(rule.Module) == "rules" && slices.Contains(teamRules, ruleName(rule)) {
		if fired := (FiredRule{ruleName(rule), t.source.placeOf(rule.Location)}); !slices.Contains(t.fired, fired) {
			t.fired = append(t.fired, fired)
		}
	}
}
