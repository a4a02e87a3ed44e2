package effect

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// rowSections are the keys of a table that hold rows.
var rowSections = []string{"tools", "prompts", "resources"}

// tablesOf returns data.servers as the rules see it. [policy.Table] holds only some of its keys.
func tablesOf(ctx context.Context, p *review.Project) (wire.Object, error) {
	document, err := p.Policy.DocumentJSON(ctx, "data.servers")
	return wire.AsObject(document), err
}

func (r *Report) addTables(ctx context.Context, before, after *review.Project) error {
	oldTables, err := tablesOf(ctx, before)
	if err != nil {
		return err
	}
	newTables, err := tablesOf(ctx, after)
	if err != nil {
		return err
	}
	servers := slices.Concat(compare.Keys(oldTables, newTables), compare.Keys(before.Catalogs, after.Catalogs))
	slices.Sort(servers)
	for _, server := range slices.Compact(servers) {
		old, now := oldTables.Object(server), newTables.Object(server)
		oldRows, newRows := takeRows(server, old), takeRows(server, now)
		change := objectChange(server, "table", old, now)
		addVariables(&change, before.Policy.Servers[server], after.Policy.Servers[server])
		addRecorded(&change, before.Catalogs[server], after.Catalogs[server])
		r.Servers = appendChange(r.Servers, change)
		for _, name := range compare.Keys(oldRows, newRows) {
			r.Rows = appendChange(r.Rows, objectChange(name, "row", oldRows[name], newRows[name]))
		}
	}
	return nil
}

// addVariables names each variable that a table newly takes from a host with servers_from: bundle.
func addVariables(change *review.Change, before, after *policy.Table) {
	if after == nil {
		return
	}
	gained := after.Entry(change.Name).Variables()
	if before != nil {
		had := before.Entry(change.Name).Variables()
		gained = slices.DeleteFunc(gained, func(name string) bool { return slices.Contains(had, name) })
	}
	if len(gained) > 0 {
		change.Widens = append(change.Widens, "is given these variables of each enrolled host: "+strings.Join(gained, ", "))
	}
}

// takeRows removes the rows from a table, and returns them by the names that a reviewer reads.
func takeRows(server string, table wire.Object) map[string]wire.Object {
	rows := map[string]wire.Object{}
	for name, row := range table.Object("tools") {
		rows[server+"."+name] = wire.AsObject(row)
	}
	for name, row := range table.Object("prompts") {
		rows[server+"."+name+" (prompt)"] = wire.AsObject(row)
	}
	var resources []wire.Object
	_ = json.Unmarshal(table["resources"], &resources) // a table may have none
	for _, row := range resources {
		rows[server+" "+row.String("uri")+" (resource)"] = row
	}
	for _, section := range rowSections {
		delete(table, section)
	}
	return rows
}

// objectChange compares two tables, rows or entries key by key. Either may be missing.
func objectChange(name, noun string, old, now wire.Object) review.Change {
	change := review.Change{Name: name}
	switch {
	case old == nil && now == nil:
	case old == nil:
		change.Widens = []string{"a new " + noun + ": " + spellKeys(now)}
	case now == nil:
		change.Details = []string{"its " + noun + " is removed"}
	default:
		for _, key := range compare.Keys(old, now) {
			for _, detail := range keyChanges(key, old, now) {
				change.Add(detail)
			}
		}
	}
	return change
}

func spellKeys(object wire.Object) string {
	var parts []string
	for _, key := range compare.Keys(object, nil) {
		if key != "pin" || object.String(key) == policy.NoPin {
			parts = append(parts, key+": "+compare.Spell(object[key]))
		}
	}
	return strings.Join(parts, "; ")
}

func keyChanges(key string, old, now wire.Object) (details []compare.Detail) {
	was, is := old[key], now[key]
	switch {
	case compare.Same(was, is):
	case key == "pin" && old.String(key) != policy.NoPin && now.String(key) != policy.NoPin: // the definitions say what that means
	case key == "schema":
		for _, detail := range compare.Schemas(was, is) {
			detail.Text = "schema, " + detail.Text
			details = append(details, detail)
		}
	default:
		details = valueChanges(key, was, is, old, now)
	}
	return details
}

// valueChanges compares the values at a path of keys, such as sandbox.net, in two tables or rows.
func valueChanges(path string, was, is jsontext.Value, old, now wire.Object) (details []compare.Detail) {
	if before, after := wire.AsObject(was), wire.AsObject(is); before != nil && after != nil {
		for _, key := range compare.Keys(before, after) {
			if !compare.Same(before[key], after[key]) {
				details = append(details, valueChanges(path+"."+key, before[key], after[key], old, now)...)
			}
		}
		return details
	}
	detail := compare.Values(path, was, is)
	switch gained, lost := compare.ItemsNotIn(is, was), compare.ItemsNotIn(was, is); {
	case path == "launch" || path == "args":
		detail = commandChange(path, was, is)
	case was.Kind() == '[' && is.Kind() == '[' && len(gained)+len(lost) > 0:
		detail.Spans = slices.DeleteFunc(compare.Spans{
			{Edit: compare.Removed, Text: strings.Join(lost, ", ")}, {Edit: compare.Added, Text: strings.Join(gained, ", ")},
		}, func(span compare.Span) bool { return span.Text == "" })
	}
	detail.Direction = direction(path, edit{was, is, old, now})
	return []compare.Detail{detail}
}

// commandChange shows a whole command line, however long.
func commandChange(path string, was, is jsontext.Value) compare.Detail {
	var before, after []string
	_ = json.Unmarshal(was, &before) // either may be missing
	_ = json.Unmarshal(is, &after)
	return compare.Detail{Text: path + ": " + review.CommandDiff(before, after)}
}

// addRecorded says how the catalog has changed. A launch that a table's wildcard covers changes only there.
func addRecorded(change *review.Change, before, after *review.Catalog) {
	switch {
	case before == nil && after == nil:
		return
	case before == nil:
		change.Details = append(change.Details, "its catalog is new: "+spellKeys(launchOf(after)))
		return
	case after == nil:
		change.Details = append(change.Details, "its catalog is removed")
		return
	}
	old, now := launchOf(before), launchOf(after)
	told := slices.Concat(change.Details, change.Widens, change.MayWiden)
	for _, key := range compare.Keys(old, now) {
		for _, detail := range keyChanges(key, old, now) {
			if !slices.Contains(told, detail.String()) {
				change.Details = append(change.Details, "recorded "+detail.String())
			}
		}
	}
	oldNames, newNames := offered(before), offered(after)
	if gone := onlyIn(oldNames, newNames); gone != "" {
		change.Details = append(change.Details, "no longer offers "+gone)
	}
	if added := onlyIn(newNames, oldNames); added != "" {
		change.Details = append(change.Details, "now offers "+added)
	}
}

func launchOf(c *review.Catalog) wire.Object {
	launch := wire.AsObject(wire.JSON(review.Catalog{Launch: c.Launch, URL: c.URL, Cwd: c.Cwd, Env: c.Env, EnvValues: c.EnvValues, Version: c.Version}))
	delete(launch, "tools")
	return launch
}

func offered(c *review.Catalog) map[string]bool {
	names := map[string]bool{}
	for suffix, entries := range map[string]map[string]review.Entry{"": c.Tools, " (prompt)": c.Prompts, " (resource)": c.Resources, " (template)": c.Templates} {
		for name := range entries {
			names[name+suffix] = true
		}
	}
	return names
}
