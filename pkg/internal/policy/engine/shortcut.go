package engine

import (
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Few rules read a field that changes with each question. Such a rule is a probe, and for most questions each
// probe comes up empty: no deny rule holds, and no row has expired. The other rules only combine values,
// so they give the same answer whenever the key and the probes' values are the same.

// A shortcut is the answer for one key, for as long as the probes that it rests on come up empty.
type shortcut struct {
	probes []probed // in the order in which the rules ask for them
	reads  FieldSet // all that the probes need of the input
	answer ast.Value
}

type probed struct {
	query *Query
	value ast.Value // nil, or a collection without members
}

// knownShortcut returns nil if the entry has none, or is nil itself.
func (e *entry) knownShortcut() *shortcut {
	if e == nil {
		return nil
	}
	return e.shortcut.Load()
}

// chooseProbes goes down from the roots, and makes a probe of the first document on each path that reads a
// changing field. Outside the library it stops sooner, since a team's helper is seldom empty where its deny is.
// The key of a shortcut must cover all else that the answer depends on.
func (p *plan) chooseProbes(a *analysis, roots []*ast.Rule) (err error) {
	combining := RuleSet{}
	for pending := slices.Clone(roots); len(pending) > 0 && err == nil; pending = pending[1:] {
		rule := pending[0]
		var found *document
		if len(rule.Head.Args) == 0 {
			found = p.find(documentPath(rule))
		}
		switch depends := a.dependenceOf(rule); {
		case found != nil && found.lifetime == PerQuestion && (found.direct || !found.path.HasPrefix(a.caching.Library)):
			if found.probe == nil {
				found.probe, err = a.program.Prepare(found.path.String())
			}
		case depends.lifetime < PerQuestion:
			p.keyFields[PerName] |= depends.reads
		case !combining[rule]:
			combining[rule] = true
			p.keyFields[PerName] |= a.ownDependence(rule).reads
			pending = append(pending, a.program.uses(rule)...)
		}
	}
	return err
}

func isEmpty(value ast.Value) bool {
	collection, isCollection := value.(interface{ Len() int })
	return value == nil || isCollection && collection.Len() == 0
}

// holds evaluates the probes. It stops at the first one that differs, since the rules might not ask for the next.
func (s *shortcut) holds(ctx context.Context, e *evaluation) (bool, error) {
	for _, probe := range s.probes {
		value, err := probe.query.run(ctx, e)
		if err != nil {
			return false, err
		}
		if !isEmpty(value) || !isSameKind(value, probe.value) {
			return false, nil
		}
	}
	return true, nil
}

func isSameKind(a, b ast.Value) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return ast.ValueName(a) == ast.ValueName(b)
}

// findShortcut follows an evaluation that gave this answer. It returns nil unless each probe came up empty.
func (q *CachedQuery) findShortcut(ctx context.Context, e *evaluation, answer ast.Value) *shortcut {
	if slices.ContainsFunc(e.view.found, func(found foundValue) bool { return found.document.probe != nil && !isEmpty(found.value.Value) }) {
		return nil
	}

	// Evaluate once more, to see which probes are asked for. OPA's index is off, because where
	// it rules out all of a probe's rules for these arguments, the cache would not hear of the probe.
	watched := *e
	watched.NoIndexing = true
	watched.view = e.view.watching()
	if _, err := q.query.run(ctx, &watched); err != nil {
		return nil
	}

	found := &shortcut{answer: answer}
	for _, document := range watched.view.asked {
		value, err := document.probe.run(ctx, e)
		if err != nil || !isEmpty(value) {
			return nil
		}
		found.probes = append(found.probes, probed{document.probe, value})
		found.reads |= document.reads
	}
	return found
}

// watching returns a view that notes the probes that are asked for. It starts from what this one has found,
// without the values of the rules that combine probes.
func (v *view) watching() *view {
	watcher := *v
	watcher.found = slices.DeleteFunc(slices.Clone(v.found), func(found foundValue) bool {
		return found.document.probe == nil && found.document.lifetime == PerQuestion
	})
	watcher.private = nil
	watcher.isWatching = true
	return &watcher
}

// noteProbes notes each probe that a key of OPA's cache names, or names a part of.
func (v *view) noteProbes(key ast.Ref) {
	for length := range key {
		document := v.cache.plan.find(key[:length+1])
		if document != nil && document.probe != nil && !slices.Contains(v.asked, document) {
			v.asked = append(v.asked, document)
		}
	}
}
