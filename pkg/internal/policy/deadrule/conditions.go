package deadrule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/suggest"
)

// A field is a part of the input whose possible values are known.
type field string

// The fields that tell questions apart.
const (
	phaseField  field = "input.phase"
	kindField   field = "input.kind"
	serverField field = "input.server.name"
	nameField   field = "input.name"
)

// The broad fields come first, so that a contradiction is reported at the narrow one.
var questionFields = []field{phaseField, kindField, serverField, nameField}

// A rule may name any of these values, even if no row has it today.
var fixedValues = map[field][]string{
	"input.risk":           {string(policy.Read), string(policy.Write), string(policy.Destructive)},
	"input.server.sandbox": {"full", "shield", "none"},
	"input.labels":         policy.Labels,
	"input.history.labels": policy.Labels,
}

// A condition compares a field with constants.
type condition struct {
	at      *ast.Location
	field   field
	values  []string
	affix   func(text, affix string) bool // nil compares the whole
	narrows bool                          // the body holds only if one of the values matches
}

func fieldOf(term *ast.Term) field {
	ref, ok := term.Value.(ast.Ref)
	if !ok || !ref.HasPrefix(ast.InputRootRef) {
		return ""
	}
	name := field(ref.GroundPrefix().String())
	if fixedValues[name] == nil && !slices.Contains(questionFields, name) {
		return ""
	}
	return name
}

var affixTests = map[string]func(string, string) bool{
	ast.StartsWith.Name: strings.HasPrefix, ast.EndsWith.Name: strings.HasSuffix, ast.Contains.Name: strings.Contains,
}

// conditions reads the comparisons among a body's expressions.
func (a *analysis) conditions(tests []*ast.Expr, vars bindings) (found []condition) {
	for _, expr := range tests {
		if !expr.IsCall() || len(expr.Operands()) < 2 {
			continue
		}
		operator := expr.Operator().String()
		left, right := a.resolve(expr.Operand(0), vars), a.resolve(expr.Operand(1), vars)
		add := func(subject *ast.Term, terms []*ast.Term) {
			values, complete := texts(terms)
			isRequired := len(expr.Operands()) == 2 && !expr.Negated && operator != ast.NotEqual.Name
			if name := fieldOf(subject); name != "" && values != nil {
				found = append(found, condition{expr.Location, name, values, affixTests[operator], complete && isRequired})
			}
		}
		switch operator {
		case ast.Equality.Name, ast.Equal.Name, ast.NotEqual.Name:
			add(left, a.choices(right))
			add(right, a.choices(left))
		case ast.Member.Name:
			add(left, members(a.constant(right)))
			add(right, a.choices(left))
		case ast.StartsWith.Name, ast.EndsWith.Name, ast.Contains.Name:
			add(left, a.choices(right))
		}
	}
	slices.SortStableFunc(found, func(a, b condition) int {
		return cmp.Compare(slices.Index(questionFields, a.field), slices.Index(questionFields, b.field))
	})
	return found
}

func (c condition) matches(actual, value string) bool {
	if c.affix != nil {
		return c.affix(actual, value)
	}
	return actual == value
}

// passing returns the questions in which the field matches one of the values.
func (c condition) passing(qs questions, values ...string) questions {
	return qs.where(func(q *question) bool {
		return slices.ContainsFunc(values, func(value string) bool {
			if c.field == nameField && q.Kind == policy.KindEgress {
				// The name of a connection is any host:port, so all that looks like one, or like a part of one, may match.
				return strings.Contains(value, ":") || c.affix != nil && q.hasNetwork && strings.Contains(value, ".")
			}
			return c.matches(q.value(c.field), value)
		})
	})
}

// apply reports the values that a field never has, and returns the questions that are left.
func (a *analysis) apply(c condition, w walk) questions {
	if known := fixedValues[c.field]; known != nil {
		for _, value := range c.values {
			if value != "" && !slices.ContainsFunc(known, func(actual string) bool { return c.matches(actual, value) }) {
				a.problems[finding{at: c.at, what: value}] = neverHas(c.field, value, known)
			}
		}
		return w.scope
	}
	isHostPattern := c.field == nameField && c.affix != nil && slices.Equal(w.scope.values(kindField), []string{string(policy.KindEgress)})
	if isHostPattern || !a.hasNames && (c.field == serverField || c.field == nameField) {
		return w.scope
	}
	allExist := true
	for _, value := range c.values {
		if c.passing(a.all, value) == nil {
			a.problems[finding{at: c.at, what: value}] = a.unknown(c, value, w.scope)
			allExist = false
		}
	}
	if !c.narrows {
		return w.scope
	}
	left := c.passing(w.scope, c.values...)
	if left == nil && allExist && !w.isNested {
		a.problems[finding{at: c.at, what: string(c.field)}] = a.contradiction(c, w.scope)
	}
	return left
}

func neverHas(name field, value string, known []string) string {
	return fmt.Sprintf("%s is never %q, only %s%s", name, value, strings.Join(known, ", "), suggest.DidYouMean(value, known))
}

// unknown describes a value that no question has.
func (a *analysis) unknown(c condition, value string, scope questions) string {
	known := a.all.values(c.field)
	server, name := a.cutServer(value)
	switch {
	case c.field == nameField && server != "":
		if name == "" || c.affix != nil {
			return fmt.Sprintf("input.name never holds the server's name: write input.server.name == %q", server)
		}
		hint := ""
		if !slices.Contains(known, name) {
			hint = suggest.DidYouMean(name, known)
		}
		return fmt.Sprintf("input.name is never %q: write input.server.name == %q and input.name == %q%s", value, server, name, hint)
	case c.affix != nil:
		return fmt.Sprintf("no value of %s matches %q%s", c.field, value, suggest.DidYouMean(value, known))
	case c.field == serverField:
		return fmt.Sprintf("there is no server %q%s", value, suggest.DidYouMean(value, known))
	case c.field == nameField:
		hint := cmp.Or(suggest.DidYouMean(value, scope.values(nameField)), suggest.DidYouMean(value, known))
		return fmt.Sprintf("no server has a tool or prompt %q%s", value, hint)
	}
	return neverHas(c.field, value, known)
}

// cutServer splits a name as the commands or a client spell it. The server is "" if it begins with none.
func (a *analysis) cutServer(value string) (server, name string) {
	for _, separator := range []string{".", "__"} {
		server, name, found := strings.Cut(value, separator)
		if found && slices.Contains(a.all.values(serverField), server) {
			return server, name
		}
	}
	return "", value
}

// contradiction describes values that exist, but not together with the rule's other conditions.
func (a *analysis) contradiction(c condition, scope questions) string {
	start := fmt.Sprintf("%s is never %q in this rule", c.field, strings.Join(c.values, " or "))
	if c.field != nameField {
		return fmt.Sprintf("%s, only %s", start, strings.Join(scope.values(c.field), ", "))
	}
	owners := c.passing(a.all, c.values...)
	return fmt.Sprintf("%s: that is a %s of %s%s", start, strings.Join(owners.values(kindField), " or "),
		strings.Join(owners.values(serverField), " and "), suggest.DidYouMean(c.values[0], scope.values(nameField)))
}
