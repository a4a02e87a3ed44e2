package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// DecisionTimeout limits the evaluation of one question.
const DecisionTimeout = time.Second

const (
	decisionPath = "data.mcpgate.decision"
	warningsPath = "data.mcpgate.warnings"
	loadTimeout  = 30 * time.Second
)

// entries are the paths of the library's rules that the host evaluates.
type entries struct{ decision, warnings string }

var (
	mainEntries     = entries{decisionPath, warningsPath}
	baselineEntries = entries{"data.mcpgate.baseline_decision", "data.mcpgate.baseline_warnings"}
)

// supposedDecision is the library's decision, had the team's rules given the messages in input.supposed.
const supposedDecision = `[decision |
	hide := input.supposed.hide; deny := input.supposed.deny; ask := input.supposed.ask
	decision := %s with data.rules.hide as hide with data.rules.deny as deny with data.rules.ask as ask
		with data.rules.redact as set()
][0]`

func (p *Policy) prepareDecisions(ctx context.Context) (err error) {
	p.supposed = sync.OnceValues(func() (*engine.Query, error) {
		return p.program.Prepare(fmt.Sprintf(supposedDecision, p.entries.decision))
	})
	p.targetReport = sync.OnceValues(func() (*engine.Query, error) { return p.program.Prepare(targetReportPath) })
	caching := engine.Caching{
		Fields:            engineFields(),
		Traced:            p.TeamRules(namedRuleNames...),
		Dormant:           p.needs.access.dormant,
		Library:           ast.MustParseRef("data.mcpgate"),
		PrecomputeTimeout: loadTimeout,
	}
	p.decision, err = p.program.PrepareCached(ctx, ast.MustParseRef(p.entries.decision), caching)
	if err == nil && len(p.TeamRules(WarnRule)) > 0 {
		p.warnings, err = p.program.PrepareCached(ctx, ast.MustParseRef(p.entries.warnings), caching)
	}
	return err
}

// entrypoints returns the rules that the host evaluates for a request.
func (p *Policy) entrypoints() []*ast.Rule {
	compiler := p.program.Compiler
	return slices.Concat(compiler.GetRulesExact(ast.MustParseRef(p.entries.decision)), compiler.GetRulesExact(ast.MustParseRef(p.entries.warnings)))
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[*topdown.Error](err)
	return ok && failure.Code == topdown.CancelErr
}

// describeFailure says where an evaluation failed, but not on which value.
func (p *Policy) describeFailure(err error) string {
	if isTimeout(err) {
		return fmt.Sprintf("took longer than the limit of %v", DecisionTimeout)
	}
	if failure, ok := errors.AsType[*topdown.Error](err); ok {
		return fmt.Sprintf("failed at %s with %s", p.source.placeOf(failure.Location), failure.Code)
	}
	return "could not be evaluated"
}

// ask evaluates the library's decision on an input that is completed.
func (p *Policy) ask(ctx context.Context, asked *question) Decision {
	return p.decisionOf(p.decision.Eval(ctx, asked, engine.Options{Timeout: DecisionTimeout}))
}

// decisionOf takes what an evaluation of the decision gave.
func (p *Policy) decisionOf(value ast.Value, err error) Decision {
	if err != nil {
		return failed("the policy %s", p.describeFailure(err))
	}
	decision, ok := decisionFrom(value)
	if !ok {
		return failed("%s is undefined, or lacks allow or reason", p.entries.decision)
	}
	return decision
}

func failed(format string, args ...any) Decision {
	return Decision{Reason: PolicyError, Messages: []string{fmt.Sprintf(format, args...)}}
}

func decisionFrom(value ast.Value) (Decision, bool) {
	object, ok := value.(ast.Object)
	if !ok {
		return Decision{}, false
	}
	allow, hasAllow := field[ast.Boolean](object, "allow")
	reason, hasReason := field[ast.String](object, "reason")
	risk, _ := field[ast.String](object, "risk")
	approver, _ := field[ast.String](object, "approved_by")
	pattern, _ := field[ast.String](object, "pattern")
	decision := Decision{Pattern: string(pattern), Allow: bool(allow), Reason: Reason(reason), Risk: Risk(risk), ApprovedBy: string(approver)}
	if messages, ok := field[*ast.Array](object, "messages"); ok {
		messages.Foreach(func(term *ast.Term) {
			if message, ok := term.Value.(ast.String); ok {
				decision.Messages = append(decision.Messages, string(message))
			}
		})
	}
	if names, ok := field[*ast.Array](object, "redact"); ok {
		names.Foreach(func(term *ast.Term) {
			if name, ok := term.Value.(ast.String); ok {
				decision.Redact = append(decision.Redact, detect.Kind(name))
			}
		})
	}
	return decision, hasAllow && hasReason
}

func field[T ast.Value](object ast.Object, name string) (value T, ok bool) {
	if term := object.Get(text(name)); term != nil {
		value, ok = term.Value.(T)
	}
	return value, ok
}
