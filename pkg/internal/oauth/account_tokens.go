package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

const (
	refreshLease = 5 * time.Second // for which a replica that has died keeps the others from refreshing
	leaseRenewal = time.Second
	claimPoll    = 50 * time.Millisecond
	saveTimeout  = 15 * time.Second // for a database that fails while only this replica has the new tokens
)

// accountTokens reads a user's account for each request, so a disconnect holds at once on every replica.
type accountTokens struct {
	*client
	users *Users
	key   state.AccountKey
	bound string // the binding that the account must have

	serial     atomic.Int64  // of the account that this source was first used with
	refreshing chan struct{} // so that only one of its requests waits at the database
}

func (u *Users) newAccountTokens(c *client) *accountTokens {
	key := state.AccountKey{User: c.user, Server: c.server.Name}
	return &accountTokens{client: c, users: u, key: key, bound: c.binding(), refreshing: make(chan struct{}, 1)}
}

func (t *accountTokens) notConnected(why string) error {
	return &NotConnectedError{Why: why, Page: t.users.link(t.key)}
}

func (t *accountTokens) read(ctx context.Context) (*account, error) {
	row, err := t.users.opts.State.Account(ctx, t.key)
	switch {
	case err != nil:
		return nil, stateError(err)
	case row == nil:
		return nil, t.notConnected("the user has not connected their account")
	case row.Binding != t.bound:
		return nil, t.notConnected("the server's URL or client has changed since the user connected their account")
	}
	stored, err := t.users.open(*row)
	switch {
	case err != nil:
		return nil, t.notConnected("the user's account is unreadable: " + err.Error())
	case !t.acceptsIssuer(stored.Issuer):
		return nil, t.notConnected("the server's issuer has changed since the user connected their account")
	}
	t.serial.CompareAndSwap(0, row.Serial)
	if t.serial.Load() != row.Serial {
		return nil, ErrOtherAccount
	}
	t.masker.Learn(t.server.Name, stored.ClientSecret)
	return stored, t.learn(&stored.Token)
}

func (t *accountTokens) Token(ctx context.Context) (string, error) {
	stored, err := t.read(ctx)
	switch {
	case err != nil:
		return "", err
	case stored.Token.Valid() || stored.Token.RefreshToken == "":
		return stored.Token.AccessToken, nil
	}
	return t.Renew(ctx, stored.Token.AccessToken, Challenge{})
}

// Renew refreshes the tokens, or waits for the replica that does: a refresh token that is used twice can get the account revoked.
func (t *accountTokens) Renew(ctx context.Context, refused string, challenge Challenge) (string, error) {
	if challenge.lacksScope {
		return "", t.GiveUp(ctx, challenge) // a refresh can't add a scope
	}
	done, err := take(ctx, t.refreshing)
	if err != nil {
		return "", err
	}
	defer done()
	refresher := rand.Text()
	for {
		stored, err := t.read(ctx)
		switch {
		case err != nil:
			return "", err
		case stored.Token.AccessToken != refused:
			return stored.Token.AccessToken, nil // another request got there first
		case stored.Token.RefreshToken == "":
			return "", t.GiveUp(ctx, challenge)
		}
		isClaimed, err := t.users.opts.State.ClaimRefresh(ctx, stored.row, refresher, refreshLease)
		switch {
		case err != nil:
			return "", stateError(err)
		case isClaimed:
			// Giving up halfway would spend the old refresh token and lose the new one.
			return t.refreshClaimed(context.WithoutCancel(ctx), stored, refresher)
		case !tasks.Sleep(ctx, claimPoll):
			return "", ctx.Err()
		}
	}
}

func (t *accountTokens) refreshClaimed(ctx context.Context, stored *account, refresher string) (string, error) {
	store := t.users.opts.State
	renewals := tasks.NewGroup()
	renewals.Every(leaseRenewal, func(ctx context.Context) {
		_ = store.ExtendRefresh(ctx, t.key, refresher, refreshLease) // the next renewal tries again
	})
	err := t.refreshAndSave(ctx, stored)
	renewals.Close()
	if err != nil {
		_ = store.ExtendRefresh(ctx, t.key, refresher, 0) // or else the lease runs out
		return "", err
	}
	return stored.Token.AccessToken, nil
}

func (t *accountTokens) refreshAndSave(ctx context.Context, stored *account) error {
	token, err := t.refreshed(ctx, &stored.login)
	if err != nil {
		return t.refreshFailed(ctx, stored, err)
	}
	stored.Token = *token
	sealed := t.users.seal(stored.row, &stored.login)
	save := func() (bool, error) { return t.users.opts.State.FinishRefresh(ctx, stored.row, sealed) }
	isSaved, err := backoff.Retry(ctx, save, backoff.WithMaxElapsedTime(saveTimeout))
	if err != nil || isSaved {
		return stateError(err)
	}
	_, err = t.read(ctx)
	if IsNotConnected(err) {
		_ = t.revoke(ctx, &stored.login) // the disconnect could revoke only the tokens before these
	}
	return errors.Join(err, ErrOtherAccount)
}

// refreshFailed deletes the tokens only if their authorization server says that the grant is over.
// A wrong secret in the entry, or an outage, must not disconnect every user.
func (t *accountTokens) refreshFailed(ctx context.Context, stored *account, cause error) error {
	if !isFinalRefusal(cause) {
		return fmt.Errorf("its user's account could not be refreshed: %s", t.describe(cause))
	}
	t.log.Warn().Str("user", t.user).Str(zerolog.ErrorFieldName, t.describe(cause)).Msg("an account could not be refreshed")
	if errorCode(cause) == "invalid_grant" {
		removed, _ := t.users.opts.State.DisconnectAccount(ctx, t.key, stored.row.Sealed) // the next refresh tries again
		if removed != nil {
			t.users.recordDisconnect(t.key, "", "its authorization server has ended the grant")
		}
	}
	return t.notConnected("the authorization server no longer accepts the user's account")
}

func (t *accountTokens) GiveUp(ctx context.Context, challenge Challenge) error {
	switch {
	case !challenge.lacksScope:
		return t.notConnected("the server no longer accepts the user's account")
	case !t.mayWiden(challenge):
		return t.lacksScope(challenge, errors.New(`once it is in "scopes" in the server's "oauth", the user must connect again`))
	}
	stored, err := t.read(ctx)
	if err != nil {
		return err
	}
	// The next connect asks for these scopes too. If a refresh gets in between, the next refusal notes them.
	stored.ExtraScopes = union(stored.ExtraScopes, challenge.scopes)
	if _, err := t.users.opts.State.ResealAccount(ctx, stored.row, t.users.seal(stored.row, &stored.login)); err != nil {
		return stateError(err)
	}
	return t.lacksScope(challenge, t.notConnected("this needs more access than the user granted when they connected their account"))
}
