package gate

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A subject is one name, with all that the gate knows about it.
type subject struct {
	target
	input policy.Input
	offer *upstream.Offer
	row   *policy.Row
	// unrouted is why no request may go to it, even if policy would allow one.
	unrouted *policy.Decision
}

// subject gathers the facts about a name. Of a server that is down it asks as if
// the server were as reviewed, so that only those it is allowed to hear that it is down.
func (g *Gate) subject(rev *revision, user policy.User, t target, offer *upstream.Offer) subject {
	s := subject{target: t, offer: offer, row: rev.row(t)}
	s.input = policy.Input{Phase: policy.List, Kind: policy.KindTool, User: user, Name: t.name, Time: policy.Now()}
	s.input.Server.Name = t.server
	if server := g.servers[t.server]; server != nil {
		s.input.Server = server.facts
	} else if table := rev.table(t.server); table != nil {
		s.input.Server.Launch, s.input.Server.URL, s.unrouted = table.Launch, table.URL, &notConfigured
	}
	s.input.Server.Version, s.input.Pin = offer.Version, offer.Tools[t.name].Pin
	if offer.Err != nil && s.row != nil {
		s.input.Pin = s.row.Pin
	}
	if table := rev.table(t.server); offer.Err != nil && offer.Version == "" && table != nil {
		s.input.Server.Version = table.Version
	}
	return s
}

// judge asks the policy, and refuses further what the host could not carry out.
func (g *Gate) judge(ctx context.Context, rev *revision, s *subject) policy.Decision {
	decision := rev.decide(ctx, &s.input)
	refusal := s.unrouted
	switch {
	case !decision.Allow:
		return decision
	case refusal != nil:
	case s.row == nil:
		refusal = &unknownName
	case s.offer.Err != nil:
		refusal = &unavailable
	default:
		return decision
	}
	decision.Allow, decision.Reason, decision.Messages = false, refusal.Reason, refusal.Messages
	return decision
}

func (c *call) resolve(ctx context.Context) {
	routes := c.rev.routes[c.Name]
	switch {
	case c.Server != "":
		c.subject = c.lookUp(ctx, target{c.Server, c.Name})
		if routes := c.rev.routes[WireName(c.gate.opts.Settings.Names, c.Server, c.Name)]; len(routes) > 1 {
			c.unrouted = cmp.Or(c.unrouted, c.soleVisible(ctx, routes).unrouted)
		}
	case len(routes) == 1:
		c.subject = c.lookUp(ctx, routes[0])
	case len(routes) > 1:
		c.subject = c.soleVisible(ctx, routes)
	default:
		c.subject = c.lookUp(ctx, c.attribute())
		c.unrouted = &unknownName
	}
	c.input.Phase = policy.Call
}

func (c *call) lookUp(ctx context.Context, t target) subject {
	offer := notAdmitted
	if server := c.gate.servers[t.server]; server != nil {
		offer = c.gate.offer(ctx, c.rev, c.User, server)
	}
	return c.gate.subject(c.rev, c.User, t, offer)
}

// soleVisible picks among the rows that share a wire name. One whose server is
// down still counts, or a crash would send the name's calls to another server.
func (c *call) soleVisible(ctx context.Context, routes []target) subject {
	var visible []subject
	for _, route := range routes {
		if s := c.lookUp(ctx, route); s.unrouted == nil && c.rev.decide(ctx, &s.input).Allow {
			visible = append(visible, s)
		}
	}
	if len(visible) == 0 {
		return c.lookUp(ctx, routes[0])
	}
	if len(visible) > 1 {
		visible[0].unrouted = &ambiguous
	}
	return visible[0]
}

// attribute finds whose name an unrouted one is. That is only for its record.
func (c *call) attribute() target {
	style, guess := c.gate.opts.Settings.Names, target{name: c.Name}
	for _, server := range slices.Sorted(maps.Keys(c.gate.servers)) {
		for name := range c.gate.lastOffer(c.User, server).Tools {
			if name == c.Name || strings.HasPrefix(c.Name, server[:1]) && WireName(style, server, name) == c.Name {
				return target{server, name}
			}
		}
		for _, separator := range []string{"__", "."} {
			if name, ok := strings.CutPrefix(c.Name, server+separator); ok {
				guess = target{server, name}
			}
		}
	}
	return guess
}

func (g *Gate) lastOffer(user policy.User, server string) *upstream.Offer {
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	if running := g.fleet.instances[slot{server, user.ID}]; running != nil {
		return running.Last()
	}
	return notAdmitted
}
