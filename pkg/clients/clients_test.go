package clients

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/config"
)

// A server list gives servers that are safe to name a folder after, or an error that names the file.
func FuzzServerList(f *testing.F) {
	f.Add(`{"mcpServers": {"My Files": {"command": "npx -y a", "env": {"TOKEN": "${env:T:-x}"}}, /* c */ "b": {"url": "https://u:p@a.test/?key=1"},}}`)
	f.Add(`{"servers": {"../a": {"type": "stdio", "command": "a", "args": ["${input:x}", 1]}}, "inputs": [{"id": "x"}]}`)
	f.Add("[mcp_servers.a]\ncommand = \"a\"\nargs = [\"--token\", \"b\"]\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{"list.json", "list.toml"} {
			file, err := parse(path, []byte(text))
			if err != nil {
				if !strings.Contains(fmt.Sprint(err), path) {
					t.Errorf("%v", err)
				}
				continue
			}
			for _, server := range file.Servers {
				_, _ = server.Expand(config.Vars{})
				if server.Name == "" || server.Name != config.SafeName(server.Name) || (server.Command == "") == (server.URL == "") {
					t.Errorf("got %+v", server)
				}
			}
		}
	})
}
