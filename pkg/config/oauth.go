package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// Grants by which the host gets a server's tokens.
const (
	AuthorizationCode = "authorization_code"
	ClientCredentials = "client_credentials"
)

// OAuth says how to get a remote server's tokens. The zero value is a login with dynamic registration.
type OAuth struct {
	Grant        string `json:"grant,omitzero"`
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	Issuer       string `json:"issuer,omitzero"`
	Scopes       Scopes `json:"scopes,omitempty"`
	CallbackPort uint16 `json:"callbackPort,omitzero"`
}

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
	switch oauth := s.OAuth; {
	case s.URL == "":
		return errors.New(`has a command, so it takes no "oauth"`)
	case oauth.Grant != "" && oauth.Grant != AuthorizationCode && oauth.Grant != ClientCredentials:
		return fmt.Errorf(`has the "grant" %q: use %q or %q`, oauth.Grant, AuthorizationCode, ClientCredentials)
	case oauth.Grant == ClientCredentials && (oauth.ClientID == "" || oauth.ClientSecret == ""):
		return errors.New(`needs "clientId" and "clientSecret" for client credentials`)
	case oauth.ClientID == "" && oauth.ClientSecret+oauth.Issuer != "":
		return errors.New(`needs a "clientId" to go with "clientSecret" or "issuer"`)
	}
	return nil
}
