// Package deadrule finds the conditions in a team's rules that can never hold, such as one on a tool that no server has.
//
// It lists every question that the host could ask, and follows each rule's body, keeping the questions that its
// conditions let through. A condition that it does not understand lets every question through, and is never reported.
// It keeps no state.
package deadrule

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// waiver is the comment that turns the check off for its own line and the next.
const waiver = "mcpgate:ignore"

// maxBodies bounds the work on helpers that call each other many times over.
const maxBodies = 100_000

// A Name is a tool or prompt that a rule may be about, whether or not it is allowed.
type Name struct {
	Kind         policy.Kind
	Server, Name string
	// Gap says why its arguments never have a value at a path. It is nil itself if nothing is known of them.
	Gap func(path []string) *args.Gap
	// Instead, if it is set, is as [args.Schema.Instead].
	Instead func(path []string, value any) []string
}

type analysis struct {
	ctx       context.Context //nolint:containedctx // an analysis lasts for one call
	policy    *policy.Policy
	all       questions
	hasNames  bool
	constants map[string]ast.Value
	bodies    int

	problems map[finding]string
	cleared  map[finding]bool // what holds for one of a helper's callers
}

// A finding identifies one thing that one line looks for.
type finding struct {
	at        *ast.Location
	what      string
	forCaller bool // it was judged by what the rule that uses this helper is about
}

// Find returns the dead conditions in the rules that decide; tests are not read.
// Without servers, as in a bundle made only of rules, the names of servers, tools and arguments are not checked.
func Find(ctx context.Context, p *policy.Policy, servers []string, names []Name) policy.Problems {
	a := newAnalysis(ctx, p)
	a.all = allQuestions(p, servers, names)
	a.hasNames = len(servers) > 0
	roots := p.TeamRules(policy.TeamRuleNames...)
	for _, rule := range roots {
		name := engine.RuleName(rule)
		a.follow(rule.Body, rule.Head, walk{rule: name, vars: bindings{}, scope: a.all.askedOf(name)})
	}
	for rule := range p.Program().Reachable(roots) {
		if !inLibrary(rule) && !slices.Contains(roots, rule) {
			a.follow(rule.Body, rule.Head, walk{vars: bindings{}, scope: a.all})
		}
	}
	return a.sortedProblems()
}

func newAnalysis(ctx context.Context, p *policy.Policy) *analysis {
	return &analysis{ctx: ctx, policy: p, constants: map[string]ast.Value{}, problems: map[finding]string{}, cleared: map[finding]bool{}}
}

func inLibrary(rule *ast.Rule) bool {
	return rule.Module != nil && rule.Module.Package.Path.HasPrefix(libraryRef)
}

var libraryRef = ast.MustParseRef("data.mcpgate")

// sortedProblems gives one problem for each thing that a line looks for.
func (a *analysis) sortedProblems() policy.Problems {
	type key struct {
		place policy.Place
		what  string
	}
	chosen := map[key]policy.Problem{}
	for found, message := range a.problems {
		if a.cleared[found] || a.isWaived(found.at) {
			continue
		}
		place := a.policy.PlaceOf(found.at)
		if other, ok := chosen[key{place, found.what}]; !ok || message < other.Message {
			chosen[key{place, found.what}] = policy.Problem{Place: place, Message: message}
		}
	}
	return slices.Compact(slices.SortedFunc(maps.Values(chosen), func(a, b policy.Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	}))
}

func (a *analysis) isWaived(at *ast.Location) bool {
	if at == nil || a.policy.Modules()[at.File] == nil {
		return false
	}
	return slices.ContainsFunc(a.policy.Modules()[at.File].Comments, func(comment *ast.Comment) bool {
		isNear := comment.Location.Row == at.Row || comment.Location.Row == at.Row-1
		return isNear && strings.HasPrefix(strings.TrimSpace(string(comment.Text)), waiver)
	})
}
