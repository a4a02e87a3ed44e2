package catalog

import (
	"context"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// Resolve finds what a request is about, by lookup and never by splitting its name. It starts the server if need be.
// Unless asked.Server is set, asked.Name is as a client gives it.
func (c *Catalog) Resolve(ctx context.Context, revision *Revision, visit *fleet.Visit, asked Name) Target {
	name, hidden := c.route(ctx, revision, visit.User(), asked)
	offer := fleet.NotAdmitted
	if server := revision.Server(name.Server); server != nil {
		offer = visit.OfferForCall(ctx, server)
	}
	target := c.describeRouted(ctx, revision, visit.User(), name, hidden, offer)
	if offer.Err != nil {
		target.hideUnlessItMayStart(ctx)
	}
	return target
}

// describeRouted is [Catalog.Describe] for what [Catalog.route] has picked.
func (c *Catalog) describeRouted(ctx context.Context, revision *Revision, user policy.User, name Name, hidden *policy.Refusal, offer *upstream.Offer) Target {
	target := c.Describe(revision, user, name, offer)
	if target.Hidden == nil || hidden == errUnknownName {
		target.Hidden = hidden
	}
	if name.Kind == policy.KindResource {
		target.Row = target.decideListing(ctx).Obligations.Row
	}
	return target
}

// route picks the name that a request means. It also says why no request may go there, or returns nil.
func (c *Catalog) route(ctx context.Context, revision *Revision, user policy.User, asked Name) (Name, *policy.Refusal) {
	wireName := asked.Name
	if asked.Server != "" && asked.Kind != policy.KindResource {
		wireName = WireName(c.opts.Names, asked.Server, asked.Name)
	}
	candidates := revision.candidates(asked.Kind, wireName)
	switch {
	case len(candidates) > 1:
		picked, hidden := c.onlyVisible(ctx, revision, user, candidates)
		if asked.Server != "" {
			return asked, hidden
		}
		return picked, hidden
	case asked.Server != "":
		return asked, nil
	case len(candidates) == 1:
		return candidates[0], nil
	}
	return c.guess(revision, user, asked), errUnknownName
}

// onlyVisible picks among the servers that could answer to one name or URI. It asks as if each were up and
// as reviewed, or a crash or a changed definition would send the name's calls to another server.
func (c *Catalog) onlyVisible(ctx context.Context, revision *Revision, user policy.User, candidates []Name) (Name, *policy.Refusal) {
	var visible []Name
	nearest := c.Describe(revision, user, candidates[0], fleet.NotAdmitted)
	for _, candidate := range candidates {
		target := c.Describe(revision, user, candidate, fleet.NotAdmitted)
		verdict := target.decideListing(ctx)
		if verdict.Allowed() && target.Hidden == nil {
			visible = append(visible, candidate)
		} else if verdict.Obligations.Risk != "" {
			nearest = target // it has a row, so its refusal says the most
		}
	}
	switch len(visible) {
	case 0:
		return nearest.Name, nearest.Hidden
	case 1:
		return visible[0], nil
	}
	return visible[0], errAmbiguous
}

// guess finds whose name one without a route is. That is only for its record.
func (c *Catalog) guess(revision *Revision, user policy.User, asked Name) Name {
	best := asked
	for _, server := range revision.Names() {
		offered := definitions(c.opts.Fleet.LastOffer(user.ID, server), asked.Kind)
		if _, isOffered := offered[asked.Name]; isOffered {
			return Name{asked.Kind, server, asked.Name}
		}
		if asked.Kind == policy.KindResource {
			continue
		}
		for _, separator := range []string{"__", "."} {
			name, hasPrefix := strings.CutPrefix(asked.Name, server+separator)
			if !hasPrefix {
				continue
			}
			best = Name{asked.Kind, server, name}
			if _, isOffered := offered[name]; isOffered {
				return best
			}
		}
		if strings.HasPrefix(asked.Name, server[:1]) && endsInDigest.MatchString(asked.Name) {
			for name := range offered {
				if WireName(c.opts.Names, server, name) == asked.Name {
					return Name{asked.Kind, server, name}
				}
			}
		}
	}
	return best
}
