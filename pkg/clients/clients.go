// Package clients reads and rewires the files in which MCP clients list their
// servers: those of Claude Desktop, Claude Code, Cursor, VS Code and Codex.
package clients

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/config"
)

// A File is one client's configuration.
type File struct {
	Path    string
	Servers []config.Server // in mcp.json's terms
	Notes   []string        // what did not carry over by itself

	text      []byte
	elsewhere []string
	unusable  []string
	format    format
}

// A format knows one syntax of file.
type format interface {
	// entries returns the servers by section, in the client's own terms.
	entries(f *File) ([]map[string]config.Server, error)
	// rewire returns the text without the entries that have these keys, and with the gate's.
	rewire(f *File, remove []string, gate config.Server) ([]byte, error)
}

// Read reads a client's file. Of Claude Code's projects, it reads the one in the current folder.
func Read(path string) (*File, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := config.ReadText(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path string, text []byte) (*File, error) {
	f := &File{Path: path, text: text, format: jsonFormat{}}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		f.format = codexFormat{}
	}
	sections, err := f.format.entries(f)
	if err != nil {
		return nil, err
	}
	servers, unusable := config.NameServers(path, sections...)
	f.Servers, f.unusable = servers, slices.Sorted(maps.Keys(unusable))
	for _, key := range f.unusable {
		f.Notes = append(f.Notes, "left out: "+unusable[key].Error())
	}
	for i := range f.Servers {
		f.Servers[i] = f.translate(f.Servers[i])
	}
	return f, nil
}

// workspace is the folder that an editor has open, where its servers start.
func (f *File) workspace() string {
	dir := filepath.Dir(f.Path)
	if slices.Contains([]string{".vscode", ".cursor", ".codex"}, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// translate replaces what only the client could fill in.
func (f *File) translate(server config.Server) config.Server {
	home, _ := os.UserHomeDir()
	known := map[string]string{
		"workspaceFolder": f.workspace(), "workspaceFolderBasename": filepath.Base(f.workspace()), "userHome": home,
		"pathSeparator": string(filepath.Separator), "/": string(filepath.Separator),
	}
	// A person's own file applies to whichever folder they open. That must not become their whole home.
	personal := f.workspace() == home || filepath.Base(f.workspace()) == "User"
	if personal {
		delete(known, "workspaceFolder")
		delete(known, "workspaceFolderBasename")
	}
	server = server.Map(func(text string) string {
		return config.Reference.ReplaceAllStringFunc(text, func(reference string) string {
			name := config.Reference.FindStringSubmatch(reference)[1]
			if id, ok := strings.CutPrefix(name, "input:"); ok {
				f.Notes = append(f.Notes, fmt.Sprintf("%s: the editor asked for %s; put its value in .env as %s", server.Name, id, config.VariableName(id)))
				return "${" + config.VariableName(id) + "}"
			}
			if value, ok := known[name]; ok {
				return value
			}
			if strings.HasPrefix(name, "workspaceFolder") {
				f.Notes = append(f.Notes, fmt.Sprintf("%s: the editor filled in %s; write the folder that you mean in mcp.json", server.Name, reference))
			}
			return reference
		})
	})
	isRelative := func(word string) bool {
		_, err := os.Stat(filepath.Join(f.workspace(), word))
		return !personal && word != "" && !filepath.IsAbs(word) && err == nil
	}
	if server.Cwd != "" && !strings.HasPrefix(server.Cwd, "$") || server.Cwd == "" && slices.ContainsFunc(server.Launch(), isRelative) {
		server.Cwd = config.Resolve(f.workspace(), server.Cwd)
	}
	return server
}

// IsGate reports whether an entry runs mcpgate itself.
func IsGate(server config.Server) bool {
	program := strings.TrimSuffix(filepath.Base(server.Command), ".exe")
	return (program == "mcpgate" || server.Key == gateKey) && slices.Contains(server.Args, "run")
}
