package deadrule

import (
	"fmt"
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A walk is what is known on the way into a body.
type walk struct {
	rule     string // the team's rule at which it began; "" if it began at a helper
	vars     bindings
	scope    questions // those that can get here
	isNested bool      // the rule may hold although this body does not
	inHelper bool
}

// follow checks a body, and the head if there is one. It returns the questions for which the body may hold.
func (a *analysis) follow(body ast.Body, head *ast.Head, w walk) questions {
	a.bodies++
	if a.bodies > maxBodies {
		return w.scope
	}
	tests := a.bind(body, w.vars)
	for _, c := range a.conditions(tests, w.vars) {
		w.scope = a.apply(c, w)
		if w.scope == nil {
			return nil
		}
	}
	// Helpers such as is_github say what the rule is about, so they come before its arguments.
	for _, expr := range tests {
		w.scope = a.require(expr, w)
		if w.scope == nil {
			return nil
		}
	}
	left := w.scope
	for _, expr := range body {
		if len(expr.With) == 0 {
			left = intersect(left, a.inspect(expr, w))
		}
	}
	if head != nil {
		for _, term := range []*ast.Term{head.Key, head.Value} {
			if term != nil {
				a.inspect(ast.NewExpr(term).SetLocation(head.Location), w)
			}
		}
	}
	return left
}

func intersect(some, others questions) questions {
	if len(some) == 0 || len(others) == 0 {
		return nil
	}
	kept := make(map[*question]bool, len(others))
	for _, q := range others {
		kept[q] = true
	}
	return some.where(func(q *question) bool { return kept[q] })
}

// requiredHelper returns the helper that an expression consists of, or nil.
func (a *analysis) requiredHelper(expr *ast.Expr) (ref ast.Ref, operands []*ast.Term) {
	if term, ok := expr.Terms.(*ast.Term); ok {
		ref, _ = term.Value.(ast.Ref)
	} else if expr.IsCall() {
		ref, operands = expr.Operator(), expr.Operands()
	}
	if ref == nil || expr.Negated || a.helpers(ref) == nil {
		return nil, nil
	}
	return ref, operands
}

// require returns the questions for which an expression that is a helper may hold.
func (a *analysis) require(expr *ast.Expr, w walk) questions {
	ref, operands := a.requiredHelper(expr)
	if ref == nil {
		return w.scope
	}
	left := a.enter(ref, operands, w)
	if left == nil && !w.isNested {
		anywhere := w
		anywhere.scope = a.all
		anywhere.rule = ""
		// A helper that holds nowhere has a problem at its own line.
		if a.enter(ref, operands, anywhere) != nil {
			message := fmt.Sprintf("%v never holds for %s", ref, describe(w.scope))
			a.problems[finding{at: expr.Location, what: ref.String()}] = message
		}
	}
	return left
}

// enter follows each definition of a helper, and returns the questions for which any of them may give a value.
func (a *analysis) enter(ref ast.Ref, operands []*ast.Term, w walk) questions {
	var left questions
	for _, rule := range a.helpers(ref) {
		inner := walk{rule: w.rule, vars: bindings{}, scope: w.scope, isNested: true, inHelper: true}
		for i, parameter := range rule.Head.Args {
			if name, ok := parameter.Value.(ast.Var); ok && i < len(operands) {
				inner.vars[name] = a.resolve(operands[i], w.vars)
			}
		}
		// A default of false never makes the helper hold, unless the caller takes the value in one more operand.
		isDefaultFalse := rule.Default && rule.Head.Value != nil && rule.Head.Value.Equal(ast.BooleanTerm(false))
		if !isDefaultFalse || len(operands) > len(rule.Head.Args) {
			left = slices.Concat(left, a.follow(rule.Body, rule.Head, inner))
		}
	}
	return intersect(w.scope, left)
}

// inspect checks all that an expression reads. It returns the questions that have the arguments which it needs.
func (a *analysis) inspect(expr *ast.Expr, w walk) questions {
	left := w.scope
	required, _ := a.requiredHelper(expr)
	if expr.IsCall() {
		a.checkNamedArgument(expr, w)
		a.checkComparison(expr, w)
	}
	visitor := ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case ast.Body:
			nested := w
			nested.vars = maps.Clone(w.vars)
			nested.isNested = true
			a.follow(node, nil, nested)
			return true
		case ast.Ref:
			if required == nil || !node.Equal(required) {
				a.enter(node, nil, w)
			}
			if ref, ok := a.resolve(ast.NewTerm(node), w.vars).Value.(ast.Ref); ok {
				a.checkData(expr.Location, ref)
				a.checkLookup(expr.Location, ref, w)
				if path := argumentPath(ref); path != nil {
					left = intersect(left, a.checkArgument(expr.Location, path, w))
				}
			}
		}
		return false
	})
	switch terms := expr.Terms.(type) {
	case *ast.Not:
		visitor.Walk(terms.Body)
	case *ast.Every:
		visitor.Walk(terms.Domain)
		visitor.Walk(terms.Body)
	default:
		visitor.Walk(expr)
	}
	if _, isTerm := expr.Terms.(*ast.Term); expr.Negated || !isTerm && !expr.IsCall() {
		return w.scope
	}
	return left
}

// checkLookup checks the keys of a constant that is looked up by a field, as in limits[input.name].
func (a *analysis) checkLookup(at *ast.Location, ref ast.Ref, w walk) {
	for i := 1; i < len(ref); i++ {
		if name := fieldOf(ref[i]); name != "" {
			values, _ := texts(keys(a.constant(ast.NewTerm(ref[:i]))))
			a.apply(condition{at: at, field: name, values: values}, w)
		}
	}
}
