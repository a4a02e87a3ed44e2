// Package engine evaluates and analyses compiled Rego, for package policy and the packages below it.
//
// A [Program] and its queries are safe for concurrent use. The only state that changes is what a [CachedQuery]
// keeps of the rules' values. That has its own lock, and never changes an answer.
package engine

import (
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/types"
)

// A Program is compiled rules with their data. Nothing may write to the store.
type Program struct {
	Compiler *ast.Compiler
	Store    storage.Store
}

// Compile compiles modules against the data in a store. It leaves out their calls of print.
func Compile(ctx context.Context, store storage.Store, modules map[string]*ast.Module) (*Program, error) {
	return compile(ctx, ast.NewCompiler(), store, modules)
}

// CompileWithPrints is [Compile] for evaluations with an [Options.PrintHook].
func CompileWithPrints(ctx context.Context, store storage.Store, modules map[string]*ast.Module) (*Program, error) {
	return compile(ctx, ast.NewCompiler().WithEnablePrintStatements(true), store, modules)
}

func compile(ctx context.Context, compiler *ast.Compiler, store storage.Store, modules map[string]*ast.Module) (*Program, error) {
	txn, err := store.NewTransaction(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Abort(ctx, txn)

	compiler = compiler.WithCapabilities(Capabilities()).WithPathConflictsCheck(storage.NonEmpty(ctx, store, txn))
	compiler.Compile(modules)
	if compiler.Failed() {
		return nil, compiler.Errors
	}
	return &Program{Compiler: compiler, Store: store}, nil
}

// Capabilities leaves out whatever could answer differently next time, or reach
// outside the process. A rule reads the clock from input.time.
func Capabilities() *ast.Capabilities {
	allowed := ast.CapabilitiesForThisVersion()
	allowed.AllowNet = []string{}
	allowed.Builtins = slices.DeleteFunc(slices.Clone(allowed.Builtins), isForbidden)
	for i, builtin := range allowed.Builtins {
		allowed.Builtins[i] = withOwnResultType(builtin)
	}
	return allowed
}

// withOwnResultType copies a builtin that returns an object, such as object.union. OPA's type checker may write to
// that object's type, so bundles that compile at the same time must not share it.
func withOwnResultType(builtin *ast.Builtin) *ast.Builtin {
	result, isObject := builtin.Decl.Result().(*types.Object)
	if !isObject || result.DynamicProperties() == nil {
		return builtin
	}
	properties := *result.DynamicProperties()
	copied := *builtin
	copied.Decl = types.NewFunction(builtin.Decl.NamedFuncArgs().Args, types.NewObject(result.StaticProperties(), &properties))
	return &copied
}

func isForbidden(builtin *ast.Builtin) bool {
	readsFiles := builtin == ast.JSONMatchSchema || builtin == ast.JSONSchemaVerify
	readsClock := builtin == ast.JWTDecodeVerify || builtin == ast.CryptoX509ParseAndVerifyCertificates ||
		builtin == ast.CryptoX509ParseAndVerifyCertificatesWithOptions
	return builtin.Nondeterministic || readsFiles || readsClock
}
