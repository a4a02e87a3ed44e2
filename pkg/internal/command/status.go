package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/report"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each running host's policy and servers",
		Long:  "Show each running host's policy and servers. If none is running, it starts one for a moment.\nThe exit code is 1 if a host lacks its policy or a baseline, its last attempt to load one failed,\na server that has a table is refused, or a sign-in is missing.",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.status(cmd, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (a *app) status(cmd *cobra.Command, asJSON bool) error {
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	hosts := core.Running(settings)
	running := len(hosts)
	if running == 0 {
		h, err := a.openHost(cmd, "disabled")
		if err != nil {
			return err
		}
		defer a.closeHost(h)
		h.Catalog.Await(cmd.Context(), h.User)
		h.AwaitShadow(cmd.Context())
		hosts = append(hosts, h.Status())
	}
	backlog, err := readBacklog(settings)
	if err != nil {
		return err
	}
	if asJSON {
		err = printJSON(a.out, struct {
			Running int             `json:"running"`
			Hosts   []core.Status   `json:"hosts"`
			Report  *report.Backlog `json:"report,omitzero"`
			Managed *config.Managed `json:"managed,omitzero"`
		}{running, hosts, backlog, settings.Managed})
	} else {
		a.printManaged(settings.Managed)
		a.printStatus(hosts, running > 0)
		a.printBacklog(backlog)
	}
	if slices.ContainsFunc(hosts, isUnhealthy) {
		return errReported
	}
	return err
}

func isUnhealthy(s core.Status) bool {
	isFailing := func(layer release.Status) bool {
		return layer.Role != release.Shadow && (!layer.Active() || layer.LastError != "")
	}
	isSignedOut := s.SignIn != nil && s.SignIn.Error != ""
	return isSignedOut || slices.ContainsFunc(s.Layers(), isFailing) || s.ServersError != "" || slices.ContainsFunc(s.Servers, isRefusedDespiteTable)
}

// isRefusedDespiteTable leaves out what is as intended: a server without a table, for other groups, or switched off.
func isRefusedDespiteTable(server fleet.ServerStatus) bool {
	intended := []policy.Reason{policy.ServerNotAllowed, policy.Group, policy.ServerDisabled}
	return server.State == fleet.Refused && !slices.Contains(intended, server.Reason)
}

func (a *app) printManaged(managed *config.Managed) {
	if managed == nil {
		return
	}
	a.printf("Managed by %s", managed.File)
	a.field("sets", cmp.Or(strings.Join(managed.Keys, ", "), "nothing"))
	if managed.Locked != nil {
		a.field("also locks", strings.Join(managed.Locked, ", "))
	}
	a.field("user's folder", managed.Folder)
}

func (a *app) printStatus(hosts []core.Status, running bool) {
	for _, status := range hosts {
		if running {
			a.printf("Host with process id %d", status.PID)
		} else {
			a.printf("No host is running. One that started now would have:")
		}
		a.printSignIn(status.SignIn)
		a.printLayer(status.Policy)
		if status.ServersError != "" {
			a.field("server list", status.ServersError)
		}
		for _, baseline := range status.Baselines {
			a.printf("Baseline %s", baseline.Name)
			a.printLayer(baseline)
		}
		if status.Shadow != nil {
			a.printf("Shadow bundle, which is never enforced")
			a.printLayer(*status.Shadow)
		}
		var rows [][]string
		for _, server := range status.Servers {
			detail := cmp.Or(server.Detail, server.SandboxDetail)
			rows = append(rows, []string{"  " + server.Name, server.User, string(server.State), fmt.Sprint(server.Tools), string(server.Sandbox), detail})
		}
		fmt.Fprintln(a.out)
		_ = printTable(a.out, []string{"  SERVER", "USER", "STATE", "TOOLS", "SANDBOX", "DETAIL"}, rows)
	}
}

func (a *app) printLayer(layer release.Status) {
	if layer.Source != "" {
		a.field("source", layer.Source)
	}
	switch {
	case layer.Active():
	case layer.Role == release.Shadow:
		a.field("policy", "none that is valid, so nothing is compared")
	default:
		a.field("policy", "none that is valid, so everything is refused")
	}
	if layer.Digest != "" {
		a.printRelease(layer)
		activated := ago(layer.Activated)
		if layer.FromCache {
			activated += ", from the cache"
		}
		a.field("activated", activated)
	}
	a.field("last attempt", ago(layer.LastAttempt))
	if layer.LastError != "" {
		a.field("last success", ago(layer.LastSuccess))
		a.field("last error", strings.ReplaceAll(layer.LastError, "\n", "; "))
	}
}

func ago(moment time.Time) string {
	if moment.IsZero() {
		return "never"
	}
	return fmt.Sprintf("%s ago, at %s", time.Since(moment).Round(time.Second), moment.Format(time.RFC3339))
}
