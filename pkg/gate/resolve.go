package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/policy"
)

func kindOf(r *Request) string {
	switch {
	case r.Method == GetPrompt, r.Completion != nil && r.Completion.OfPrompt:
		return policy.KindPrompt
	case r.Method == CallTool:
		return policy.KindTool
	}
	return policy.KindResource
}

// resolve finds what a request is about, by lookup and never by splitting its name.
func (c *call) resolve(ctx context.Context) {
	kind, wireName := kindOf(&c.Request), c.Name
	if c.Server != "" && kind != policy.KindResource {
		wireName = WireName(c.gate.opts.Settings.Names, c.Server, c.Name)
	}
	routes := c.rev.routesOf(kind, wireName)
	switch {
	case c.Server != "":
		c.subject = c.lookUp(ctx, target{kind, c.Server, c.Name})
		if len(routes) > 1 {
			c.unrouted = cmp.Or(c.unrouted, c.gate.soleVisible(ctx, c.rev, c.User, routes).unrouted)
		}
	case len(routes) == 1:
		c.subject = c.lookUp(ctx, routes[0])
	case len(routes) > 1:
		picked := c.gate.soleVisible(ctx, c.rev, c.User, routes)
		c.subject = c.lookUp(ctx, picked.target)
		c.unrouted = cmp.Or(c.unrouted, picked.unrouted)
	default:
		c.subject = c.lookUp(ctx, c.attribute(kind))
		c.unrouted = &unknownName
	}
	if kind == policy.KindResource {
		c.gate.judge(ctx, c.rev, &c.subject) // only the policy knows which row a URI has
	}
}

func (c *call) lookUp(ctx context.Context, t target) subject {
	offer := notAdmitted
	if server := c.gate.servers[t.server]; server != nil {
		offer = c.gate.offer(ctx, c.rev, c.User, server)
	}
	return c.gate.subject(c.rev, c.User, t, offer)
}

// soleVisible picks among the servers that could answer to one name or URI. It asks as if each were
// up and as reviewed, or a crash or a changed definition would send the name's calls to another server.
func (g *Gate) soleVisible(ctx context.Context, rev *revision, user policy.User, routes []target) subject {
	var visible []subject
	nearest := g.subject(rev, user, routes[0], notAdmitted)
	for _, route := range routes {
		s := g.subject(rev, user, route, notAdmitted)
		if decision := rev.decide(ctx, &s.input); decision.Allow && s.unrouted == nil {
			visible = append(visible, s)
		} else if decision.Risk != "" {
			nearest = s // it has a row, so its refusal says the most
		}
	}
	if len(visible) == 0 {
		return nearest
	}
	if len(visible) > 1 {
		visible[0].unrouted = &ambiguous
	}
	return visible[0]
}

// attribute finds whose name an unrouted one is. That is only for its record.
func (c *call) attribute(kind string) target {
	guess := target{kind: kind, name: c.Name}
	for _, server := range slices.Sorted(maps.Keys(c.gate.servers)) {
		offered := definitions(c.gate.lastOffer(c.User, server), kind)
		if offered[c.Name].Pin != "" {
			return target{kind, server, c.Name}
		}
		for _, separator := range []string{"__", "."} {
			if name, ok := strings.CutPrefix(c.Name, server+separator); ok && kind != policy.KindResource {
				if guess = (target{kind, server, name}); offered[name].Pin != "" {
					return guess
				}
			}
		}
		if strings.HasPrefix(c.Name, server[:1]) && endsInDigest.MatchString(c.Name) {
			for name := range offered {
				if WireName(c.gate.opts.Settings.Names, server, name) == c.Name {
					return target{kind, server, name}
				}
			}
		}
	}
	return guess
}
