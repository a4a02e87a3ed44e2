// Package engine evaluates and analyses compiled Rego, for package policy and the packages below it.
//
// A [Program] and its queries are safe for concurrent use. The only state that changes is what a [CachedQuery]
// keeps of the rules' values. That has its own lock, and never changes an answer.
package engine

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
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
