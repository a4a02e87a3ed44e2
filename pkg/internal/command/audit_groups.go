package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

var unansweredBecause = map[audit.Unanswered]string{
	audit.ShadowLate:    "its answer came too late to be recorded",
	audit.ShadowBusy:    "it was too slow to keep up",
	audit.ShadowMissing: "it could not be loaded; mcpgate status says why",
	audit.ShadowFailed:  "mcpgate could not gather its facts",
}

// showDifferences groups the calls that the shadow bundle would have treated otherwise.
func (a *app) showDifferences(ctx context.Context, settings *config.Settings, filter *audit.Filter, format string) error {
	if format == "csv" {
		return errors.New("--shadow comes as a table or as JSON")
	}
	differences := audit.NewDifferences()
	err := a.eachRecord(ctx, settings, filter.WithLateAnswers(), func(record *audit.Record) { differences.Add(record, filter) })
	if err != nil {
		return err
	}
	groups := differences.Sorted()
	if format == "json" {
		return printJSON(a.out, struct {
			Calls       int                      `json:"calls"`
			Unanswered  map[audit.Unanswered]int `json:"unanswered"`
			Differences []audit.Difference       `json:"differences"`
		}{differences.Calls, differences.Unanswered, groups})
	}

	differing := 0
	var rows [][]string
	for _, group := range groups {
		differing += group.Count
		rows = append(rows, []string{
			group.Name, group.Enforced, group.Shadow, strconv.Itoa(group.Count), someOf(group.Users),
			untrusted.Shorten(group.Revision, 14), group.Example, cmp.Or(group.Rule, "-"),
		})
	}
	a.printf("The shadow bundle differs on %d of %s.", differing, count(differences.Calls, "call"))
	for _, cause := range slices.Sorted(maps.Keys(differences.Unanswered)) {
		a.printf("It gave no answer for %s: %s.", count(differences.Unanswered[cause], "call"), unansweredBecause[cause])
	}
	return a.printGroups([]string{"NAME", "ENFORCED", "SHADOW", "CALLS", "USERS", "REVISION", "LAST CALL", "RULE"}, rows)
}

// showWarnings groups the calls and connections that warn rules held for.
func (a *app) showWarnings(ctx context.Context, settings *config.Settings, filter *audit.Filter, format string) error {
	if format == "csv" {
		return errors.New("--warnings comes as a table or as JSON")
	}
	filter.Events = true // a connection's record is one
	warnings := audit.NewWarnings()
	err := a.eachRecord(ctx, settings, *filter, warnings.Add)
	if err != nil {
		return err
	}
	groups := warnings.Sorted()
	if format == "json" {
		return printJSON(a.out, struct {
			Calls    int             `json:"calls"`
			Warned   int             `json:"warned"`
			Warnings []audit.Warning `json:"warnings"`
		}{warnings.Calls, warnings.Warned, groups})
	}

	var rows [][]string
	for _, group := range groups {
		rows = append(rows, []string{group.Name, strconv.Itoa(group.Count), someOf(group.Users), group.Example, group.Warning})
	}
	a.printf("A warn rule held for %d of %s.", warnings.Warned, count(warnings.Calls, "call"))
	return a.printGroups([]string{"NAME", "CALLS", "USERS", "LAST CALL", "WARNING"}, rows)
}

// printGroups prints a table under a summary line, unless it has no rows.
func (a *app) printGroups(header []string, rows [][]string) error {
	if rows == nil {
		return nil
	}
	fmt.Fprintln(a.out)
	return printTable(a.out, header, rows)
}

func someOf(users []string) string {
	const shown = 3
	if len(users) <= shown {
		return strings.Join(users, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(users[:shown], ", "), len(users)-shown)
}
