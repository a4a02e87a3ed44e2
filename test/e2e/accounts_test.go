//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2/clientcredentials"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// A guarded is a server that takes only the provider's tokens for itself. Each call's text names the person who makes it.
type guarded struct {
	t        *testing.T
	issuer   string
	resource string
	verifier *oidc.IDTokenVerifier

	mu     sync.Mutex
	owners map[string]string // of each token that came with a call
}

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/.well-known/oauth-protected-resource") {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["use"]}`, g.resource, g.issuer)
		return
	}
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	token, err := g.verifier.Verify(r.Context(), bearer)
	if err != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body)
	if caller := wire.AsObject(body).Object("params").Object("arguments").String("text"); caller != "" {
		Equal(g.t, "the owner of a call's token", "I am "+token.Subject, caller)
		g.mu.Lock()
		g.owners[bearer] = token.Subject
		g.mu.Unlock()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	mock.Echo{Tools: 1}.ServeHTTP(w, r)
}

func (g *guarded) tokensOf(person string) (tokens []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for token, owner := range g.owners {
		if owner == person {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func TestTwoPeopleUseTheirOwnAccountsThroughARefreshAndTheDeathOfAReplica(t *testing.T) {
	p := New(t)
	front := p.Front()
	issuer := startIssuer(p, front.URL+"/signed-in")

	server := &guarded{t: t, issuer: issuer, owners: map[string]string{}}
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	server.resource = listener.URL + "/brief"
	server.verifier = oidc.NewVerifier(issuer, oidc.NewRemoteKeySet(t.Context(), issuer+"/jwks"), &oidc.Config{ClientID: server.resource})
	s := p.Server("s", "t0")
	delete(s.Table, "launch")
	s.Table["url"] = server.resource
	s.Entry = Map{"url": server.resource, "oauth": Map{"grant": "authorization_code"}}
	s.Allow("t0")

	p.Write("secret.key", strings.Repeat("k", 64))
	settings := fmt.Sprintf("state: %s\nservice: {url: %q, secret_key_file: secret.key}\n"+
		"auth: {issuer: %q, audience: %[2]q, client_id: pages, client_secret: pages-secret}", startPostgres(p).URL, front.URL, issuer)
	doomed, survivor := p.Serve(settings), p.Serve(settings)
	front.Route(doomed, survivor)

	clients := map[string]*http.Client{}
	for _, person := range []string{"ada", "bob"} {
		grant := clientcredentials.Config{
			ClientID: person, ClientSecret: person + "-secret", TokenURL: issuer + "/token", EndpointParams: url.Values{"resource": {front.URL}},
		}
		clients[person] = grant.Client(t.Context())
	}
	call := func(address, person string) string {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(ModernCall("s__t0", JSON(Map{"text": "I am " + person}))))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {mock.Modern}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"s__t0"}}
		response, err := clients[person].Do(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	linkOf := func(person string) string {
		refusal := call(front.URL, person)
		Contains(t, refusal, "login_required")
		return regexp.MustCompile(`http\S+\?for=\w+`).FindString(refusal)
	}

	browsers := map[string]browser{}
	for person, other := range map[string]string{"ada": "bob", "bob": "ada"} {
		b := signInAt(t, linkOf(other), person)
		Lacks(t, b.see("main", "This link is for someone else"), "s.t0")
		browsers[person] = b
	}
	for person, b := range browsers {
		run(b, chromedp.Navigate(linkOf(person)))
		Contains(t, b.see("main", "Not connected"), "s.t0")
		b.press("#connect-s")
		b.press("#" + person)
		run(b, chromedp.WaitVisible(chromedp.CSS("#disconnect-s")))
		b.see("main", "Connected since")
	}

	// Its tokens are due for a refresh two seconds after they are issued, and both replicas race for each.
	callUntilRefreshed := func(times int) {
		want := []int{len(server.tokensOf("ada")) + times, len(server.tokensOf("bob")) + times}
		Eventually(t, "the tokens are refreshed", func() bool {
			var calls sync.WaitGroup
			for _, person := range []string{"ada", "ada", "bob", "bob"} {
				calls.Go(func() { Contains(t, call(front.URL, person), "I am "+person) })
			}
			calls.Wait()
			return t.Failed() || len(server.tokensOf("ada")) >= want[0] && len(server.tokensOf("bob")) >= want[1]
		})
	}
	callUntilRefreshed(3)

	// The replica dies while it alone may refresh ada's tokens.
	survivor.Fetch(http.MethodPost, issuer+"/stall", "")
	var stuck sync.WaitGroup
	stuck.Go(func() {
		for strings.Contains(call(doomed.URL, "ada"), "I am ada") {
			continue
		}
	})
	Eventually(t, "a refresh is under way", func() bool { return survivor.Fetch(http.MethodGet, issuer+"/stall", "").Body == "stalled" })
	Must(t, doomed.Host.Process.Kill())
	stuck.Wait()
	front.Route(survivor)
	callUntilRefreshed(1)

	browsers["ada"].press("#disconnect-s")
	browsers["ada"].press("#confirm")
	browsers["ada"].see("#toast", "s is disconnected.")
	Contains(t, call(front.URL, "ada"), "login_required")
	before := len(server.tokensOf("bob"))
	Eventually(t, "bob's token is refreshed again", func() bool {
		Contains(t, call(front.URL, "bob"), "I am bob")
		return t.Failed() || len(server.tokensOf("bob")) > before
	})
	Lacks(t, p.AuditText()+doomed.Log()+survivor.Log(), append(server.tokensOf("ada"), server.tokensOf("bob")...)...)
}
