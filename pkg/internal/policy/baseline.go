package policy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
)

// This file makes a bundle a baseline, and says what it is told. layers.go joins its verdicts with the main bundle's.

// A Baseline is a bundle of rules that is asked besides the main one, and can only narrow it.
type Baseline struct {
	Name   string
	Policy *Policy // from [Policy.AsBaseline]; nil while there is none
}

// AsBaseline returns the policy as one whose rules alone decide. It fails if the bundle has a table.
func (p *Policy) AsBaseline(ctx context.Context) (*Policy, error) {
	if servers := slices.Sorted(maps.Keys(p.Servers)); len(servers) > 0 {
		return nil, Problems{{p.Locate("servers", servers[0]), "a baseline can only narrow, so it has no tables: move this one to a team's bundle"}}
	}
	if len(p.program.Compiler.GetRulesExact(ast.MustParseRef(baselineEntries.decision))) == 0 {
		return nil, Problems{{Place{File: p.source.display("mcpgate")}, "the bundle's copy of the library is too old for a baseline: " + refreshAdvice}}
	}
	baseline := *p
	baseline.entries = baselineEntries
	baseline.needs = baseline.findNeeds()
	baseline.argumentPaths = baseline.findArgumentPaths()
	if err := baseline.prepareDecisions(ctx); err != nil {
		return nil, err
	}
	return &baseline, nil
}

// ForBaseline returns a question as a baseline is asked it. The table and the row are the team's, and may be nil.
//
// What they claim is read from them, and not from a decision, which an edited library could word as it likes.
// Facts that the host has fitted to the table are put back as it found them.
func (in *Input) ForBaseline(table *Table, row *Row) *Input {
	told := in.Completed(row)
	if table.Sandboxed().IsFull() {
		told.Sandbox = table.Sandbox
	}
	if in.SortedPin != "" {
		told.Pin = in.SortedPin
	}
	if len(in.Server.Plain) > 0 {
		told.Server.EnvValues = maps.Clone(in.Server.Plain)
		maps.Copy(told.Server.EnvValues, in.Server.EnvValues)
	}
	return told
}

// findArgumentPaths returns the paths into input.args that the rules spell out.
func (p *Policy) findArgumentPaths() (paths [][]string) {
	arguments := InputRef("/args")
	for _, ref := range p.program.Reachable(p.TeamRules(TeamRuleNames...)).RefsTo(ast.InputRootRef) {
		if !ref.HasPrefix(arguments) {
			continue
		}
		var path []string
		for _, term := range ref[len(arguments):] {
			name, isName := term.Value.(ast.String)
			if !isName {
				break
			}
			path = append(path, string(name))
		}
		paths = append(paths, path)
	}
	return paths
}

// respelled says which argument differs only in case from one that the rules read, or returns "". A team's open
// schema would pass Force, a rule on force would not see it, and a server written in Go would take it all the same.
func (p *Policy) respelled(arguments args.Object) string {
	isRead := func(path []string) bool {
		return slices.ContainsFunc(p.argumentPaths, func(read []string) bool { return len(read) >= len(path) && slices.Equal(read[:len(path)], path) })
	}
	for _, path := range p.argumentPaths {
		object := map[string]any(arguments)
		for depth, name := range path {
			for given := range object {
				if given != name && args.Fold(given) == args.Fold(name) && !isRead(append(slices.Clone(path[:depth]), given)) {
					return fmt.Sprintf("%q differs from %q only in case", given, name)
				}
			}
			object, _ = object[name].(map[string]any)
		}
	}
	return ""
}

// lintBaselineInput finds a team's rule that reads what only a baseline is told.
func (p *Policy) lintBaselineInput() (problems Problems) {
	if len(p.Servers) == 0 {
		return nil
	}
	for rule := range p.program.Reachable(p.TeamRules(TeamRuleNames...)) {
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			if ref.HasPrefix(InputRef("/sandbox")) {
				const message = "input.sandbox is set only for a baseline: read input.server.sandbox, or the table's own sandbox"
				problems = append(problems, Problem{p.source.placeOf(rule.Location), message})
			}
			return false
		})
	}
	return problems.sorted()
}
