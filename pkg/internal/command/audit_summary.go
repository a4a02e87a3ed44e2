package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func (a *app) summarize(ctx context.Context, settings *config.Settings, filter *audit.Filter, format string) error {
	if format == "csv" {
		return errors.New("--summary comes as a table or as JSON")
	}
	active, err := readPolicy(ctx, settings, settings.Policy.Source)
	hasPolicy := err == nil
	if errors.Is(err, fs.ErrNotExist) { // as beside a collected log
		a.say("note: the unused tools can't be named without the policy: " + err.Error())
		active = new(policy.Policy)
	} else if err != nil {
		return fmt.Errorf("the policy is needed to find unused tools: %w", err)
	}
	summary := audit.NewSummary()
	err = a.eachRecord(ctx, settings, *filter, summary.Add)
	if err != nil {
		return err
	}
	var unused []string
	for server, table := range active.Servers {
		for tool := range table.Tools {
			asked := (&audit.Filter{Server: filter.Server, Name: filter.Name}).Match(&audit.Record{Server: server, Name: tool})
			if used := summary.Names[server+"."+tool]; asked && (used == nil || used.Allowed == 0) {
				unused = append(unused, server+"."+tool)
			}
		}
	}
	slices.Sort(unused)
	if format == "json" {
		return printJSON(a.out, struct {
			audit.Tally
			Names  []*audit.Tally `json:"names"`
			Users  []*audit.Tally `json:"users"`
			Unused []string       `json:"unused"`
		}{summary.Total, summary.Names.Sorted(), summary.Users.Sorted(), unused})
	}
	a.printf("%s allowed and %d denied; %d ended unknown.", count(summary.Total.Allowed, "call"), summary.Total.Denied, summary.Total.Unknown)
	err = errors.Join(a.printTallies("NAME", summary.Names), a.printTallies("USER", summary.Users))
	if !hasPolicy {
		return err
	}
	fmt.Fprintln(a.out)
	if unused == nil {
		a.printf("Every allowed tool was used.")
	} else {
		a.printf("Allowed by revision %s, and unused in these calls:", active.Revision)
	}
	for _, name := range unused {
		a.printf("  %s", name)
	}
	return err
}

func (a *app) printTallies(title string, tallies audit.Tallies) error {
	var rows [][]string
	for _, t := range tallies.Sorted() {
		rows = append(rows, []string{t.Name, strconv.Itoa(t.Allowed), strconv.Itoa(t.Denied), t.Last.Format(time.RFC3339)})
	}
	return a.printGroups([]string{title, "ALLOWED", "DENIED", "LAST"}, rows)
}
