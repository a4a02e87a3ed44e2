package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/policy"
)

// A revision is one policy with what the gate derives from it. It never changes.
// The zero value stands for having no policy.
type revision struct {
	policy  *policy.Policy
	servers []string            // that have a table, in order
	routes  map[string][]target // by wire name
}

// A target is what a wire name stands for.
type target struct{ server, name string }

func (t target) dotted() string { return t.server + "." + t.name }

// Routes come from the table alone, so they don't depend on which servers are up.
func newRevision(p *policy.Policy, style string) *revision {
	rev := &revision{policy: p, servers: slices.Sorted(maps.Keys(p.Servers)), routes: map[string][]target{}}
	for _, server := range rev.servers {
		for name := range p.Servers[server].Tools {
			wireName := WireName(style, server, name)
			rev.routes[wireName] = append(rev.routes[wireName], target{server, name})
		}
	}
	return rev
}

func (r *revision) decide(ctx context.Context, in *policy.Input) policy.Decision {
	if r.policy == nil {
		return deny(NoPolicy, "the host has no valid policy")
	}
	if r.policy.Expired() {
		return deny(NoPolicy, "the host's policy has expired")
	}
	return r.policy.Decide(ctx, in)
}

func (r *revision) table(server string) *policy.Table {
	if r.policy == nil {
		return nil
	}
	return r.policy.Servers[server]
}

func (r *revision) row(t target) *policy.Row {
	if r.policy == nil {
		return nil
	}
	return r.policy.Row(t.server, t.name)
}

func (r *revision) stamp() (revision, digest string) {
	if r.policy == nil {
		return "none", "none"
	}
	return r.policy.Revision, r.policy.Digest
}
