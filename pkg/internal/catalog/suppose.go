package catalog

import (
	"context"

	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// Suppose returns the revision of a plan that is not in force.
func (c *Catalog) Suppose(plan *fleet.Plan) *Revision { return newRevision(plan, c.opts.Names) }

// ResolveSupposed is [Catalog.Resolve] under a revision from [Catalog.Suppose]. It starts no server.
// actual is what the same request is about under the revision that is in force.
func (c *Catalog) ResolveSupposed(ctx context.Context, revision *Revision, user policy.User, asked Name, actual *Target) Target {
	name, hidden := c.route(ctx, revision, user, asked)
	offer := actual.Offer
	if name.Server != actual.Server {
		offer = c.opts.Fleet.LastOffer(user.ID, name.Server)
	}
	target := c.describeRouted(ctx, revision, user, name, hidden, offer)
	target.hideUnlessItMayStart(ctx) // that it runs shows only what the policy in force allows
	return target
}
