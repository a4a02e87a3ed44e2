package portal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
)

var issuerClient = &http.Client{Timeout: 10 * time.Second}

// An issuer is the OIDC provider, as its client sees it.
type issuer struct {
	settings *config.Settings
	bearers  *identity.Verifier
	provider atomic.Pointer[oidc.Provider] // nil until discovery has succeeded
}

func newIssuer(h *core.Host) *issuer {
	failed := func(error) {} // the sign-in fails with it, which is logged
	return &issuer{settings: h.Settings, bearers: identity.NewVerifier(h.Settings.Auth, failed)}
}

func (i *issuer) discover(ctx context.Context) (*oidc.Provider, error) {
	if known := i.provider.Load(); known != nil {
		return known, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, issuerClient), i.settings.Auth.Issuer)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", identity.ErrIssuerDown, err)
	}
	i.provider.Store(provider)
	return provider, nil
}

func (i *issuer) client(provider *oidc.Provider) *oauth2.Config {
	auth := i.settings.Auth
	scopes := append([]string{oidc.ScopeOpenID}, auth.Scopes...)
	slices.Sort(scopes)
	return &oauth2.Config{
		ClientID: auth.ClientID, ClientSecret: auth.ClientSecret, Endpoint: provider.Endpoint(),
		RedirectURL: i.settings.PageURL(callbackPath), Scopes: slices.Compact(scopes),
	}
}

// resource asks for a token for the service, just as an MCP client does (RFC 8707).
func (i *issuer) resource() oauth2.AuthCodeOption {
	return oauth2.SetAuthURLParam("resource", i.settings.Service.URL)
}

func (i *issuer) authorizationURL(ctx context.Context, begun attempt) (string, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return "", err
	}
	return i.client(provider).AuthCodeURL(begun.State, oidc.Nonce(begun.Nonce), oauth2.S256ChallengeOption(begun.Verifier), i.resource()), nil
}

// redeem returns who has signed in. The ID token proves that the sign-in is this attempt's. The user comes from the
// access token, as on /mcp: Okta and Entra put another sub in an ID token, which would make one person two.
func (i *issuer) redeem(ctx context.Context, begun attempt, code string) (visitor, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return visitor{}, err
	}
	ctx = oidc.ClientContext(ctx, issuerClient)
	tokens, err := i.client(provider).Exchange(ctx, code, oauth2.VerifierOption(begun.Verifier), i.resource())
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body might quote the client's secret
		return visitor{}, fmt.Errorf("the issuer gave no token (%s %s): check auth.client_id and auth.client_secret", refused.Response.Status, refused.ErrorCode)
	}
	if err != nil {
		return visitor{}, err
	}
	rawID, _ := tokens.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: i.settings.Auth.ClientID}).Verify(ctx, rawID)
	if err != nil {
		return visitor{}, fmt.Errorf("the ID token is not valid: %w", err)
	}
	if id.Nonce != begun.Nonce {
		return visitor{}, errors.New("the ID token is that of another sign-in")
	}
	caller, err := i.bearers.Verify(ctx, tokens.AccessToken)
	if err != nil {
		return visitor{}, fmt.Errorf("the service does not accept the access token that auth.client_id was given: %w", err)
	}
	return visitor{User: caller.User, isPairwise: mayBePairwise(provider)}, nil
}

// mayBePairwise reports whether an issuer does not rule out that a person's sub differs between clients.
func mayBePairwise(provider *oidc.Provider) bool {
	var described struct {
		SubjectTypes []string `json:"subject_types_supported"`
	}
	err := provider.Claims(&described)
	return err != nil || !slices.Equal(described.SubjectTypes, []string{"public"})
}
