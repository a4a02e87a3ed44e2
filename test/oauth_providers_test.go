package test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func ownAccount() Map {
	return Map{"grant": "client_credentials", "clientId": mock.ClientID, "clientSecret": mock.ClientSecret}
}

// declare has the server's metadata name another resource, with ORIGIN filled in, and returns it.
func (s *oauthServer) declare(resource string) string {
	resource = strings.Replace(resource, "ORIGIN", strings.TrimSuffix(s.Entry["url"].(string), "/mcp"), 1)
	s.authority.Describe = func(metadata *oauthex.ProtectedResourceMetadata) { metadata.Resource = resource }
	return resource
}

func TestOAuthTakesAResourceThatCoversTheServer(t *testing.T) {
	t.Parallel()
	for name, resource := range map[string]string{"slash": "ORIGIN/mcp/", "origin": "ORIGIN", "root": "ORIGIN/"} {
		for grant, oauth := range map[string]Map{"login": nil, "client credentials": ownAccount()} {
			t.Run(name+" with "+grant, func(t *testing.T) {
				p := project(t)
				s := oauthWiki(p, LegacyHTTP, oauth)
				declared := s.declare(resource)
				if oauth == nil {
					logInToWiki(p)
				}
				c := p.Start()
				c.Call("wiki__get", `{}`).OK()
				s.authority.Expire()
				c.Call("wiki__get", `{}`).OK()
				for _, request := range s.authority.Grants() {
					Equal(t, "the resource of a token request", request.Get("resource"), declared)
				}
			})
		}
	}
}

func TestOAuthGetsNoTokenForAnotherResource(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	declared := s.declare("ORIGIN/billing")
	Contains(t, p.Run(1, "login", "wiki").Stderr, "another resource", declared)
	s.Entry["oauth"] = ownAccount()
	s.Save()
	Contains(t, p.Run(1, "snapshot").String(), "another resource", declared)
	Equal(t, "grants", len(s.authority.Grants()), 0)
}

func TestOAuthIssuerChoosesAmongThoseOffered(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	other := new(mock.Authority)
	listener := httptest.NewServer(other)
	t.Cleanup(listener.Close)
	other.URL = listener.URL

	s.Entry["oauth"] = Map{"issuer": other.URL}
	s.Save()
	Contains(t, p.Run(1, "login", "wiki").Stderr, s.authority.URL, `does not match its "issuer"`)

	s.authority.Describe = func(metadata *oauthex.ProtectedResourceMetadata) {
		metadata.AuthorizationServers = []string{other.URL, s.authority.URL}
	}
	s.Entry["oauth"] = Map{"issuer": s.authority.URL + "/"}
	s.Save()
	logInToWiki(p)
	p.Run(0, "call", "wiki.get")
	Equal(t, "grants of the other issuer", len(other.Grants()), 0)

	s.Entry["oauth"] = Map{"issuer": other.URL}
	s.Save()
	Contains(t, p.Run(1, "call", "wiki.get").String(), "mcpgate login wiki")
	s.Got(1)
}

func TestOAuthLoginComesBackToTheRedirectURI(t *testing.T) {
	t.Parallel()
	for _, redirect := range []string{"http://localhost:${CALLBACK_PORT}/oauth/done", "http://127.0.0.1:${CALLBACK_PORT}", "http://localhost:${CALLBACK_PORT}/"} {
		t.Run(redirect, func(t *testing.T) {
			p := project(t)
			_, port, _ := strings.Cut(FreeAddress(t), ":")
			p.Write(".env", "CALLBACK_PORT="+port)
			oauthWiki(p, LegacyHTTP, Map{"clientId": mock.ClientID, "clientSecret": mock.ClientSecret, "redirectUri": redirect})
			Equal(t, "the redirect", logInToWiki(p).Get("redirect_uri"), strings.Replace(redirect, "${CALLBACK_PORT}", port, 1))
			p.Run(0, "call", "wiki.get")
		})
	}
}

func TestOAuthLoginAsksForTheScopeThatA403Named(t *testing.T) {
	t.Parallel()
	for _, transport := range RemoteTransports {
		t.Run(transport.Name, func(t *testing.T) {
			p := project(t)
			s := oauthWiki(p, transport, nil)
			s.authority.CallScope = "pages:read"
			logInToWiki(p)
			c := p.Start()
			refusal := c.Call("wiki__get", `{}`, withKey).Text() // which must leave the key free
			Contains(t, refusal, "mcpgate login wiki")
			Lacks(t, refusal, "pages:read") // the server chose these words
			Contains(t, c.Log(), "pages:read")
			s.Got(0)

			for range 2 {
				Equal(t, "the scopes", logInToWiki(p).Get("scope"), "pages:read all")
			}
			c.Call("wiki__get", `{}`, withKey).OK()
			s.Got(1)
		})
	}
}

func TestOAuthClientCredentialsAddTheScopeThatA403Named(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, ownAccount())
	s.authority.CallScope = "pages:read"
	c := p.Start()
	c.Call("wiki__get", `{}`).OK()
	c.Call("wiki__get", `{}`).OK()
	s.Got(2)
	var asked []string
	for _, request := range s.authority.Grants() {
		asked = append(asked, request.Get("scope"))
	}
	Equal(t, "the scopes of each token", asked, []string{"all", "all pages:read"})
}

func TestOAuthNoServerWidensTheEntrysScopes(t *testing.T) {
	t.Parallel()
	for grant, oauth := range map[string]Map{"login": {}, "client credentials": ownAccount()} {
		t.Run(grant, func(t *testing.T) {
			p := project(t)
			oauth["scopes"] = "read"
			s := oauthWiki(p, LegacyHTTP, oauth)
			s.authority.CallScope = "admin"
			if grant == "login" {
				logInToWiki(p)
			}
			out := p.Run(1, "call", "wiki.get")
			Contains(t, out.Stdout, `"scopes" in`)
			Contains(t, out.Stderr, "admin")
			Equal(t, "grants", len(s.authority.Grants()), 1)
			s.Got(0)
			if grant == "login" {
				Equal(t, "the scopes", logInToWiki(p).Get("scope"), "read")
			}
		})
	}
}

func TestOAuthServerIsAdmittedAsInitAndSnapshotSay(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	Must(t, os.RemoveAll(p.Path("policy")))
	admit := func(advice Output) {
		t.Helper()
		Contains(t, advice.String(), "run mcpgate login wiki")
		logInToWiki(p)
		p.Run(0, "snapshot", "wiki")
		p.Run(0, "accept", "wiki")
	}
	admit(p.Run(1, "init"))
	p.Run(0, "allow", "wiki.get", "--risk", "read")
	p.Run(0, "call", "wiki.get")

	p.Replace("mcp.json", `/mcp"`, `/json"`)
	admit(p.Run(1, "snapshot"))
	p.Run(0, "call", "wiki.get")
	s.Got(2)
}

func TestOAuthLoginNeedsATableWhereThePolicyIsABundle(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	s.Table = nil
	s.Save()
	p.Run(0, "bundle", "build", "--unsigned")
	Must(t, os.RemoveAll(p.Path("policy")))
	p.Settings("policy: {source: bundle.tar.gz}")
	Contains(t, p.Run(1, "login", "wiki").Stderr, "refused by the policy (server_not_allowed)")
	Equal(t, "requests", s.requests.Load(), 0)
}
