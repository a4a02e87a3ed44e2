package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/clients"
	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/host"
)

func (a *app) installCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "install FILE",
		Short: "Rewire a client's configuration to go through the gate",
		Args:  takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := clients.Read(args[0])
			if err != nil {
				return err
			}
			h, err := a.openHost(cmd, "warn")
			if err != nil {
				return err
			}
			defer a.closeHost(h)
			entries, err := h.List(cmd.Context(), h.User, gate.ListAll)
			if err != nil {
				return failure{err}
			}
			plan, err := planInstall(h, file)
			if err != nil {
				return err
			}
			a.printPlan(h, plan, entries)
			if !yes {
				if err := a.confirm("Change " + a.safe(args[0]) + "?"); err != nil {
					return err
				}
			}
			backup, err := plan.Apply(filepath.Join(h.Settings.Dir(), ".mcpgate"))
			if err == nil && backup == "" {
				a.printf("%s goes through the gate already.", args[0])
			} else if err == nil {
				a.printf("Done: restart the client. The old file is at %s", backup)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "don't ask")
	return cmd
}

// A desktop client starts the host in another folder and with another PATH, so the entry depends on neither.
func planInstall(h *host.Host, file *clients.File) (*clients.Plan, error) {
	if file.Path == h.Settings.ServersFile {
		return nil, errors.New("that is the gate's own server list: give the client's file")
	}
	if _, err := os.Stat(h.Settings.File); err != nil {
		return nil, fmt.Errorf("%w; the client needs it to find this project, even if it is empty", err)
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	search := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	entry := config.Server{
		Command: program, Args: []config.Scalar{"run", "--config", config.Scalar(h.Settings.File)},
		Env: map[string]config.Scalar{"PATH": config.Scalar(strings.Join(search, string(filepath.ListSeparator)))},
	}
	return file.Plan(entry, slices.DeleteFunc(h.Servers.Enabled(), func(s config.Server) bool { return !h.Governs(s.Name) }))
}

func (a *app) printPlan(h *host.Host, plan *clients.Plan, entries []gate.Entry) {
	a.printEnabled("Through the gate, the model will see", entries)
	if plan.Replaced != nil {
		a.printf("The gate replaces these entries: %s", strings.Join(plan.Replaced, ", "))
	}
	var warnings []string
	if plan.Around != nil {
		warnings = append(warnings, "still reachable around the gate, since this project has not admitted them: "+strings.Join(plan.Around, ", "))
	}
	if plan.Elsewhere != nil {
		warnings = append(warnings, "still reachable around the gate in other projects: "+strings.Join(plan.Elsewhere, ", "))
	}
	if names := h.Servers.OnlyInEnvironment(); names != nil {
		warnings = append(warnings, "the client may not have this shell's variables; put these in .env: "+strings.Join(names, ", "))
	}
	a.printWarnings(warnings)
}

// printEnabled shows what a person consents to: the filtered names, never the raw catalog.
func (a *app) printEnabled(lead string, entries []gate.Entry) {
	var rows [][]string
	for _, entry := range entries {
		if entry.Allow {
			rows = append(rows, []string{"  " + label(entry), string(entry.Risk)})
		}
	}
	if rows == nil {
		a.printf("%s nothing yet.", lead)
		return
	}
	a.printf("%s:", lead)
	_ = printTable(a.out, []string{"  NAME", "RISK"}, rows)
}
