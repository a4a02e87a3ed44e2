package oauth

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// An authorization server may forget a registered client, and then tells only the user's browser. So new
// connections use a registration for this long at most. An account keeps the one that it was connected with.
const registrationLifetime = 24 * time.Hour

var errUnknownFlow = errors.New("this browser did not begin this connect, or it has expired: start again")

// A pendingConnect is a flow while the browser is at the authorization server.
type pendingConnect struct {
	Flow         flow   `json:"flow"`
	Registration string `json:"registration,omitzero"` // its id in the state database, if it is a dynamic one
}

// pendingID names the one connect that a user's session can have under way for an entry.
func (c *client) pendingID(session string) string {
	return digest("connect", c.user, c.server.Name, c.binding(), session)
}

// BeginConnect returns the URL at which a user authorizes the service. session is the secret of their browser's
// sign-in. Any replica can finish the connect, but only for this user, this entry and this session.
func (u *Users) BeginConnect(ctx context.Context, opts Options, challenge Challenge, session string) (string, error) {
	c := newClient(opts)
	var extraScopes []string
	if previous, _ := u.newAccountTokens(c).read(ctx); previous != nil { // one that can't be read is simply replaced
		extraScopes = previous.ExtraScopes
	}
	found, err := c.discoverCodeFlow(ctx, challenge)
	if err != nil {
		return "", errors.New(c.describe(err))
	}
	var pending pendingConnect
	redirectURI := u.opts.Settings.PageURL(CallbackPath(c.server.Name))
	registered := c.configuredClient(found)
	if c.ClientID == "" {
		pending.Registration = digest(c.server.Name, c.binding(), found.Issuer, redirectURI)
		registered, err = u.sharedClient(ctx, c, found, pending.Registration, redirectURI)
		if err != nil {
			return "", err
		}
	}
	begun, address := c.beginFlow(found, registered, redirectURI, challenge, extraScopes)
	// The page's script sends the browser there, so any other scheme could run as that page.
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") {
		return "", errors.New("its authorization server names no web page as its authorization_endpoint")
	}
	pending.Flow = begun
	id := c.pendingID(session)
	if err := u.opts.State.EndSession(ctx, id); err != nil {
		return "", stateError(err)
	}
	return address, stateError(u.opts.State.StartSession(ctx, id, u.box.Seal(wire.JSON(pending), "connect", id), loginTimeout))
}

// sharedClient returns the client that all replicas use at an authority, and registers it if there is none.
func (u *Users) sharedClient(ctx context.Context, c *client, found *authority, id, redirectURI string) (registration, error) {
	stored, err := u.opts.State.OAuthClient(ctx, id)
	if err != nil {
		return registration{}, stateError(err)
	}
	var shared registration
	if u.unseal(stored, &shared, "client", id) == nil {
		return shared, nil
	}
	registered, err := c.register(ctx, found, "web", redirectURI)
	if err != nil {
		return registration{}, errors.New(c.describe(err))
	}
	stored, err = u.opts.State.ShareOAuthClient(ctx, id, stored, u.box.Seal(wire.JSON(registered), "client", id), registrationLifetime)
	if err != nil {
		return registration{}, stateError(err)
	}
	err = u.unseal(stored, &shared, "client", id)
	return shared, err
}

// FinishConnect takes the query with which the browser came back, and stores the user's tokens.
func (u *Users) FinishConnect(ctx context.Context, opts Options, session string, answer url.Values) error {
	c := newClient(opts)
	id := c.pendingID(session)
	sealed, err := u.opts.State.Session(ctx, id)
	if err != nil {
		return stateError(err)
	}
	var pending pendingConnect
	if u.unseal(sealed, &pending, "connect", id) != nil || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(pending.Flow.State)) != 1 {
		return errUnknownFlow
	}
	// An authority that sees a code twice may revoke the tokens that it gave for it.
	if err := u.opts.State.EndSession(ctx, id); err != nil {
		return stateError(err)
	}
	tokens, err := c.finishFlow(ctx, pending.Flow, answer)
	if errorCode(err) == "invalid_client" && pending.Registration != "" {
		_ = u.opts.State.ForgetOAuthClient(ctx, pending.Registration) // or else it expires
	}
	if err != nil {
		return errors.New(c.describe(err))
	}

	// The record comes first: no record, no account.
	row := state.Account{AccountKey: state.AccountKey{User: c.user, Server: c.server.Name}, Binding: tokens.Binding}
	record := audit.Record{Event: audit.AccountConnectedEvent, User: row.User, Server: row.Server, By: row.User, Detail: "at " + c.loggable(tokens.Issuer)}
	if err := u.opts.Record(record); err != nil {
		return err
	}
	row.Sealed = u.seal(row, tokens)
	return stateError(u.opts.State.ConnectAccount(context.WithoutCancel(ctx), row))
}
