package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/shlex"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// Transports by which a server is reached.
const (
	Stdio = "stdio"
	HTTP  = "http"
	SSE   = "sse"
)

// A Server is one entry of a server list, as the file spells it.
// [Server.Expand] fills in its variables.
type Server struct {
	Name     string            `json:"-"` // safe as a folder and on the wire
	Key      string            `json:"-"` // what the file calls it
	Type     string            `json:"type,omitzero"`
	Command  string            `json:"command,omitzero"`
	Args     []Scalar          `json:"args,omitempty"`
	Env      map[string]Scalar `json:"env,omitempty"`
	Cwd      string            `json:"cwd,omitzero"`
	URL      string            `json:"url,omitzero"`
	Headers  map[string]Scalar `json:"headers,omitempty"`
	OAuth    *OAuth            `json:"oauth,omitzero"`
	Disabled bool              `json:"disabled,omitzero"`

	// Fault is why the entry can't be used with its table.
	Fault error `json:"-"`
}

// A Scalar is text that a file may also give as a number or a boolean.
type Scalar string

// UnmarshalJSON keeps a number's digits as they are written.
func (s *Scalar) UnmarshalJSON(value []byte) error {
	switch jsontext.Value(value).Kind() {
	case '"':
		return json.Unmarshal(value, (*string)(s))
	case '0', 't', 'f':
		*s = Scalar(value)
		return nil
	}
	return errors.New("expected text")
}

// Launch is the command line that the table pins.
func (s Server) Launch() []string {
	launch := []string{}
	if s.Command != "" {
		launch = append(launch, s.Command)
	}
	for _, arg := range s.Args {
		launch = append(launch, string(arg))
	}
	return launch
}

// EnvNames lists the variables that the entry sets.
func (s Server) EnvNames() []string {
	return append([]string{}, slices.Sorted(maps.Keys(s.Env))...)
}

// A ServerList is mcp.json.
type ServerList struct {
	File    string
	Servers []Server // in order of name, the disabled ones too
	Vars    Vars

	// Reserved is set under servers_from: bundle, where a table chooses the variables that its server is given.
	Reserved Reserved
}

// Enabled returns the servers that are not disabled.
func (l *ServerList) Enabled() []Server {
	return slices.DeleteFunc(slices.Clone(l.Servers), func(s Server) bool { return s.Disabled })
}

// FindEnabled returns the server with a name, unless it is disabled.
func (l *ServerList) FindEnabled(name string) (server Server, found bool) {
	at := slices.IndexFunc(l.Servers, func(s Server) bool { return s.Name == name && !s.Disabled })
	if at < 0 {
		return Server{}, false
	}
	return l.Servers[at], true
}

// LoadServers reads a server list and the .env beside it.
func LoadServers(file string) (*ServerList, error) {
	text, err := fileutil.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%w; mcpgate init writes one", err)
	}
	var document struct {
		MCPServers map[string]Server `json:"mcpServers"`
		Servers    map[string]Server `json:"servers"`
	}
	if err := DecodeJSONC(file, text, &document); err != nil {
		return nil, err
	}
	if document.MCPServers == nil && document.Servers == nil {
		return nil, fmt.Errorf(`%s: has no "mcpServers" or "servers" object`, file)
	}
	list := &ServerList{File: file}
	var unusable map[string]error
	list.Servers, unusable = NameServers(file, document.MCPServers, document.Servers)
	if len(unusable) > 0 {
		return nil, unusable[slices.Min(slices.Collect(maps.Keys(unusable)))]
	}
	list.Vars, err = LoadVars(file)
	return list, err
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// SafeName turns what people call a server into a name for folders and the wire.
func SafeName(key string) string {
	if !unsafeInName.MatchString(key) {
		return key
	}
	return strings.Trim(unsafeInName.ReplaceAllString(key, "_"), "_")
}

// NameServers checks a file's entries, and gives each its safe name. The errors are by key.
func NameServers(file string, sections ...map[string]Server) (servers []Server, unusable map[string]error) {
	taken := map[string]string{}
	unusable = map[string]error{}
	for _, section := range sections {
		for _, key := range slices.Sorted(maps.Keys(section)) {
			server := section[key]
			server.Key = key
			server.Name = SafeName(key)
			// Folders that differ only in case are one folder on macOS and Windows.
			if other, ok := taken[strings.ToLower(server.Name)]; ok {
				unusable[key] = fmt.Errorf("%s: servers %q and %q would both be called %s: rename one", file, other, key, server.Name)
			} else if err := server.normalize(filepath.Dir(file)); err != nil && !server.Disabled {
				unusable[key] = fmt.Errorf("%s: server %q %w", file, key, err)
			} else {
				servers = append(servers, server)
				taken[strings.ToLower(server.Name)] = key
			}
		}
	}
	slices.SortFunc(servers, func(a, b Server) int { return strings.Compare(a.Name, b.Name) })
	return servers, unusable
}

func (s *Server) normalize(dir string) error {
	if strings.HasPrefix(strings.ToLower(s.Type), "streamable") {
		s.Type = HTTP
	}
	switch {
	case s.Name == "":
		return errors.New("needs a name with a letter from a to z, or a digit")
	case (s.Command == "") == (s.URL == ""):
		return errors.New(`needs either "command" or "url"`)
	case s.Command != "" && s.Type != "" && s.Type != Stdio:
		return fmt.Errorf(`has a command, so its "type" must be "stdio", not %q`, s.Type)
	case s.URL != "" && s.Type != "" && s.Type != HTTP && s.Type != SSE:
		return fmt.Errorf(`has a url, so its "type" must be "http" or "sse", not %q`, s.Type)
	case s.URL != "" && len(s.Args) > 0:
		return errors.New(`has a url, so it takes no "args"`)
	case s.OAuth != nil:
		return s.checkOAuth()
	}
	return s.splitCommand(dir)
}

// splitCommand splits a command that is a whole command line, as Cursor allows.
func (s *Server) splitCommand(dir string) error {
	if len(s.Args) > 0 || !strings.Contains(s.Command, " ") || strings.Contains(s.Command, `\`) {
		return nil
	}
	if _, err := os.Stat(fileutil.Resolve(dir, s.Command)); err == nil {
		return nil
	}
	words, err := shlex.Split(s.Command)
	if err != nil || len(words) == 0 {
		return errors.New(`has a command that can't be split into words: put its arguments in "args"`)
	}
	s.Command = words[0]
	for _, word := range words[1:] {
		s.Args = append(s.Args, Scalar(word))
	}
	return nil
}
