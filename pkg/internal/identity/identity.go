// Package identity turns a caller's OIDC bearer token into the user that policy sees.
// On a laptop, a [SignIn] does the same with the token that mcpgate login has stored.
//
// A Verifier owns the issuer's keys. Callers read them without a lock, and one fetch runs at a time.
// It remembers the tokens that have passed, in a cache with its own lock.
package identity

import (
	"context"
	"errors"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

var algorithms = []string{oidc.RS256, oidc.RS384, oidc.RS512, oidc.PS256, oidc.PS384, oidc.PS512, oidc.ES256, oidc.ES384, oidc.ES512, oidc.EdDSA}

// ErrIssuerDown means that no token can be checked, so the caller should not throw theirs away.
var ErrIssuerDown = errors.New("the token issuer can't be reached")

// A Caller is who sent a request.
type Caller struct {
	policy.User
	Expires time.Time // zero for never
}

// Valid reports whether the caller's token still holds.
func (c Caller) Valid() bool { return c.Expires.IsZero() || time.Now().Before(c.Expires) }

// A Verifier checks tokens of one issuer. It is safe for concurrent use.
type Verifier struct {
	auth     config.Auth
	keys     keyring
	verified verifiedTokens
}

// NewVerifier contacts the issuer when the first token comes. failed is told whenever that fails.
func NewVerifier(auth config.Auth, failed func(error)) *Verifier {
	return &Verifier{
		auth:     auth,
		keys:     keyring{issuer: auth.Issuer, failed: failed, background: tasks.NewGroup()},
		verified: newVerifiedTokens(),
	}
}

// Close ends a fetch of the issuer's keys that runs in the background, and waits for it.
func (v *Verifier) Close() { v.keys.background.Close() }

// Verify checks a token's signature, issuer, audience and expiry. The groups and claims that it returns must not be changed.
func (v *Verifier) Verify(ctx context.Context, bearer string) (Caller, error) {
	if caller, found := v.verified.find(bearer, &v.keys); found {
		return caller, nil
	}
	check := &signatureCheck{keyring: &v.keys}
	caller, err := v.verifyAnew(ctx, bearer, check)
	if err == nil {
		v.verified.add(bearer, verifiedToken{caller, check.used})
	}
	return caller, err
}

func (v *Verifier) verifyAnew(ctx context.Context, bearer string, check *signatureCheck) (Caller, error) {
	token, err := oidc.NewVerifier(v.auth.Issuer, check, &oidc.Config{ClientID: v.auth.Audience, SupportedSigningAlgs: algorithms}).Verify(ctx, bearer)
	if check.issuerDown {
		return Caller{}, ErrIssuerDown
	} else if err != nil {
		return Caller{}, err
	}
	if token.Subject == "" {
		return Caller{}, errors.New("the token has no sub")
	}
	var raw jsontext.Value
	if err := token.Claims(&raw); err != nil {
		return Caller{}, err
	}
	caller := Caller{User: policy.User{ID: token.Subject, Verified: true}, Expires: token.Expiry}
	caller.Claims, err = args.Parse(raw)
	if err != nil {
		return caller, err
	}
	caller.Groups, err = groups(caller.Claims, v.auth.GroupsClaim)
	return caller, err
}
