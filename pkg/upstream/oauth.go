package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

const (
	oauthTimeout = 20 * time.Second
	longestToken = 16 << 10 // more than servers take in a header; it bounds the masker
)

// A tokenSource keeps one server's access token. It is safe for concurrent use.
type tokenSource interface {
	// current returns "" while there is none.
	current(ctx context.Context) (string, error)
	// renew replaces a token that got a 401 with this header.
	renew(ctx context.Context, rejected string, challenge http.Header) (string, error)
	// refused says what to do about a server that rejects a new token too.
	refused() error
}

func newTokenSource(server config.Server, opts *Options, e *endpoint) (tokenSource, error) {
	if server.OAuth == nil && (e.header.Get("Authorization") != "" || e.url.User != nil) {
		return nil, nil
	}
	client := newOAuthClient(server, opts, e)
	if client.Grant == config.ClientCredentials {
		return newClientCredentials(client)
	}
	return &loginTokens{client, opts.loginFile(), client.binding()}, nil
}

// An oauthClient is the host as one server's authorization server sees it.
type oauthClient struct {
	config.OAuth
	server   config.Server // expanded
	resource *url.URL
	http     *http.Client // carries none of the entry's headers
	masker   untrusted.Masker
}

func newOAuthClient(server config.Server, opts *Options, e *endpoint) *oauthClient {
	c := &oauthClient{server: server, masker: opts.Masker, http: &http.Client{Timeout: oauthTimeout}}
	// Userinfo and query may hold credentials, which are not for the authorization server.
	c.resource = &url.URL{Scheme: e.url.Scheme, Host: e.url.Host, Path: e.url.Path, RawPath: e.url.RawPath}
	if server.OAuth != nil {
		c.OAuth = *server.OAuth
	}
	if c.Issuer != "" {
		c.http.Transport = e.client.Transport // on its own transport, the SDK's discovery shuns private addresses
	}
	return c
}

// registered returns nil if the entry names no client.
func (c *oauthClient) registered() *oauthex.ClientCredentials {
	if c.ClientID == "" {
		return nil
	}
	credentials := &oauthex.ClientCredentials{ClientID: c.ClientID, Issuer: c.Issuer}
	if c.ClientSecret != "" {
		credentials.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: c.ClientSecret}
	}
	return credentials
}

// unauthorized is the exchange from which the SDK's handlers start.
func (c *oauthClient) unauthorized(challenge http.Header) (*http.Request, *http.Response) {
	return &http.Request{URL: c.resource}, &http.Response{StatusCode: http.StatusUnauthorized, Header: challenge, Body: http.NoBody}
}

// learn must see each token before a server does.
func (c *oauthClient) learn(token *oauth2.Token) error {
	if max(len(token.AccessToken), len(token.RefreshToken)) > longestToken {
		return fmt.Errorf("its authorization server issued a token of over %d bytes", longestToken)
	}
	c.masker.Learn(c.server.Name, token.AccessToken, token.RefreshToken)
	return nil
}

// describe makes an authorization server's words fit for a log.
func (c *oauthClient) describe(err error) string {
	text := err.Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The whole body might repeat the request, secret and all.
		text = fmt.Sprintf("the authorization server answered HTTP %d %s", answer.Response.StatusCode, answer.ErrorCode)
	}
	return untrusted.Line(untrusted.Shorten(c.masker.Text(text), 500))
}
