package deadrule

import (
	"bytes"
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Constants returns the strings and numbers that the team's refusing rules may compare an argument with, sorted.
func Constants(ctx context.Context, p *policy.Policy) (found []jsontext.Value) {
	a := newAnalysis(ctx, p)
	var visitor *ast.GenericVisitor
	visitor = ast.NewGenericVisitor(func(node any) bool {
		switch node := node.(type) {
		case ast.String:
			found = append(found, wire.JSON(string(node)))
		case ast.Number:
			found = append(found, jsontext.Value(node))
		case ast.Ref:
			start := node.GroundPrefix()
			isOwnData := len(start) > 1 && start.HasPrefix(ast.DefaultRootRef) && !start.HasPrefix(libraryRef) && !start.HasPrefix(serversRef)
			if isOwnData && a.helpers(start) == nil {
				if value := a.constant(ast.NewTerm(start)); value != nil {
					visitor.Walk(value)
				}
			}
			return true
		}
		return false
	})
	for rule := range p.Program().Reachable(p.TeamRules(policy.RefusingRuleNames...)) {
		if inLibrary(rule) {
			continue
		}
		vars := bindings{}
		a.bind(rule.Body, vars)
		for _, expr := range rule.Body {
			if a.conditions([]*ast.Expr{expr}, vars) == nil {
				visitor.Walk(expr)
			}
		}
		if rule.Head.Value != nil {
			visitor.Walk(rule.Head.Value)
		}
	}
	slices.SortFunc(found, func(a, b jsontext.Value) int { return bytes.Compare(a, b) })
	return slices.CompactFunc(found, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) })
}

var serversRef = ast.MustParseRef("data.servers")
