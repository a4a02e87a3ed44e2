package engine

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"
)

func signatures(builtins []*ast.Builtin) map[string]string {
	found := map[string]string{}
	for _, builtin := range builtins {
		found[builtin.Name] = builtin.Decl.String()
	}
	return found
}

// The type checker widens an object's type in place when a rule may have that type or another object's.
func TestCompilingLeavesTheSharedTypesOfBuiltinsAlone(t *testing.T) {
	for name, value := range map[string]string{
		"a result":           `urlquery.decode_object(input.text)`,
		"a part of a result": `crypto.x509.parse_certificates(input.text)[0]`,
		"an operand":         `encodable(input.x)`,
	} {
		t.Run(name, func(t *testing.T) {
			before := signatures(ast.Builtins)
			prepare(t, fmt.Sprintf(`
				encodable(x) := x if urlquery.encode_object(x)
				answer := %s if input.a
				answer := 1 if input.b
				answer := {n: true | some n in [1]} if input.c`, value))
			if diff := cmp.Diff(before, signatures(ast.Builtins)); diff != "" {
				t.Errorf("every compiler of the process now sees other types (-before +after):\n%s", diff)
			}
		})
	}
}

func TestTheBuiltinsThatAreAllowedKeepTheirTypes(t *testing.T) {
	stock := signatures(ast.Builtins)
	for name, signature := range signatures(Capabilities().Builtins) {
		if signature != stock[name] {
			t.Errorf("%s has the type %s, and %s in OPA", name, signature, stock[name])
		}
	}
}
