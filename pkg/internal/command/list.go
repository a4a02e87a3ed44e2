package command

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func (a *app) listCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what the model would see right now",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.list(cmd, all, asJSON)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "add the hidden names, why they are hidden, and their live pins")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) list(cmd *cobra.Command, all, asJSON bool) error {
	h, err := a.openHost(cmd, "warn", func(opts *core.Options) { opts.AllResources = all })
	if err != nil {
		return err
	}
	defer a.closeHost(h)
	entries, failed := h.Catalog.List(cmd.Context(), h.User, catalog.ListAll)
	if failed == nil && !h.Status().Policy.Active() {
		failed = errors.New("no_policy: there is no valid policy, so everything is refused")
	}
	if failed == nil && h.User.SignedOut != "" {
		failed = errors.New(h.User.SignedOut)
	}
	if !all {
		entries = slices.DeleteFunc(entries, func(entry catalog.Entry) bool { return !entry.Allow })
	}
	switch {
	case asJSON:
		err = printJSON(a.out, entries)
	case all:
		err = a.printVerdicts(entries)
	case len(entries) > 0:
		err = a.printVisible(entries)
	case failed == nil:
		a.say("The model sees nothing. mcpgate list --all says why.")
	}
	if failed != nil {
		return failure{failed}
	}
	return err
}

// label is an entry's name for display: a prompt is marked as one, and a resource has its server in front.
func label(entry catalog.Entry) string {
	switch entry.Kind {
	case policy.KindPrompt:
		return entry.Name + " (prompt)"
	case policy.KindResource:
		return entry.Server + " " + entry.Name
	}
	return entry.Name
}

func (a *app) printVisible(entries []catalog.Entry) error {
	var rows [][]string
	for _, entry := range entries {
		summary, _, _ := strings.Cut(strings.TrimSpace(wire.AsObject(entry.Definition).String("description")), "\n")
		rows = append(rows, []string{label(entry), string(entry.Risk), untrusted.Shorten(summary, 80)})
	}
	return printTable(a.out, []string{"NAME", "RISK", "DESCRIPTION"}, rows)
}

// printVerdicts gives resources and pins tables of their own, since a URI or a pin would make every line too wide.
func (a *app) printVerdicts(entries []catalog.Entry) error {
	var names, resources, pins [][]string
	for _, entry := range entries {
		row := []string{label(entry), string(entry.Risk), entry.String()}
		if entry.Kind == policy.KindResource {
			resources = append(resources, row)
		} else {
			names = append(names, row)
		}
		if entry.Pin != "" {
			pins = append(pins, []string{label(entry), entry.Pin})
		}
	}
	return errors.Join(
		printTable(a.out, []string{"NAME", "RISK", "VERDICT"}, names),
		a.printFurtherTable([]string{"RESOURCE", "RISK", "VERDICT"}, resources),
		a.printFurtherTable([]string{"NAME", "LIVE PIN"}, pins),
	)
}

// printFurtherTable prints a table after an empty line, unless it has no rows.
func (a *app) printFurtherTable(header []string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	a.printf("")
	return printTable(a.out, header, rows)
}
