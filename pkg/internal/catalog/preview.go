package catalog

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// A Preview is what the policy would make of a server's offer, if the user had the server on.
type Preview struct {
	Enabled bool          // whether they do have it on
	Reason  policy.Reason // allowed, or why the policy refuses the server
	Names   []PreviewedName
	// Patterns are the table's rows for resources that the user may read.
	Patterns []Entry
}

// A PreviewedName is the decision on a name, with what the server offers under it.
type PreviewedName struct {
	Entry
	Own     Name
	Offered jsontext.Value // nil if only the table has the name
}

// Preview decides on an offer that may come from another host, or from an earlier run. It starts no server, and
// leaves no record. The server must be one of the revision's.
func (c *Catalog) Preview(ctx context.Context, revision *Revision, user policy.User, name string, offer *upstream.Offer) (Preview, error) {
	server := revision.Server(name)
	preview := Preview{
		Enabled: !c.opts.SwitchedOff(user.ID, name),
		Reason:  revision.Decider.Decide(ctx, server.ConnectInput(user, offer.Version)).Reason(),
	}
	switchedOn := &Catalog{opts: c.opts}
	switchedOn.opts.SwitchedOff = func(id, other string) bool { return other != name && c.opts.SwitchedOff(id, other) }

	for _, list := range listings {
		entries, err := switchedOn.cachedList(ctx, listQuery{revision, user, name, offer, list})
		if err != nil {
			return Preview{}, err
		}
		for _, entry := range entries {
			own := Name{entry.Kind, name, entry.Name}
			if entry.Kind != policy.KindResource {
				own.Name = strings.TrimPrefix(entry.Name, name+".")
			}
			preview.Names = append(preview.Names, PreviewedName{entry, own, list.offered(offer)[own.Name].Raw})
		}
	}
	if server.Table == nil {
		return preview, nil
	}
	for _, row := range server.Table.Resources {
		target := c.Describe(revision, user, Name{policy.KindResource, name, row.URI}, offer)
		if verdict := target.decideListing(ctx); verdict.Allowed() {
			preview.Patterns = append(preview.Patterns, Entry{Kind: policy.KindResource, Name: row.URI, Server: name, Decision: verdict.Decision(nil)})
		}
	}
	return preview, nil
}
