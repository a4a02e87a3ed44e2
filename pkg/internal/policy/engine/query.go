package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"
)

// A Query is a term that is ready to be evaluated.
type Query struct {
	program  *Program
	compiler ast.QueryCompiler
	body     ast.Body
}

const resultVar ast.Var = "result"

// Prepare compiles a term that has at most one value, such as data.servers.
func (p *Program) Prepare(term string) (*Query, error) {
	parsed, err := ast.ParseBody(fmt.Sprintf("%s = %s", resultVar, term))
	if err != nil {
		return nil, err
	}
	compiler := p.Compiler.QueryCompiler()
	body, err := compiler.Compile(parsed)
	if err != nil {
		return nil, err
	}
	return &Query{program: p, compiler: compiler, body: body}, nil
}

// Options adjust one evaluation.
type Options struct {
	Timeout time.Duration
	// Tracer may be nil. It sees no rule whose value is cached, so see [Caching.Traced].
	Tracer topdown.QueryTracer
	// NoIndexing evaluates even the rules that OPA's index would skip.
	NoIndexing bool
	// PrintHook may be nil. It gets the calls of print in a program from [CompileWithPrints].
	PrintHook print.Hook
}

// Eval returns the query's value, or nil if it is undefined. The input may be nil. A builtin that fails is an error.
// Only the timeout stops it, so that an answer never depends on whether the caller still waits.
func (q *Query) Eval(ctx context.Context, input ast.Value, options Options) (ast.Value, error) {
	e := newEvaluation(options)
	if input != nil {
		e.input = ast.NewTerm(input)
	}
	return q.run(ctx, e)
}

// An evaluation is one call of Eval. The queries that it runs share its time limit and the values that they find.
type evaluation struct {
	Options
	began time.Time
	input *ast.Term
	view  *view // nil unless the query is a cached one
}

func newEvaluation(options Options) *evaluation {
	return &evaluation{Options: options, began: time.Now()}
}

// Cancelled implements [topdown.Cancel]. OPA asks at each step, and reading the clock costs less than setting a timer.
func (e *evaluation) Cancelled() bool { return time.Since(e.began) > e.Timeout }

// Cancel implements [topdown.Cancel]. OPA itself never calls it.
func (*evaluation) Cancel() {}

func (q *Query) run(ctx context.Context, e *evaluation) (value ast.Value, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("OPA panicked: %v", fault)
		}
	}()
	store := q.program.Store
	txn, err := store.NewTransaction(ctx)
	if err != nil {
		return nil, err
	}
	defer store.Abort(ctx, txn)

	query := topdown.NewQuery(q.body).WithQueryCompiler(q.compiler).WithCompiler(q.program.Compiler).
		WithStore(store).WithTransaction(txn).WithBaseCache(noBaseCache{}).WithInput(e.input).WithTime(e.began).
		WithStrictBuiltinErrors(true).WithIndexing(!e.NoIndexing).WithMetrics(metrics.NoOp()).WithCancel(e).
		WithPrintHook(e.PrintHook)
	if e.view != nil {
		query = query.WithVirtualCache(e.view)
	}
	if e.Tracer != nil {
		query = query.WithQueryTracer(e.Tracer)
	}
	err = query.Iter(ctx, func(result topdown.QueryResult) error {
		value = result[resultVar].Value
		return nil
	})
	if err != nil {
		return nil, err
	}
	return value, nil
}

// The store holds terms already, so OPA's cache of them would only cost time.
type noBaseCache struct{}

func (noBaseCache) Get(ast.Ref) ast.Value { return nil }

func (noBaseCache) Put(ast.Ref, ast.Value) {}
