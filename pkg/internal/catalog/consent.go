package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A Consent is what a person agrees to by leaving a server on.
type Consent struct {
	Server     string        `json:"server"`
	Enabled    bool          `json:"enabled"`
	Reason     policy.Reason `json:"reason"` // allowed, or why policy refuses the server
	ApprovedBy string        `json:"approved_by,omitzero"`
	Reviewed   int           `json:"reviewed_tools"` // allowed or denied
	Names      []Entry       `json:"names"`
}

// Consents lists what the policy lets each server show a user.
// It starts no server: for one that is not up, it goes by the table.
func (c *Catalog) Consents(ctx context.Context, user policy.User) []Consent {
	revision := c.Current(ctx)
	var consents []Consent
	for _, name := range revision.Names() {
		consents = append(consents, c.consent(ctx, revision, user, revision.Server(name)))
	}
	return consents
}

func (c *Catalog) consent(ctx context.Context, revision *Revision, user policy.User, server *fleet.Server) Consent {
	consent := Consent{
		Server:  server.Entry.Name,
		Enabled: !c.opts.SwitchedOff(user.ID, server.Entry.Name),
		Reason:  revision.Decider.Decide(ctx, server.ConnectInput(user, "")).Reason(),
	}
	if server.Table == nil {
		return consent
	}
	consent.ApprovedBy = server.Table.ApprovedBy
	consent.Reviewed = len(server.Table.Tools) + len(server.Table.Denied)

	offer := c.opts.Fleet.LastOffer(user.ID, consent.Server)
	for _, name := range namesInTable(consent.Server, server.Table) {
		target := c.Describe(revision, user, name, offer)
		verdict := target.decideListing(ctx)
		if verdict.Allowed() && !target.Definition().NeedsTask {
			consent.Names = append(consent.Names, Entry{Kind: name.Kind, Name: name.String(), Server: name.Server, Decision: verdict.Decision(nil)})
		}
	}
	return consent
}

func namesInTable(server string, table *policy.Table) []Name {
	var names []Name
	for _, kind := range []policy.Kind{policy.KindTool, policy.KindPrompt} {
		for _, name := range slices.Sorted(maps.Keys(table.Rows(kind))) {
			names = append(names, Name{kind, server, name})
		}
	}
	for _, row := range table.Resources {
		names = append(names, Name{policy.KindResource, server, row.URI})
	}
	return names
}
