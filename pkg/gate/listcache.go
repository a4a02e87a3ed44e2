package gate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

const maxCachedEntries = 50_000

// A listCache keeps one revision's verdicts on whole lists. Calls never use it.
type listCache struct {
	mu      sync.Mutex
	lists   map[listKey][]Entry
	entries int
}

// A listKey is a digest of all that the verdicts depend on, but for the policy.
type listKey [sha256.Size]byte

func (g *Gate) listKey(rev *revision, user policy.User, server string, offer *upstream.Offer, list listing) (key listKey) {
	sum := sha256.New()
	for _, other := range append(slices.Clip(rev.servers), server) {
		fmt.Fprint(sum, g.switchedOff(user, other))
	}
	fmt.Fprintf(sum, "%q %q %q %v %v %v %x ", list.method, server, offer.Version, offer.Err != nil, offer == fleetFull, rev.policy.Expired(), offer.Digest)
	sum.Write(rev.policy.ListFacts(user))
	return listKey(sum.Sum(nil))
}

// judgeListOnce returns entries that must not be changed.
func (g *Gate) judgeListOnce(ctx context.Context, rev *revision, user policy.User, server string, offer *upstream.Offer, list listing) []Entry {
	if rev.policy == nil {
		return g.judgeList(ctx, rev, user, server, offer, list)
	}
	cache, key := &rev.lists, g.listKey(rev, user, server, offer, list)
	cache.mu.Lock()
	entries, known := cache.lists[key]
	cache.mu.Unlock()
	if known {
		return entries
	}
	entries = g.judgeList(ctx, rev, user, server, offer, list)
	// A switch may have been turned meanwhile, and an evaluation that timed out may not do so again.
	if key != g.listKey(rev, user, server, offer, list) || slices.ContainsFunc(entries, func(e Entry) bool { return e.Reason == policy.PolicyError }) {
		return entries
	}
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.entries += len(entries) + 1; cache.lists == nil || cache.entries > maxCachedEntries {
		cache.lists, cache.entries = map[listKey][]Entry{}, len(entries)
	}
	cache.lists[key] = entries
	return entries
}
