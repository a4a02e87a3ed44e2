package engine

import (
	"sync"
	"sync/atomic"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Callers choose names and URIs, so what is kept by key is bounded. Constants need no bound: each is kept once.
const (
	maxCacheBytes = 16 << 20 // past this, all that is kept by key is dropped
	maxKeyBytes   = 8 << 10  // nothing is kept for an input with a longer key
	maxValueBytes = 16 << 10 // a larger value is computed each time
	termBytes     = 96       // roughly what a term takes in a collection, besides its text
	pointerBytes  = 8
)

// These stand in for the value of a rule.
var (
	undefined = new(ast.Term) // it has none
	tooLarge  = new(ast.Term) // it is not kept, and need not be measured again
)

// An entry is what is kept for one key.
type entry struct {
	values   []atomic.Pointer[ast.Term] // for each document of the plan; nil until it is known
	shortcut atomic.Pointer[shortcut]
}

// A ruleCache keeps the values of rules from one evaluation to the next.
type ruleCache struct {
	plan      *plan
	constants *entry

	mu    sync.RWMutex
	byKey map[string]*entry // nil for a key that has come only once
	bytes int
}

func newRuleCache(plan *plan) *ruleCache {
	return &ruleCache{plan: plan, constants: plan.newEntry(), byKey: map[string]*entry{}}
}

func (p *plan) newEntry() *entry {
	return &entry{values: make([]atomic.Pointer[ast.Term], len(p.documents))}
}

// entry returns what is kept for the values of one lifetime, for an input. It returns nil the first time that
// a key comes, since most keys, such as those of the names in a list, never come again.
func (c *ruleCache) entry(lifetime Lifetime, input Input) *entry {
	key := append(make([]byte, 0, 384), byte(lifetime))
	key = input.AppendKey(key, c.plan.keyFields[lifetime])
	if len(key) > maxKeyBytes {
		return nil
	}
	c.mu.RLock()
	kept := c.byKey[string(key)]
	c.mu.RUnlock()
	if kept != nil {
		return kept
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	kept, hasCome := c.byKey[string(key)]
	switch {
	case !hasCome:
		c.byKey[string(key)] = nil
		c.count(termBytes + len(key))
	case kept == nil:
		kept = c.plan.newEntry()
		c.byKey[string(key)] = kept
		c.count(pointerBytes * len(kept.values))
	}
	return kept
}

// keep stores the value of one document.
func (c *ruleCache) keep(kept *entry, index int, value *ast.Term) {
	place := &kept.values[index]
	if place.Load() != nil {
		return
	}
	if kept != c.constants && !c.admit(value) {
		value = tooLarge
	}
	place.Store(value)
}

// keepShortcut stores a shortcut, which may be nil.
func (c *ruleCache) keepShortcut(kept *entry, found *shortcut) {
	if found != nil && c.admit(ast.NewTerm(found.answer)) {
		kept.shortcut.Store(found)
	}
}

// admit counts a value as kept. It reports false for one that is too large.
func (c *ruleCache) admit(value *ast.Term) bool {
	size := sizeOf(value, maxValueBytes)
	if size > maxValueBytes {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count(size)
	return true
}

// count adds to the size of the cache, whose lock must be held. A cache that is full starts afresh.
func (c *ruleCache) count(bytes int) {
	c.bytes += bytes
	if c.bytes > maxCacheBytes {
		clear(c.byKey)
		c.bytes = 0
	}
}

// sizeOf estimates the memory that a term holds. It stops counting once it is past the limit.
func sizeOf(term *ast.Term, limit int) int {
	if collection, isCollection := term.Value.(interface{ Len() int }); isCollection && collection.Len()*termBytes > limit {
		return collection.Len() * termBytes // going through it would first sort it
	}
	size := termBytes
	add := func(part *ast.Term) (isPastLimit bool) {
		size += sizeOf(part, limit-size)
		return size > limit
	}
	switch value := term.Value.(type) {
	case ast.String:
		size += len(value)
	case ast.Number:
		size += len(value)
	case *ast.Array:
		value.Until(add)
	case ast.Set:
		value.Until(add)
	case ast.Object:
		value.Until(func(key, member *ast.Term) bool { return add(key) || add(member) })
	}
	return size
}
