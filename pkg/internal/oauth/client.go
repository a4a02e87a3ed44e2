package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

const (
	requestTimeout = 20 * time.Second
	maxRedirects   = 3
	longestToken   = 16 << 10 // more than servers take in a header; it bounds the masker

	maskedAfterExpiry = 10 * time.Minute // clocks differ, and a call may still be under way
	maskedAfterUse    = time.Hour        // for a token that does not say when it expires
)

// A client is the host as one server's authorization server sees it.
type client struct {
	config.OAuth
	server   config.Server // expanded
	user     string        // of the service, whose tokens these are; "" for the host's own
	resource *url.URL
	http     *http.Client // carries none of the entry's headers
	masker   credential.Masker
	log      zerolog.Logger
}

func newClient(opts Options) *client {
	c := &client{server: opts.Server, user: opts.User, masker: opts.Masker, log: opts.Log, http: &http.Client{Timeout: requestTimeout}}
	// Userinfo and query may hold credentials, which are not for the authorization server.
	c.resource = &url.URL{Scheme: opts.URL.Scheme, Host: opts.URL.Host, Path: opts.URL.Path, RawPath: opts.URL.RawPath}
	if opts.Server.OAuth != nil {
		c.OAuth = *opts.Server.OAuth
	}
	if c.Issuer != "" {
		c.http.Transport = opts.Transport // on its own transport, the SDK's discovery refuses private addresses
	}
	return c
}

// forTokenRequests has the oauth2 package use the client for secrets.
func (c *client) forTokenRequests(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, c.forSecrets())
}

// forSecrets returns a client that takes no secret to another origin.
func (c *client) forSecrets() *http.Client {
	restricted := *c.http
	restricted.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &restricted
}

// learn must see each token before a server does.
func (c *client) learn(token *oauth2.Token) error {
	if max(len(token.AccessToken), len(token.RefreshToken)) > longestToken {
		return fmt.Errorf("its authorization server issued a token of over %d bytes", longestToken)
	}
	if c.user == "" {
		c.masker.Learn(c.server.Name, token.AccessToken, token.RefreshToken)
		return nil
	}
	until := time.Now().Add(maskedAfterUse)
	c.masker.LearnFor(c.server.Name, c.user, until, token.RefreshToken)
	if !token.Expiry.IsZero() {
		until = token.Expiry.Add(maskedAfterExpiry)
	}
	c.masker.LearnFor(c.server.Name, c.user, until, token.AccessToken)
	return nil
}

// describe makes an authorization server's words fit for a log.
func (c *client) describe(err error) string {
	text := err.Error()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The whole body might repeat the request, secret and all.
		text = fmt.Sprintf("the authorization server answered HTTP %d %s", answer.Response.StatusCode, answer.ErrorCode)
	}
	return c.loggable(text)
}

func (c *client) loggable(text string) string {
	return untrusted.Line(untrusted.Shorten(c.masker.Text(text), 500))
}

// refreshed spends a login's refresh token, and returns the tokens that take the place of its own.
func (c *client) refreshed(ctx context.Context, stored *login) (*oauth2.Token, error) {
	// oauth2.Config's own refresh can't name the resource, which MCP requires.
	request := clientcredentials.Config{
		ClientID: stored.ClientID, ClientSecret: cmp.Or(c.ClientSecret, stored.ClientSecret),
		TokenURL: stored.TokenURL, AuthStyle: stored.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {stored.Token.RefreshToken}, "resource": {stored.Resource}},
	}
	token, err := request.Token(c.forTokenRequests(ctx))
	if err != nil {
		return nil, err
	}
	token.RefreshToken = cmp.Or(token.RefreshToken, stored.Token.RefreshToken)
	return token, c.learn(token)
}

// isFinalRefusal tells an authorization server that says no from one that is busy or down.
func isFinalRefusal(err error) bool {
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	return answered && answer.Response.StatusCode < 500 && answer.Response.StatusCode != http.StatusTooManyRequests
}

// errorCode returns the code with which an authorization server refused a token request, or "".
func errorCode(err error) string {
	if answer, isAnswer := errors.AsType[*oauth2.RetrieveError](err); isAnswer {
		return answer.ErrorCode
	}
	return ""
}
