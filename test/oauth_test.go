package test

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

const wikiLogin = ".mcpgate/cache/logins/wiki.json"

// An oauthServer is the server wiki, behind an authorization server.
type oauthServer struct {
	*Server
	authority *mock.Authority
	requests  atomic.Int64 // with or without a token
	tokens    atomic.Int64 // requests with one
}

func oauthWiki(p *Project, transport Transport, oauth Map) *oauthServer {
	s := &oauthServer{Server: p.ServerOn(transport, "wiki", "get"), authority: new(mock.Authority)}
	authority := httptest.NewServer(s.authority)
	p.T.Cleanup(authority.Close)
	s.authority.URL = authority.URL
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		s.requests.Add(1)
		s.tokens.Add(int64(len(request.Header.Values("Authorization"))))
		s.authority.Guard(s.Remote).ServeHTTP(w, request)
	}))
	p.T.Cleanup(front.Close)
	s.Entry["url"], s.Table["url"] = front.URL+transport.Path, front.URL+transport.Path
	if oauth != nil {
		s.Entry["oauth"] = oauth
	}
	s.Allow("get")
	return s
}

// logInToWiki plays the person and the browser, and returns the query of the printed URL.
func logInToWiki(p *Project) url.Values {
	p.T.Helper()
	cmd := p.Command("mcpgate", "login", "wiki")
	out, err := cmd.StdoutPipe()
	Must(p.T, err)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	Must(p.T, cmd.Start())
	visit := func(address string, status int) {
		response, err := http.Get(address)
		Must(p.T, err)
		defer response.Body.Close()
		Equal(p.T, "the page's status", response.StatusCode, status)
	}
	var query url.Values
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if address, err := url.Parse(lines.Text()); err == nil && address.Scheme == "http" {
			query = address.Query()
			visit(query.Get("redirect_uri")+"?code=stray&state=wrong", http.StatusBadRequest)
			visit(lines.Text(), http.StatusOK)
		}
	}
	if err := cmd.Wait(); err != nil {
		p.T.Fatalf("login: %v: %s", err, &stderr)
	}
	return query
}

func TestOAuthClientCredentials(t *testing.T) {
	t.Parallel()
	for _, transport := range RemoteTransports {
		t.Run(transport.Name, func(t *testing.T) {
			p := project(t)
			p.Write(".env", "WIKI_APP="+mock.ClientSecret)
			s := oauthWiki(p, transport, Map{"grant": "client_credentials", "clientId": mock.ClientID, "clientSecret": "${WIKI_APP}", "scopes": []string{"read", "write"}})
			c := p.Start()
			c.Call("wiki__get", `{}`).OK()
			Contains(t, s.authority.Grants()[0].Get("scope"), "read", "write")
			s.authority.Expire()
			c.Call("wiki__get", `{}`).OK()
			s.Got(2)
			Lacks(t, strings.Join(s.Heard(""), ""), mock.ClientSecret)

			access, _ := s.authority.Tokens()
			reply := c.Call("wiki__get", JSON(Map{"echo": access + " " + mock.ClientSecret})).OK("[masked] [masked]")
			Lacks(t, reply.Raw+c.Log()+p.AuditText(), access, mock.ClientSecret)
		})
	}
}

func TestOAuthClientCredentialsThatFail(t *testing.T) {
	for want, oauth := range map[string]Map{
		"invalid_grant":  {"clientSecret": "a-wrong-secret"},
		"does not match": {"clientSecret": mock.ClientSecret, "issuer": "https://id.example.com"},
	} {
		p := New(t)
		oauth["grant"], oauth["clientId"] = "client_credentials", mock.ClientID
		s := oauthWiki(p, LegacyHTTP, oauth)
		out := p.Run(1, "snapshot").String()
		Contains(t, out, want, `check its "oauth" settings`)
		Lacks(t, out, "a-wrong-secret")
		Equal(t, "grants", len(s.authority.Grants()), 0)
		s.Untouched()
	}
}

func TestOAuthLoginReachesARunningHost(t *testing.T) {
	t.Parallel()
	for _, transport := range RemoteTransports {
		t.Run(transport.Name, func(t *testing.T) {
			p := project(t)
			s := oauthWiki(p, transport, nil)
			c := p.Start()
			Equal(t, "tools", c.Tools(), nil)
			Contains(t, c.Log(), "mcpgate login wiki")
			s.Untouched()

			logInToWiki(p)
			Eventually(t, "the tool is listed", func() bool { return len(c.Tools()) == 1 })
			access, refresh := s.authority.Tokens()
			Lacks(t, strings.Join(s.Heard(""), ""), refresh)
			reply := c.Call("wiki__get", JSON(Map{"echo": access + " " + refresh})).OK("[masked] [masked]")
			Lacks(t, reply.Raw+c.Log()+p.AuditText(), access, refresh)
			for name, mode := range map[string]os.FileMode{wikiLogin: 0o600, ".mcpgate/cache/logins": 0o700} {
				info, err := os.Stat(p.Path(name))
				Must(t, err)
				Equal(t, name, info.Mode().Perm(), mode)
			}
			p.Run(0, "snapshot")

			Contains(t, p.Run(0, "login", "wiki", "--forget").Stdout, "Forgot")
			Equal(t, "the call fails", c.Call("wiki__get", `{}`).Failed(), true)
			s.Got(1)
		})
	}
}

func TestOAuthHostsShareARotatingRefreshToken(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, Map{"clientId": mock.ClientID, "clientSecret": mock.ClientSecret, "scopes": "read"})
	Equal(t, "scope", logInToWiki(p).Get("scope"), "read")
	first, second := p.Start(), p.Start()
	Equal(t, "tools", len(first.Tools())+len(second.Tools()), 2)
	for range 3 {
		s.authority.Expire()
		id := first.SendCall("wiki__get", `{}`)
		second.Call("wiki__get", `{}`).OK()
		first.Reply(id).OK()
	}
	s.Got(6)
	Equal(t, "grants", len(s.authority.Grants()), 4)
	_, refresh := s.authority.Tokens()
	Contains(t, p.Read(wikiLogin), refresh)
	Lacks(t, p.Read(wikiLogin), mock.ClientSecret)

	s.authority.Revoke()
	Equal(t, "the call fails", first.Call("wiki__get", `{}`).Failed(), true)
	Eventually(t, "the log says what to do", func() bool { return strings.Contains(first.Log(), "mcpgate login wiki") })
	Lacks(t, first.Log(), refresh)
	s.Got(6)
}

func TestOAuthLoginIsNotSentToAChangedURL(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	logInToWiki(p)
	moved := strings.Replace(s.Entry["url"].(string), "/mcp", "/json", 1)
	s.Entry["url"], s.Table["url"] = moved, moved
	s.Save()
	c := p.Start()
	Equal(t, "tools", c.Tools(), nil)
	Contains(t, c.Log(), "mcpgate login wiki")
	Equal(t, "requests with a token", s.tokens.Load(), 0)
	Equal(t, "grants", len(s.authority.Grants()), 1)
}

func TestTheServiceLendsNobodysLogin(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	logInToWiki(p)
	service := p.Serve("")
	service.Connect("bob").Call("wiki__get", `{}`).Refused("host_denied: server_unavailable")
	Contains(t, service.Log(), "uses nobody's login")
	Equal(t, "requests with a token", s.tokens.Load(), 0)
}

func TestOAuthLoginNeedsAdmission(t *testing.T) {
	p := project(t)
	s := oauthWiki(p, LegacyHTTP, nil)
	s.Table["groups"] = []string{"finance"}
	s.Save()
	Contains(t, p.Run(1, "login", "wiki").Stderr, "refused by the policy (group)")
	Equal(t, "requests", s.requests.Load(), 0)
	Contains(t, p.Run(2, "login", "other").Stderr, "has no server other")
}

func TestOAuthSettingsAreChecked(t *testing.T) {
	p := project(t)
	for entry, want := range map[string]string{
		`"command":"mock","oauth":{}`:                                         `takes no "oauth"`,
		`"url":"${URL}","oauth":{"grant":"password"}`:                         `has the "grant" "password"`,
		`"url":"${URL}","oauth":{"grant":"client_credentials"}`:               `needs "clientId" and "clientSecret"`,
		`"url":"${URL}","oauth":{"callbackPort":70000}`:                       "must be a port number",
		`"url":"${URL}","oauth":{},"headers":{"authorization":"Bearer mine"}`: "remove one",
	} {
		p.Write("mcp.json", `{"mcpServers":{"wiki":{`+entry+`}}}`)
		Contains(t, p.Run(2, "login", "wiki").Stderr, want)
	}
}
