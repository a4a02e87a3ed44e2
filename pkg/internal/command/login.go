package command

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

func (a *app) loginCommand() *cobra.Command {
	var forget, onDevice bool
	cmd := &cobra.Command{
		Use:               "login [SERVER]",
		Short:             "Sign in, or log in to a remote server that needs OAuth",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completing(serverNames),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case forget:
				return a.logout(cmd, args)
			case len(args) == 0:
				return a.signIn(cmd, onDevice)
			case onDevice:
				return errors.New("--device is only for signing in, without a server")
			}
			return a.login(cmd, config.SafeName(args[0]))
		},
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "delete the stored login")
	cmd.Flags().BoolVar(&onDevice, "device", false, "sign in by entering a code on another device")
	return cmd
}

func (a *app) login(cmd *cobra.Command, name string) error {
	h, err := a.openHost(cmd, "warn")
	if err != nil {
		return err
	}
	consents := h.Catalog.Consents(cmd.Context(), h.User)
	a.closeHost(h)
	if h.User.SignedOut != "" {
		return failure{errors.New(h.User.SignedOut)}
	}

	entry, isListed := h.Servers().FindEnabled(name)
	consent := slices.IndexFunc(consents, func(c catalog.Consent) bool { return c.Server == name })
	if !isListed || consent < 0 {
		return noSuchServer(h.Servers(), name)
	}
	reason := consents[consent].Reason
	if reason != policy.Allowed && !a.awaitsReview(cmd, reason) {
		return failure{fmt.Errorf("%s is refused by the policy (%s): its table must admit it, with its url and approved_by, before a login", name, reason)}
	}
	if reason != policy.Allowed {
		a.say(fmt.Sprintf("note: the policy does not admit %s at %s yet; this login is for its review", name, a.masker.Text(entry.URL)))
	}
	opts := upstream.Options{Server: entry, Vars: h.Servers().Vars, Logins: h.Settings.Logins(), Version: version(), Masker: a.masker}
	err = upstream.Login(cmd.Context(), opts, func(address string) {
		a.printf("To log in to %s, open this in a browser on this machine:", name)
		a.printf("%s", address)
	})
	if err != nil {
		return failure{fmt.Errorf("no login to %s: %w", name, err)}
	}
	a.printf("Logged in to %s.", name)
	if reason != policy.Allowed {
		a.printf("To admit it: mcpgate snapshot %[1]s && mcpgate accept %[1]s", name)
	}
	return nil
}

// awaitsReview reports whether a server is refused only because it is new or has moved, in a project
// that has the policy's sources. There, snapshot contacts such servers too, and needs the login to do so.
func (a *app) awaitsReview(cmd *cobra.Command, reason policy.Reason) bool {
	if reason != policy.ServerNotAllowed && reason != policy.ServerPin {
		return false
	}
	dir, _, err := a.policyDir(cmd)
	if err != nil {
		return false
	}
	info, err := os.Stat(dir)
	return err == nil && info.IsDir()
}

// forgetLogin asks neither policy nor mcp.json, so it works for a server that has left them.
func (a *app) forgetLogin(cmd *cobra.Command, name string) error {
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	found, err := oauth.Store(settings.Logins()).Forget(cmd.Context(), name)
	switch {
	case err != nil:
		return failure{err}
	case found:
		a.printf("Forgot the login to %s.", name)
	default:
		a.printf("There is no login to %s.", name)
	}
	return nil
}
