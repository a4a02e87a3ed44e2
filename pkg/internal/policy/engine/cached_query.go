package engine

import (
	"context"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Caching says which rule values a query may keep between evaluations.
type Caching struct {
	// Fields make up the whole input. A rule's value has the shortest lifetime of those that it reads,
	// directly or through other rules. There may be up to 64.
	Fields []Field
	// Traced are the rules that a tracer must see. An evaluation with a tracer takes no value that depends on them.
	Traced []*ast.Rule
	// Dormant are rules that never hold with the program's data, so that it does not matter what they read.
	Dormant []*ast.Rule
	// Library is the package that combines the other rules into an answer. Its rules without input are
	// evaluated at once, so that no later timeout has to cover them.
	Library ast.Ref
	// PrecomputeTimeout limits each of those.
	PrecomputeTimeout time.Duration
}

// A CachedQuery is a rule that is evaluated many times. It evaluates again only what may have changed.
type CachedQuery struct {
	query *Query
	cache *ruleCache
}

// PrepareCached prepares the rule at a path.
func (p *Program) PrepareCached(ctx context.Context, path ast.Ref, caching Caching) (*CachedQuery, error) {
	query, err := p.Prepare(path.String())
	if err != nil {
		return nil, err
	}
	plan, err := p.newPlan(path, caching)
	if err != nil {
		return nil, err
	}
	cache := newRuleCache(plan)
	for _, document := range plan.documents {
		if document.lifetime != forever || document.traced || !document.path.HasPrefix(caching.Library) {
			continue
		}
		constant, err := p.Prepare(document.path.String())
		if err != nil {
			return nil, err
		}
		e := newEvaluation(Options{Timeout: caching.PrecomputeTimeout})
		e.view = cache.view(noInput{}, false)
		// A rule that fails is not kept, and fails again in each evaluation that needs it.
		if _, err := constant.run(ctx, e); err == nil {
			e.view.commit()
		}
	}
	return &CachedQuery{query: query, cache: cache}, nil
}

// Eval gives what [Query.Eval] would for the whole input.
func (q *CachedQuery) Eval(ctx context.Context, input Input, options Options) (ast.Value, error) {
	e := newEvaluation(options)
	e.view = q.cache.view(input, options.Tracer != nil)

	// A shortcut would hide rules from a tracer.
	var kept *entry
	if options.Tracer == nil && !options.NoIndexing {
		kept = e.view.entry(PerName)
	}
	known := kept.knownShortcut()
	if known != nil {
		e.input = ast.NewTerm(input.Object(known.reads))
		holds, err := known.holds(ctx, e)
		if holds {
			e.view.commit()
			return known.answer, nil
		}
		if err != nil {
			e.view = q.cache.view(input, false) // the rules may not reach the part of the probe that failed
		}
	}

	e.input = ast.NewTerm(input.Object(q.cache.plan.reads))
	value, err := q.query.run(ctx, e)
	if err != nil {
		// OPA carries on after a builtin fails, so the values that it found may be wrong.
		return nil, err
	}
	e.view.commit()
	if kept != nil && known == nil {
		q.cache.keepShortcut(kept, q.findShortcut(ctx, e, value))
	}
	return value, nil
}
