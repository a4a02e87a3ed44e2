package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// The methods that [Catalog.List] takes. ListAll is the four together.
const (
	ListTools     = "tools/list"
	ListPrompts   = "prompts/list"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ListAll       = "list"
)

// A listing is one of the four lists.
type listing struct {
	method  string
	kind    policy.Kind
	offered func(*upstream.Offer) map[string]upstream.Definition
}

var listings = []listing{
	{ListTools, policy.KindTool, func(o *upstream.Offer) map[string]upstream.Definition { return o.Tools }},
	{ListPrompts, policy.KindPrompt, func(o *upstream.Offer) map[string]upstream.Definition { return o.Prompts }},
	{ListResources, policy.KindResource, func(o *upstream.Offer) map[string]upstream.Definition { return o.Resources }},
	{ListTemplates, policy.KindResource, func(o *upstream.Offer) map[string]upstream.Definition { return o.Templates }},
}

// An Entry is the decision on one name, or on one server that is not up.
type Entry struct {
	Kind     policy.Kind `json:"kind"`
	Name     string      `json:"name"` // dotted, or a URI
	Server   string      `json:"server"`
	WireName string      `json:"wire_name,omitzero"`
	policy.Decision
	Denied     bool           `json:"denied,omitzero"`     // the table lists it as reviewed and refused
	Pin        string         `json:"pin,omitzero"`        // of the live definition
	Definition jsontext.Value `json:"definition,omitzero"` // as the model sees it, if it does
}

// List decides on all that the user's servers offer and all that the tables allow.
// A model may be shown the entries that have Allow set. With an error there are none.
func (c *Catalog) List(ctx context.Context, user policy.User, method string) ([]Entry, error) {
	visit := c.opts.Fleet.Visit(user)
	defer visit.End()
	revision := c.Current(ctx)
	entries, err := c.entries(ctx, revision, visit, method)
	if err != nil {
		return nil, err
	}

	visible := 0
	for _, entry := range entries {
		if entry.Allow {
			visible++
		}
	}
	record := audit.Record{Event: audit.ListEvent, Method: method, Visible: &visible}
	c.opts.Journal.Identify(&record, user)
	if unrecorded := c.opts.Journal.Event(revision.Decider, record); unrecorded != nil {
		c.watchers.remember(user, method, nil)
		return nil, unrecorded
	}
	c.watchers.remember(user, method, entries)
	return entries, nil
}

// Await returns once the policy is loaded, and the user's servers have had their time to start. It leaves no record.
func (c *Catalog) Await(ctx context.Context, user policy.User) {
	visit := c.opts.Fleet.Visit(user)
	defer visit.End()
	_, _ = c.entries(ctx, c.Current(ctx), visit, ListAll) // it fails only once nobody waits for it
}

// entries fails only if ctx ends.
func (c *Catalog) entries(ctx context.Context, revision *Revision, visit *fleet.Visit, method string) ([]Entry, error) {
	user := visit.User()
	c.Warm(user) // all at once, so that the waits below overlap

	var entries []Entry
	for _, server := range revision.Names() {
		offer := visit.OfferForList(ctx, revision.Server(server))
		if offer.Err != nil {
			entries = append(entries, c.entryOfAbsent(revision, user, server, offer))
		}
		for _, list := range listings {
			if method != list.method && method != ListAll {
				continue
			}
			decided, err := c.cachedList(ctx, listQuery{revision, user, server, offer, list})
			if err != nil {
				return nil, err
			}
			entries = append(entries, decided...)
		}
	}
	for _, server := range revision.tables {
		if revision.Server(server) == nil {
			entries = append(entries, Entry{Kind: policy.KindServer, Name: server, Server: server, Decision: errNotConfigured.Decision()})
		}
	}
	return entries, nil
}

// entryOfAbsent says why a server is not up.
func (c *Catalog) entryOfAbsent(revision *Revision, user policy.User, server string, offer *upstream.Offer) Entry {
	decision := c.masked(c.opts.Fleet.Admit(revision.Plan, user, server, offer.Version))
	if decision.Allow {
		unavailable := policy.Refuse(policy.ServerUnavailable, "%s", c.opts.Journal.Loggable(offer.Err.Error()))
		decision = cmp.Or(LoginRequired(offer.Err), unavailable).Decision()
	}
	return Entry{Kind: policy.KindServer, Name: server, Server: server, Decision: decision}
}

// A listQuery asks for one list of one server, as one user sees it.
type listQuery struct {
	revision *Revision
	user     policy.User
	server   string
	offer    *upstream.Offer
	listing
}

// decideList decides on each name that the server offers or the table has.
func (c *Catalog) decideList(ctx context.Context, query listQuery) ([]Entry, error) {
	offered, table := query.offered(query.offer), query.revision.Decider.Table(query.server)
	isDenied := map[string]bool{}
	if table != nil && query.kind != policy.KindResource {
		denied, _ := table.Refused(query.kind)
		for _, name := range denied {
			isDenied[name] = true
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(offered)), maps.Keys(table.Rows(query.kind)))
	slices.Sort(names)
	names = slices.Compact(names)

	entries := make([]Entry, len(names))
	tasks.Spread(len(names), func(i int) {
		if ctx.Err() == nil {
			entries[i] = c.decideEntry(ctx, query, names[i], offered[names[i]])
			entries[i].Denied = isDenied[names[i]]
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return entries, nil
}

func (c *Catalog) decideEntry(ctx context.Context, query listQuery, name string, definition upstream.Definition) Entry {
	target := c.Describe(query.revision, query.user, Name{query.kind, query.server, name}, query.offer)
	entry := Entry{Kind: query.kind, Name: target.String(), Server: query.server, WireName: name}
	if query.kind != policy.KindResource {
		entry.WireName = WireName(c.opts.Names, query.server, name)
		entry.Pin = target.Row.InputPin(definition.Pin, definition.ExactPin)
	}

	if query.offer.Err != nil {
		target.hideUnlessItMayStart(ctx)
	}
	verdict := target.decideListing(ctx)
	obstacle := target.Obstacle(verdict)
	isUnconnected := query.kind == policy.KindTool && obstacle != nil && obstacle.Page != ""
	if isUnconnected {
		obstacle = nil
	}
	if candidates := query.revision.candidates(query.kind, entry.WireName); verdict.Allowed() && obstacle == nil && len(candidates) > 1 {
		_, obstacle = c.onlyVisible(ctx, query.revision, query.user, candidates)
	}
	// A name in a table was reviewed. Any other may be a server's way to leak a credential.
	if masked := c.opts.Masker.Text(name); masked != name && target.Row == nil {
		entry.Name = Name{query.kind, query.server, masked}.String()
		entry.WireName = ""
		obstacle = policy.Refuse(policy.InvalidURI, "it holds a credential")
	}

	entry.Decision = c.masked(verdict.Decision(obstacle))
	if entry.Allow && isUnconnected {
		entry.Definition = presentUnconnected(entry.WireName, verdict.Obligations.Row)
	} else if entry.Allow {
		entry.Definition = c.present(entry.WireName, target.Name, verdict.Obligations.Row, definition)
	}
	if entry.Reason == policy.PolicyError {
		c.opts.Log.Error().Str("name", c.opts.Journal.Loggable(entry.Name)).Stringer("reason", entry.Decision).Msg("hidden")
	}
	return entry
}

func (c *Catalog) masked(decision policy.Decision) policy.Decision {
	decision.Messages = slices.Clone(decision.Messages)
	for i, message := range decision.Messages {
		decision.Messages[i] = c.opts.Masker.Text(message)
	}
	return decision
}
