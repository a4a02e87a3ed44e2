package command

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// A snapshotLine is what became of one server.
type snapshotLine struct {
	Server string `json:"server"`
	Tools  int    `json:"tools"`
	Drift  string `json:"drift,omitzero"`
	Error  string `json:"error,omitzero"`

	Refused []review.RefusedHost `json:"refused,omitempty"`
	missing review.Access
}

func (a *app) snapshotCommand() *cobra.Command {
	var check, asJSON bool
	cmd := &cobra.Command{
		Use:               "snapshot [SERVER...]",
		Short:             "Record the servers' live catalogs in the bundle",
		Long:              "Record the servers' live catalogs in the bundle. It starts each server in mcp.json, admitted or not, and prints the command first.\nA server whose table has a sandbox runs in it.",
		Args:              takes(0, math.MaxInt),
		ValidArgsFunction: a.completing(serverNames),
	}
	cmd.Flags().BoolVar(&check, "check", false, "leave the policy alone, and fail on any drift")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addRootFlags(cmd)
	return a.reviewing(cmd, func() bool { return !check }, func(cmd *cobra.Command, names []string, w workspace) error {
		return a.snapshot(cmd, w, names, check, asJSON)
	})
}

func (a *app) snapshot(cmd *cobra.Command, w workspace, names []string, check, asJSON bool) error {
	lines, err := a.recordCatalogs(cmd, w, names)
	if err == nil && !check {
		err = w.Commit(cmd.Context())
	}
	if err != nil {
		return err
	}
	drifted := slices.ContainsFunc(lines, func(line snapshotLine) bool { return line.Drift != "" })
	if asJSON {
		err = printJSON(a.out, lines)
	} else {
		a.printSnapshot(lines, drifted && !check)
	}
	switch {
	case slices.ContainsFunc(lines, func(line snapshotLine) bool { return line.Error != "" }):
		return failure{errors.New("a server could not be read, so its catalog was left as it was")}
	case check && drifted:
		return failure{errors.New("the servers differ from the recorded catalogs: run mcpgate snapshot, then mcpgate diff")}
	}
	return err
}

func (a *app) recordCatalogs(cmd *cobra.Command, w workspace, names []string) (lines []snapshotLine, err error) {
	list, err := a.servers(cmd.Context(), w.settings)
	if err != nil {
		return nil, err
	}
	servers := list.Enabled()
	for _, name := range w.Forget(servers) {
		lines = append(lines, snapshotLine{Server: name, Drift: "no longer in mcp.json"})
	}
	for _, name := range serverNames(w.Project) {
		if _, isListed := list.FindEnabled(name); !isListed {
			a.say("note: " + name + " has a table, but mcp.json lacks it or has it disabled, so its catalog was not checked")
		}
	}
	for i, name := range names {
		names[i] = config.SafeName(name)
		if _, isListed := list.FindEnabled(names[i]); !isListed {
			return nil, noSuchServer(list, name)
		}
	}
	servers = slices.DeleteFunc(servers, func(s config.Server) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
	recorder, err := a.recorder(cmd, w.settings)
	if err != nil {
		return nil, err
	}
	recorder.Vars = list.Vars
	recorder.Masker = a.masker
	for _, recording := range w.Record(cmd.Context(), recorder, servers) {
		line := snapshotLine{Server: recording.Server, missing: recording.Missing()}
		for _, host := range recording.Refused {
			host.Destination = a.masker.Text(host.Destination)
			host.Unlisted = a.masker.Text(host.Unlisted)
			line.Refused = append(line.Refused, host)
		}
		if recording.Err != nil {
			line.Error = a.masker.Text(recording.Err.Error())
		} else {
			line.Tools = len(recording.Catalog.Tools)
			line.Drift = w.Store(recording)
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func (a *app) printSnapshot(lines []snapshotLine, wrote bool) {
	for _, line := range lines {
		if line.Error != "" {
			a.printf("%s: error: %s", line.Server, line.Error)
		} else {
			a.printf("%s: %s; %s", line.Server, count(line.Tools, "tool"), cmp.Or(line.Drift, "no change"))
		}
		a.printRefused(line.Refused)
		if !line.missing.IsEmpty() {
			a.printf("  If it should have that, run: %s", line.missing.Command("allow", line.Server))
		}
	}
	if wrote {
		a.printf("mcpgate diff shows what needs a review.")
	}
}

func addRootFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("allow-root", false, "let servers run as root")
	cmd.Flags().String("run-as", "", "as root, run servers under this `account`")
}

func (a *app) recorder(cmd *cobra.Command, settings *config.Settings) (review.Recorder, error) {
	allowRoot, _ := cmd.Flags().GetBool("allow-root")
	account, err := launch.LookupAccount(settings.RunAs)
	return review.Recorder{
		Account: account, AllowRoot: allowRoot, User: policy.UserOf(settings), HostFiles: settings.HostFiles(), Logins: settings.Logins(),
		Version: version(), Say: a.say, Log: a.logger(cmp.Or(settings.LogLevel, "warn")),
	}, err
}
