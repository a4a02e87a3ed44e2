package test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func TestEachEraOfClientReachesEachEraOfServerOverHTTP(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := p.ServerOn(transport, "s", "get", "wipe").Allow("get")
		service := p.Serve("policy: {poll: 50ms}")
		clients := []*Client{service.Connect("ada"), service.ConnectAs(ClientOptions{Modern: true}, "bob")}
		for _, c := range clients {
			Equal(t, "tools", c.Tools(), []string{"s__get"})
			c.Call("s__get", JSON(mock.Orders{Progress: []string{"half"}}), `"progressToken":7`).OK("untrusted-")
			c.Await(`"progressToken":7`, 1)
			c.Call("s__wipe", `{}`).Hidden()
		}
		s.Got(2)
		Equal(t, "user", p.LastEnd().User, "bob")
		Lacks(t, strings.Join(s.Heard(""), "")+p.AuditText()+service.Log(), "Bearer", "eyJ")
		s.Allow("wipe")
		for _, c := range clients {
			c.Await("notifications/tools/list_changed", 1)
		}
	})
}

func TestHeadersMustSayWhatTheBodySays(t *testing.T) {
	p := project(t)
	marked := Map{"type": "object", "properties": Map{"region": Map{"type": "string", "x-mcp-header": "Region"}}}
	s := p.Server("s", "get", "wipe").Allow("get").Allow("wipe", Map{"schema": marked})
	service, call := p.Serve(""), ModernCall("s__wipe", `{"region":"eu"}`)
	for _, header := range [][2]string{{"Mcp-Name", "s__get"}, {"Mcp-Method", "tools/list"}, {"Mcp-Param-Region", "us"}, {"Mcp-Protocol-Version", "2025-11-25"}} {
		response := service.Post("ada", call, "Mcp-Param-Region", "eu", header[0], header[1])
		Equal(t, header[0], response.Status, http.StatusBadRequest)
		Contains(t, response.Body, `"code":-32020`)
		p.Ended("invalid_request", audit.Denied)
	}
	s.Got(0)
	Equal(t, "with the right headers", service.Post("ada", call, "Mcp-Param-Region", "eu").Status, http.StatusOK)
	s.Got(1)
}

func TestAbandonedSessionsLeaveNothingBehind(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	service := p.Serve("service: {idle: 1s}")
	service.Post("first", Initialize)
	files, goroutines := service.Metric("process_open_fds"), service.Metric("go_goroutines")
	var session, user string
	for i := range 500 {
		user = "user-" + JSON(i/25)
		Eventually(t, "a new session takes a call", func() bool { // on a busy machine, it may expire first
			session = service.Post(user, Initialize).Header.Get("Mcp-Session-Id")
			reply := service.Post(user, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s__get"}}`, "Mcp-Session-Id", session)
			if reply.Status == http.StatusNotFound {
				return false
			}
			Contains(t, reply.Body, "untrusted-")
			return true
		})
	}
	Eventually(t, "all is as it was", func() bool {
		return service.Metric("process_open_fds") <= files+2 && service.Metric("go_goroutines") <= goroutines+4
	})
	for _, process := range s.Processes() {
		Eventually(t, "the server is gone", func() bool { return !Alive(process) })
	}
	Eventually(t, "the last session has expired", func() bool {
		time.Sleep(1500 * time.Millisecond) // asking would keep it alive
		return service.Post(user, `{"jsonrpc":"2.0","id":3,"method":"ping"}`, "Mcp-Session-Id", session).Status == http.StatusNotFound
	})
	service.Connect(user).Call("s__get", `{}`).OK()
}

func TestWhatOneUserHoldsIsUselessToAnother(t *testing.T) {
	p := project(t)
	s := p.Server("s", "post", "wipe").Allow("post").Allow("wipe", Map{"risk": "destructive"})
	service := p.Serve("")
	session := service.Post("ada", Initialize).Header.Get("Mcp-Session-Id")
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		call := `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"s__post"}}`
		Equal(t, method, service.Fetch(method, service.URL, call, "Authorization", service.Bearer("bob"), "Mcp-Session-Id", session).Status, http.StatusNotFound)
	}
	ada, bob := service.Connect("ada"), service.Connect("bob")
	approveAtTerminal(p, ada.Call("s__wipe", `{}`), "y\n")
	bob.Call("s__wipe", `{}`).Refused("host_denied: approval_required")
	asking := ClientOptions{Modern: true, Capabilities: allCapabilities}
	asked := service.ConnectAs(asking, "ada").Call("s__wipe", `{"n":1}`).OK("input_required")
	repeat(service.ConnectAs(asking, "bob"), asked, "s__wipe", `{"n":1}`, `{"approval":{"action":"accept","content":{"approve":true}}}`).Refused("host_denied: invalid_request")
	s.Got(0)

	ada.Call("s__wipe", `{}`).OK()
	ada.Call("s__post", `{}`, withKey).OK()
	Lacks(t, bob.Call("s__post", `{}`, withKey).OK().Raw, "replayed")
	s.Got(3)
}

func TestUsersShareAServerOnlyIfItsTableSaysSo(t *testing.T) {
	p := project(t)
	own, shared := p.Server("own", "get").Allow("get"), p.Server("shared", "get")
	shared.Table["shared"], shared.Table["groups"] = true, []string{"staff"}
	shared.Allow("get")
	service := p.Serve("service: {max_servers: 3}")
	own.Untouched()
	staff := Map{"groups": []string{"staff"}}
	for _, user := range []string{"ada", "bob"} {
		Equal(t, "tools", service.Connect(user, staff).Tools(), []string{"own__get", "shared__get"})
	}
	Equal(t, "processes", []int{len(own.Processes()), len(shared.Processes())}, []int{1, 1})

	own.Tools = []string{strings.Replace(own.Tools[0], "Does", "Now does", 1)}
	own.SaveScript()
	guest := service.Connect("guest")
	guest.Call("own__get", `{}`).Hidden()
	p.Ended("definition_changed", audit.Denied)
	guest.Call("shared__get", `{}`).Hidden()
	service.Connect("late").Call("own__get", `{}`).Refused("host_denied: server_unavailable")
	Equal(t, "processes at the cap", len(own.Processes()), 2)
	own.Got(0)
	shared.Got(0)
}

func TestCapsOnSessionsAndCalls(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	service, release := p.Serve("service: {max_sessions: 1, max_calls: 1}"), filepath.Join(p.Scratch, "go-on")
	Equal(t, "the first session", service.Post("bob", Initialize).Status, http.StatusOK)
	Equal(t, "one too many", service.Post("eve", Initialize).Status, http.StatusServiceUnavailable)

	c := service.ConnectAs(ClientOptions{Modern: true}, "ada")
	id := c.SendCall("s__get", JSON(mock.Orders{Until: release}))
	Eventually(t, "the call arrives", func() bool { return len(s.Calls()) == 1 })
	c.Call("s__get", `{}`).Refused("host_denied: busy")
	Must(t, os.WriteFile(release, nil, 0o644))
	c.Reply(id).OK()
	s.Got(1)

	large := service.Post("ada", ModernCall("s__get", JSON(Map{"text": strings.Repeat("x", 5<<20)})))
	Equal(t, "a request past the limit", large.Status, http.StatusRequestEntityTooLarge)
	p.Ended("too_large", audit.Denied)
	s.Got(1)
}

func TestAModernClientCancelsByHangingUp(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	c := p.Serve("").ConnectAs(ClientOptions{Modern: true}, "ada")
	c.SendCall("s__get", JSON(mock.Orders{Sleep: 600_000}))
	Eventually(t, "the call arrives", func() bool { return len(s.Calls()) == 1 })
	c.Stop()
	Eventually(t, "it is cancelled", func() bool { return len(s.Heard("cancelled {")) == 1 && len(p.Records(audit.End)) == 1 })
	p.Ended("allowed", audit.Cancelled)
}

func TestSIGTERMLetsCallsFinish(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	service, release := p.Serve("service: {drain: 5s}"), filepath.Join(p.Scratch, "go-on")
	c := service.Connect("ada")
	quick, endless := c.SendCall("s__get", JSON(mock.Orders{Until: release})), c.SendCall("s__get", JSON(mock.Orders{Sleep: 600_000}))
	Eventually(t, "the calls arrive", func() bool { return len(s.Calls()) == 2 })
	go service.Stop()
	Eventually(t, "it is not ready", func() bool { return service.Probe("/readyz").Status == http.StatusServiceUnavailable })
	Must(t, os.WriteFile(release, nil, 0o644))
	c.Reply(quick).OK()
	c.Reply(endless).Refused("host_failed: cancelled")
	Equal(t, "exit code", service.Stop(), 0)
	Equal(t, "the server lives", Alive(s.Processes()[0]), false)
}

func TestASharedProcessCannotAddressAUser(t *testing.T) {
	p := project(t)
	s := p.Server("s", "ask")
	s.Table["shared"], s.Table["grants"] = true, []string{"roots"}
	s.Allow("ask")
	c := p.Serve("").ConnectAs(obliging(false), "ada")
	Contains(t, c.Order("s__ask", mock.Orders{Ask: serverRequests["roots"]}).Text(), "not_granted")
	Equal(t, "what reached the client", c.Received(`"method":"roots`), nil)
}

func TestASubscriptionGoesByTheLatestToken(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get")
	s.Table["resources"] = []Map{{"uri": "docs://pay", "risk": "read", "groups": []string{"finance"}}, {"uri": "docs://menu", "risk": "read"}}
	s.Allow("get")
	c := p.Serve("").Connect("ada", Map{"groups": []string{"finance"}})
	update := func(uri string) {
		c.Order("s__get", mock.Orders{Send: `{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"` + uri + `"}}`}).OK()
	}
	c.Request("resources/subscribe", `"uri":"docs://pay"`).OK()
	c.Request("resources/subscribe", `"uri":"docs://menu"`).OK()
	update("docs://pay")
	c.Await(`"params":{"uri":"docs://pay"}`, 1)
	c.Bearer.Store(new("Bearer " + p.Issuer().Token("ada")))
	update("docs://pay")
	update("docs://menu")
	c.Await(`"params":{"uri":"docs://menu"}`, 1)
	Equal(t, "updates", len(c.Received(`"params":{"uri":"docs://pay"}`)), 1)
}
