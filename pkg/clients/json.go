package clients

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/subosito/gotenv"
	"github.com/tailscale/hujson"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// jsonFormat is every client but Codex.
type jsonFormat struct{}

type jsonEntry struct {
	config.Server
	EnvFile string `json:"envFile"`
}

type jsonSections struct {
	MCPServers map[string]jsonEntry `json:"mcpServers"`
	Servers    map[string]jsonEntry `json:"servers"`
}

func (jsonFormat) entries(f *File) (sections []map[string]config.Server, err error) {
	var file struct {
		jsonSections
		MCP      jsonSections            `json:"mcp"`      // VS Code's settings.json
		Projects map[string]jsonSections `json:"projects"` // Claude Code's ~/.claude.json
	}
	if len(bytes.TrimSpace(f.text)) == 0 {
		f.text = []byte("{}\n")
	}
	if err := config.DecodeJSONC(f.Path, f.text, &file); err != nil {
		return nil, err
	}
	here, _ := os.Getwd()
	for dir, project := range file.Projects {
		for key := range project.MCPServers {
			if dir != here {
				f.elsewhere = append(f.elsewhere, key+" in "+dir)
			}
		}
	}
	if slices.Sort(f.elsewhere); f.elsewhere != nil {
		f.Notes = append(f.Notes, "left out, as they belong to other projects: "+strings.Join(f.elsewhere, ", "))
	}
	for key := range file.Projects[here].MCPServers {
		delete(file.MCPServers, key) // the project's own wins
	}
	for _, entries := range []map[string]jsonEntry{file.MCPServers, file.Servers, file.MCP.Servers, file.Projects[here].MCPServers} {
		section := map[string]config.Server{}
		for key, entry := range entries {
			if section[key], err = f.withEnvFile(entry); err != nil {
				return nil, fmt.Errorf("%s: server %q: %w", f.Path, key, err)
			}
		}
		sections = append(sections, section)
	}
	return sections, nil
}

func (f *File) withEnvFile(entry jsonEntry) (config.Server, error) {
	server := entry.Map(strings.Clone)
	if entry.EnvFile == "" {
		return server, nil
	}
	path := f.translate(config.Server{Cwd: entry.EnvFile}).Cwd
	variables, err := gotenv.Read(path)
	if err != nil {
		return server, fmt.Errorf("its envFile %s is missing, or has a line that is not NAME=value", path)
	}
	for name, value := range variables {
		if _, set := server.Env[name]; !set {
			server.Env[name] = config.Scalar(value)
		}
	}
	return server, nil
}

func (jsonFormat) rewire(f *File, remove []string, gate config.Server) ([]byte, error) {
	root, err := hujson.Parse(append(bytes.TrimRight(bytes.Clone(f.text), "\n"), '\n'))
	if err != nil {
		return nil, err
	}
	here, _ := os.Getwd()
	var home string
	for _, section := range []string{string(jsontext.Pointer("/projects").AppendToken(here)) + "/mcpServers", "/mcp/servers", "/servers", "/mcpServers"} {
		if found := root.Find(section); found != nil && found.Value.Kind() == '{' {
			servers := found.Value.(*hujson.Object)
			before := len(servers.Members)
			deleteMembers(servers, remove)
			if home == "" || len(servers.Members) < before || !strings.HasPrefix(section, "/projects") && before > 0 {
				home = section
			}
		}
	}
	if home == "" {
		if home = "/mcpServers"; strings.Contains(f.Path, ".vscode") {
			home = "/servers"
		}
		addMember(root.Value.(*hujson.Object), home[1:], []byte("{}"), indentUnit(f.text), 1)
	}
	if strings.HasSuffix(home, "/servers") {
		gate.Type = config.Stdio // VS Code asks for it
	}
	unit, depth := indentUnit(f.text), strings.Count(home, "/")+1
	entry, err := json.Marshal(gate, json.Deterministic(true), jsontext.WithIndent(unit), jsontext.WithIndentPrefix(strings.Repeat(unit, depth)))
	if err != nil {
		return nil, err
	}
	addMember(root.Find(home).Value.(*hujson.Object), gateKey, entry, unit, depth)
	return root.Pack(), nil
}

// deleteMembers keeps the comments that stood above a member that goes.
func deleteMembers(object *hujson.Object, keys []string) {
	var comments hujson.Extra
	var kept []hujson.ObjectMember
	for _, member := range object.Members {
		if slices.Contains(keys, member.Name.Value.(hujson.Literal).String()) {
			comments = append(comments, bytes.TrimRight(member.Name.BeforeExtra, " \t\r\n")...)
			continue
		}
		member.Name.BeforeExtra, comments = beforeLine(comments, member.Name.BeforeExtra), nil
		kept = append(kept, member)
	}
	object.Members, object.AfterExtra = kept, beforeLine(comments, object.AfterExtra)
}

func beforeLine(comments, space hujson.Extra) hujson.Extra {
	if len(comments) > 0 && !bytes.Contains(space, []byte("\n")) {
		comments = append(comments, '\n')
	}
	return append(comments, space...)
}

func addMember(object *hujson.Object, name string, value []byte, unit string, depth int) {
	parsed, _ := hujson.Parse(value) // it comes straight from an encoder
	parsed.BeforeExtra = hujson.Extra(" ")
	key := hujson.Value{BeforeExtra: hujson.Extra("\n" + strings.Repeat(unit, depth)), Value: hujson.Literal(wire.JSON(name))}
	object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: parsed})
	if !bytes.Contains(object.AfterExtra, []byte("\n")) {
		object.AfterExtra = append(object.AfterExtra, "\n"+strings.Repeat(unit, depth-1)...)
	}
}

func indentUnit(text []byte) string {
	for line := range strings.Lines(string(text)) {
		if rest := strings.TrimLeft(line, " \t"); rest != line && strings.TrimSpace(rest) != "" {
			return line[:len(line)-len(rest)]
		}
	}
	return "  "
}
