package engine

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// A view is the cache as one evaluation sees it. It implements [topdown.VirtualCache].
// What the evaluation finds stays in the view until commit.
type view struct {
	cache   *ruleCache
	input   Input
	tracing bool

	// By lifetime. Each is looked up when it is first needed.
	entries    [PerQuestion]*entry
	isLookedUp [PerQuestion]bool

	found []foundValue

	// Under a with, any rule may have another value, so OPA's own cache takes over. It also holds what is no document.
	withDepth int
	private   topdown.VirtualCache // made on first use

	isWatching bool
	asked      []*document // the probes, while it is watching
}

type foundValue struct {
	document *document
	value    *ast.Term
}

func (c *ruleCache) view(input Input, tracing bool) *view {
	return &view{cache: c, input: input, tracing: tracing}
}

// entry returns where values of a lifetime are kept for the view's input, or nil if they are not.
func (v *view) entry(lifetime Lifetime) *entry {
	switch {
	case lifetime == forever:
		return v.cache.constants
	case lifetime == PerQuestion:
		return nil
	case !v.isLookedUp[lifetime]:
		v.entries[lifetime] = v.cache.entry(lifetime, v.input)
		v.isLookedUp[lifetime] = true
	}
	return v.entries[lifetime]
}

func (v *view) own() topdown.VirtualCache {
	if v.private == nil {
		v.private = topdown.NewVirtualCache()
	}
	return v.private
}

func (v *view) Push() {
	v.withDepth++
	v.own().Push()
}

func (v *view) Pop() {
	v.withDepth--
	v.own().Pop()
}

func (v *view) Get(ref ast.Ref) (value *ast.Term, isUndefined bool) {
	if v.isWatching {
		v.noteProbes(ref)
	}
	document := v.cache.plan.find(ref)
	if document == nil || v.withDepth > 0 {
		return v.own().Get(ref)
	}
	value = v.lookUp(document)
	if value == undefined {
		return nil, true
	}
	return value, false
}

// lookUp returns nil if the document has yet to be evaluated.
func (v *view) lookUp(document *document) *ast.Term {
	for _, found := range slices.Backward(v.found) {
		if found.document == document {
			return found.value
		}
	}
	kept := v.entry(document.lifetime)
	if kept == nil || v.tracing && document.traced {
		return nil
	}
	if value := kept.values[document.index].Load(); value != tooLarge {
		return value
	}
	return nil
}

func (v *view) Put(ref ast.Ref, value *ast.Term) {
	document := v.cache.plan.find(ref)
	switch {
	case document == nil || v.withDepth > 0:
		v.own().Put(ref, value)
	case value == nil:
		v.found = append(v.found, foundValue{document, undefined})
	default:
		v.found = append(v.found, foundValue{document, value})
	}
}

func (v *view) Keys() []ast.Ref {
	keys := v.own().Keys()
	for _, found := range v.found {
		if v.withDepth == 0 && found.value != undefined {
			keys = append(keys, found.document.path)
		}
	}
	return keys
}

// commit hands what an evaluation found to later ones. The evaluation must have ended without an error.
func (v *view) commit() {
	for _, found := range slices.Backward(v.found) { // as in lookUp, the last value counts
		if kept := v.entry(found.document.lifetime); kept != nil {
			v.cache.keep(kept, found.document.index, found.value)
		}
	}
}
