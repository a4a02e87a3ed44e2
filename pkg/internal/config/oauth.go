package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// Grants by which the host gets a server's tokens.
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
	TokenExchange     = "token_exchange"
)

// OAuth says how to get a remote server's tokens. The zero value is a login with dynamic registration.
type OAuth struct {
	Grant        string `json:"grant,omitzero"`
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	Issuer       string `json:"issuer,omitzero"`
	Audience     string `json:"audience,omitzero"`
	Scopes       Scopes `json:"scopes,omitempty"`
	CallbackPort uint16 `json:"callbackPort,omitzero"`
	RedirectURI  string `json:"redirectUri,omitzero"`
}

// HasPerUserTokens reports whether each user of the service reaches the server with a token of their own.
// What such a server offers may differ from user to user, so no connection to it serves two.
func (s Server) HasPerUserTokens() bool { return s.OAuth != nil && s.OAuth.Grant != ClientCredentials }

// ErrSharedPerUser is the fault of a server that is shared and has per-user tokens.
var ErrSharedPerUser = errors.New(`has shared: true in its table, but its "oauth" gives each user a token of their own: remove shared, or use client credentials`)

// Redirect returns the address to which a login's browser comes back. It may lack a port.
func (o OAuth) Redirect() (*url.URL, error) {
	address := webURL(cmp.Or(o.RedirectURI, "http://127.0.0.1/callback"))
	if address == nil || address.Scheme != "http" || !IsLoopback(address.Host) || address.User != nil || address.Fragment != "" {
		return nil, errors.New(`needs a "redirectUri" on this machine, with http:// and no user or fragment, such as http://localhost:8123/callback`)
	}
	if address.Port() == "" {
		return address, nil
	}
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	switch {
	case err != nil:
		return nil, errors.New(`needs a port below 65536 in its "redirectUri"`)
	case o.CallbackPort != 0 && uint16(port) != o.CallbackPort:
		return nil, errors.New(`has one port in "redirectUri" and another in "callbackPort": remove "callbackPort"`)
	}
	return address, nil
}

var scopePattern = lazy.Regexp(`^[!#-\[\]-~]{1,256}$`)

// IsScope reports whether a text is one scope, as RFC 6749 spells them, of a sensible length.
func IsScope(text string) bool { return scopePattern().MatchString(text) }

// Scopes are a list, which a file may also give as one text with spaces.
type Scopes []string

// UnmarshalJSON takes either spelling.
func (s *Scopes) UnmarshalJSON(value []byte) error {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return json.Unmarshal(value, (*[]string)(s))
	}
	*s = strings.Fields(text)
	return nil
}

func (s *Server) checkOAuth() error {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return errors.New(`has both "oauth" and an Authorization header: remove one`)
		}
	}
	oauth := s.OAuth
	switch {
	case s.URL == "":
		return errors.New(`has a command, so it takes no "oauth"`)
	case !slices.Contains([]string{"", AuthorizationCode, ClientCredentials, TokenExchange}, oauth.Grant):
		return fmt.Errorf(`has the "grant" %q: use %q, %q or %q`, oauth.Grant, AuthorizationCode, ClientCredentials, TokenExchange)
	case oauth.Grant == TokenExchange && (oauth.ClientID == "" || oauth.ClientSecret == "" || oauth.Audience == ""):
		return errors.New(`needs "clientId", "clientSecret" and "audience" for token exchange`)
	case oauth.Grant == ClientCredentials && (oauth.ClientID == "" || oauth.ClientSecret == ""):
		return errors.New(`needs "clientId" and "clientSecret" for client credentials`)
	case oauth.ClientID == "" && oauth.ClientSecret != "":
		return errors.New(`needs a "clientId" to go with "clientSecret"`)
	case Reference.MatchString(oauth.RedirectURI):
		return nil // login checks it, with its variables filled in
	}
	_, err := s.OAuth.Redirect()
	return err
}
