package test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func TestPolicyAdmitsAServerBeforeItIsTouched(t *testing.T) {
	p := project(t)
	refused := map[*Server]string{}
	add := func(transport Transport, name, reason string, spoil func(s *Server)) {
		s := p.ServerOn(transport, name, "get").Allow("get")
		spoil(s)
		refused[s.Save()] = reason
	}
	add(Stdio, "unlisted", "server_not_allowed", func(s *Server) { s.Table = nil })
	add(Stdio, "flag", "server_pin", func(s *Server) { s.Entry["args"] = []string{s.ScriptFile(), "--unsafe"} })
	add(Stdio, "variable", "server_pin", func(s *Server) { s.Entry["env"] = Map{"LD_PRELOAD": "x"} })
	add(Stdio, "theirs", "group", func(s *Server) { s.Table["groups"] = []string{"finance"} })
	add(Stdio, "nosy", "server_host_files", func(s *Server) {
		s.Entry["args"], s.Table["launch"] = []string{s.ScriptFile(), "--root=.."}, []string{"mock", "*", "*"}
	})
	add(LegacyHTTP, "moved", "server_pin", func(s *Server) { s.Table["url"] = "https://mcp.example.com/mcp" })
	add(Stdio, "off", "server_disabled", func(s *Server) { s.Entry["disabled"] = true })
	c := p.Start()
	Equal(t, "tools", c.Tools(), nil)
	for s, reason := range refused {
		c.Call(s.Name+"__get", `{}`).Hidden()
		p.Ended(reason, audit.Denied)
		s.Untouched()
	}
	Equal(t, "refusals recorded", len(p.Events("server_refused")), len(refused)-1)
}

func TestAServerOfAnotherVersionIsStopped(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get")
	s.Table["version"] = "1.0.0"
	s.Allow("get")
	p.Run(0, "call", "s.get")
	s.Version = "2.0.0"
	s.Save()
	Contains(t, p.Run(1, "call", "s.get").Stdout, "host_denied: not_available")
	p.Ended("server_pin", audit.Denied)
	s.Got(1)
}

func TestNoServerRunsAsRootUnasked(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	p := project(t)
	s := p.Server("s", "whoami")
	delete(s.Table, "allow_root")
	s.Allow("whoami")
	Contains(t, p.Run(0, "list", "--all").Stdout, "server_as_root", "run_as", "allow_root")
	p.Settings("run_as: root")
	p.Run(1, "call", "s.whoami")
	s.Untouched()
	p.Settings("run_as: no-such-account")
	Contains(t, p.Run(2, "list").Stderr, "no-such-account")

	p.Settings("run_as: nobody")
	out := p.Run(0, "call", "s.whoami", "--args", `{"env":true}`).Stdout
	Contains(t, out, "uid=", "USER=nobody")
	Lacks(t, out, "uid=0\n", "HOME=/root")
}

func TestAServerGetsAMinimalEnvironment(t *testing.T) {
	p := project(t)
	p.Env = []string{"HOST_SECRET=keep-me-here", "REGION=north"}
	s := p.Server("s", "env")
	s.Entry["env"], s.Table["env"] = Map{"OWN": "${REGION}-${ZONE:-a}"}, []string{"OWN"}
	s.Allow("env")
	text := p.Start().Order("s__env", mock.Orders{Env: true}).OK("OWN=north-a", "PATH=").Text()
	Lacks(t, text, "HOST_SECRET", "REGION", "GORACE")
}

func TestNoiseOnAServersStdoutIsSkippedAndLogged(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get")
	s.Banner = "Welcome \x1b[31mto mock\n\n\r\n{\"level\":\"info\",\"id\":1,\"msg\":\"ready\"}\n[1]\n"
	s.Allow("get")
	c := p.Start()
	c.Order("s__get", mock.Orders{Send: "working..."}).OK()
	Contains(t, c.Log(), `"Welcome \\u{1b}[31mto mock"`, "ready", "not MCP", "10 bytes")
}

func TestOldServersReactToTheProbeInTheirOwnWays(t *testing.T) {
	t.Parallel()
	for _, reaction := range []string{"ignore", "exit"} {
		parallel(t, reaction, func(_ *testing.T, p *Project) {
			s := p.Server("s", "get")
			s.OnProbe = reaction
			s.Allow("get")
			p.Start().Call("s__get", `{}`).OK()
		})
	}
	parallel(t, "a modern one is only slow", func(t *testing.T, p *Project) {
		s := p.ServerOn(ModernStdio, "s", "get")
		s.Delay = 2 * time.Second
		s.Allow("get")
		p.Start().Call("s__get", `{}`).OK()
		Equal(t, "starts", len(s.Processes()), 1)
	})
}

func TestBrokenServersHarmOnlyThemselves(t *testing.T) {
	p := project(t)
	p.Server("good", "get").Allow("get")
	for name, delay := range map[string]time.Duration{"slow": time.Second, "late": 17 * time.Second, "hung": time.Hour} {
		s := p.Server(name, "get")
		s.Delay = delay
		s.Allow("get")
	}
	missing := p.Server("missing", "get")
	missing.Entry, missing.Table["launch"] = Map{"command": "no-such-program"}, []string{"no-such-program"}
	missing.Allow("get")
	unset := p.Server("unset", "get")
	unset.Entry["args"] = []string{"${NO_SUCH_VARIABLE}"}
	unset.Allow("get")

	c := p.Start()
	c.Call("good__get", `{}`).OK()
	first := c.Tools()
	Equal(t, "tools", slices.DeleteFunc(first, func(name string) bool { return name == "late__get" }), []string{"good__get", "slow__get"})
	for _, name := range []string{"hung", "missing", "unset"} {
		c.Call(name+"__get", `{}`).Refused("host_denied: server_unavailable")
		c.Call(name+"__other", `{}`).Hidden()
	}
	Contains(t, c.Log(), "no-such-program", "${NO_SUCH_VARIABLE} is not set", "server=hung")
	c.Await("notifications/tools/list_changed", 1)
	Equal(t, "tools", c.Tools(), []string{"good__get", "late__get", "slow__get"})
}

func TestACrashDuringAWriteIsUnknownAndNotRepeated(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := p.ServerOn(transport, "s", "write", "other").Allow("write", Map{"risk": "write"}).Allow("other")
		c := p.Start()
		c.Tools()
		s.Tools[1] = strings.Replace(s.Tools[1], "told", "asked", 1)
		s.SaveScript()
		c.Order("s__write", mock.Orders{Crash: true}).Refused("host_failed: unknown")
		p.Ended("allowed", audit.Unknown)
		Eventually(t, "it is back, and checked again", func() bool { return slices.Equal(c.Tools(), []string{"s__write"}) })
		c.Call("s__other", `{}`).Hidden()
		s.Got(1)
		c.Call("s__write", `{}`).OK()
	})
}

func TestAForgottenSessionIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, transport := range []Transport{LegacyHTTP, SSE} {
		parallel(t, transport.Name, func(t *testing.T, p *Project) {
			s := p.ServerOn(transport, "s", "write").Allow("write", Map{"risk": "write"})
			c := p.Start()
			c.Tools()
			s.Remote.ForgetSessions()
			c.Call("s__write", `{}`).OK()
			s.Got(1)
			Equal(t, "handshakes", len(s.Heard(`"initialize"`)), 2)
			Equal(t, "records", []int{len(p.Records(audit.Start)), len(p.Records(audit.End))}, []int{1, 1})

			s.Tools[0] = strings.Replace(s.Tools[0], "told", "asked", 1)
			s.SaveScript()
			s.Remote.ForgetSessions()
			c.Call("s__write", `{}`).Hidden()
			s.Got(1)
		})
	}
}

func TestModernHeadersComeFromWhatIsSent(t *testing.T) {
	p := project(t)
	s := p.ServerOn(ModernHTTP, "s")
	s.Tools = []string{`{"name":"größe","inputSchema":{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}`}
	s.Entry["headers"] = Map{"Authorization": "Bearer example-token"}
	s.Allow("größe")
	p.Run(0, "call", "s.größe", "--args", `{"region":"a\r\nX: y"}`)
	Contains(t, s.Heard(`"Mcp-Method":["tools/call"]`)[0],
		`"Mcp-Name":["=?base64?Z3LDtsOfZQ==?="]`, `"Mcp-Param-Region":["=?base64?YQ0KWDogeQ==?="]`, "Bearer example-token")
}

func TestARedirectToAnotherOriginIsNotFollowed(t *testing.T) {
	p := project(t)
	elsewhere := p.ServerOn(LegacyHTTP, "s", "get")
	redirect := httptest.NewServer(http.RedirectHandler(elsewhere.Entry["url"].(string), http.StatusTemporaryRedirect))
	defer redirect.Close()
	elsewhere.Entry["url"], elsewhere.Table["url"] = redirect.URL, redirect.URL
	elsewhere.Allow("get")
	Contains(t, p.Run(1, "call", "s.get").String(), "server_unavailable", "no redirect")
	elsewhere.Untouched()
}

func TestNoProcessOutlivesTheHost(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]os.Signal{"input closed": nil, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := p.Server("s", "get")
			s.Grandchild = filepath.Join(p.Scratch, "grandchild")
			s.Allow("get")
			c := p.Start()
			c.Order("s__get", mock.Orders{Deaf: true}).OK()
			grandchild := s.AwaitGrandchild()
			if signal != nil {
				Must(t, c.Host.Process.Signal(signal))
			}
			c.Stop()
			Eventually(t, "both are gone", func() bool { return !Alive(grandchild) && !Alive(s.Processes()[0]) })
		})
	}
}

func TestAChangedServerListIsFollowed(t *testing.T) {
	p := project(t)
	p.Settings("policy: {poll: 50ms}")
	s := p.Server("s", "get").Allow("get")
	c := p.Start()
	c.Call("s__get", "{}").OK()

	whole := p.Read("mcp.json")
	p.Write("mcp.json", `{"mcpServers": {}}`)
	Eventually(t, "the server is stopped", func() bool { return len(p.Events("server_stopped")) == 1 })
	c.Call("s__get", "{}").Hidden()
	s.Got(1)

	p.Write("mcp.json", whole)
	Eventually(t, "the server is back", func() bool { return len(p.Events("server_up")) == 2 })
	c.Call("s__get", "{}").OK()
}
