package upstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/config"
)

const loginTimeout = 10 * time.Minute

// Login has a person authorize the host at the URL that show is given, and stores the
// tokens. The caller must have checked that policy admits the server.
func Login(ctx context.Context, opts Options, show func(address string)) error {
	server, err := opts.Server.Expand(opts.Vars)
	switch {
	case err != nil:
		return err
	case server.URL == "":
		return errors.New(`it is a command, and only remote servers have logins: put its credentials in "env"`)
	case opts.Logins == "":
		return errors.New(`a shared service uses nobody's login: give the server "oauth" client credentials`)
	}
	e, err := newEndpoint(server, &opts)
	if err != nil {
		return err
	}
	defer e.client.CloseIdleConnections()
	tokens, ok := e.tokens.(*loginTokens)
	if !ok {
		return errors.New("its entry has credentials of its own, so a login would not be used: remove them first")
	}
	challenge, err := e.challenge(ctx)
	if err != nil {
		return fmt.Errorf("it can't be reached: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, loginTimeout, fmt.Errorf("no browser came back within %v: try again", loginTimeout))
	defer cancel()
	stored, err := tokens.authorize(ctx, challenge, show)
	if err != nil {
		return errors.New(tokens.describe(err))
	}
	return tokens.file.locked(ctx, func() error { return tokens.file.write(stored) })
}

// challenge asks without a token, in the way of each transport. If the server
// doesn't object, the header is empty, and discovery goes by the well-known paths.
func (e *endpoint) challenge(ctx context.Context) (http.Header, error) {
	ctx, cancel := context.WithTimeout(ctx, oauthTimeout)
	defer cancel()
	accept := http.Header{"Accept": {"application/json, text/event-stream"}}
	response, err := e.attempt(ctx, http.MethodPost, e.url, accept, []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`), "")
	if err == nil && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusMethodNotAllowed) {
		_ = response.Body.Close()
		response, err = e.attempt(ctx, http.MethodGet, e.url, accept, nil, "")
	}
	if err != nil {
		return nil, err
	}
	_ = response.Body.Close()
	return response.Header, nil
}

func (c *oauthClient) authorize(ctx context.Context, challenge http.Header, show func(string)) (*login, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", c.CallbackPort))
	if err != nil {
		return nil, fmt.Errorf(`%w: free the port, or change "callbackPort"`, err)
	}
	defer listener.Close()
	stored := &login{Binding: c.binding()}
	settings := &auth.AuthorizationCodeHandlerConfig{
		PreregisteredClient: c.registered(), Client: c.http,
		RedirectURL:         "http://" + listener.Addr().String() + callbackPath,
		RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			address, err := url.Parse(args.URL)
			if err != nil {
				return nil, err
			}
			stored.Resource = address.Query().Get("resource")
			show(args.URL)
			return awaitRedirect(ctx, listener, address.Query().Get("state"))
		},
		NewTokenSource: func(_ context.Context, client *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			stored.TokenURL, stored.AuthStyle = client.Endpoint.TokenURL, client.Endpoint.AuthStyle
			stored.ClientID, stored.Token = client.ClientID, *token
			if c.ClientID == "" {
				stored.ClientSecret = client.ClientSecret
			}
			return oauth2.StaticTokenSource(token), c.learn(token)
		},
	}
	if len(c.Scopes) > 0 {
		settings.ScopeFilter = func([]string) []string { return c.Scopes }
	}
	if c.ClientID == "" {
		settings.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "mcpgate", RedirectURIs: []string{settings.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{config.AuthorizationCode, "refresh_token"}, ResponseTypes: []string{"code"},
		}}
	}
	handler, err := auth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return nil, err
	}
	request, response := c.unauthorized(challenge)
	defer response.Body.Close()
	err = handler.Authorize(ctx, request, response)
	if err != nil && stored.Resource == "" && c.ClientID == "" {
		err = fmt.Errorf(`%w; if it takes only registered clients, put a "clientId" in its "oauth"`, err)
	}
	return stored, err
}
