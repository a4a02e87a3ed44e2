package oauth

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/seal"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

const (
	changePoll   = 500 * time.Millisecond
	maxCallers   = 50_000 // whose tokens are kept for an exchange; the one that was seen longest ago makes room
	maxExchanges = 32     // in flight at the issuer
)

// Causes of the errors that only a user's own tokens give.
var (
	// ErrCallerExpired says that the user has no token to exchange until their next request.
	ErrCallerExpired = errors.New("its user's token has expired, and their next request brings a new one")
	// ErrOtherAccount says that the user has connected anew, so the server's session may be another account's.
	ErrOtherAccount = errors.New("its user has connected it anew")
	// ErrState says that the database that has the accounts has failed.
	ErrState = errors.New("the state database, which has the user's account, can't be reached")
)

// A NotConnectedError says that the user must connect their account before the server can be used.
type NotConnectedError struct {
	Why  string // in the host's own words
	Page string // the URL at which they do that
}

func (e *NotConnectedError) Error() string { return e.Why }

// IsNotConnected reports whether an error is a [NotConnectedError].
func IsNotConnected(err error) bool {
	_, is := errors.AsType[*NotConnectedError](err)
	return is
}

// UsersOptions are what [Users] are made of.
type UsersOptions struct {
	Settings *config.Settings
	State    *state.Store
	Keys     *seal.Keys // nil without service.secret_key_file
	Masker   credential.Masker
	Log      zerolog.Logger

	// Record writes an audit event.
	Record func(audit.Record) error
}

// Users keeps the tokens with which the users of a service reach servers as themselves: exchanged tokens in
// memory, and connected accounts in the state database. It is safe for concurrent use.
type Users struct {
	opts      UsersOptions
	callers   *lru.Cache[string, *caller]
	exchanges chan struct{} // one slot for each exchange in flight
	endpoint  issuerEndpoint
	box       *seal.Box // nil without keys
}

// NewUsers contacts nobody yet.
func NewUsers(opts UsersOptions) *Users {
	callers, _ := lru.New[string, *caller](maxCallers) // it fails only for a size below 1
	u := &Users{opts: opts, callers: callers, exchanges: make(chan struct{}, maxExchanges)}
	if opts.Keys != nil {
		u.box = opts.Keys.For("accounts")
	}
	return u
}

func (u *Users) source(c *client) (Source, error) {
	switch {
	case u.opts.Settings.Auth.Issuer == "":
		return nil, errors.New(`its "oauth" gives each user a token of their own, which needs auth.issuer`)
	case c.Grant == config.TokenExchange:
		return u.newExchangedTokens(c)
	case u.opts.Settings.Auth.ClientID == "" || u.box == nil:
		return nil, errors.New("its users connect their own accounts, which needs auth.client_id and service.secret_key_file")
	}
	return u.newAccountTokens(c), nil
}

// MayHaveToken reports whether it is worth trying a server again that was down for want of its user's token.
func (u *Users) MayHaveToken(ctx context.Context, user string, server config.Server) bool {
	if server.OAuth.Grant == config.TokenExchange {
		_, _, err := u.liveCaller(user)
		return err == nil
	}
	account, _ := u.opts.State.Account(ctx, state.AccountKey{User: user, Server: server.Name}) // without the database it stays down
	return account != nil
}

// Follow tells changed of each account that any process connects or disconnects, until ctx ends.
func (u *Users) Follow(ctx context.Context, changed func(state.AccountKey)) {
	if !u.opts.Settings.HasPages() {
		return
	}
	seen := int64(math.MaxInt64) // the first reading only finds out where the serials stand
	for {
		// A failing database is logged by the poll for switched-off servers.
		if accounts, latest, err := u.opts.State.AccountChanges(ctx, seen); err == nil {
			seen = latest
			for _, key := range accounts {
				changed(key)
			}
		}
		if !tasks.Sleep(ctx, changePoll) {
			return
		}
	}
}

// ForgetExpired drops from memory the tokens whose time is over.
func (u *Users) ForgetExpired() {
	for _, user := range u.callers.Keys() {
		if known, isKnown := u.callers.Peek(user); isKnown {
			known.forgetExpired()
		}
	}
	u.opts.Masker.ForgetExpired(time.Now())
}

// WithoutDatabaseDetail returns an error as a user may see it. The database's own words may name its address.
func WithoutDatabaseDetail(err error) error {
	if errors.Is(err, ErrState) {
		return ErrState
	}
	return err
}

func stateError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrState, err)
}
