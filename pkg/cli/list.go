package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

func (a *app) listCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show what the model would see right now",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.openHost(cmd, "warn")
			if err != nil {
				return err
			}
			defer h.close()
			entries, err := h.List(cmd.Context(), h.user)
			if err != nil {
				return failure{err}
			}
			if !all {
				entries = slices.DeleteFunc(entries, func(entry gate.Entry) bool { return !entry.Allow })
			}
			switch {
			case asJSON:
				return printJSON(a.out, entries)
			case all:
				return a.printVerdicts(entries)
			case len(entries) == 0:
				fmt.Fprintln(a.err, "The model sees nothing. mcpgate list --all says why.")
				return nil
			}
			return a.printVisible(entries)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "add the hidden names, why they are hidden, and their live pins")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) printVisible(entries []gate.Entry) error {
	var rows [][]string
	for _, entry := range entries {
		summary, _, _ := strings.Cut(strings.TrimSpace(wire.AsObject(entry.Definition).String("description")), "\n")
		rows = append(rows, []string{entry.Name, string(entry.Risk), untrusted.Shorten(summary, 80)})
	}
	return printTable(a.out, []string{"NAME", "RISK", "DESCRIPTION"}, rows)
}

func (a *app) printVerdicts(entries []gate.Entry) error {
	var rows [][]string
	for _, entry := range entries {
		rows = append(rows, []string{entry.Name, string(entry.Reason), string(entry.Risk), entry.Pin, strings.Join(entry.Messages, "; ")})
	}
	return printTable(a.out, []string{"NAME", "VERDICT", "RISK", "LIVE PIN", "WHY"}, rows)
}
