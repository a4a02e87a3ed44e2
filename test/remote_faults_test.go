package test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// An interceptor answers in the mock's place, and reports whether it has. A GET has an empty message.
type interceptor func(w http.ResponseWriter, r *http.Request, message *wire.Message) bool

// intercepted adds the remote server s, with the tool t, behind an interceptor.
func intercepted(p *Project, transport Transport, intercept interceptor) *Server {
	s := p.ServerOn(transport, "s", "t")
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		message, err := wire.Decode(body)
		if err != nil {
			message = new(wire.Message)
		}
		if !intercept(w, r, message) {
			s.Remote.ServeHTTP(w, r)
		}
	}))
	p.T.Cleanup(front.Close)
	s.Entry["url"], s.Table["url"] = front.URL+transport.Path, front.URL+transport.Path
	return s.Allow("t", Map{"risk": "write"})
}

func writeEvents(w http.ResponseWriter, format string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, format, args...)
	_ = http.NewResponseController(w).Flush()
}

func TestAnOverloadedServerCostsOneCall(t *testing.T) {
	t.Parallel()
	for _, transport := range RemoteTransports {
		for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			parallel(t, fmt.Sprint(transport.Name, " ", status), func(t *testing.T, p *Project) {
				var busyUntil atomic.Pointer[time.Time]
				s := intercepted(p, transport, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
					switch until := busyUntil.Load(); {
					case until == nil && message.Method == "tools/call":
						busyUntil.Store(new(time.Now().Add(time.Second)))
					case until != nil && time.Now().Before(*until):
						t.Errorf("%q came during the wait", message.Method)
					default:
						return false
					}
					w.Header().Set("Retry-After", "1")
					w.WriteHeader(status)
					return true
				})
				c := p.Start()
				c.Tools()
				handshakes := func() int { return len(s.Heard(`"initialize"`)) + len(s.Heard("server/discover")) }
				atFirst := handshakes()
				first := c.Call("s__t", `{}`, withKey)
				if status == http.StatusTooManyRequests {
					first.Refused("host_denied: server_unavailable", "HTTP 429", "wait of 1s")
					c.Call("s__t", `{}`, withKey).OK()
				} else {
					first.Refused("host_failed: unknown", "HTTP 503", "wait of 1s")
					c.Call("s__t", `{}`, withKey).Refused("host_denied: write_key")
					c.Call("s__t", `{}`).OK()
				}
				s.Got(1)
				Equal(t, "handshakes", handshakes(), atFirst)
				Equal(t, "times down", len(p.Events("server_down")), 0)
			})
		}
	}
}

func TestAWaitPastACallsTimeoutRefusesItUnsent(t *testing.T) {
	p := project(t)
	var calls atomic.Int32
	intercepted(p, LegacyHTTP, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
		if message.Method != "tools/call" {
			return false
		}
		calls.Add(1)
		w.Header().Set("Retry-After", time.Now().Add(10*time.Minute).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"slow down"}}`, message.ID)
		return true
	})
	c := p.Start()
	for range 2 {
		c.Call("s__t", `{}`, withKey).Refused("host_denied: server_unavailable", "a wait of")
		p.Ended("server_unavailable", audit.Denied)
	}
	Equal(t, "calls sent", calls.Load(), 1)
	Equal(t, "tools", c.Tools(), []string{"s__t"})
}

func TestAPassingStatusAtARefreshKeepsTheSession(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable} {
		parallel(t, fmt.Sprint(status), func(t *testing.T, p *Project) {
			var lists atomic.Int32
			s := intercepted(p, LegacyHTTP, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
				refused := message.Method == "tools/list" && lists.Add(1) == 2
				if refused {
					w.WriteHeader(status)
				}
				return refused
			})
			c := p.Start()
			c.Order("s__t", mock.Orders{Send: mock.Changed}).OK()
			Eventually(t, "the catalog is read again", func() bool { return lists.Load() > 2 && len(c.Tools()) == 1 })
			Equal(t, "handshakes", len(s.Heard(`"initialize"`)), 1)
		})
	}
}

func TestABrokenStreamResumesAfterItsLastWholeEvent(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]string{"LF": "\n", "CR": "\r", "CRLF": "\r\n"} {
		parallel(t, name, func(_ *testing.T, p *Project) {
			var reply atomic.Pointer[string]
			var resumes atomic.Int32
			intercepted(p, LegacyHTTP, func(w http.ResponseWriter, r *http.Request, message *wire.Message) bool {
				send := func(text string) { writeEvents(w, "%s", "\xef\xbb\xbf"+strings.ReplaceAll(text, "\n", end)) }
				switch {
				case message.Method == "tools/call":
					reply.Store(new(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"all of it"}]}}`, message.ID)))
					send("id: 1\nretry: 10\ndata:\n\nid: 2\ndata: " + (*reply.Load())[:40])
				case r.Header.Get("Last-Event-Id") != "1":
					return false
				case resumes.Add(1) == 1:
					w.WriteHeader(http.StatusBadGateway)
				default:
					send("data: " + *reply.Load() + "\nid: 2\n\n")
				}
				return true
			})
			p.Start().Call("s__t", `{}`).OK("all of it")
		})
	}
}

func TestTheStandaloneStreamIsPolledAsTheServerSays(t *testing.T) {
	p := project(t)
	const polls = 12 // pauses that kept doubling would take minutes
	var mu sync.Mutex
	var resumedFrom []string
	s := intercepted(p, LegacyHTTP, func(w http.ResponseWriter, r *http.Request, _ *wire.Message) bool {
		mu.Lock()
		defer mu.Unlock()
		if r.Method != http.MethodGet || len(resumedFrom) == polls {
			return false
		}
		resumedFrom = append(resumedFrom, r.Header.Get("Last-Event-Id"))
		if len(resumedFrom) == 3 {
			w.WriteHeader(http.StatusTooManyRequests)
		} else {
			writeEvents(w, "retry: 50\nid: %d\ndata:\n\nid: cut", len(resumedFrom))
		}
		return true
	})
	p.Start().Tools()
	Eventually(t, "the polls are over", func() bool { return len(s.Heard("http GET")) > 0 })
	mu.Lock()
	defer mu.Unlock()
	Equal(t, "ids", strings.Join(resumedFrom, ","), ",1,2,2,4,5,6,7,8,9,10,11")
	Equal(t, "readings of the catalog", len(s.Heard(`"method":"tools/list"`)), 1)
}

func TestAnEmptyCursorIsACursor(t *testing.T) {
	t.Parallel()
	first := `"result":{"tools":[` + mock.Tool("t") + `],"nextCursor":""}`
	for name, test := range map[string]struct{ second, want string }{
		"a page":      {`"result":{"tools":[` + mock.Tool("u") + `],"nextCursor":null}`, "s__t s__u"},
		"starts over": {first, "s__t"},
		"refused":     {`"error":{"code":-32602,"message":"bad cursor"}`, "s__t"},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := intercepted(p, LegacyHTTP, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
				if message.Method != "tools/list" {
					return false
				}
				answer := first
				if wire.AsObject(message.Params)["cursor"] != nil {
					answer = test.second
				}
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, message.ID, answer)
				return true
			})
			s.Tools = append(s.Tools, mock.Tool("u"))
			s.Allow("u")
			Equal(t, "tools", strings.Join(p.Start().Tools(), " "), test.want)
		})
	}
}

func TestAServerThatNamesItsRevisionsGetsOneOfThose(t *testing.T) {
	t.Parallel()
	unsupported := func(versions string) string {
		return `"error":{"code":-32022,"message":"unsupported","data":{"supported":[` + versions + `]}}`
	}
	for name, test := range map[string]struct {
		transport      Transport
		answer, id     string
		offered, fault string // the revision in initialize; why the server is down
	}{
		"none shared":     {transport: LegacyHTTP, answer: unsupported(`"2031-01-01"`), fault: "2031-01-01"},
		"without an id":   {transport: LegacyHTTP, answer: unsupported(`"2031-01-01"`), id: "null", fault: "2031-01-01"},
		"header mismatch": {transport: LegacyHTTP, answer: `"error":{"code":-32020,"message":"mismatch"}`, fault: "-32020"},
		"an older one":    {transport: LegacyHTTP, answer: unsupported(`"2031-01-01","2025-06-18"`), offered: "2025-06-18"},
		"the same one":    {transport: ModernHTTP, answer: unsupported(`"2026-07-28"`)},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			var probes atomic.Int32
			s := intercepted(p, test.transport, func(w http.ResponseWriter, _ *http.Request, message *wire.Message) bool {
				if message.Method != "server/discover" || probes.Add(1) > 1 && test.transport.Modern {
					return false
				}
				if test.id != "" {
					message.ID = []byte(test.id)
				}
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, message.ID, test.answer)
				return true
			})
			out := p.Exec("mcpgate", "call", "s.t")
			Equal(t, "failed", out.Code != 0, test.fault != "")
			Contains(t, out.String(), test.fault)
			handshakes := strings.Join(s.Heard(`"initialize"`), "")
			Equal(t, "initialized", handshakes != "", test.offered != "")
			Contains(t, handshakes, test.offered)
		})
	}
}

func TestAToolWithAMisplacedHeaderMarkIsLeftOut(t *testing.T) {
	p := project(t)
	s := p.ServerOn(ModernHTTP, "s")
	const marked = `{"type":"string","x-mcp-header":"A"}`
	for name, schema := range map[string]string{
		"object":   `{"properties":{"a":{"type":"object","x-mcp-header":"A"}}}`,
		"number":   `{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`,
		"untyped":  `{"properties":{"a":{"x-mcp-header":"A"}}}`,
		"root":     marked,
		"items":    `{"properties":{"a":{"type":"array","items":` + marked + `}}}`,
		"anyOf":    `{"anyOf":[{"properties":{"a":` + marked + `}}]}`,
		"defs":     `{"$defs":{"a":` + marked + `}}`,
		"nested":   `{"properties":{"a":{"properties":{"b":` + marked + `}}}}`,
		"nullable": `{"properties":{"a":{"type":["integer","null"],"x-mcp-header":"A"}}}`,
		"onlyData": `{"properties":{"x-mcp-header":{"type":"object","default":` + marked + `}}}`,
	} {
		s.Tools = append(s.Tools, `{"name":"`+name+`","inputSchema":`+schema+`}`)
		s.Allow(name)
	}
	Equal(t, "tools", p.Start().Tools(), []string{"s__nested", "s__nullable", "s__onlyData"})
}
