package policy

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// This file turns the values of an [Input] into OPA's terms, and those into JSON. A part that is nil gives a nil term.

// OPA then keeps one term for each, instead of making it for every decision.
func init() {
	ast.InternStringTerm("user", "server", "labels", "targets", "allow", "reason", "messages", "risk", "approved_by", "pattern", "redact")
}

var noHistory = ast.ObjectTerm(member("labels", ast.InternedEmptyArray))

func (h *History) term() *ast.Term {
	switch {
	case len(h.Targets) > 0:
		return ast.ObjectTerm(member("labels", texts(h.Labels)), member("targets", texts(h.Targets)))
	case len(h.Labels) > 0:
		return ast.ObjectTerm(member("labels", texts(h.Labels)))
	}
	return noHistory
}

func (a *Approver) term() *ast.Term {
	if a == nil {
		return nil
	}
	object := ast.NewObject(member("id", text(a.ID)), member("groups", texts(a.Groups)), member("verified", ast.InternedTerm(a.Verified)))
	if a.Assumed {
		object.Insert(text("assumed"), ast.InternedTerm(true))
	}
	return ast.NewTerm(object)
}

func (s *Sandbox) term() *ast.Term {
	if s == nil {
		return nil
	}
	return ast.ObjectTerm(member("read", texts(s.Read)), member("write", texts(s.Write)), member("net", texts(s.Net)))
}

func (h *Holds) term() *ast.Term {
	if h == nil {
		return nil
	}
	credentials := make([]*ast.Term, len(h.Credentials))
	for i, owners := range h.Credentials {
		credentials[i] = texts(owners)
	}
	return ast.ObjectTerm(member("credentials", ast.ArrayTerm(credentials...)), member("placeholder", ast.InternedTerm(h.Placeholder)))
}

func (r *ResultFacts) term() *ast.Term {
	if r == nil {
		return nil
	}
	return ast.ObjectTerm(
		member("text", text(r.Text)),
		member("bytes", ast.InternedTerm(r.Bytes)),
		member("is_error", ast.InternedTerm(r.IsError)),
		member("found", countsTerm(r.Found)),
	)
}

func foundTerm(found detect.Counts) *ast.Term {
	if found == nil {
		return nil
	}
	return countsTerm(found)
}

func countsTerm(counts detect.Counts) *ast.Term {
	if len(counts) == 0 {
		return ast.InternedEmptyObject
	}
	members := make([][2]*ast.Term, 0, len(counts))
	for kind, count := range counts {
		members = append(members, member(string(kind), ast.InternedTerm(count)))
	}
	return ast.ObjectTerm(members...)
}

func member(name string, value *ast.Term) [2]*ast.Term { return ast.Item(text(name), value) }

func text(value string) *ast.Term { return ast.InternedTerm(value) }

func texts(values []string) *ast.Term {
	if len(values) == 0 {
		return ast.InternedEmptyArray
	}
	terms := make([]*ast.Term, len(values))
	for i, value := range values {
		terms[i] = text(value)
	}
	return ast.ArrayTerm(terms...)
}

func textsByName(values map[string]string) *ast.Term {
	if len(values) == 0 {
		return ast.InternedEmptyObject
	}
	members := make([][2]*ast.Term, 0, len(values))
	for name, value := range values {
		members = append(members, member(name, text(value)))
	}
	return ast.ObjectTerm(members...)
}

func objectTerm(o args.Object) *ast.Term {
	if len(o) == 0 {
		return ast.InternedEmptyObject
	}
	return ast.NewTerm(ast.MustInterfaceToValue(map[string]any(o)))
}

// appendTermJSON is for a term that came from JSON, and so holds no set.
func appendTermJSON(out []byte, term *ast.Term) []byte {
	switch value := term.Value.(type) {
	case ast.String:
		return wire.AppendString(out, string(value))
	case *ast.Array:
		out = append(out, '[')
		for i := range value.Len() {
			out = appendTermJSON(wire.AppendComma(out, i), value.Elem(i))
		}
		return append(out, ']')
	case ast.Object:
		out = append(out, '{')
		for i, name := range value.Keys() {
			out = appendTermJSON(wire.AppendComma(out, i), name)
			out = appendTermJSON(append(out, ':'), value.Get(name))
		}
		return append(out, '}')
	}
	return append(out, term.Value.String()...) // a number, a boolean or null, which Rego spells as JSON does
}
