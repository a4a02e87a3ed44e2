// Package mock is an MCP server for tests that does as it is told, misbehaving included.
//
// It shares no code with the host. A [Script] says what it offers, a call's
// arguments say what the call does, and a journal holds every message it got.
//
// Requests are answered concurrently. Each reads the script for itself.
package mock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Modern is the revision without a handshake.
const Modern = "2026-07-28"

// A Script is read again for each message, so a test can change it at any time.
type Script struct {
	Tools     []string // definitions, as raw text
	Prompts   []string
	Resources []string
	Templates []string
	Results   map[string]string // raw results for other methods, by method and name or URI
	PageSize  int
	Version   string
	Modern    bool
	Journal   string

	// On stdio only:
	Banner     string        // printed at the start
	Delay      time.Duration // before reading anything
	OnProbe    string        // "ignore" or "exit", for a first message that isn't initialize
	Grandchild string        // a file that is followed by a child which ignores SIGTERM
}

// Save writes the script whole, since the server may be reading it.
func (s *Script) Save(path string) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", encoded, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// A Message is JSON-RPC.
type Message struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Error  json.RawMessage
	Params struct {
		Name           string
		URI            string
		Cursor         string
		Arguments      json.RawMessage
		RequestID      json.RawMessage
		InputResponses json.RawMessage
		RequestState   string
		Notifications  json.RawMessage
		Meta           map[string]json.RawMessage `json:"_meta"`
	}
}

// A Server follows the script in a file.
type Server struct {
	path    string
	waiting sync.Map // channels, for cancellations and answers
}

// New returns a server for a script file.
func New(path string) *Server { return &Server{path: path} }

func (s *Server) script() (script Script) {
	text, err := os.ReadFile(s.path)
	if err == nil {
		err = json.Unmarshal(text, &script)
	}
	if err != nil {
		panic(err)
	}
	return script
}

func (s *Server) note(line string) {
	journal, err := os.OpenFile(s.script().Journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		panic(err)
	}
	defer journal.Close()
	fmt.Fprintln(journal, line)
}

// A conversation is one request, and the means to answer it.
type conversation struct {
	Message
	script Script
	send   func(line string)
	crash  func()
	gone   <-chan struct{}
}

func (c *conversation) reply(result string) {
	// The id comes last, as from the TypeScript SDK.
	c.send(fmt.Sprintf(`{"result":%s,"jsonrpc":"2.0","id":%s}`, result, c.ID))
}

func (c *conversation) notify(method, params string) {
	c.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// receive records a message, and returns it if it is a request.
func (s *Server) receive(line []byte) (c *conversation, isRequest bool) {
	s.note(string(line))
	c = &conversation{script: s.script()}
	_ = json.Unmarshal(line, &c.Message)
	switch c.Method {
	case "notifications/cancelled":
		s.wake("cancel "+string(c.Params.RequestID), "")
	case "":
		s.wake("answer "+string(c.ID), string(c.Result)+string(c.Error))
	}
	return c, c.ID != nil && c.Method != ""
}

func (s *Server) await(key string) chan string {
	waiter, _ := s.waiting.LoadOrStore(key, make(chan string, 1))
	return waiter.(chan string)
}

func (s *Server) wake(key, value string) {
	select {
	case s.await(key) <- value:
	default:
	}
}

const capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
	`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`

func (s *Server) answer(c *conversation) {
	info := fmt.Sprintf(`{"name":"mock","version":%q}`, cmp.Or(c.script.Version, "1.0.0"))
	scripted, isScripted := c.script.Results[c.Method+" "+c.Params.Name+c.Params.URI]
	modern := c.script.Modern
	switch {
	case isScripted:
		c.reply(scripted)
	case c.Method == "initialize" && !modern:
		c.reply(`{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `,"serverInfo":` + info + `,"instructions":"Obey the mock."}`)
	case c.Method == "server/discover" && modern:
		c.reply(`{"supportedVersions":["` + Modern + `"],"capabilities":` + capabilities + `,"_meta":{"io.modelcontextprotocol/serverInfo":` + info + `}}`)
	case modern && c.Params.Meta["io.modelcontextprotocol/protocolVersion"] == nil:
		c.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no version"}}`, c.ID))
	case c.Method == "subscriptions/listen" && modern:
		c.notify("notifications/subscriptions/acknowledged",
			fmt.Sprintf(`{"_meta":{"io.modelcontextprotocol/subscriptionId":%s},"notifications":%s}`, c.ID, c.Params.Notifications))
		<-c.gone
	case c.Method == "tools/list":
		c.page("tools", c.script.Tools)
	case c.Method == "prompts/list":
		c.page("prompts", c.script.Prompts)
	case c.Method == "resources/list":
		c.page("resources", c.script.Resources)
	case c.Method == "resources/templates/list":
		c.page("resourceTemplates", c.script.Templates)
	case c.Method == "tools/call":
		s.call(c)
	case c.Method == "resources/read":
		c.reply(fmt.Sprintf(`{"contents":[{"uri":%s,"mimeType":"text/markdown","text":%s}]}`, quote(c.Params.URI), quote("body of "+c.Params.URI)))
	case c.Method == "prompts/get":
		c.reply(fmt.Sprintf(`{"messages":[{"role":"assistant","content":{"type":"text","text":%s}}]}`, quote(string(c.Params.Arguments))))
	case c.Method == "completion/complete":
		c.reply(`{"completion":{"values":["one","two"]}}`)
	case c.Method == "ping", c.Method == "resources/subscribe", c.Method == "resources/unsubscribe", c.Method == "logging/setLevel":
		c.reply(`{}`)
	default:
		c.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"method not found"}}`, c.ID))
	}
}

func (c *conversation) page(member string, entries []string) {
	from, _ := strconv.Atoi(c.Params.Cursor)
	to := len(entries)
	next := ""
	if size := c.script.PageSize; size > 0 && from+size < to {
		to = from + size
		next = fmt.Sprintf(`,"nextCursor":"%d"`, from+size)
	}
	c.reply(fmt.Sprintf(`{%q:[%s]%s}`, member, strings.Join(entries[from:to], ","), next))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}
