package review

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A Question is one that the host might ask.
type Question struct {
	Name   Name
	User   policy.User
	Args   jsontext.Value // nil asks only whether the name is listed
	Time   time.Time      // zero for now
	Labels []string       // that the user has touched
	Facts  *policy.Server // from mcp.json; nil for the launch that was recorded
}

// An Explanation is a decision, with where it comes from.
type Explanation struct {
	Name     string      `json:"name"`
	User     string      `json:"user"`
	Revision string      `json:"revision,omitzero"` // of a recorded call
	Kind     policy.Kind `json:"kind"`
	Listed   bool        `json:"listed"`
	policy.Decision
	Sources  []Source         `json:"sources"`
	Warnings []string         `json:"warnings,omitzero"`
	Printed  []policy.Printed `json:"printed,omitzero"`
	Remedy   string           `json:"remedy,omitzero"`
	Sandbox  string           `json:"sandbox,omitzero"` // of a stdio server, in words
}

// A Source is a row or a rule behind a decision.
type Source struct {
	policy.Place
	What string `json:"what"`
}

const ruleHolds = " rule holds"

// RuleSource cites one of the team's rules, such as a deny rule.
func RuleSource(name string, place policy.Place) Source {
	return Source{place, "this " + name + ruleHolds}
}

// IsRule reports whether the source is from [RuleSource].
func (s Source) IsRule() bool { return strings.HasSuffix(s.What, ruleHolds) }

// OpenBundle returns a project that is only for questions, since it has no folder.
func OpenBundle(ctx context.Context, bundle *policy.Policy) (*Project, error) {
	return Load(ctx, "(active bundle)", bundle.Files())
}

// Explain decides offline, as the host would if the server were as recorded.
func (p *Project) Explain(ctx context.Context, q Question) (e *Explanation, err error) {
	in := p.inputOrPinned(q.Name, q.User)
	if !q.Time.IsZero() {
		in.Time = q.Time.UTC().Truncate(time.Second)
	}
	if q.Facts != nil {
		version := in.Server.Version
		in.Server = *q.Facts
		in.Server.Version = version
	}
	decider := p.layered()
	switch q.Name.Kind {
	case policy.KindServer:
		refusal, _ := decider.RefusalOfStart(ctx, in)
		e = Trace(ctx, p.Policy, in, decider.Decide(ctx, in).Decision(refusal))
	case policy.KindEgress:
		e = p.explainConnection(ctx, in)
	default:
		e = p.explainName(ctx, q, in)
	}

	asked := in.AsAsked() // the steps above leave their last question in it
	e.citeBaselines(decider.Fired(ctx, &asked))
	e.addWarnings(decider.Decide(ctx, &asked))
	e.Printed, err = decider.Prints(ctx, &asked)
	return e, err
}

func (e *Explanation) addWarnings(verdict policy.Verdict) {
	for _, rule := range verdict.Rules {
		if rule.Name != policy.WarnRule {
			continue
		}
		e.Warnings = append(e.Warnings, policy.InLayer(rule.Layer, rule.Message))
		if source := RuleSource(rule.Name, rule.Place).In(rule.Layer); !slices.Contains(e.Sources, source) {
			e.Sources = append(e.Sources, source)
		}
	}
	if verdict.WarnFailure != "" {
		e.Warnings = append(e.Warnings, verdict.WarnFailure)
	}
}

func (p *Project) explainName(ctx context.Context, q Question, in *policy.Input) *Explanation {
	entry, missing := p.entry(q.Name)
	in.History.Labels = q.Labels
	decider := p.layered()
	var obstacle *policy.Refusal
	if entry.needsTask() {
		obstacle = policy.Refuse(policy.NotSupported, "%s", needsTaskWarning)
	}
	verdict := decider.Decide(ctx, in)
	if refusal, question := decider.RefusalOfStart(ctx, in); verdict.Allowed() && refusal != nil {
		explanation := Trace(ctx, p.Policy, in, verdict.Decision(refusal))
		*in = *question
		return explanation
	}
	decision := verdict.Decision(obstacle)
	listed := decision.Allow
	if q.Name.Kind == policy.KindResource {
		missing = nil
		if !strings.Contains(in.URI, "{") {
			decision = decider.TryCall(ctx, in, nil)
		}
	} else if listed && q.Args != nil {
		decision = decider.TryCall(ctx, in, q.Args)
	}
	explanation := Trace(ctx, p.Policy, in, decision)
	explanation.Listed = listed
	if missing != nil && decision.Reason == policy.NotInTable {
		explanation.Remedy = missing.Error()
	}
	return explanation
}
