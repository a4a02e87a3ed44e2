package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// serversFlags are shared by the commands under mcpgate servers.
type serversFlags struct {
	user        policy.User // whom an operator acts for, in place of the user in the settings
	yes, asJSON bool
}

// userSwitches are the switches that one command acts on.
type userSwitches struct {
	serversFlags
	host     *core.Host
	consents []catalog.Consent // of the named server, or of all if none is named
}

func (a *app) serversCommand() *cobra.Command {
	var flags serversFlags
	command := func(use, short string, operands int, run func(context.Context, userSwitches) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: takes(operands, operands), RunE: func(cmd *cobra.Command, args []string) error {
			return a.withSwitches(cmd, args, flags, run)
		}}
	}
	list := command("list", "Show each server's switch, and the names that policy lets it show", 0, a.listServers)
	enable := command("enable SERVER", "Turn a server on, after seeing what it will show", 1, a.enableServer)
	disable := command("disable SERVER", "Turn a server off, in running hosts too", 1, a.disableServer)

	cmd := parent("servers", "A person's own switches, which can only narrow the policy", list, enable, disable)
	cmd.PersistentFlags().StringVar(&flags.user.ID, "user", "", "act for this user of a shared service")
	cmd.PersistentFlags().StringSliceVar(&flags.user.Groups, "group", nil, "that user's groups, for showing their names")
	cmd.PersistentFlags().BoolVar(&flags.yes, "yes", false, "don't ask")
	list.Flags().BoolVar(&flags.asJSON, "json", false, "print JSON")
	return cmd
}

// checkUserFlags checks the --user and --group of a command that can act for someone else.
func checkUserFlags(user policy.User) error {
	if user.ID == "" && len(user.Groups) > 0 {
		return errors.New("--group needs --user, which says whose groups they are")
	}
	return nil
}

// withSwitches opens a host, and calls run with the switches that the operands select.
func (a *app) withSwitches(cmd *cobra.Command, args []string, flags serversFlags, run func(context.Context, userSwitches) error) error {
	if err := checkUserFlags(flags.user); err != nil {
		return err
	}
	h, err := a.openHost(cmd, "warn")
	if err != nil {
		return err
	}
	defer a.closeHost(h)
	if flags.user.ID == "" {
		flags.user = h.User
	}
	consents := h.Catalog.Consents(cmd.Context(), flags.user)
	if len(args) == 1 {
		consents = slices.DeleteFunc(consents, func(c catalog.Consent) bool { return c.Server != config.SafeName(args[0]) })
		if len(consents) == 0 {
			return noSuchServer(h.Servers(), args[0])
		}
	}
	return run(cmd.Context(), userSwitches{serversFlags: flags, host: h, consents: consents})
}

func (a *app) listServers(_ context.Context, s userSwitches) error {
	if s.asJSON {
		return printJSON(a.out, s.consents)
	}
	for _, consent := range s.consents {
		if consent.Enabled {
			a.printConsent(consent, "is on, and shows")
		} else {
			a.printConsent(consent, "is off, and would show")
		}
	}
	return nil
}

func (a *app) enableServer(ctx context.Context, s userSwitches) error {
	a.printConsent(s.consents[0], "will show")
	if !s.yes {
		if err := a.confirm(ctx, "Turn it on?"); err != nil {
			return err
		}
	}
	return a.setSwitch(ctx, s, true)
}

func (a *app) disableServer(ctx context.Context, s userSwitches) error {
	return a.setSwitch(ctx, s, false)
}

func (a *app) printConsent(consent catalog.Consent, verb string) {
	if consent.Reason != policy.Allowed {
		a.printf("%s is refused by the policy (%s), whatever its switch says.", consent.Server, consent.Reason)
		return
	}
	a.printEnabled(fmt.Sprintf("%s, approved by %s, %s", consent.Server, cmp.Or(consent.ApprovedBy, "nobody"), verb), consent.Names)
}

func (a *app) setSwitch(ctx context.Context, s userSwitches, on bool) error {
	server := s.consents[0].Server
	if err := s.host.SetSwitch(ctx, s.user, server, config.Operator(), on); err != nil {
		return failure{err}
	}
	position := "off"
	if on {
		position = "on"
	}
	a.printf("%s is now %s for %s.", server, position, s.user.ID)
	return nil
}
