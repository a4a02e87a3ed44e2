package harness

import (
	"encoding/json"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/test/mock"
)

// A Transport is a way to reach the mock server.
type Transport struct {
	Name   string
	Path   string // of its URL; "" for stdio
	Modern bool
}

// The transports that can carry notifications. Most tests use Stdio.
var (
	Stdio       = Transport{Name: "stdio"}
	ModernStdio = Transport{Name: "modern stdio", Modern: true}
	LegacyHTTP  = Transport{Name: "http", Path: "/mcp"}
	ModernHTTP  = Transport{Name: "modern http", Path: "/mcp", Modern: true}
	SSE         = Transport{Name: "sse", Path: "/sse"}

	RemoteTransports = []Transport{LegacyHTTP, ModernHTTP, SSE}
	Transports       = append([]Transport{Stdio, ModernStdio}, RemoteTransports...)
)

// A Server is a mock, its entry in mcp.json and its table. After changing one, call Save.
type Server struct {
	mock.Script
	Name   string
	Entry  Map
	Table  Map // nil for none
	Remote *mock.Remote

	project       *Project
	grandchildren []string // that AwaitGrandchild has found
}

// Server adds a stdio server that offers these tools. It is admitted, and no tool is allowed.
func (p *Project) Server(name string, tools ...string) *Server {
	return p.ServerOn(Stdio, name, tools...)
}

// ServerOn is Server for any transport.
func (p *Project) ServerOn(transport Transport, name string, tools ...string) *Server {
	s := &Server{project: p, Name: name, Table: Map{"approved_by": "security@example.com", "tools": Map{}}}
	s.Journal = filepath.Join(p.Scratch, name+".journal")
	s.Modern = transport.Modern
	for _, tool := range tools {
		s.Tools = append(s.Tools, mock.Tool(tool))
	}
	if transport.Path == "" {
		s.Entry = Map{"command": "mock", "args": []string{s.ScriptFile()}}
		s.Table["launch"] = []string{"mock", "*"}
		s.Table["allow_root"] = true
	} else {
		s.Remote = &mock.Remote{Server: mock.New(s.ScriptFile())}
		listener := httptest.NewServer(s.Remote)
		p.T.Cleanup(listener.Close)
		s.Entry = Map{"url": listener.URL + transport.Path}
		s.Table["url"] = listener.URL + transport.Path
	}
	p.servers = append(p.servers, s)
	return s.Save()
}

// Echo adds a server that keeps no journal, and so can take load.
func (p *Project) Echo(name string, echo mock.Echo) *Server {
	s := p.Server(name, "t0")
	listener := httptest.NewServer(echo)
	p.T.Cleanup(listener.Close)
	delete(s.Table, "launch")
	s.Entry = Map{"url": listener.URL}
	s.Table["url"] = listener.URL
	return s.Save()
}

// ScriptFile is the mock's one argument.
func (s *Server) ScriptFile() string { return filepath.Join(s.project.Scratch, s.Name+".script") }

// SaveScript changes the server, and none of the project's files.
func (s *Server) SaveScript() { Must(s.project.T, s.Script.Save(s.ScriptFile())) }

// Save writes the script, mcp.json and the table.
func (s *Server) Save() *Server {
	s.SaveScript()
	entries := Map{}
	for _, server := range s.project.servers {
		entries[server.Name] = server.Entry
	}
	s.project.Write("mcp.json", JSON(Map{"mcpServers": entries}))
	if table := "policy/servers/" + s.Name; s.Table == nil {
		Must(s.project.T, os.RemoveAll(s.project.Path(table)))
	} else {
		s.project.Write(table+"/data.json", JSON(s.Table))
	}
	return s
}

// Pin returns the pin of the definition with this name.
func (s *Server) Pin(definitions []string, name string) string {
	for _, definition := range definitions {
		var named struct{ Name string }
		if json.Unmarshal([]byte(definition), &named) == nil && named.Name == name {
			pin, err := mock.Pin(definition)
			Must(s.project.T, err)
			return pin
		}
	}
	s.project.T.Fatalf("%s does not offer %s", s.Name, name)
	return ""
}

// Filed puts orders in a file, and returns orders to follow those. The gate then never sees them as arguments.
func (s *Server) Filed(orders mock.Orders) mock.Orders {
	file := filepath.Join(s.project.Scratch, s.Name+".orders")
	Must(s.project.T, os.WriteFile(file, []byte(JSON(orders)), 0o644))
	return mock.Orders{From: file}
}

// Allow adds a row that reads and takes any arguments, but for the given settings.
func (s *Server) Allow(tool string, settings ...Map) *Server {
	row := Map{"risk": "read", "pin": s.Pin(s.Tools, tool), "schema": Map{"type": "object"}}
	for _, setting := range settings {
		maps.Copy(row, setting)
	}
	s.Table["tools"].(Map)[tool] = row
	return s.Save()
}

// Heard returns the journal's lines that have a part.
func (s *Server) Heard(part string) []string {
	text, _ := os.ReadFile(s.Journal) // there is none until the server hears something
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool { return !strings.Contains(line, part) })
}

// Calls returns the tool calls that reached the server.
func (s *Server) Calls() []string { return s.Heard(`"method":"tools/call"`) }

// Got checks how many tool calls reached the server.
func (s *Server) Got(calls int) {
	s.project.T.Helper()
	Equal(s.project.T, "calls that reached "+s.Name, len(s.Calls()), calls)
}

// Untouched checks that the server was never started or contacted.
func (s *Server) Untouched() {
	s.project.T.Helper()
	Equal(s.project.T, "what "+s.Name+" heard", s.Heard(""), nil)
}

// Processes returns the ids of the processes that the server has had.
func (s *Server) Processes() (ids []string) {
	for _, line := range s.Heard("started ") {
		if id, ok := strings.CutPrefix(line, "started "); ok {
			ids = append(ids, strings.TrimSpace(id))
		}
	}
	return ids
}

// Running returns the ids of the mock's processes that run now. Unlike those of Processes, which stand for a whole
// sandbox, they are the ones to send a signal to.
func (s *Server) Running() []string { return processesOf(s.project.T, "mock "+s.ScriptFile()) }

// AwaitGrandchild returns the id of the one that the latest process has started.
func (s *Server) AwaitGrandchild() string {
	var ids []string
	Eventually(s.project.T, "the grandchild runs", func() bool {
		ids = slices.DeleteFunc(processesOf(s.project.T, "tail -f "+s.Grandchild), func(id string) bool { return slices.Contains(s.grandchildren, id) })
		return len(ids) > 0
	})
	s.grandchildren = append(s.grandchildren, ids...)
	return ids[0]
}

// processesOf finds processes by their whole command line. The id that one gives for itself holds only in its sandbox.
func processesOf(t testing.TB, commandLine string) (ids []string) {
	listing, err := exec.Command("ps", "-A", "-ww", "-o", "pid=,args=").Output()
	Must(t, err)
	for line := range strings.Lines(string(listing)) {
		if id, args, _ := strings.Cut(strings.TrimSpace(line), " "); strings.TrimSpace(args) == commandLine {
			ids = append(ids, id)
		}
	}
	return ids
}
