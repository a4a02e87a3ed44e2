package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

const rootsChanged = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`

// An asker is a server with all grants that makes requests on its standalone stream. Like the
// reference filesystem server, it asks for roots after the handshake and whenever they change.
type asker struct {
	*Server
	t        testing.TB
	requests chan string
	lastID   atomic.Int32
}

func newAsker(p *Project) *asker {
	a := &asker{t: p.T, requests: make(chan string, 100)}
	a.Server = intercepted(p, LegacyHTTP, func(w http.ResponseWriter, r *http.Request, message *wire.Message) bool {
		if message.Method == "notifications/initialized" || message.Method == "notifications/roots/list_changed" {
			a.send(serverRequests["roots"])
		}
		if r.Method != http.MethodGet {
			return false
		}
		writeEvents(w, ":\n\n")
		for {
			select {
			case line := <-a.requests:
				writeEvents(w, "data: %s\n\n", line)
			case <-r.Context().Done():
				return true
			}
		}
	})
	a.Table["grants"] = []string{"elicitation", "sampling", "roots"}
	a.Save()
	return a
}

func (a *asker) send(request string) int32 {
	id := a.lastID.Add(1)
	a.requests <- fmt.Sprintf(`{"jsonrpc":"2.0","id":"own-%d",%s}`, id, request)
	return id
}

// answer waits for the answer to the server's nth request.
func (a *asker) answer(n int32) string {
	a.t.Helper()
	id := fmt.Sprintf(`"own-%d"`, n)
	Eventually(a.t, "the server has an answer to "+id, func() bool { return len(a.Heard(id)) > 0 })
	return a.Heard(id)[0]
}

// startOwnInstance makes a call that no server gets. On the service, a list starts no instance of the user's own.
func startOwnInstance(c *Client) { c.Call("s__absent", "{}").Hidden() }

func TestRequestsOutsideCallsReachTheOnlyClient(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(p *Project) *Client{
		"stdio":   func(p *Project) *Client { return p.StartAs(obliging(false)) },
		"service": func(p *Project) *Client { return p.Serve("").ConnectAs(obliging(false), "ada") },
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := newAsker(p)
			c := connect(p)
			startOwnInstance(c)
			Contains(t, s.answer(1), "the client")
			Contains(t, s.Heard(`"initialize"`)[0], `"roots":{"listChanged":true}`)
			before := s.lastID.Load()
			for i := range int32(25) { // more than a server may ask unprompted
				c.Write(rootsChanged)
				Contains(t, s.answer(before+i+1), "the client")
			}
			Contains(t, s.answer(s.send(serverRequests["elicitation"])), "the client")
			Contains(t, c.Received("elicitation/create")[0], `The server s asks (untrusted text):\nYour name?`)
			Contains(t, s.answer(s.send(serverRequests["sampling"])), "the client")
			Contains(t, c.Received("sampling/createMessage")[0], "untrusted-")
			records := p.Events("server_request")
			Equal(t, "records", len(records), int(s.lastID.Load()))
			Equal(t, "record", records[0].User+" "+records[0].Method+" "+records[0].Decision, "ada roots/list allow")
		})
	}
}

func TestPolicyDecidesOnRequestsOutsideCalls(t *testing.T) {
	p := project(t)
	s := newAsker(p)
	p.Rules(`hide contains "no roots" if { input.kind == "grant"; input.name == "roots" }`)
	c := p.StartAs(obliging(false))
	c.Tools()
	Contains(t, s.answer(1), "host_denied: rule")
	c.Write(rootsChanged)
	Contains(t, s.answer(s.send(serverRequests["elicitation"])), "the client")
	Equal(t, "what passed", append(c.Received("roots/list"), s.Heard("roots/list_changed")...), nil)
	Equal(t, "the record", p.Events("server_request")[0].Decision, "deny")
}

func TestARequestOutsideCallsGoesToNoOneWhereItCouldBeAnothers(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]string{"a shared server": "bob", "two sessions": "ada"} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := newAsker(p)
			s.Table["shared"] = other == "bob"
			s.Save()
			service := p.Serve("")
			clients := []*Client{service.ConnectAs(obliging(false), "ada"), service.ConnectAs(obliging(false), other)}
			startOwnInstance(clients[0])
			clients[0].Write(rootsChanged)
			Contains(t, s.answer(1), "host_denied")
			Contains(t, s.answer(s.send(serverRequests["elicitation"])), "host_denied")
			for _, c := range clients {
				Equal(t, "what a client was asked", append(c.Received("roots/list"), c.Received("elicitation/create")...), nil)
			}
			Equal(t, "changes relayed", s.Heard("roots/list_changed"), nil)
		})
	}
}

func TestTheSessionThatRemainsIsAskedForItsRoots(t *testing.T) {
	p := project(t)
	s := newAsker(p)
	service := p.Serve("")
	leaving := service.Post("ada", Initialize).Header.Get("Mcp-Session-Id")
	startOwnInstance(service.ConnectAs(obliging(false), "ada"))
	Contains(t, s.answer(1), "host_denied")
	service.Fetch(http.MethodDelete, service.URL, "", "Authorization", service.Bearer("ada"), "Mcp-Session-Id", leaving)
	Contains(t, s.answer(2), "the client")
}

func TestAnAnswerThatMeetsA429IsSentAgain(t *testing.T) {
	p := project(t)
	var answers atomic.Int32
	s := intercepted(p, LegacyHTTP, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
		refused := message.Result != nil && answers.Add(1) == 1
		if refused {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return refused
	})
	s.Table["grants"] = []string{"roots"}
	s.Save()
	p.StartAs(obliging(false)).Order("s__t", mock.Orders{Ask: serverRequests["roots"]}).OK("the client")
}

func TestAnotherUsersSessionIsNoClientOfAServer(t *testing.T) {
	p := project(t)
	s := newAsker(p)
	service := p.Serve("")
	bob := service.ConnectAs(obliging(false), "bob")
	Contains(t, service.Post("ada", ModernCall("s__t", `{}`)).Body, "untrusted-")
	bob.Write(rootsChanged)
	Contains(t, s.answer(s.send(serverRequests["elicitation"])), "host_denied")
	Equal(t, "what bob was asked", append(bob.Received("roots/list"), bob.Received("elicitation/create")...), nil)
	Equal(t, "changes relayed", s.Heard("roots/list_changed"), nil)

	// It was ada's own instance that asked, and not the common one, which reaches nobody.
	Equal(t, "instances", len(s.Heard(`"initialize"`)), 1)
	ada := service.ConnectAs(obliging(false), "ada")
	Eventually(t, "her own session is asked", func() bool {
		s.answer(s.send(serverRequests["elicitation"]))
		return len(ada.Received("elicitation/create")) > 0
	})
}

func TestARequestForRootsOutlastsTheCallThatItCameIn(t *testing.T) {
	p := project(t)
	s := p.Server("s", "t")
	s.Table["grants"] = []string{"roots"}
	s.Allow("t")
	callEnded := make(chan struct{})
	c := p.StartAs(ClientOptions{Capabilities: allCapabilities, Answer: func(string, string) string {
		<-callEnded
		return `{"roots":[]}`
	}})
	c.Order("s__t", mock.Orders{Send: `{"jsonrpc":"2.0","id":"own","method":"roots/list"}`}).OK()
	close(callEnded)
	Eventually(t, "the server has an answer", func() bool { return len(s.Heard(`"id":"own"`)) > 0 })
	Contains(t, s.Heard(`"id":"own"`)[0], `"roots":[]`)
}

func TestAServerCanWithdrawItsRequest(t *testing.T) {
	p := project(t)
	s := newAsker(p)
	c := p.StartAs(ClientOptions{Capabilities: `{"elicitation":{}}`, Answer: func(string, string) string {
		<-t.Context().Done()
		return `{}`
	}})
	c.Tools()
	id := s.send(serverRequests["elicitation"])
	c.Await("elicitation/create", 1)
	s.requests <- fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"own-%d"}}`, id)
	c.Await("notifications/cancelled", 1)
}

func TestAPageThatAServerRequiresReachesTheClientWithTheGrant(t *testing.T) {
	p := project(t)
	granted := p.Server("granted", "t")
	granted.Table["grants"] = []string{"elicitation"}
	granted.Allow("t")
	p.Server("other", "t").Allow("t")
	requiring := func(address string) string {
		return JSON(mock.Orders{Error: `{"code":-32042,"message":"Sign in.","data":{"elicitations":[` +
			`{"mode":"url","elicitationId":"e1","url":"` + address + `","message":"Connect.","more":"unreviewed"}]}}`})
	}
	const page = "https://example.com/connect?id=e1"
	c := p.Start()
	for range 2 {
		failure := c.Call("granted__t", requiring(page), withKey).Error
		Equal(t, "code", failure.Code, -32042)
		Equal(t, "data", string(failure.Data),
			`{"elicitations":[{"mode":"url","elicitationId":"e1","url":"`+page+`","message":"The server granted asks (untrusted text):\nConnect."}]}`)
	}
	granted.Got(2) // the key stayed free
	for _, reply := range []Reply{
		c.Call("other__t", requiring(page)), c.Call("granted__t", requiring("javascript:alert(1)")),
		p.StartAs(obliging(true)).Call("granted__t", requiring(page)),
	} {
		Equal(t, "code", reply.Error.Code, -32603)
		Contains(t, string(reply.Error.Data), "untrusted-")
	}
	var reasons []string
	for _, record := range p.Events("server_request") {
		reasons = append(reasons, record.Reason)
	}
	Equal(t, "records", strings.Join(reasons, " "), "allowed allowed not_granted not_supported not_supported")
}

func TestTwoPostsWithOneIDEachGetTheirResult(t *testing.T) {
	p := project(t)
	s := p.Server("s", "t").Allow("t")
	service := p.Serve("")
	session := service.Post("ada", Initialize).Header.Get("Mcp-Session-Id")
	post := func(arguments string) string {
		call := `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"s__t","arguments":` + arguments + `}}`
		return service.Post("ada", call, "Mcp-Session-Id", session).Body
	}
	release, first := filepath.Join(p.Scratch, "the-first"), make(chan string, 1)
	go func() { first <- post(JSON(mock.Orders{Until: release})) }()
	Eventually(t, "the first call arrives", func() bool { return len(s.Calls()) == 1 })
	second := post(`{"which":"the-second"}`)
	Must(t, os.WriteFile(release, nil, 0o644))
	Contains(t, second, `"id":7`, "the-second")
	Contains(t, <-first, `"id":7`, "the-first")
}
