package engine

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"
)

// Capabilities leaves out whatever could answer differently next time, or reach
// outside the process. A rule reads the clock from input.time.
//
// Each compiler needs its own, because OPA's type checker writes to the types of the builtins.
func Capabilities() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(allowed.Builtins, isForbidden)
	for i, builtin := range allowed.Builtins {
		copied := *builtin
		copied.Decl = copySignature(builtin.Decl)
		allowed.Builtins[i] = &copied
	}
	return allowed
}

func isForbidden(builtin *ast.Builtin) bool {
	readsFiles := builtin == ast.JSONMatchSchema || builtin == ast.JSONSchemaVerify
	readsClock := builtin == ast.JWTDecodeVerify || builtin == ast.CryptoX509ParseAndVerifyCertificates ||
		builtin == ast.CryptoX509ParseAndVerifyCertificatesWithOptions
	return builtin.Nondeterministic || readsFiles || readsClock
}

func copySignature(signature *types.Function) *types.Function {
	operands := signature.FuncArgs()
	if operands.Variadic != nil {
		return types.NewVariadicFunction(copyTypes(operands.Args), copyType(operands.Variadic), nil)
	}
	return types.NewFunction(copyTypes(operands.Args), copyType(signature.Result()))
}

func copyTypes(originals []types.Type) []types.Type {
	copies := make([]types.Type, len(originals))
	for i, original := range originals {
		copies[i] = copyType(original)
	}
	return copies
}

// copyType returns a type that shares no object's type with the original.
func copyType(original types.Type) types.Type {
	switch original := original.(type) {
	case types.Any:
		return types.Any(copyTypes(original))
	case *types.Set:
		return types.NewSet(copyType(original.Of()))
	case *types.Array:
		items := make([]types.Type, original.Len())
		for i := range items {
			items[i] = copyType(original.Select(i))
		}
		return types.NewArray(items, copyType(original.Dynamic()))
	case *types.Object:
		var named []*types.StaticProperty
		for _, property := range original.StaticProperties() {
			named = append(named, types.NewStaticProperty(property.Key, copyType(property.Value)))
		}
		others := original.DynamicProperties()
		if others != nil {
			others = types.NewDynamicProperty(copyType(others.Key), copyType(others.Value))
		}
		return types.NewObject(named, others)
	default:
		return original
	}
}
