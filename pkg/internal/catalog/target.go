package catalog

import (
	"context"
	"errors"

	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// Refusals for what the host could not carry out, whatever the policy says.
var (
	errUnknownName   = policy.Refuse(policy.NotInTable, "no row has this name")
	errUnavailable   = policy.Refuse(policy.ServerUnavailable, "the server is not running, or not answering; mcpgate keeps trying")
	errNotConfigured = policy.Refuse(policy.ServerDisabled, "it has a table, but mcp.json lacks it or has it disabled")
	errAmbiguous     = policy.Refuse(policy.AmbiguousName, "two servers expose this name: allow it on one only")
	errNeedsTask     = policy.Refuse(policy.NotSupported, "the server runs it only as a task, which mcpgate does not support")
)

// A Name is one tool, prompt or resource of one server.
type Name struct {
	Kind   policy.Kind
	Server string
	Name   string // the server's own name for it, or a URI
}

// String gives the name that people know it by.
func (n Name) String() string {
	if n.Kind == policy.KindResource {
		return n.Name
	}
	return n.Server + "." + n.Name
}

// A Target is a name with all that the host knows about it, for one user under one revision.
type Target struct {
	Name
	Revision *Revision
	Offer    *upstream.Offer
	Row      *policy.Row // nil if it has none

	// Listing is the question whether the user may see it. Other questions about it start from this one.
	Listing policy.Input
	// Hidden is why the user may not see it even if the policy lets them, or nil.
	Hidden *policy.Refusal
}

func definitions(offer *upstream.Offer, kind policy.Kind) map[string]upstream.Definition {
	switch kind {
	case policy.KindTool:
		return offer.Tools
	case policy.KindPrompt:
		return offer.Prompts
	}
	return offer.Resources
}

// Definition returns what the server offers under the name.
func (t *Target) Definition() upstream.Definition { return definitions(t.Offer, t.Kind)[t.Name.Name] }

// Describe gathers the facts about a name, given its server's state. It asks about a server that is down as if it
// were as reviewed, so that only those who may use it hear that it is down. A resource gets no row yet: only the
// policy knows which one a URI has.
func (c *Catalog) Describe(revision *Revision, user policy.User, name Name, offer *upstream.Offer) Target {
	table := revision.Decider.Table(name.Server)
	target := Target{Name: name, Revision: revision, Offer: offer, Row: table.Rows(name.Kind)[name.Name]}
	in := policy.Input{Phase: policy.List, Kind: name.Kind, User: user, Time: policy.Now()}

	switch server := revision.Server(name.Server); {
	case server != nil:
		in.Server = server.Facts
	case table != nil:
		in.Server = table.AsPinned(name.Server)
		target.Hidden = errNotConfigured
	default:
		in.Server.Name = name.Server
	}
	in.Server.Version = offer.Version
	if offer.Err != nil && offer.Version == "" && table != nil {
		in.Server.Version = table.Version
	}

	switch {
	case name.Kind == policy.KindResource:
		in.URI = name.Name
	case offer.Err != nil && target.Row != nil:
		in.Name = name.Name
		in.Pin = target.Row.Pin
	default:
		definition := target.Definition()
		in.Name = name.Name
		in.Pin = target.Row.InputPin(definition.Pin, definition.ExactPin)
		in.SortedPin = definition.Pin
		if definition.NeedsTask {
			target.Hidden = errNeedsTask
		}
	}
	if c.opts.SwitchedOff(user.ID, name.Server) {
		target.Hidden = fleet.SwitchedOff
	}
	target.Listing = in
	return target
}

// hideUnlessItMayStart keeps the names of a server that may not run from looking as if it were only down.
func (t *Target) hideUnlessItMayStart(ctx context.Context) {
	if t.Hidden == nil {
		t.Hidden, _ = t.Revision.Decider.RefusalOfStart(ctx, &t.Listing)
	}
}

// Obstacle says why the host could not carry out a request that a verdict lets through, or returns nil.
func (t *Target) Obstacle(verdict policy.Verdict) *policy.Refusal {
	switch {
	case t.Hidden != nil:
		return t.Hidden
	case verdict.Obligations.Row == nil:
		return errUnknownName
	case t.Offer == fleet.Full:
		return policy.Refuse(policy.ServerUnavailable, "%v", fleet.Full.Err)
	case oauth.IsNotConnected(t.Offer.Err):
		return LoginRequired(t.Offer.Err)
	case errors.Is(t.Offer.Err, oauth.ErrState):
		return ErrAccountUnreadable
	case t.Offer.Err != nil:
		return errUnavailable
	}
	return nil
}

// IsVisible reports whether the user may know that the name exists.
func (t *Target) IsVisible(ctx context.Context) bool {
	return t.Row != nil && t.Hidden == nil && t.decideListing(ctx).Allowed()
}

func (t *Target) decideListing(ctx context.Context) policy.Verdict {
	listing := t.Listing // so that only this, and not each target, has to be on the heap
	return t.Revision.Decider.Decide(ctx, &listing)
}
