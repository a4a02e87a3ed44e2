package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/seal"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// An account is a user's login at one server, as the state database has it.
type account struct {
	row state.Account
	login
}

// seal ties tokens to their row, so that they open for no other user, server or URL.
func (u *Users) seal(row state.Account, tokens *login) string {
	return u.box.Seal(wire.JSON(tokens), "account", row.User, row.Server, row.Binding)
}

func (u *Users) open(row state.Account) (*account, error) {
	opened := &account{row: row}
	return opened, u.unseal(row.Sealed, &opened.login, "account", row.User, row.Server, row.Binding)
}

func (u *Users) unseal(sealed string, into any, owner ...string) error {
	if u.box == nil {
		return seal.ErrUnreadable
	}
	text, err := u.box.Open(sealed, owner...)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// IsConnected reports whether a user has an account that fits a server's entry.
func (u *Users) IsConnected(ctx context.Context, opts Options) bool {
	_, err := u.newAccountTokens(newClient(opts)).read(ctx)
	return err == nil
}

// A Disconnection is what became of an account.
type Disconnection struct {
	NotRevoked error // why its tokens may still be valid at the authorization server; nil if they were revoked
}

// Disconnect deletes a user's tokens for a server, in the name of a person, and revokes them where it can.
// That works even without a record. entry is nil for a server that has left the server list.
func (u *Users) Disconnect(ctx context.Context, key state.AccountKey, entry *Options, by string) (Disconnection, error) {
	row, err := u.opts.State.DisconnectAccount(ctx, key, "")
	if row == nil || err != nil {
		return Disconnection{}, stateError(err)
	}
	c := newClient(Options{URL: new(url.URL), Masker: u.opts.Masker})
	if entry != nil {
		c = newClient(*entry)
	}
	removed, notRevoked := u.open(*row)
	if notRevoked == nil {
		notRevoked = c.revoke(context.WithoutCancel(ctx), &removed.login)
	}
	detail := "its tokens were revoked"
	if notRevoked != nil {
		detail = "its tokens were deleted, but not revoked: " + notRevoked.Error()
	}
	u.recordDisconnect(key, by, detail)
	return Disconnection{NotRevoked: notRevoked}, nil
}

func (u *Users) recordDisconnect(key state.AccountKey, by, detail string) {
	// The journal logs a failure, and refuses the requests that follow.
	_ = u.opts.Record(audit.Record{Event: audit.AccountDisconnectedEvent, User: key.User, Server: key.Server, By: by, Detail: detail})
}

// revoke ends a login's tokens at their authorization server (RFC 7009).
func (c *client) revoke(ctx context.Context, tokens *login) error {
	if tokens.RevocationURL == "" {
		return errors.New("its authorization server has no revocation endpoint")
	}
	if tokens.Token.RefreshToken == "" {
		return c.revokeToken(ctx, tokens, "access_token", tokens.Token.AccessToken)
	}
	err := c.revokeToken(ctx, tokens, "refresh_token", tokens.Token.RefreshToken)
	// Many end the access token along with the refresh token, and some can't revoke one at all.
	_ = c.revokeToken(ctx, tokens, "access_token", tokens.Token.AccessToken)
	return err
}

func (c *client) revokeToken(ctx context.Context, tokens *login, kind, token string) error {
	secret := tokens.ClientSecret
	if tokens.Binding == c.binding() { // or else the entry's secret is for another authorization server
		secret = cmp.Or(c.ClientSecret, secret)
	}
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	inHeader := secret != "" && tokens.AuthStyle != oauth2.AuthStyleInParams
	if !inHeader {
		form.Set("client_id", tokens.ClientID)
	}
	if !inHeader && secret != "" {
		form.Set("client_secret", secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, tokens.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return errors.New(c.describe(err))
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		request.SetBasicAuth(url.QueryEscape(tokens.ClientID), url.QueryEscape(secret))
	}
	response, err := c.forSecrets().Do(request)
	if err != nil {
		return errors.New(c.describe(err))
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("its authorization server answered HTTP %d", response.StatusCode)
	}
	return nil
}

// Reseal encrypts every account with the present key, after which the older keys can go.
// It leaves alone those that no key opens, and returns them.
func (u *Users) Reseal(ctx context.Context) (resealed int, unreadable []state.AccountKey, err error) {
	rows, err := u.opts.State.Accounts(ctx, "")
	if err != nil {
		return 0, nil, err
	}
	for _, row := range rows {
		err := u.reseal(ctx, &row)
		switch {
		case errors.Is(err, seal.ErrUnreadable):
			unreadable = append(unreadable, row.AccountKey)
		case err != nil:
			return resealed, unreadable, err
		default:
			resealed++
		}
	}
	return resealed, unreadable, nil
}

func (u *Users) reseal(ctx context.Context, row *state.Account) error {
	for row != nil {
		opened, err := u.open(*row)
		if err != nil {
			return err
		}
		isStored, err := u.opts.State.ResealAccount(ctx, *row, u.seal(*row, &opened.login))
		if isStored || err != nil {
			return err
		}
		row, err = u.opts.State.Account(ctx, row.AccountKey) // it was refreshed or disconnected meanwhile
		if err != nil {
			return err
		}
	}
	return nil
}
