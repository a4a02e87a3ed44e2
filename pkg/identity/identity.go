// Package identity turns a caller's OIDC bearer token into the user that policy sees.
package identity

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/policy"
)

const (
	// A new key is fetched when a token names it. This is how long a withdrawn one is still believed.
	keysLifetime = 5 * time.Minute
	retryGap     = time.Second
	fetchTimeout = 5 * time.Second
)

// ErrIssuerDown means that no token can be checked, so the caller should not throw theirs away.
var ErrIssuerDown = errors.New("the token issuer can't be reached")

// A Caller is who sent a request.
type Caller struct {
	policy.User
	Expires time.Time // zero for never
}

// A Verifier checks tokens of one issuer. It is safe for concurrent use.
type Verifier struct {
	auth    config.Auth
	fetches context.Context // carries the HTTP client

	mu      sync.Mutex
	current *oidc.IDTokenVerifier
	failure error
	renewAt time.Time
}

// NewVerifier contacts the issuer when the first token comes.
func NewVerifier(auth config.Auth) *Verifier {
	client := &http.Client{Timeout: fetchTimeout, Transport: paced{rate.NewLimiter(rate.Every(retryGap), 10)}}
	return &Verifier{auth: auth, fetches: oidc.ClientContext(context.Background(), client)}
}

// paced keeps a flood of forged tokens from becoming a flood of requests to the issuer.
type paced struct{ limiter *rate.Limiter }

func (p paced) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(request)
}

// While the issuer is down, the keys that it last gave stay in use.
func (v *Verifier) verifier() (*oidc.IDTokenVerifier, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Now().After(v.renewAt) {
		if v.renewAt = time.Now().Add(keysLifetime); v.current == nil {
			v.adopt(oidc.NewProvider(v.fetches, v.auth.Issuer))
		} else {
			go func() {
				provider, err := oidc.NewProvider(v.fetches, v.auth.Issuer)
				v.mu.Lock()
				defer v.mu.Unlock()
				v.adopt(provider, err)
			}()
		}
	}
	if v.current == nil {
		return nil, fmt.Errorf("%w: %w", ErrIssuerDown, v.failure)
	}
	return v.current, nil
}

func (v *Verifier) adopt(provider *oidc.Provider, err error) {
	if v.failure = err; err != nil {
		v.renewAt = time.Now().Add(retryGap)
		return
	}
	v.current = provider.VerifierContext(v.fetches, &oidc.Config{ClientID: v.auth.Audience})
}

// Verify checks a token's signature, issuer, audience and expiry.
func (v *Verifier) Verify(ctx context.Context, bearer string) (Caller, error) {
	verifier, err := v.verifier()
	if err != nil {
		return Caller{}, err
	}
	token, err := verifier.Verify(ctx, bearer)
	if err != nil {
		return Caller{}, err
	}
	if token.Subject == "" {
		return Caller{}, errors.New("the token has no sub")
	}
	var raw jsontext.Value
	if err := token.Claims(&raw); err != nil {
		return Caller{}, err
	}
	caller := Caller{User: policy.User{ID: token.Subject}, Expires: token.Expiry}
	if caller.Claims, err = policy.ParseObject(raw); err == nil {
		caller.Groups, err = groups(caller.Claims, v.auth.GroupsClaim)
	}
	return caller, err
}

// A claim that can't be read is an error, since a rule may hide something from a group.
func groups(claims map[string]any, name string) (names []string, err error) {
	if outer, inner, nested := strings.Cut(name, "."); nested && claims[name] == nil {
		section, _ := claims[outer].(map[string]any)
		return groups(section, inner)
	}
	items, isList := claims[name].([]any)
	if !isList && claims[name] != nil {
		items = []any{claims[name]}
	}
	for _, item := range items {
		group, isText := item.(string)
		if !isText {
			return nil, fmt.Errorf("the token's %s must be a list of names", name)
		}
		names = append(names, group)
	}
	return names, nil
}
