package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

// noteNeeds finds what the rules read, so that the host gathers, and tells apart, only that.
func (p *Policy) noteNeeds() {
	p.ReadsHistory = mentions(p.reachable(p.rules(teamRules...)), ast.MustParseRef("input.history"))
	library := p.reachable(p.compiler.GetRulesExact(ast.MustParseRef(decisionPath)), p.rules(teamRules...)...)
	p.listsRead = slices.Concat(refsTo(ast.InputRootRef, library), refsTo(ast.InputRootRef, p.reachable(p.rules("hide"))))
}

// ListFacts returns all about a user and the moment that a verdict on a list can depend on.
func (p *Policy) ListFacts(user User) jsontext.Value {
	facts := Input{User: User{Groups: user.Groups}}
	if overlapsAny(inputRef("/user/id"), p.listsRead) {
		facts.User.ID = user.ID
	}
	if overlapsAny(inputRef("/user/claims"), p.listsRead) {
		facts.User.Claims = user.Claims
	}
	if overlapsAny(inputRef("/time"), p.listsRead) {
		facts.Time = Now()
	}
	return wire.JSON(&facts)
}

// rules returns the team's rules of these names.
func (p *Policy) rules(names ...string) (rules []*ast.Rule) {
	for _, name := range names {
		rules = append(rules, p.compiler.GetRulesExact(ast.MustParseRef("data.rules."+name))...)
	}
	return rules
}

// reachable returns the roots and all that they use, without going through the rules to avoid.
func (p *Policy) reachable(roots []*ast.Rule, avoid ...*ast.Rule) map[*ast.Rule]bool {
	seen := map[*ast.Rule]bool{}
	var visit func(rule *ast.Rule)
	visit = func(rule *ast.Rule) {
		if rule == nil || seen[rule] || slices.Contains(avoid, rule) {
			return
		}
		seen[rule] = true
		visit(rule.Else)
		for dependency := range p.compiler.Graph.Dependencies(rule) {
			visit(dependency.(*ast.Rule))
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return seen
}

// mentions reports whether the rules may read a part of the input, by its name or by taking all that holds it.
func mentions(rules map[*ast.Rule]bool, part ast.Ref) bool {
	return overlapsAny(part, refsTo(ast.InputRootRef, rules))
}

func inputRef(pointer string) ast.Ref {
	ref := ast.InputRootRef.Copy()
	for token := range jsontext.Pointer(pointer).Tokens() {
		if ref = append(ref, ast.StringTerm(token)); token == "launch" && strings.HasPrefix(pointer, "/server/") {
			break // a number follows, not a name
		}
	}
	return ref
}

func overlapsAny(ref ast.Ref, others []ast.Ref) bool {
	return slices.ContainsFunc(others, func(other ast.Ref) bool { return ref.HasPrefix(other) || other.HasPrefix(ref) })
}

// refsTo returns the fixed beginnings of the rules' references into a document.
func refsTo(root ast.Ref, rules map[*ast.Rule]bool) (refs []ast.Ref) {
	for rule := range rules {
		ast.WalkRefs(rule, func(ref ast.Ref) bool {
			if ref.HasPrefix(root) {
				refs = append(refs, ref.GroundPrefix())
			}
			return false
		})
	}
	return refs
}
