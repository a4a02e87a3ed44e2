package engine

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A RuleSet is a set of compiled rules.
type RuleSet map[*ast.Rule]bool

// Reachable returns the roots and all that they use, without going through the rules to avoid.
func (p *Program) Reachable(roots []*ast.Rule, avoid ...*ast.Rule) RuleSet {
	return follow(roots, p.uses, avoid...)
}

// follow returns the roots and all that next leads to, without going through the rules to avoid.
func follow(roots []*ast.Rule, next func(*ast.Rule) []*ast.Rule, avoid ...*ast.Rule) RuleSet {
	seen := RuleSet{}
	var visit func(rule *ast.Rule)
	visit = func(rule *ast.Rule) {
		if seen[rule] || slices.Contains(avoid, rule) {
			return
		}
		seen[rule] = true
		for _, other := range next(rule) {
			visit(other)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return seen
}

// uses returns the rules and functions that a rule refers to, and its else branch.
func (p *Program) uses(rule *ast.Rule) (used []*ast.Rule) {
	if rule.Else != nil {
		used = append(used, rule.Else)
	}
	for dependency := range p.Compiler.Graph.Dependencies(rule) {
		used = append(used, dependency.(*ast.Rule))
	}
	return used
}

// rulesUnder returns the rules of any package that add to the document at a path.
func (p *Program) rulesUnder(path ast.Ref) []*ast.Rule {
	return p.Compiler.GetRulesDynamicWithOpts(path, ast.RulesOptions{IncludeHiddenModules: true})
}

// RefsTo returns the fixed beginnings of the rules' references into a document.
func (rules RuleSet) RefsTo(root ast.Ref) (refs []ast.Ref) {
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

// Reads reports whether the rules may read a part of the input, by its name or by taking all that holds it.
func (rules RuleSet) Reads(part ast.Ref) bool {
	return OverlapsAny(part, rules.RefsTo(ast.InputRootRef))
}

// OverlapsAny reports whether a reference holds one of the others, or lies within one.
func OverlapsAny(ref ast.Ref, others []ast.Ref) bool {
	return slices.ContainsFunc(others, func(other ast.Ref) bool { return ref.HasPrefix(other) || other.HasPrefix(ref) })
}

// RuleName returns the first part of a rule's head, such as deny.
func RuleName(rule *ast.Rule) string { return rule.Head.Ref()[0].Value.String() }
