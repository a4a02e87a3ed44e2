package deadrule

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// bindings hold what a body's variables stand for. The compiler gives every nested reference a variable of its own.
type bindings map[ast.Var]*ast.Term

// bind notes the assignments of a body, and returns its other expressions.
func (a *analysis) bind(body ast.Body, vars bindings) (tests []*ast.Expr) {
	for _, expr := range body {
		if len(expr.With) == 0 && !a.bindOne(expr, vars) {
			tests = append(tests, expr)
		}
	}
	return tests
}

func (a *analysis) bindOne(expr *ast.Expr, vars bindings) bool {
	if !expr.IsEquality() || expr.Negated {
		return false
	}
	for i := range 2 {
		if name, ok := expr.Operand(i).Value.(ast.Var); ok && vars[name] == nil {
			vars[name] = a.resolve(expr.Operand(1-i), vars)
			return true
		}
	}
	return false
}

// resolve replaces variables by what they stand for, and a rule that only renames a part of the input by that part.
func (a *analysis) resolve(term *ast.Term, vars bindings) *ast.Term {
	switch value := term.Value.(type) {
	case ast.Var:
		if bound := vars[value]; bound != nil {
			return bound
		}
	case ast.Ref:
		ref := ast.Ref{a.resolve(value[0], vars)}
		if start, ok := ref[0].Value.(ast.Ref); ok {
			ref = slices.Clone(start)
		}
		for _, key := range value[1:] {
			ref = append(ref, a.resolve(key, vars))
		}
		return ast.NewTerm(a.unalias(ref))
	}
	return term
}

func (a *analysis) unalias(ref ast.Ref) ast.Ref {
	rules := a.helpers(ref)
	if len(rules) != 1 || rules[0].Head.Value == nil || len(rules[0].Head.Args) > 0 || !rules[0].Ref().IsGround() || len(ref) < len(rules[0].Ref()) {
		return ref
	}
	vars := bindings{}
	if tests := a.bind(rules[0].Body, vars); slices.ContainsFunc(tests, (*ast.Expr).IsCall) {
		return ref
	}
	target, ok := a.resolve(rules[0].Head.Value, vars).Value.(ast.Ref)
	if !ok || !target.HasPrefix(ast.InputRootRef) {
		return ref
	}
	return slices.Concat(target, ref[len(rules[0].Ref()):])
}

// helpers returns the team's rules or functions that a reference leads into, with their else branches.
func (a *analysis) helpers(ref ast.Ref) (rules []*ast.Rule) {
	if !ref.HasPrefix(ast.DefaultRootRef) || ref.HasPrefix(libraryRef) {
		return nil
	}
	for _, rule := range a.policy.Program().Compiler.GetRulesForVirtualDocument(ref.GroundPrefix()) {
		for ; rule != nil && !slices.Contains(rules, rule); rule = rule.Else {
			rules = append(rules, rule)
		}
	}
	return rules
}

// constant returns the value of a resolved term, or nil if it depends on the input.
func (a *analysis) constant(term *ast.Term) ast.Value {
	ref, isRef := term.Value.(ast.Ref)
	switch {
	case !isRef:
		return term.Value
	case len(ref) == 1:
		return ref[0].Value
	case !ref.HasPrefix(ast.DefaultRootRef) || len(ref.GroundPrefix()) < len(ref) || ref.IsNested():
		return nil
	}
	path := ref.String()
	if _, known := a.constants[path]; !known {
		a.constants[path] = nil
		program := a.policy.Program()
		if !program.Reachable(program.Compiler.GetRules(ref)).Reads(ast.InputRootRef) {
			a.constants[path], _ = a.policy.Document(a.ctx, path) // what fails is no constant
		}
	}
	return a.constants[path]
}

// choices returns the values that a resolved term may have: one, or each member as in names[_]. It is nil if unknown.
func (a *analysis) choices(term *ast.Term) []*ast.Term {
	if ref, ok := term.Value.(ast.Ref); ok && len(ref) > 1 {
		if _, iterates := ref[len(ref)-1].Value.(ast.Var); iterates {
			return members(a.constant(ast.NewTerm(ref[:len(ref)-1])))
		}
	}
	if value := a.constant(term); value != nil {
		return []*ast.Term{ast.NewTerm(value)}
	}
	return nil
}

func members(collection ast.Value) (terms []*ast.Term) {
	switch collection := collection.(type) {
	case ast.Set:
		return collection.Slice()
	case *ast.Array:
		collection.Foreach(func(item *ast.Term) { terms = append(terms, item) })
	case ast.Object:
		collection.Foreach(func(_, item *ast.Term) { terms = append(terms, item) })
	}
	return terms
}

func keys(collection ast.Value) []*ast.Term {
	switch collection := collection.(type) {
	case ast.Set:
		return collection.Slice()
	case ast.Object:
		return collection.Keys()
	}
	return nil
}

// texts returns the strings among terms, and whether that is all of them.
func texts(terms []*ast.Term) (found []string, complete bool) {
	for _, term := range terms {
		if text, ok := term.Value.(ast.String); ok {
			found = append(found, string(text))
		}
	}
	return found, len(found) == len(terms)
}

// takesArgumentName reports whether a function is one of the library's whose first parameter names an argument.
func takesArgumentName(p *policy.Policy, function ast.Ref) bool {
	if len(function) != len(libraryRef)+1 || !function.HasPrefix(libraryRef) {
		return false
	}
	for _, module := range p.Modules() {
		for _, rule := range module.Rules {
			isIt := module.Package.Path.Equal(libraryRef) && strings.HasSuffix(function.String(), "."+rule.Head.Ref().String())
			if isIt && len(rule.Head.Args) > 0 && rule.Head.Args[0].Equal(ast.VarTerm("argument")) {
				return true
			}
		}
	}
	return false
}
