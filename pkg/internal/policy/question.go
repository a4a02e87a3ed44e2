package policy

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
)

// A question is an input while it is being decided. It implements [engine.Input], for one goroutine.
type question struct {
	*Input
	// argsTerm is made on first use. One question may take several evaluations, and its arguments may be large.
	argsTerm *ast.Term
}

// Value returns the whole of Rego's input.
func (in *Input) Value() ast.Object { return (&question{Input: in}).Object(allFields) }

func (q *question) Object(fields engine.FieldSet) ast.Object {
	members := q.members(fields & topFields)
	if user := q.members(fields & userFields); user != nil {
		members = append(members, member("user", ast.ObjectTerm(user...)))
	}
	if server := q.members(fields & serverFields); server != nil {
		members = append(members, member("server", ast.ObjectTerm(server...)))
	}
	return ast.NewObject(members...)
}

func (q *question) members(fields engine.FieldSet) (members [][2]*ast.Term) {
	for i := range fields.Indexes() {
		if value := q.term(i); value != nil {
			members = append(members, ast.Item(inputFields[i].name(), value))
		}
	}
	return members
}

func (q *question) term(field int) *ast.Term {
	if 1<<field != argsField {
		return inputFields[field].term(q.Input)
	}
	if q.argsTerm == nil {
		q.argsTerm = inputFields[field].term(q.Input)
	}
	return q.argsTerm
}

func (q *question) AppendKey(key []byte, fields engine.FieldSet) []byte {
	for i := range fields.Indexes() {
		key = inputFields[i].appendKey(key, q.Input)
	}
	return key
}
