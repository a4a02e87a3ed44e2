package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/clients"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func (a *app) installCommand() *cobra.Command {
	var yes, isManaged bool
	var managed managedInstall
	cmd := &cobra.Command{
		Use:   "install FILE",
		Short: "Rewire a client's configuration to go through the gate",
		Long: "Rewire a client's configuration to go through the gate. With --managed, give a client's name in place of\n" +
			"the file, and it starts the gate for every user: " + strings.Join(clients.ManagedClients(), ", ") + ".",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isManaged {
				return a.installManaged(cmd.Context(), args[0], managed, yes)
			}
			if managed != (managedInstall{}) {
				return errors.New("--dry-run, --root and --program need --managed")
			}
			return a.install(cmd, args[0], yes)
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "don't ask")
	cmd.Flags().BoolVar(&isManaged, "managed", false, "write the client's system files, for every user")
	cmd.Flags().BoolVar(&managed.dryRun, "dry-run", false, "with --managed: print the files, and change nothing")
	cmd.Flags().StringVar(&managed.root, "root", "", "with --managed: read and write the files below this `folder`, to package them")
	cmd.Flags().StringVar(&managed.program, "program", "", "with --managed: the `path` of mcpgate on the users' machines (default this program)")
	return cmd
}

func (a *app) install(cmd *cobra.Command, path string, yes bool) error {
	file, err := clients.ReadOrBegin(path)
	if err != nil {
		return err
	}
	h, err := a.openHost(cmd, "warn")
	if err != nil {
		return err
	}
	defer a.closeHost(h)
	target, err := describeGate(h, file)
	if err != nil {
		return err
	}
	entries, err := a.listOnceStarted(cmd.Context(), h)
	if err != nil {
		return failure{err}
	}
	target.Servers = slices.DeleteFunc(h.Servers().Enabled(), func(s config.Server) bool { return !h.Catalog.Active().Governs(s.Name) })
	target.Tools = offeredTools(entries)
	plan, err := file.Plan(target)
	if err != nil {
		return err
	}
	a.printPlan(h, plan, entries)
	if file.IsNew {
		a.printf("%s does not exist yet, and will be created.", path)
	}
	if !yes {
		if err := a.confirm(cmd.Context(), "Change "+a.safe(path)+"?"); err != nil {
			return err
		}
	}
	backup, err := plan.Apply(filepath.Join(h.Settings.Dir(), ".mcpgate"))
	if err != nil {
		return err
	}
	switch {
	case file.IsNew:
		a.printf("Done: restart the client.")
	case backup == "":
		a.printf("%s goes through the gate already.", path)
	default:
		a.printf("Done: restart the client. The old file is at %s", backup)
	}
	return nil
}

func describeGate(h *core.Host, file *clients.File) (clients.Gate, error) {
	if file.Path == h.Settings.ServersFile {
		return clients.Gate{}, errors.New("that is the gate's own server list: give the client's file")
	}
	settings := h.Settings.File
	if h.Settings.IsPersonal() {
		settings = h.Settings.Managed.File // it stands for the user's own file, which may be missing
	}
	if _, err := os.Stat(settings); err != nil {
		return clients.Gate{}, fmt.Errorf("%w; the client needs it to find this project, even if it is empty", err)
	}
	program, err := os.Executable()
	if err != nil {
		return clients.Gate{}, err
	}
	search := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	return clients.Gate{Program: program, Settings: settings, PATH: strings.Join(search, string(filepath.ListSeparator))}, nil
}

// startTimeout is longer than a server may take for its handshake and its catalog together.
const startTimeout = 3 * time.Minute

// listOnceStarted waits for slow servers, which a list leaves out, so that a person agrees to every name.
func (a *app) listOnceStarted(ctx context.Context, h *core.Host) ([]catalog.Entry, error) {
	entries, err := h.Catalog.List(ctx, h.User, catalog.ListAll)
	if err != nil || !slices.ContainsFunc(entries, isDownServer) {
		return entries, err
	}
	if starting := startingServers(h); starting != nil {
		a.say("Waiting for these servers to start: " + strings.Join(starting, ", "))
	}
	waiting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for starting := startingServers(h); starting != nil; starting = startingServers(h) {
		select {
		case <-waiting.Done():
			return nil, fmt.Errorf("nothing was changed, since these servers are still starting: %s", strings.Join(starting, ", "))
		case <-time.After(100 * time.Millisecond):
		}
	}
	return h.Catalog.List(ctx, h.User, catalog.ListAll)
}

func isDownServer(entry catalog.Entry) bool {
	return entry.Kind == policy.KindServer && entry.Reason == policy.ServerUnavailable
}

func startingServers(h *core.Host) (names []string) {
	for _, server := range h.Fleet.Status() {
		if server.State == fleet.Starting {
			names = append(names, server.Name)
		}
	}
	return names
}

// rowsOfDownServers returns the names that have rows, but whose server is down or refused.
func rowsOfDownServers(entries []catalog.Entry) (rows []catalog.Entry) {
	isDown := map[string]bool{}
	for _, entry := range entries { // a server comes before its names
		if entry.Kind == policy.KindServer {
			isDown[entry.Server] = true
		} else if isDown[entry.Server] {
			rows = append(rows, entry)
		}
	}
	return rows
}

// offeredTools returns, by server, the tools that the model sees now or may see later.
func offeredTools(entries []catalog.Entry) map[string][]string {
	allowed := slices.DeleteFunc(slices.Clone(entries), func(entry catalog.Entry) bool { return !entry.Allow })
	tools := map[string][]string{}
	for _, entry := range append(allowed, rowsOfDownServers(entries)...) {
		if entry.Kind == policy.KindTool {
			tools[entry.Server] = append(tools[entry.Server], strings.TrimPrefix(entry.Name, entry.Server+"."))
		}
	}
	return tools
}

func (a *app) printPlan(h *core.Host, plan *clients.Plan, entries []catalog.Entry) {
	a.printEnabled("Through the gate, the model will see", entries)
	if plan.Replaced != nil {
		a.printf("The gate replaces these entries: %s", strings.Join(plan.Replaced, ", "))
	}
	warnings := slices.Clone(plan.Warnings)
	for _, entry := range entries {
		if entry.Kind == policy.KindServer && h.Catalog.Active().Governs(entry.Server) {
			warnings = append(warnings, fmt.Sprintf("%s is not running (%s): %s", entry.Server, entry.Reason, strings.Join(entry.Messages, "; ")))
		}
	}
	var later []string
	for _, entry := range rowsOfDownServers(entries) {
		later = append(later, label(entry))
	}
	if later != nil {
		warnings = append(warnings, "once their servers run, the model may also see: "+strings.Join(later, ", "))
	}
	if names := h.Servers().OnlyInEnvironment(); names != nil {
		warnings = append(warnings, "the client may not have this shell's variables; put these in .env: "+strings.Join(names, ", "))
	}
	a.printWarnings(warnings)
}

// printEnabled shows what a person consents to: the filtered names, never the raw catalog.
func (a *app) printEnabled(lead string, entries []catalog.Entry) {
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
