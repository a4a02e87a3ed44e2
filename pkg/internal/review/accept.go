package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

const tableHeader = `# yaml-language-server: $schema=../../../schemas/table.json
#
# What was reviewed about this server. A tool with a row under tools is allowed,
# and one under denied is refused. One in neither is refused too, and fails the tests.
# mcpgate allow, deny and accept edit this file, and keep your comments.

`

// An Acceptance is what [Project.Accept] did.
type Acceptance struct {
	Server   string   `json:"server"`
	Admitted bool     `json:"admitted"` // it had no table
	Launch   string   `json:"launch,omitzero"`
	Values   []string `json:"values"` // of the variables that it pinned, as NAME=value
	Repinned []string `json:"repinned"`
	Denied   []string `json:"denied"`
	Removed  []string `json:"removed"` // rows of tools that are gone
	Warnings []string `json:"warnings"`
}

// Accept stages a table that matches the server's catalog. It allows no name and changes no schema.
func (p *Project) Accept(ctx context.Context, server, by string, allowRoot bool) (*Acceptance, error) {
	catalog, err := p.catalog(server)
	if err != nil {
		return nil, err
	}
	if err := p.checkExact(ctx, server, catalog.Launch); err != nil {
		return nil, err
	}
	done := &Acceptance{Server: server, Admitted: p.Policy.Servers[server] == nil}
	table, old, err := p.tableOrNew(server)
	if err != nil {
		return nil, err
	}
	if len(p.launchChanges(ctx, server)) > 0 {
		table.Set(yamledit.Text(by), "approved_by")
		keepApprovers(table, old, by)
		setLaunch(table, old, catalog)
		done.Launch = catalog.command()
		if catalog.Cwd != "" {
			done.Launch += ", in " + catalog.Cwd
		}
		if slices.Contains(catalog.Launch, "*") {
			done.Warnings = append(done.Warnings, "its launch has a *, for a credential or because mcp.json does: any argument will pass there")
		}
	}
	if err := p.acceptEnv(table, old.Env, catalog, done); err != nil {
		return nil, err
	}
	if allowRoot && !old.AllowRoot && catalog.Launch != nil {
		table.Set(yamledit.Value(true), "allow_root")
	}
	if done.Admitted {
		table.Set(yamledit.Value(struct{}{}), "tools")
	}
	for _, kind := range namedKinds {
		p.acceptNames(table, old, kind, by, done)
	}
	reviewed := p.reviewed(server)
	reviewed.Launch = catalog.Launch
	reviewed.URL = catalog.URL
	reviewed.Resources = pinsOnly(catalog.Resources)
	reviewed.Templates = pinsOnly(catalog.Templates)
	p.stageReviewed(server)
	return done, nil
}

// tableOrNew opens a server's table for editing, or starts one. It also returns the table as it was last compiled.
func (p *Project) tableOrNew(server string) (table *yamledit.Document, old *policy.Table, err error) {
	old = p.Policy.Servers[server]
	if old == nil {
		table, err = p.document("servers/"+server, tableHeader)
		return table, new(policy.Table), err
	}
	table, err = p.table(server)
	return table, old, err
}

// checkExact fails if a launch could run another program tomorrow.
func (p *Project) checkExact(ctx context.Context, server string, launch []string) error {
	floats, err := suite.Floating(ctx, p.Policy, launch)
	if err == nil && len(floats) > 0 {
		err = fmt.Errorf("%s; do that in mcp.json, then run mcpgate snapshot and mcpgate accept %s", floats[0].Problem, server)
	}
	return err
}

// keepApprovers writes the server's former approver on the rows that relied on that name.
func keepApprovers(table *yamledit.Document, old *policy.Table, by string) {
	keep := func(row *policy.Row, section, key string) {
		if row.ApprovedBy == "" && old.ApprovedBy != by {
			table.Set(yamledit.Text(old.ApprovedBy), section, key, "approved_by")
		}
	}
	for _, kind := range namedKinds {
		for name, row := range old.Rows(kind) {
			keep(row, kind.Section(), name)
		}
	}
	for i, row := range old.Resources {
		keep(row, policy.KindResource.Section(), strconv.Itoa(i))
	}
}

func pinsOnly(entries map[string]Entry) map[string]Entry {
	pins := map[string]Entry{}
	for name, entry := range entries {
		pins[name] = Entry{Pin: entry.Pin}
	}
	return pins
}

func setLaunch(table *yamledit.Document, old *policy.Table, catalog *Catalog) {
	if catalog.URL != "" {
		table.Delete("launch")
		if catalog.URL != old.URL {
			table.Set(yamledit.Text(catalog.URL), "url")
		}
	} else {
		launch := slices.Clone(catalog.Launch)
		for i, word := range old.Launch {
			if word == "*" && len(launch) == len(old.Launch) {
				launch[i] = word // someone chose to leave this one open
			}
		}
		table.Delete("url")
		if !slices.Equal(launch, old.Launch) {
			table.Set(yamledit.Value(launch), "launch")
		}
	}
	if catalog.Cwd == "" {
		table.Delete("cwd")
	} else if catalog.Cwd != old.Cwd {
		table.Set(yamledit.Text(catalog.Cwd), "cwd")
	}
	if old.Version != "" && old.Version != catalog.Version {
		table.Set(yamledit.Text(catalog.Version), "version")
	}
}

func (p *Project) acceptNames(table *yamledit.Document, old *policy.Table, kind policy.Kind, by string, done *Acceptance) {
	refused, deniedKey := old.Refused(kind)
	offered := p.Catalogs[done.Server].entries(kind)
	reviewed := p.reviewed(done.Server).entries(kind)
	denied := setOf(refused)
	for _, key := range slices.Sorted(maps.Keys(offered)) {
		name := Name{kind, done.Server, key}
		row := old.Rows(kind)[key]
		entry := offered[key]
		if row == nil {
			reviewed[key] = Entry{Pin: entry.Pin}
			if !denied[key] {
				table.Append(yamledit.Text(key), deniedKey)
				done.Denied = append(done.Denied, key)
			}
			continue
		}
		if row.Pin != entry.Pin && row.Pin != policy.NoPin {
			p.repin(table, name, row, by)
			done.Repinned = append(done.Repinned, key)
		}
		if reviewed[key].Pin != entry.Pin {
			for _, mismatch := range schemaMismatches(row, entry) {
				done.Warnings = append(done.Warnings, fmt.Sprintf("%s: %s; run %s --refresh-schema, or edit %s",
					name, mismatch, name.Command("allow"), p.locateRow(name, "schema")))
			}
		}
		reviewed[key] = p.withDraftedFrom(name, entry)
	}
	for _, key := range slices.Sorted(maps.Keys(old.Rows(kind))) {
		if _, ok := offered[key]; !ok {
			name := Name{kind, done.Server, key}
			if reviewed[key].Pin == "" {
				done.Warnings = append(done.Warnings, fmt.Sprintf(
					"%s was never recorded: if it appears only after another call, list that call under snapshot_after, run mcpgate snapshot, and allow it again", name))
			}
			p.deny(table, name, Entry{})
			done.Removed = append(done.Removed, key)
		}
	}
	maps.DeleteFunc(reviewed, func(key string, _ Entry) bool { return offered[key].Pin == "" })
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
