package policy

import (
	"context"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"

	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// A FiredRule is one of a team's hide, deny, ask, warn or withhold rules that held.
type FiredRule struct {
	Layer      string // the baseline that has it; "" for the main bundle
	Name       string
	Place      Place
	InBundle   Place // the same, wherever the bundle came from
	Message    string
	IsConstant bool // the rule spells its message out, so that it quotes no input
}

// Fired returns the team's rules that hold on the way to a decision.
func (d *Decider) Fired(ctx context.Context, in *Input) []FiredRule {
	fired := d.policy.fired(ctx, d.policy.decision, &question{Input: d.Completed(ctx, in)})
	for _, baseline := range d.baselines {
		fired = append(fired, baseline.claim(baseline.Policy.Decider().Fired(ctx, d.toldToBaselines(ctx, in)))...)
	}
	return fired
}

// rulesBehind returns what a verdict says about the team's rules.
// Tracing is slow, so it is left to the requests for which one may have held.
func (p *Policy) rulesBehind(ctx context.Context, in *question, decision Decision) (rules []FiredRule, warnFailure string) {
	if in.Phase != Call && in.Phase != Result || decision.Reason == PolicyError {
		return nil, ""
	}
	wasAsked := in.Phase == Call && in.Approved
	if wasAsked || decision.Reason == Rule || decision.Reason == ApprovalRequired || decision.Reason == Withheld {
		rules = p.fired(ctx, p.decision, in)
	}
	if p.warnings == nil || in.Phase != Call {
		return rules, ""
	}

	// The warnings are no part of the decision, so a warn rule that fails changes nothing in it.
	value, err := p.warnings.Eval(ctx, in, engine.Options{Timeout: DecisionTimeout})
	if err != nil {
		warnFailure = "a warn rule " + p.describeFailure(err)
	}
	if messages, isList := value.(*ast.Array); isList && messages.Len() == 0 || isTimeout(err) {
		return rules, warnFailure
	}
	for _, rule := range p.fired(ctx, p.warnings, in) {
		if rule.Name == WarnRule && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules, warnFailure
}

func (p *Policy) fired(ctx context.Context, query *engine.CachedQuery, in *question) []FiredRule {
	tracer := &ruleTracer{policy: p}
	_, _ = query.Eval(ctx, in, engine.Options{Timeout: DecisionTimeout, Tracer: tracer}) // the verdict reports failures
	return tracer.fired
}

// A ruleTracer notes each of a team's rules as it adds a message to its set.
type ruleTracer struct {
	policy *Policy
	fired  []FiredRule
}

func (*ruleTracer) Enabled() bool { return true }

func (*ruleTracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *ruleTracer) TraceEvent(event topdown.Event) {
	rule, isRule := event.Node.(*ast.Rule)
	if !isRule || event.Op != topdown.ExitOp || packageName(rule.Module) != "rules" {
		return
	}
	name := engine.RuleName(rule)
	if !slices.Contains(namedRuleNames, name) || !slices.Contains(t.policy.ruleNames, name) {
		return
	}
	message := event.Plug(rule.Head.Key)
	fired := FiredRule{
		Name:       name,
		Place:      t.policy.source.placeOf(rule.Location),
		InBundle:   Place{File: strings.TrimPrefix(rule.Location.File, "/"), Line: rule.Location.Row},
		Message:    message.String(),
		IsConstant: hasConstantMessage(rule),
	}
	if text, isText := message.Value.(ast.String); isText {
		fired.Message = string(text)
	}
	if !slices.Contains(t.fired, fired) {
		t.fired = append(t.fired, fired)
	}
}

// hasConstantMessage reports whether a rule's head spells its message out, or its body does, as in message := "why".
func hasConstantMessage(rule *ast.Rule) bool {
	if _, isLiteral := literalKey(rule); isLiteral {
		return true
	}
	return slices.ContainsFunc(rule.Body, func(expr *ast.Expr) bool {
		if !expr.IsEquality() || expr.Negated || !expr.Operand(0).Equal(rule.Head.Key) {
			return false
		}
		_, isText := expr.Operand(1).Value.(ast.String)
		return isText
	})
}

// Printed is what one call of print gave.
type Printed struct {
	Place
	Text string `json:"text"`
}

// Prints evaluates a question again, with the calls of print that every other evaluation leaves out.
// It evaluates even the rules that OPA's index would skip, so that a rule that does not hold can say why.
func (d *Decider) Prints(ctx context.Context, in *Input) ([]Printed, error) {
	p := d.policy
	program, err := engine.CompileWithPrints(ctx, p.store, p.source.deciding())
	if err != nil {
		return nil, p.source.regoProblems(err)
	}
	paths := []string{p.entries.decision}
	if p.warnings != nil {
		paths = append(paths, p.entries.warnings)
	}
	input := d.Completed(ctx, in).Value()
	hook := &printHook{source: p.source}
	for _, path := range paths {
		query, err := program.Prepare(path)
		if err != nil {
			return nil, p.source.regoProblems(err)
		}
		_, _ = query.Eval(ctx, input, engine.Options{Timeout: DecisionTimeout, NoIndexing: true, PrintHook: hook}) // the verdict reports failures
	}
	for _, baseline := range d.baselines {
		printed, err := baseline.Policy.Decider().Prints(ctx, d.toldToBaselines(ctx, in))
		if err != nil {
			return nil, err
		}
		hook.printed = append(hook.printed, printed...)
	}
	return hook.printed, nil
}

// A printHook keeps each different line once, since OPA may evaluate a rule several times.
type printHook struct {
	source  *source
	printed []Printed
}

func (h *printHook) Print(at print.Context, text string) error {
	const maxLines = 1000
	line := Printed{Place: h.source.placeOf(at.Location), Text: text}
	if len(h.printed) < maxLines && !slices.Contains(h.printed, line) {
		h.printed = append(h.printed, line)
	}
	return nil
}
