package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/policy"
)

// A revision is one policy with what the gate derives from it.
// The zero value stands for having no policy.
type revision struct {
	policy  *policy.Policy
	servers []string // that have a table, in order
	routes  map[route][]target
	lists   listCache
}

type route struct{ kind, wireName string }

// Routes come from the table alone, so they don't depend on which servers are up.
func newRevision(p *policy.Policy, style string) *revision {
	rev := &revision{policy: p, servers: slices.Sorted(maps.Keys(p.Servers)), routes: map[route][]target{}}
	for _, server := range rev.servers {
		for _, kind := range []string{policy.KindTool, policy.KindPrompt} {
			for name := range p.Servers[server].Rows(kind) {
				key := route{kind, WireName(style, server, name)}
				rev.routes[key] = append(rev.routes[key], target{kind, server, name})
			}
		}
	}
	return rev
}

// routesOf returns what a name could stand for. A URI names no server, so it could be any that has resources.
func (r *revision) routesOf(kind, wireName string) (targets []target) {
	if kind != policy.KindResource {
		return r.routes[route{kind, wireName}]
	}
	for _, server := range r.servers {
		if len(r.table(server).Resources) > 0 {
			targets = append(targets, target{kind, server, wireName})
		}
	}
	return targets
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

func (r *revision) stamp() (revision, digest string) {
	if r.policy == nil {
		return "none", "none"
	}
	return r.policy.Revision, r.policy.Digest
}
