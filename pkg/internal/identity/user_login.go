package identity

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// Why there is no user. Each says what to do.
var (
	errNotSignedIn = errors.New("nobody is signed in: run mcpgate login")
	errUnchecked   = errors.New("the sign-in can't be checked, since the issuer can't be reached: try again when it can")
	// ErrExpired is cured by a refresh, if the sign-in has a refresh token.
	ErrExpired = errors.New("the sign-in has expired: run mcpgate login")
)

// A SignIn follows who is signed in on this machine, under user.login.
// Any goroutine may call [SignIn.User], but only one at a time the other methods.
type SignIn struct {
	Tokens *oauth.UserLogin

	verifier *Verifier
	log      zerolog.Logger
	latest   atomic.Pointer[checked]

	pauses  *backoff.ExponentialBackOff
	nextTry time.Time // before it, the issuer is not asked again about the same tokens
}

// checked is what came of verifying the stored tokens.
type checked struct {
	tokens oauth.UserTokens
	caller Caller
	err    error
}

// NewSignIn returns one that has no user until [SignIn.Check] or [SignIn.Update] finds one.
func NewSignIn(settings *config.Settings, masker credential.Masker, log zerolog.Logger) *SignIn {
	auth := settings.Auth
	auth.Audience = auth.ClientID // that of an ID token
	s := &SignIn{
		Tokens:   oauth.NewUserLogin(settings, masker),
		verifier: NewVerifier(auth, func(err error) { log.Warn().Err(err).Msg("can't fetch the issuer's keys") }),
		log:      log,
		pauses:   &backoff.ExponentialBackOff{InitialInterval: time.Second, MaxInterval: 30 * time.Second, Multiplier: 2, RandomizationFactor: 0.2},
	}
	s.latest.Store(&checked{err: errNotSignedIn})
	return s
}

// Close ends a fetch of the issuer's keys that runs in the background, and waits for it.
func (s *SignIn) Close() { s.verifier.Close() }

// Caller returns who is signed in, or else why nobody is. It does not wait.
func (s *SignIn) Caller() (Caller, error) {
	latest := s.latest.Load()
	switch {
	case latest.err != nil:
		return Caller{}, latest.err
	case !latest.caller.Valid():
		return Caller{}, ErrExpired
	}
	return latest.caller, nil
}

// User returns who is signed in, or else a user who is refused everything. It does not wait.
func (s *SignIn) User() policy.User {
	caller, err := s.Caller()
	if err != nil {
		return policy.User{SignedOut: err.Error()}
	}
	return caller.User
}

// CanRefresh reports whether the sign-in has a refresh token.
func (s *SignIn) CanRefresh() bool { return s.latest.Load().tokens.Refresh != "" }

// Accept stores new tokens if they prove who the person is.
func (s *SignIn) Accept(ctx context.Context, tokens oauth.UserTokens) (Caller, error) {
	caller, err := s.verifier.Verify(ctx, tokens.ID)
	if err != nil {
		return Caller{}, err
	}
	return caller, s.Tokens.Save(ctx, tokens)
}

// Check reads the stored tokens, and verifies them if they are new or have failed before. It changes no file.
func (s *SignIn) Check(ctx context.Context) {
	before := s.latest.Load()
	tokens, err := s.Tokens.Read()
	isKnown := tokens.ID == before.tokens.ID
	switch {
	case err != nil:
		s.latest.Store(&checked{err: unusable(err)})
	case tokens.ID == "":
		s.latest.Store(&checked{err: errNotSignedIn})
	case isKnown && (before.err == nil || time.Now().Before(s.nextTry)):
		s.latest.Store(&checked{tokens, before.caller, before.err})
	default:
		caller, err := s.verifier.Verify(ctx, tokens.ID)
		if errors.Is(err, ErrIssuerDown) && before.err == nil && before.caller.Valid() {
			return // the token before holds until this one can be checked
		}
		s.latest.Store(&checked{tokens, caller, unusable(err)})
	}
}

// unusable turns a fault of the stored tokens, or nil, into what the person is told.
func unusable(err error) error {
	_, hasExpired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case err == nil:
		return nil
	case hasExpired:
		return ErrExpired
	case errors.Is(err, ErrIssuerDown):
		return errUnchecked
	}
	return fmt.Errorf("the stored sign-in is not valid (%s): run mcpgate login", untrusted.Line(untrusted.Shorten(err.Error(), 300)))
}

// Update is [SignIn.Check], and also refreshes tokens that are due. A failed refresh leaves a valid token in force.
func (s *SignIn) Update(ctx context.Context) {
	s.Check(ctx)
	latest := s.latest.Load()
	if !latest.isDue() {
		s.pauses.Reset()
		return
	}
	if time.Now().Before(s.nextTry) {
		return
	}
	if latest.tokens.Refresh != "" && !errors.Is(latest.err, errUnchecked) {
		if err := s.Tokens.Refresh(ctx, latest.tokens); err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("the sign-in was not refreshed")
		}
		s.Check(ctx)
	}
	s.nextTry = time.Now().Add(s.pauses.NextBackOff())
}

// isDue holds once half of a token's life is over, which leaves the other half for an issuer that is down.
func (c *checked) isDue() bool {
	if c.err != nil {
		return c.tokens.ID != ""
	}
	return time.Until(c.caller.Expires) < max(time.Since(c.tokens.Received), 0)
}
