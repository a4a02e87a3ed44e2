package command

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

func (a *app) acceptCommand() *cobra.Command {
	var allowRoot, asJSON bool
	cmd := &cobra.Command{
		Use:               "accept SERVER...",
		Short:             "After a review: admit servers, or pin them and their allowed tools again",
		Long:              "After a review: admit servers, or pin them and their allowed tools again.\nNew names go under denied. It allows no name, and changes no schema.",
		Args:              takes(1, math.MaxInt),
		ValidArgsFunction: a.completing(serverNames),
	}
	cmd.Flags().BoolVar(&allowRoot, "allow-root", false, "let the servers run as root")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON: one object for each server")
	cmd.Flags().Bool("pin-env", false, "pin each variable whose value in mcp.json is no secret, for enrolled hosts")
	addByFlag(cmd)
	return a.reviewing(cmd, writes, func(cmd *cobra.Command, args []string, w workspace) error {
		return a.accept(cmd, w, parseServers(args), allowRoot, asJSON)
	})
}

// parseServers gives the servers that operands name, each once.
func parseServers(args []string) (servers []string) {
	for _, arg := range args {
		if server := config.SafeName(arg); !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	return servers
}

// accept writes the tables of all the servers, or of none.
func (a *app) accept(cmd *cobra.Command, w workspace, servers []string, allowRoot, asJSON bool) error {
	by := approver(cmd, w.settings)
	list := new(config.ServerList) // a policy may be kept without one
	if !isMissing(w.settings.ServersFile) && !w.settings.ServersInBundle() {
		var err error
		list, err = a.localServers(w.settings)
		if err != nil {
			return err
		}
	}
	var acceptances []*review.Acceptance
	for _, server := range servers {
		if pinsEnv, _ := cmd.Flags().GetBool("pin-env"); pinsEnv {
			if err := w.PinEnv(list, server); err != nil {
				return err
			}
		}
		done, err := w.Accept(cmd.Context(), server, by, allowRoot)
		if err != nil {
			return err
		}
		if err := w.AcceptEntry(list, done); err != nil {
			return err
		}
		acceptances = append(acceptances, done)
	}
	if err := w.Commit(cmd.Context()); err != nil {
		return err
	}
	for _, done := range acceptances {
		done.Warnings = append(done.Warnings, a.obstaclesToStart(cmd.Context(), w, done.Server)...)
		if asJSON {
			if err := printJSON(a.out, done); err != nil {
				return err
			}
			continue
		}
		a.printAcceptance(done)
	}
	return nil
}

// obstaclesToStart says why this host would not start a server that policy admits.
func (a *app) obstaclesToStart(ctx context.Context, w workspace, server string) []string {
	planned, _ := a.plannedServer(w.settings, server, w.Policy.Servers[server])
	if planned == nil {
		return nil // mcpgate run reports a broken mcp.json
	}
	in := &policy.Input{Phase: policy.Connect, Kind: policy.KindServer, Server: planned.Facts, Time: policy.Now()}
	decision := w.Policy.Decider().Decide(ctx, in).Decision(nil)
	switch decision.Reason {
	case policy.ServerAsRoot:
		return []string{"mcpgate will not start it as root: set run_as in mcpgate.yaml, or accept it again with --allow-root"}
	case policy.ServerHostFiles:
		return []string{"mcpgate will not start it here: " + strings.Join(decision.Messages, "; ")}
	}
	return nil
}

func (a *app) printAcceptance(done *review.Acceptance) {
	switch {
	case done.Launch != "":
		a.printf("%s is admitted as: %s", done.Server, done.Launch)
	case len(done.Values)+len(done.Repinned)+len(done.Denied)+len(done.Removed) == 0:
		a.printf("%s has nothing to accept.", done.Server)
	default:
		a.printf("%s keeps its launch.", done.Server)
	}
	list := func(what string, names []string) {
		if len(names) > 0 {
			a.printf("%s (%d): %s", what, len(names), strings.Join(names, ", "))
		}
	}
	list("Pinned values", done.Values)
	list("Pinned again", done.Repinned)
	list("New, and denied", done.Denied)
	list("Gone from the server, and so no longer allowed", done.Removed)
	a.printWarnings(done.Warnings)
	if len(done.Removed) > 0 {
		a.printf(updateGoldenHint)
	}
}
