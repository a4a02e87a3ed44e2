package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
)

func (a *app) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout [SERVER]",
		Short:             "Sign out, or delete the login to a server",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completing(serverNames),
		RunE:              a.logout,
	}
}

// newSignIn is for a command that opens no host.
func newSignIn(settings *config.Settings) *identity.SignIn {
	return identity.NewSignIn(settings, credential.NewMasker(nil), zerolog.Nop())
}

func (a *app) signIn(cmd *cobra.Command, onDevice bool) error {
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	if !settings.User.Login {
		return errors.New("to log in to a server, name it: mcpgate login SERVER. To sign in as a user, the settings need user.login: true")
	}
	signIn := newSignIn(settings)
	defer signIn.Close()
	var tokens oauth.UserTokens
	if onDevice {
		tokens, err = signIn.Tokens.OnDevice(cmd.Context(), func(address, code string) {
			a.printf("To sign in, open this on any device, and enter the code %s:", code)
			a.printf("%s", address)
		})
	} else {
		tokens, err = signIn.Tokens.InBrowser(cmd.Context(), func(address string) {
			a.printf("To sign in, open this in a browser on this machine:")
			a.printf("%s", address)
		})
	}
	if err != nil {
		return failure{fmt.Errorf("not signed in: %w", err)}
	}
	caller, err := signIn.Accept(cmd.Context(), tokens)
	if err != nil {
		return failure{fmt.Errorf("not signed in: %w", err)}
	}
	a.printf("Signed in as %s.", withGroups(caller.ID, caller.Groups))
	if tokens.Refresh == "" {
		a.say("note: the issuer gave no refresh token, so the sign-in ends at " + caller.Expires.Format("15:04 on January 2") + ": check offline_access in auth.scopes")
	}
	return nil
}

func (a *app) logout(cmd *cobra.Command, args []string) error {
	if len(args) == 1 {
		return a.forgetLogin(cmd, config.SafeName(args[0]))
	}
	settings, err := a.settings(cmd)
	if err != nil {
		return err
	}
	found, err := newSignIn(settings).Tokens.Forget(cmd.Context())
	switch {
	case err != nil:
		return failure{err}
	case found:
		a.printf("Signed out.")
	default:
		a.printf("Nobody is signed in.")
	}
	return nil
}

func withGroups(user string, groups []string) string {
	if len(groups) == 0 {
		return user + ", in no group"
	}
	return user + ", in " + strings.Join(groups, ", ")
}

func (a *app) printSignIn(status *core.SignInStatus) {
	switch {
	case status == nil:
	case status.Error != "":
		a.field("sign-in", status.Error)
	default:
		a.field("signed in as", withGroups(status.User, status.Groups))
	}
}

// checkSignIn also finds the user for whom later checks ask the policy.
func (c *checkup) checkSignIn(ctx context.Context) {
	if c.settings == nil || !c.settings.User.Login {
		return
	}
	signIn := newSignIn(c.settings)
	defer signIn.Close()
	signIn.Check(ctx)
	caller, err := signIn.Caller()
	switch {
	case err == nil:
		c.signedIn = &caller.User
		c.report(fine, "signed in as "+withGroups(caller.ID, caller.Groups), "")
	case errors.Is(err, identity.ErrExpired) && signIn.CanRefresh():
		c.report(warning, "the token has expired, and the next host that starts will try to refresh it", "mcpgate status does that now")
	default:
		c.report(problem, err.Error(), "")
	}
}
