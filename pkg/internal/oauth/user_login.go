package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// UserTokens are what the issuer gave when a person signed in on this machine.
// They lie in a file that the person can edit, so only the ID token's signature proves anything.
type UserTokens struct {
	ID       string    `json:"id_token"`
	Refresh  string    `json:"refresh_token,omitzero"`
	Received time.Time `json:"received"`
}

// A UserLogin obtains, keeps and refreshes the [UserTokens] that all hosts with one cache share.
type UserLogin struct {
	auth   config.Auth
	client *client
	file   loginFile
}

// NewUserLogin returns the one of these settings. It shows the masker each token that it reads.
func NewUserLogin(settings *config.Settings, masker credential.Masker) *UserLogin {
	owner := config.Server{Name: "the sign-in"} // no server has this name, so none may be sent the tokens
	return &UserLogin{
		auth:   settings.Auth,
		client: &client{server: owner, masker: masker, http: &http.Client{Timeout: requestTimeout}},
		file:   loginFile(filepath.Join(settings.Cache, "sign-in", "tokens.json")),
	}
}

// Read returns the stored tokens, which are empty if nobody is signed in.
func (u *UserLogin) Read() (UserTokens, error) {
	var tokens UserTokens
	text, err := os.ReadFile(string(u.file))
	if errors.Is(err, fs.ErrNotExist) {
		return tokens, nil
	}
	if err != nil {
		return tokens, err
	}
	if json.Unmarshal(text, &tokens) != nil {
		return UserTokens{}, fmt.Errorf("%s is damaged", u.file) // the parser's error might quote a token
	}
	return tokens, u.client.learn(&oauth2.Token{AccessToken: tokens.ID, RefreshToken: tokens.Refresh})
}

// Save replaces the stored tokens.
func (u *UserLogin) Save(ctx context.Context, tokens UserTokens) error {
	return u.file.locked(ctx, func() error { return u.write(tokens) })
}

func (u *UserLogin) write(tokens UserTokens) error {
	return u.file.replace(wire.JSON(tokens))
}

// Forget deletes the stored tokens, and reports whether there were any.
func (u *UserLogin) Forget(ctx context.Context) (bool, error) {
	return u.file.remove(ctx)
}

// discover asks the issuer for its endpoints each time, so that no file says where a token is sent.
func (u *UserLogin) discover(ctx context.Context) (*oauth2.Config, *authority, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, u.client.http), u.auth.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("auth.issuer can't be used: %s", u.client.describe(err))
	}
	found := &authority{AuthServerMeta: new(oauthex.AuthServerMeta)}
	if err := provider.Claims(found.AuthServerMeta); err != nil {
		return nil, nil, fmt.Errorf("the metadata of auth.issuer can't be used: %w", err)
	}
	grant := &oauth2.Config{ClientID: u.auth.ClientID, ClientSecret: u.auth.ClientSecret, Endpoint: provider.Endpoint()}
	grant.Endpoint.AuthStyle = authStyle(grant.ClientSecret, found.TokenEndpointAuthMethodsSupported...)
	grant.Scopes = union([]string{oidc.ScopeOpenID}, u.auth.Scopes)
	for _, usual := range []string{"profile", "email", offlineScope} {
		if len(u.auth.Scopes) == 0 && slices.Contains(found.ScopesSupported, usual) {
			grant.Scopes = append(grant.Scopes, usual)
		}
	}
	return grant, found, nil
}

// InBrowser has a person sign in at the address that show is given, in a browser on this machine.
func (u *UserLogin) InBrowser(ctx context.Context, show func(address string)) (UserTokens, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, errNoBrowser)
	defer cancel()
	grant, found, err := u.discover(ctx)
	if err != nil {
		return UserTokens{}, err
	}
	redirect, err := listenForRedirect(ctx, config.OAuth{RedirectURI: u.auth.RedirectURI})
	if err != nil {
		return UserTokens{}, fmt.Errorf("%w: free the port, or change auth.redirect_uri", cmp.Or(errors.Unwrap(err), err))
	}
	defer redirect.close()
	grant.RedirectURL = redirect.uri

	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	show(authorizationURL(grant, state, oauth2.S256ChallengeOption(verifier)))
	answer, err := redirect.await(ctx, state)
	if err != nil {
		return UserTokens{}, err
	}
	if err := checkAnswer(answer, found.Issuer, found.AuthorizationResponseIssParameterSupported); err != nil {
		return UserTokens{}, err
	}
	return u.tokensOf(grant.Exchange(u.client.forTokenRequests(ctx), answer.Get("code"), oauth2.VerifierOption(verifier)))
}

// OnDevice has a person sign in on any device, by entering a code at an address (RFC 8628).
func (u *UserLogin) OnDevice(ctx context.Context, show func(address, code string)) (UserTokens, error) {
	grant, _, err := u.discover(ctx)
	if err != nil {
		return UserTokens{}, err
	}
	if grant.Endpoint.DeviceAuthURL == "" {
		return UserTokens{}, errors.New("auth.issuer does not offer the device flow: leave out --device")
	}
	ctx = u.client.forTokenRequests(ctx)
	var secret []oauth2.AuthCodeOption // RFC 8628 wants it in this request too, and the oauth2 package leaves it out
	if grant.ClientSecret != "" {
		secret = append(secret, oauth2.SetAuthURLParam("client_secret", grant.ClientSecret))
	}
	device, err := grant.DeviceAuth(ctx, secret...)
	if err != nil {
		return UserTokens{}, errors.New(u.client.describe(err))
	}
	show(device.VerificationURI, device.UserCode)
	return u.tokensOf(grant.DeviceAccessToken(ctx, device))
}

// tokensOf takes the answer to a token request.
func (u *UserLogin) tokensOf(token *oauth2.Token, err error) (UserTokens, error) {
	if err != nil {
		return UserTokens{}, errors.New(u.client.describe(err))
	}
	id, _ := token.Extra("id_token").(string)
	if id == "" {
		return UserTokens{}, errors.New("the issuer gave no ID token")
	}
	return UserTokens{ID: id, Refresh: token.RefreshToken, Received: time.Now()}, nil
}

// Refresh replaces the tokens that the caller has read, unless another process has done so meanwhile.
// If the issuer says that the sign-in is over, it is deleted.
func (u *UserLogin) Refresh(ctx context.Context, seen UserTokens) error {
	grant, _, err := u.discover(ctx)
	if err != nil {
		return err
	}
	return u.file.locked(ctx, func() error {
		stored, err := u.Read()
		if err != nil || stored.ID != seen.ID || stored.Refresh != seen.Refresh {
			return err
		}
		// Giving up halfway would spend the old refresh token and lose the new one.
		requests := u.client.forTokenRequests(context.WithoutCancel(ctx))
		token, err := grant.TokenSource(requests, &oauth2.Token{RefreshToken: stored.Refresh}).Token()
		if errorCode(err) == "invalid_grant" {
			return errors.Join(errors.New("the issuer has ended it"), os.Remove(string(u.file)))
		}
		fresh, err := u.tokensOf(token, err)
		switch {
		case err == nil:
			return u.write(fresh)
		case token != nil: // there is no ID token, but the old refresh token is spent
			stored.Refresh = token.RefreshToken
			return errors.Join(err, u.write(stored))
		}
		return err
	})
}
