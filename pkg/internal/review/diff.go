package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A Diff is what the catalogs hold that nobody has reviewed, most urgent first.
type Diff struct {
	New     []Summary `json:"new"`
	Changed []Change  `json:"changed"` // of the allowed names
	Removed []string  `json:"removed"` // allowed, but no longer offered
	Servers []Change  `json:"servers"` // new ones, and other launches
	// Others counts the denied names that changed or are gone, and the new resources that are denied.
	Others int `json:"others"`
}

// A Change says in words how something differs from what was approved.
type Change struct {
	Name     string   `json:"name"`
	Details  []string `json:"details"`
	Warnings []string `json:"warnings"`
	// What lets more through, and what may, is here instead of in Details.
	Widens   []string `json:"widens,omitempty"`
	MayWiden []string `json:"may_widen,omitempty"`
}

// Add files a detail by its direction.
func (c *Change) Add(detail compare.Detail) {
	switch detail.Direction {
	case compare.Widens:
		c.Widens = append(c.Widens, detail.String())
	case compare.MayWiden:
		c.MayWiden = append(c.MayWiden, detail.String())
	case compare.NoWider:
		c.Details = append(c.Details, detail.String())
	}
}

// Empty reports whether it says nothing.
func (c *Change) Empty() bool {
	return len(c.Details)+len(c.Warnings)+len(c.Widens)+len(c.MayWiden) == 0
}

// Empty reports whether there is nothing to review.
func (d *Diff) Empty() bool { return len(d.New)+len(d.Changed)+len(d.Removed)+len(d.Servers) == 0 }

// Diff compares the catalogs with the tables.
func (p *Project) Diff(ctx context.Context) *Diff {
	diff := new(Diff)
	for _, server := range slices.Sorted(maps.Keys(p.Catalogs)) {
		details := p.launchChanges(ctx, server)
		if details == nil {
			details = p.admittedLaunchChanges(server)
		}
		if details != nil {
			change := Change{Name: server, Details: details}
			p.addSandbox(ctx, &change)
			diff.Servers = append(diff.Servers, change)
		}
		table := p.Policy.Servers[server]
		if table == nil {
			table = new(policy.Table)
		}
		for _, kind := range namedKinds {
			p.diffNames(diff, server, kind, table)
		}
		p.diffResources(ctx, diff, server)
	}
	return diff
}

// diffResources lists new templates, and the new resources that a row lets through. The rest are data, and denied.
func (p *Project) diffResources(ctx context.Context, diff *Diff, server string) {
	catalog := p.Catalogs[server]
	offered := catalog.entries(policy.KindResource)
	seen := p.reviewed(server).entries(policy.KindResource)
	for _, uri := range slices.Sorted(maps.Keys(offered)) {
		if _, known := seen[uri]; known {
			continue
		}
		name := Name{policy.KindResource, server, uri}
		summary := p.summarize(name, offered[uri])
		if pattern := p.Policy.Decider().Decide(ctx, p.input(name, policy.User{})).Decision(nil).Pattern; pattern != "" {
			summary.Warnings = append(summary.Warnings, "the row "+pattern+" allows it already")
		} else if _, isTemplate := catalog.Templates[uri]; !isTemplate {
			diff.Others++
			continue
		}
		diff.New = append(diff.New, summary)
	}
}

func (p *Project) diffNames(diff *Diff, server string, kind policy.Kind, table *policy.Table) {
	refused, _ := table.Refused(kind)
	offered := p.Catalogs[server].entries(kind)
	reviewed := p.reviewed(server).entries(kind)
	denied := setOf(refused)
	for _, key := range slices.Sorted(maps.Keys(offered)) {
		name := Name{kind, server, key}
		row := table.Rows(kind)[key]
		entry := offered[key]
		switch {
		case row == nil && !denied[key]:
			diff.New = append(diff.New, p.summarize(name, entry))
		case row != nil && row.Pin != entry.Pin && row.Pin != policy.NoPin:
			diff.Changed = append(diff.Changed, p.change(name, row, reviewed[key], entry))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(table.Rows(kind))) {
		if _, ok := offered[key]; !ok {
			diff.Removed = append(diff.Removed, Name{kind, server, key}.label())
		}
	}
	for key, entry := range reviewed {
		if denied[key] && entry.Pin != offered[key].Pin {
			diff.Others++
		}
	}
}

func (p *Project) change(name Name, row *policy.Row, before, after Entry) Change {
	if before.Pin != row.Pin || before.Definition == nil {
		change := p.describe(name, row, Entry{}, after)
		change.Details = slices.Insert(change.Details, 0, "the approved definition is not on record, so all of the new one follows")
		return change
	}
	change := p.describe(name, row, before, after)
	if change.Details == nil {
		change.Details = []string{unexplainedPin}
	}
	return change
}

// CommandDiff marks the words in which two command lines differ, and cuts nothing.
func CommandDiff(old, now []string) string {
	return compare.Words(commandLine(old), commandLine(now)).String()
}

// launchChanges is nil if policy admits the server as it was recorded.
func (p *Project) launchChanges(ctx context.Context, server string) (details []string) {
	catalog := p.Catalogs[server]
	table := p.Policy.Servers[server]
	if table == nil {
		details = []string{"a new server: " + catalog.command()}
		table = new(policy.Table)
	} else {
		in := p.input(Name{Kind: policy.KindServer, Server: server}, policy.User{})
		if p.Policy.Decider().Decide(ctx, in).Reason() != policy.ServerPin {
			return nil
		}
		if pinned := (&Catalog{Launch: table.Launch, URL: table.URL}).command(); pinned != catalog.command() {
			details = append(details, "launch: "+compare.Words(pinned, catalog.command()).String())
		}
	}
	if table.Cwd != catalog.Cwd {
		details = append(details, fmt.Sprintf("cwd: %s → %s", cmp.Or(table.Cwd, "a private folder"), cmp.Or(catalog.Cwd, "a private folder")))
	}
	details = append(details, envChanges(table.Env, catalog)...)
	if table.Version != "" && table.Version != catalog.Version {
		details = append(details, fmt.Sprintf("version: %s → %s", table.Version, catalog.Version))
	}
	return details
}

// admittedLaunchChanges finds a launch that is not the accepted one, although the table admits it, as it may through a wildcard.
func (p *Project) admittedLaunchChanges(server string) []string {
	accepted, recorded := p.reviewed(server).command(), p.Catalogs[server].command()
	if accepted == "" || accepted == recorded {
		return nil
	}
	return []string{"launch, which its table admits already: " + compare.Words(accepted, recorded).String()}
}

// UnrecordedLaunches names the entries of mcp.json that start something else than their catalog says, or connect
// in another way than their table says. It does not quote them, since they may hold credentials.
func (p *Project) UnrecordedLaunches(entries []config.Server) (changes []Change) {
	// A catalog has a * in place of each credential.
	matches := func(recorded, spelled string) bool {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(recorded), `\*`, ".*")
		matched, _ := regexp.MatchString("(?s)^"+pattern+"$", spelled)
		return matched
	}
	for _, entry := range entries {
		change := Change{Name: entry.Name}
		catalog := p.Catalogs[entry.Name]
		if catalog != nil && (!slices.EqualFunc(catalog.Launch, entry.Launch(), matches) || !matches(catalog.URL, entry.URL)) {
			change.Details = append(change.Details, "its launch in mcp.json is not the recorded one: run mcpgate snapshot")
		}
		if err := p.Policy.Servers[entry.Name].CheckEntry(entry); err != nil {
			change.Details = append(change.Details, err.Error())
		}
		if !change.Empty() {
			changes = append(changes, change)
		}
	}
	return changes
}

// envChanges says how the recorded variables differ from what a table allows.
func envChanges(env policy.Env, catalog *Catalog) (details []string) {
	added := slices.DeleteFunc(slices.Clone(catalog.Env), func(name string) bool { return slices.Contains(env.Names, name) })
	if len(added) > 0 {
		details = append(details, "new variables: "+strings.Join(added, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(env.Pinned)) {
		value, recorded := catalog.EnvValues[name]
		switch pinned := env.Pinned[name]; {
		case !slices.Contains(catalog.Env, name):
			details = append(details, fmt.Sprintf("variable %s: %q → not set", name, pinned))
		case !recorded:
			details = append(details, fmt.Sprintf("variable %s: %q → a value that is not on record", name, pinned))
		case value != pinned:
			details = append(details, fmt.Sprintf("variable %s: %q → %q", name, pinned, value))
		}
	}
	return details
}
