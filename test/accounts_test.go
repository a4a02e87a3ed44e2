package test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// A personal is a service whose server s has an account for each person.
type personal struct {
	*Project
	server   *Server
	people   *mock.People
	listener *httptest.Server
	front    *Front
	replicas []*Service
}

func newPersonal(t *testing.T, oauth Map) *personal {
	p := &personal{Project: New(t), people: mock.NewPeople()}
	p.listener = httptest.NewServer(p.people)
	t.Cleanup(p.listener.Close)
	p.people.URL = p.listener.URL
	p.server = p.Server("s", "t0")
	delete(p.server.Table, "launch")
	p.server.Table["url"] = p.people.URL + "/mcp"
	p.server.Entry = Map{"url": p.people.URL + "/mcp", "oauth": oauth}
	p.server.Allow("t0")
	p.front = p.Front()
	p.Issuer().Exchange = p.people.Exchange
	t.Cleanup(func() { Equal(t, "what the server saw go wrong", p.people.Faults(), nil) })
	return p
}

func withAccounts(t *testing.T) *personal { return newPersonal(t, Map{"grant": "authorization_code"}) }

func withExchange(t *testing.T, audience string) *personal {
	return newPersonal(t, Map{"grant": "token_exchange", "clientId": mock.IssuerClient, "clientSecret": mock.IssuerSecret, "audience": audience})
}

func (p *personal) start(replicas int) *personal {
	settings := p.PageSettings(p.front) + "state: state.db"
	for range replicas {
		p.replicas = append(p.replicas, p.Serve(settings))
	}
	p.front.Route(p.replicas...)
	return p
}

// restart replaces the replicas by one that has these keys.
func (p *personal) restart(keys ...string) {
	for _, replica := range p.replicas {
		replica.Stop()
	}
	settings := p.PageSettings(p.front) + "state: state.db"
	p.Write("secret.key", strings.Join(keys, "\n"))
	p.replicas = []*Service{p.Serve(settings)}
	p.front.Route(p.replicas...)
}

func (p *personal) signIn(user string) Browser {
	browser := p.Browser(mock.Person{Subject: user})
	Equal(p.T, "the page's status", browser.Open(p.front.URL+"/accounts").Status, http.StatusOK)
	return browser
}

// begin returns the address at which a person's account is connected, if the browser goes there.
func (p *personal) begin(browser Browser, person string) string {
	begun := browser.Fetch(http.MethodPost, p.front.URL+"/api/connect", `{"server":"s"}`)
	Contains(p.T, begun.Body, p.people.URL+"/authorize")
	return wire.AsObject([]byte(begun.Body)).String("url") + "&person=" + person
}

func (p *personal) connect(user string) Browser {
	browser := p.signIn(user)
	Contains(p.T, browser.Open(p.begin(browser, user)).Body, `data-page="accounts"`)
	return browser
}

func (p *personal) call(replica int, user string) string {
	return p.replicas[replica].Post(user, ModernCall("s__t0", `{}`)).Body
}

// leaksNoToken searches the logs, the database and these texts.
func (p *personal) leaksNoToken(texts ...string) {
	texts = append(texts, p.AuditText())
	for _, replica := range p.replicas {
		texts = append(texts, replica.Log())
	}
	files, _ := filepath.Glob(p.Path("state.db*"))
	Equal(p.T, "there is a database", len(files) > 0, true)
	for _, file := range files {
		content, _ := os.ReadFile(file) // a journal may have gone
		texts = append(texts, string(content))
	}
	Lacks(p.T, strings.Join(texts, "\n"), p.people.Secrets()...)
}

var connectLink = regexp.MustCompile(`http://\S+/accounts/s\?for=\w+`)

func TestAUserConnectsThroughTheLinkInARefusalAndEveryReplicaFollows(t *testing.T) {
	p := withAccounts(t).start(2)
	clients := []*Client{p.replicas[0].Connect("ada"), p.replicas[1].ConnectAs(ClientOptions{Modern: true}, "ada")}
	var link string
	for _, client := range clients {
		client.Request("tools/list", "").OK("s__t0", "has not connected their account")
		link = connectLink.FindString(client.Call("s__t0", `{}`).Refused("host_denied: login_required").Text())
	}
	Equal(t, "calls", p.people.Count("call"), 0)
	Equal(t, "outages", len(p.Events("server_down")), 0)

	browser := p.Browser(mock.Person{Subject: "ada"})
	Contains(t, browser.Open(link).Body, `data-item="s"`)
	Contains(t, browser.Open(strings.Replace(link, "accounts/s", "api/accounts", 1)).Body, `"s.t0"`, `"usable":false`)
	browser.Open(p.begin(browser, "ada"))
	for _, client := range clients {
		client.Await("notifications/tools/list_changed", 1)
		Lacks(t, client.Request("tools/list", "").OK("s__t0").Raw, "has not connected")
		client.Call("s__t0", `{}`).OK("I see ada with [masked]")
	}
	Contains(t, p.call(0, "bob"), "login_required")
	p.connect("bob")
	Contains(t, p.call(0, "bob"), "I see bob")
	Equal(t, "registrations", p.people.Count("register"), 1)

	Contains(t, browser.Fetch(http.MethodPost, p.front.URL+"/api/disconnect", `{"server":"s"}`).Body, `"revoked":true`)
	Equal(t, "ada's tokens that still work", p.people.End("ada", "access", "refresh"), 0)
	for i, client := range clients {
		client.Call("s__t0", `{}`).Refused("host_denied: login_required")
		Contains(t, p.call(i, "bob"), "I see bob")
	}
	Contains(t, p.Run(0, "accounts", "list").Stdout, "bob")
	Contains(t, p.Run(1, "accounts", "disconnect", "--user", "ada").Stderr, "no such account")
	Contains(t, p.Run(0, "accounts", "disconnect", "--user", "bob").Stdout, "revoked the tokens")
	Contains(t, p.call(1, "bob"), "login_required")
	Equal(t, "events", []int{len(p.Events("account_connected")), len(p.Events("account_disconnected"))}, []int{2, 2})
	p.leaksNoToken()
}

func TestNoLinkConnectsAnythingInAnotherBrowser(t *testing.T) {
	p := withAccounts(t)
	p.server.Table["users"] = []string{"ada", "eve"}
	p.server.Save()
	p.start(1)
	ada, eve := p.signIn("ada"), p.signIn("eve")
	link := connectLink.FindString(p.call(0, "eve"))
	Contains(t, ada.Open(strings.Replace(link, "accounts/s", "api/accounts", 1)).Body, `"for_another":true`, `"accounts":[]`)

	p.begin(ada, "ada") // a connect of her own under way makes no difference
	Contains(t, ada.Open(p.begin(eve, "ada")).Body, "did not begin this connect")
	Contains(t, p.signIn("eve").Open(p.begin(eve, "eve")).Body, "did not begin this connect")
	crossSite := eve.Fetch(http.MethodPost, p.front.URL+"/api/connect", `{"server":"s"}`, "Sec-Fetch-Site", "cross-site")
	Equal(t, "another site's order", crossSite.Status, http.StatusForbidden)

	bob := p.signIn("bob")
	Contains(t, bob.Open(p.front.URL+"/api/accounts").Body, `"accounts":[]`)
	Contains(t, bob.Fetch(http.MethodPost, p.front.URL+"/api/connect", `{"server":"s"}`).Body, "no such server")
	Contains(t, p.call(0, "bob"), "not_available")
	Equal(t, "codes redeemed", p.people.Count("authorization_code"), 0)
	Contains(t, p.Run(0, "accounts", "list").Stdout, "No account")
}

func TestAClientThatOpensPagesIsAskedToInTheWayOfItsEra(t *testing.T) {
	p := withAccounts(t).start(1)
	const capabilities = `{"elicitation":{"url":{}}}`
	refusal := p.replicas[0].ConnectAs(ClientOptions{Capabilities: capabilities}, "ada").Call("s__t0", `{}`)
	Contains(t, refusal.Raw, `"code":-32042`, `"mode":"url"`, `"elicitationId":"`+p.LastEnd().ID, `"url":"`+p.front.URL+"/accounts/s?for=")

	client := p.replicas[0].ConnectAs(ClientOptions{Modern: true, Capabilities: capabilities}, "ada")
	Lacks(t, client.Call("s__t0", `{}`).OK(`"input_required"`, `"mcpgate/connect"`, `"mode":"url"`).Raw, "elicitationId")
	const repeated = `"name":"s__t0","arguments":{},"inputResponses":{"mcpgate/connect":{"action":%q}}`
	client.Request("tools/call", fmt.Sprintf(repeated, "decline")).Refused("host_denied: login_required")
	waiting := client.Send("tools/call", fmt.Sprintf(repeated, "accept"))
	p.connect("ada")
	client.Reply(waiting).OK("I see ada")
	Equal(t, "calls", p.people.Count("call"), 1)
}

func TestAnAccountIsDeletedOnlyWhenItsGrantIsOver(t *testing.T) {
	p := withAccounts(t).start(1)
	browser := p.connect("ada")
	Contains(t, p.call(0, "ada"), "I see ada")
	browser.Open(p.begin(browser, "ada-at-work"))
	Contains(t, p.call(0, "ada"), "I see ada-at-work")

	p.people.End("ada-at-work", "access")
	p.people.FailRefreshes("invalid_client")
	Contains(t, p.call(0, "ada"), "login_required")
	p.people.FailRefreshes("")
	Eventually(t, "the account works again", func() bool { return strings.Contains(p.call(0, "ada"), "I see ada-at-work") })

	p.people.End("ada-at-work", "access", "refresh")
	Contains(t, p.call(0, "ada"), "login_required")
	Contains(t, p.Events("account_disconnected")[0].Detail, "has ended the grant")
	p.leaksNoToken()
}

func TestAccountsOutliveARotationOfTheKeyButNotAMoveOfTheServer(t *testing.T) {
	p := withAccounts(t).start(1)
	p.connect("ada")
	oldKey, newKey := p.Read("secret.key"), strings.Repeat("n", 32)
	p.Write("secret.key", newKey)
	Contains(t, p.Run(1, "accounts", "reseal").String(), "No key opens the account of ada at s")
	p.Write("secret.key", newKey+"\r\n"+oldKey)
	Contains(t, p.Run(0, "accounts", "reseal").Stdout, "1 account")
	p.restart(newKey)
	Contains(t, p.call(0, "ada"), "I see ada")

	p.server.Entry["url"] = p.people.URL + "/mcp?moved"
	p.server.Table["url"] = p.server.Entry["url"]
	p.server.Save()
	p.restart(newKey)
	Contains(t, p.call(0, "ada"), "login_required", "URL or client has changed")
	Equal(t, "calls", p.people.Count("call"), 1)
}

func TestAServerThatIsDownOrSharedHasNoToolsToConnect(t *testing.T) {
	p := withAccounts(t).start(1)
	p.listener.Close()
	Equal(t, "tools", p.replicas[0].Connect("ada").Tools(), nil)
	Contains(t, p.call(0, "ada"), "server_unavailable")

	p.server.Table["shared"] = true
	p.server.Save()
	p.restart(p.Read("secret.key"))
	Contains(t, p.call(0, "ada"), "server_unavailable")
	Contains(t, p.replicas[0].Log(), "remove shared")
	p.server.Table["oauth"] = p.server.Entry["oauth"]
	p.server.Save()
	Contains(t, p.Exec("mcpgate", "test").String(), "remove shared")
}

func TestAnExchangedTokenIsKeptNoLongerThanTheCallers(t *testing.T) {
	p := withExchange(t, "people").start(1)
	var calls sync.WaitGroup
	for i := range 16 {
		user := fmt.Sprint("user", i%2)
		calls.Go(func() { Contains(t, p.call(0, user), "I see "+user+" with [masked]") })
	}
	calls.Wait()
	Equal(t, "exchanges", p.people.Count("exchange"), 2)
	p.people.End("user0", "access")
	Contains(t, p.call(0, "user0"), "I see user0")
	Equal(t, "exchanges after a 401", p.people.Count("exchange"), 3)

	var expires time.Time
	Eventually(t, "a call gets in before its token expires", func() bool {
		expires = time.Now().Add(2 * time.Second).Truncate(time.Second)
		bearer := p.replicas[0].Bearer("brief", Map{"exp": expires.Unix()})
		reply := p.replicas[0].Fetch(http.MethodPost, p.replicas[0].URL, ModernCall("s__t0", `{}`),
			"Authorization", bearer, "Mcp-Protocol-Version", mock.Modern, "Mcp-Method", "tools/call", "Mcp-Name", "s__t0")
		return strings.Contains(reply.Body, "I see brief")
	})
	before := p.people.Count("exchange")
	time.Sleep(time.Until(expires))
	Contains(t, p.call(0, "brief"), "I see brief")
	Equal(t, "exchanges after the expiry", p.people.Count("exchange"), before+1)
	p.leaksNoToken()
}

func TestAFailedExchangeNeverPassesTheCallersTokenOn(t *testing.T) {
	t.Parallel()
	for audience, logged := range map[string]string{"same": "own token back", "other": "invalid_target"} {
		t.Run(audience, func(t *testing.T) {
			p := withExchange(t, audience).start(1)
			reply := p.call(0, "ada")
			Contains(t, reply, "server_unavailable")
			Contains(t, p.replicas[0].Log(), logged)
			Equal(t, "calls", p.people.Count("call"), 0)
			p.leaksNoToken(reply)
		})
	}
}

func TestNoServerGetsATokenThatTheServiceWouldAccept(t *testing.T) {
	t.Parallel()
	for name, audience := range map[string]any{"alone": mock.Audience, "among others": []string{"people", mock.Audience}} {
		t.Run(name, func(t *testing.T) {
			p := withExchange(t, "people")
			p.Issuer().Exchange = func(w http.ResponseWriter, person string, _ url.Values) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer"}`, p.Issuer().Token(person, Map{"aud": audience}))
			}
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
			t.Cleanup(server.Close)
			p.server.Table["url"] = server.URL
			p.server.Entry["url"] = server.URL
			p.server.Save()
			Contains(t, p.start(1).call(0, "ada"), "server_unavailable")
			Equal(t, "requests that reached the server", requests.Load(), 0)
			Contains(t, p.replicas[0].Log(), "a token for auth.audience")
		})
	}
}

// Each user's calls race on two replicas with the expiry of their tokens, and with their own disconnects.
func TestNoTokenGoesWithAnotherUsersCallOrLeaks(t *testing.T) {
	const seed, users, rounds, racers = 17, 12, 6, 4
	p := withAccounts(t)
	p.server.Allow("t0", Map{"risk": "write"}) // with a write key, its results are stored
	p.start(2)
	var replies sync.Map
	var all sync.WaitGroup
	for n := range users {
		user := fmt.Sprint("user", n)
		random := rand.New(rand.NewPCG(seed, uint64(n)))
		browser := p.connect(user)
		all.Go(func() {
			for round := range rounds {
				disconnects := random.IntN(5) == 0
				if random.IntN(4) > 0 {
					p.people.End(user, "access")
				}
				var racing sync.WaitGroup
				for racer := range racers {
					replica := p.replicas[random.IntN(2)]
					key := fmt.Sprintf(`"mcpgate/write_key":"%d-%d"`, round, racer)
					racing.Go(func() {
						reply := replica.Post(user, ModernCall("s__t0", JSON(Map{"as": user}), key)).Body
						replies.Store(user+key, reply)
						if !disconnects || !strings.Contains(reply, "host_denied") {
							Contains(t, reply, "I see "+user+" with [masked]")
						}
					})
				}
				if disconnects {
					browser.Fetch(http.MethodPost, p.front.URL+"/api/disconnect", `{"server":"s"}`)
				}
				racing.Wait()
				if disconnects {
					browser.Open(p.begin(browser, user))
				}
			}
		})
	}
	all.Wait()
	if calls, refreshes := p.people.Count("call"), p.people.Count("refresh_token"); calls < users*rounds*racers/2 || refreshes < users*rounds/3 {
		t.Errorf("only %d calls and %d refreshes", calls, refreshes)
	}
	var texts []string
	for _, reply := range replies.Range {
		texts = append(texts, reply.(string))
	}
	p.leaksNoToken(texts...)
}

func TestAUserIsAskedToConnectAgainForAScopeThatA403Named(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/mcp", "/sse"} {
		t.Run(path, func(t *testing.T) {
			p := withAccounts(t)
			authority := &mock.Authority{CallScope: "write"}
			authorityListener := httptest.NewServer(authority)
			t.Cleanup(authorityListener.Close)
			authority.URL = authorityListener.URL
			guarded := httptest.NewServer(authority.Guard(&mock.Remote{Server: mock.New(p.server.ScriptFile())}))
			t.Cleanup(guarded.Close)
			p.people.URL = authority.URL
			p.server.Entry["url"] = guarded.URL + path
			p.server.Table["url"] = guarded.URL + path
			p.server.Save()
			p.start(1)

			Contains(t, p.call(0, "ada"), "login_required", "has not connected")
			browser := p.connect("ada")
			Contains(t, p.call(0, "ada"), "login_required", "needs more access")
			p.server.Got(0)
			browser.Open(p.begin(browser, "ada"))
			Lacks(t, p.call(0, "ada"), "host_denied")
			p.server.Got(1)
			Contains(t, p.Run(0, "accounts", "disconnect", "s", "--user", "ada").Stdout, "not revoked", "no revocation endpoint")
		})
	}
}
