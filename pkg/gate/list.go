package gate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// An Entry is the verdict on one name, or on one server that is not up.
type Entry struct {
	Kind     string `json:"kind"`
	Name     string `json:"name"` // dotted
	Server   string `json:"server"`
	WireName string `json:"wire_name,omitzero"`
	policy.Decision
	Pin        string         `json:"pin,omitzero"`        // of the live definition
	Definition jsontext.Value `json:"definition,omitzero"` // as the model sees it, if it does
}

// ErrAudit is for a list that could not be recorded, and so is empty.
var ErrAudit = errors.New("audit_unavailable: the host can't write its audit log")

// List judges all that the user's servers offer and all that the table allows.
// A model may be shown the entries that have Allow set.
func (g *Gate) List(ctx context.Context, user policy.User) ([]Entry, error) {
	rev := g.current(ctx)
	entries := g.entries(ctx, rev, user)
	visible := 0
	for _, entry := range entries {
		if entry.Allow {
			visible++
		}
	}
	if g.event(rev, audit.Record{Event: "list", Method: "tools/list", User: user.ID, Visible: &visible}) != nil {
		g.watchers.remember(user, nil)
		return nil, ErrAudit
	}
	g.watchers.remember(user, entries)
	return entries, nil
}

func (g *Gate) entries(ctx context.Context, rev *revision, user policy.User) (entries []Entry) {
	g.Warm(user) // all at once, so that the waits below overlap
	for _, name := range slices.Sorted(maps.Keys(g.servers)) {
		entries = append(entries, g.listServer(ctx, rev, user, g.servers[name])...)
	}
	for _, name := range rev.servers {
		if g.servers[name] == nil {
			entries = append(entries, Entry{Kind: policy.KindServer, Name: name, Server: name, Decision: notConfigured})
		}
	}
	hideAmbiguous(entries)
	return entries
}

func (g *Gate) listServer(ctx context.Context, rev *revision, user policy.User, server *server) []Entry {
	name, offer := server.entry.Name, g.offer(ctx, rev, user, server)
	var entries []Entry
	if offer.Err != nil {
		decision := g.masked(g.admission(rev, user, server, offer.Version))
		if decision.Allow {
			decision = deny(ServerUnavailable, g.loggable(offer.Err.Error()))
		}
		entries = append(entries, Entry{Kind: policy.KindServer, Name: name, Server: name, Decision: decision})
	}
	for _, tool := range knownNames(rev.table(name), offer) {
		s := g.subject(rev, user, target{name, tool}, offer)
		entry := Entry{
			Kind: policy.KindTool, Name: s.dotted(), Server: name, WireName: WireName(g.opts.Settings.Names, name, tool),
			Decision: g.judge(ctx, rev, &s), Pin: offer.Tools[tool].Pin,
		}
		entry.Decision = g.masked(entry.Decision)
		if s.row == nil {
			entry.Name, entry.WireName = name+"."+g.masker.Text(tool), ""
		}
		if entry.Allow {
			entry.Definition = g.present(entry.WireName, s.row, offer.Tools[tool])
		} else if entry.Reason == policy.PolicyError {
			g.opts.Log.Error().Msgf("%s is hidden: %s", g.loggable(entry.Name), explain(entry.Decision))
		}
		entries = append(entries, entry)
	}
	return entries
}

func (g *Gate) masked(decision policy.Decision) policy.Decision {
	decision.Messages = slices.Clone(decision.Messages)
	for i, message := range decision.Messages {
		decision.Messages[i] = g.masker.Text(message)
	}
	return decision
}

func knownNames(table *policy.Table, offer *upstream.Offer) []string {
	names := slices.Collect(maps.Keys(offer.Tools))
	if table != nil {
		names = slices.AppendSeq(names, maps.Keys(table.Tools))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func hideAmbiguous(entries []Entry) {
	claims := map[string]int{}
	for _, entry := range entries {
		if entry.Allow || entry.Reason == ServerUnavailable {
			claims[entry.WireName]++
		}
	}
	for i, entry := range entries {
		if entry.Allow && claims[entry.WireName] > 1 {
			entries[i].Decision, entries[i].Definition = ambiguous, nil
		}
	}
}

// Instructions joins what the tables say to the model about the user's servers.
// The servers' own instructions were never reviewed, and are dropped.
func (g *Gate) Instructions(ctx context.Context, user policy.User) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a handshake must not wait long for a bundle server
	defer cancel()
	rev := g.current(ctx)
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(g.servers)) {
		if table := rev.table(name); table != nil && table.Instructions != "" && g.admission(rev, user, g.servers[name], "").Allow {
			parts = append(parts, table.Instructions)
		}
	}
	return strings.Join(parts, "\n\n")
}
