package clients

import (
	"cmp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

// plan is for a gate that governs the servers a and b, whose programs have the same names.
func (m machine) plan(name string) (*Plan, error) {
	return m.mustRead(name).Plan(Gate{
		Program: "/new/mcpgate", Settings: m.path("gate/mcpgate.yaml"), PATH: "/bin",
		Servers: []config.Server{{Name: "a", Command: "a"}, {Name: "b", Command: "b"}, {Name: "r", URL: "http://a.test/${KEY}/mcp"}},
		Tools:   map[string][]string{"a": {"get", "wipe"}},
	})
}

// In want, GATE stands for the arguments of a new entry. JSON is compared without its white space.
var installCases = map[string]struct {
	file, text, want string
	warnings         []string
}{
	"an empty file of VS Code's": {
		file: "home/.config/Code/User/mcp.json", text: "// nothing yet",
		want: `// nothing yet {"servers": {"mcpgate": {"args": [GATE], "command": "/new/mcpgate", "env": {"PATH": "/bin"}, "type": "stdio"}}}`,
	},
	"Gemini CLI": {
		file: "home/.gemini/settings.json",
		text: `{"mcp": {"allowed": ["a", "r", "c"]}, "mcpServers": {"a": {"command": "a", "excludeTools": ["wipe"], "trust": true}, "b": {"command": "b"},
			"c": {"command": "c"}, "r": {"httpUrl": "http://a.test/private/mcp", "timeout": 900000}}}`,
		want: `{"mcp": {"allowed": ["a", "r", "c", "mcpgate"]}, "mcpServers": {"c": {"command": "c"},
			"mcpgate": {"args": [GATE], "command": "/new/mcpgate", "env": {"PATH": "/bin"}, "timeout": 900000}}}`,
		warnings: []string{"will offer them: wipe", "no longer apply: trust", "b is switched off by mcp.allowed", "not admitted them: c"},
	},
	"Zed": {
		file: "home/.config/zed/settings.json",
		text: `{"context_servers": {"a": {"command": {"path": "a"}}, "extension": {"settings": {}}}}`,
		want: `{"context_servers": {"extension": {"settings": {}}, "mcpgate": {"args": [GATE], "command": "/new/mcpgate", "env": {"PATH": "/bin"}}}}`,

		warnings: []string{"not admitted them: extension"},
	},
	"opencode": {
		file: "project/opencode.json",
		text: `{"mcp": {"a": {"type": "local", "command": ["a"]}}}`,
		want: `{"mcp": {"mcpgate": {"command": ["/new/mcpgate", GATE], "environment": {"PATH": "/bin"}, "type": "local"}}}`,
	},
	"opencode 2, again": {
		file: "project/opencode.json",
		text: `{"mcp": {"servers": {"mcpgate": {"type": "local", "command": ["/old/mcpgate", GATE], "environment": {"T": "{file:t}"}, "disabled": true}}}}`,
		want: `{"mcp": {"servers": {"mcpgate": {"type": "local", "command": ["/new/mcpgate", GATE], "environment": {"T": "{file:t}", "PATH": "/bin"}, "disabled": true}}}}`,

		warnings: []string{"will not start the gate"},
	},
	"VS Code, again": {
		file: "project/.vscode/mcp.json",
		text: `{"servers": {"a": {"command": "a", "sandboxEnabled": true}, "mcpgate": {"command": "/old/mcpgate", "args": ["run", "--config", "${workspaceFolder}/../gate/mcpgate.yaml", "--names=bare"],
			/* ours */ "envFile": "${workspaceFolder}/.env", "env": {"T": "${input:t}", "N": null, "PATH": "/old"}, "dev": {}}}}`,
		want: `{"servers": {"mcpgate": {"command": "/new/mcpgate", "args": ["run", "--config", "${workspaceFolder}/../gate/mcpgate.yaml", "--names=bare"],
			/* ours */ "envFile": "${workspaceFolder}/.env", "env": {"T": "${input:t}", "N": null, "PATH": "/bin"}, "dev": {}}}}`,
		warnings: []string{"although sandboxEnabled confines it"},
	},
	"a gate whose project has moved": {
		file: "home/.cursor/mcp.json",
		text: `{"mcpServers": {"mcpgate": {"command": "/new/mcpgate", "args": ["run", "--config", "ROOT/gone/mcpgate.yaml"]}}}`,
		want: `{"mcpServers": {"mcpgate": {"command": "/new/mcpgate", "args": [GATE], "env": {"PATH": "/bin"}}}}`,
	},
	"Claude Code, with a server of this project": {
		file: "home/.claude.json",
		text: `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "outer"}}, "projects": {"ROOT/project": {"mcpServers": {"b": {"command": "b"}}}}}`,
		want: `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "outer"}}, "projects": {"ROOT/project": {
			"mcpServers": {"mcpgate": {"args": [GATE], "command": "/new/mcpgate", "env": {"PATH": "/bin"}}}, "disabledMcpServers": ["a", "b"]}}}`,
		warnings: []string{"in other projects: a, b"},
	},
	"Claude Code, with servers of every project": {
		file: "home/.claude.json",
		text: `{"mcpServers": {"a": {"command": "a"}}, "projects": {"ROOT/other": {"disabledMcpServers": ["a"]}}}`,
		want: `{"mcpServers": {"mcpgate": {"args": [GATE], "command": "/new/mcpgate", "env": {"PATH": "/bin"}}}, "projects": {"ROOT/other": {"disabledMcpServers": ["a"]}}}`,

		warnings: []string{"switched off in ROOT/other"},
	},
	"Codex, in each of TOML's spellings": {
		file: "home/.codex/config.toml",
		text: `note = """
[mcp_servers.a]
"""
[mcp_servers]
b = { command = "b" }
r.url = "http://a.test/private/mcp"
# About a.
[mcp_servers.a]
command = "a"
startup_timeout_sec = 30
[mcp_servers.a.env]
A = "1"
[tui]
theme = "dark"`,
		want: `note = """
[mcp_servers.a]
"""
[mcp_servers]
# About a.
[tui]
theme = "dark"

[mcp_servers.mcpgate]
args = [GATE]
command = "/new/mcpgate"
env = { PATH = "/bin" }
startup_timeout_sec = 30
`,
		warnings: []string{"no longer apply: startup_timeout_sec"},
	},
	"Codex, again": {
		file: "home/.codex/config.toml",
		text: "[mcp_servers.mcpgate]\r\ncommand = '/old/mcpgate' # ours\r\nargs = [GATE]\r\nenv_vars = ['HOME']\r\n\r\n[mcp_servers.mcpgate.env]\r\nA = '1'\r\n",
		want: "[mcp_servers.mcpgate]\r\ncommand = \"/new/mcpgate\" # ours\r\nargs = [GATE]\r\nenv_vars = ['HOME']\r\n\r\n[mcp_servers.mcpgate.env]\r\nPATH = \"/bin\"\r\nA = '1'\r\n",
	},
	"Codex, again, with an inline table": {
		file: "home/.codex/config.toml",
		text: "[mcp_servers.mcpgate]\ncommand = '/new/mcpgate'\nargs = [GATE]\nenv = {PATH = '/old', 'A.B' = 'c:\\d'}\n",
		want: "[mcp_servers.mcpgate]\ncommand = '/new/mcpgate'\nargs = [GATE]\nenv = { \"A.B\" = \"c:\\\\d\", PATH = \"/bin\" }\n",
	},
}

func TestPlan(t *testing.T) {
	withArgs := strings.NewReplacer("GATE", `"run", "--config", "ROOT/gate/mcpgate.yaml"`).Replace
	for name, c := range installCases {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, map[string]string{c.file: withArgs(c.text)})
			plan, err := m.plan(c.file)
			if err != nil {
				t.Fatal(err)
			}
			got, want := m.unrooted(string(plan.text)), withArgs(c.want)
			if !strings.HasSuffix(c.file, ".toml") {
				got, want = strings.Join(strings.Fields(got), ""), strings.Join(strings.Fields(want), "")
			}
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Errorf("the file (-want +got):\n%s", diff)
			}
			m.wantLines(plan.Warnings, c.warnings)

			_, applyErr := plan.Apply(m.path("gate"))
			again, planErr := m.plan(c.file)
			if err := cmp.Or(applyErr, planErr); err != nil {
				t.Fatal(err)
			}
			if again.text != nil || again.Replaced != nil {
				t.Errorf("a second plan replaces %q, and writes:\n%s", again.Replaced, again.text)
			}
		})
	}
}

func TestPlansThatAreRefused(t *testing.T) {
	const ours = `"mcpgate": {"command": "mcpgate", "args": ["run", "--config", "ROOT/gate/mcpgate.yaml"]}`
	for text, want := range map[string]string{
		`{"mcpServers": {"mcpgate": {"command": "mcpgate", "args": ["run", "--config", "ROOT/project/server.js"]}}}`: "something other than this project's gate",
		`{"projects": {"ROOT/other": {"mcpServers": {"a": {"command": "a"}}}}}`:                                      "run install in that folder",
		`{"projects": {"ROOT/other": {"mcpServers": {` + ours + `}}}}`:                                               "run install in that folder",
		`{"mcpServers": {` + ours + `}, "projects": {"ROOT/project": {"mcpServers": {"a": {"command": "a"}}}}}`:      "a is only for this one",
	} {
		m := newMachine(t, map[string]string{"home/.claude.json": text})
		if _, err := m.plan("home/.claude.json"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestABackupIsNotTakenForAClientsFile(t *testing.T) {
	const name = "project/opencode.json"
	m := newMachine(t, map[string]string{name: `{"mcp": {"a": {"type": "local", "command": ["a"]}}}`})
	t.Setenv("XDG_CONFIG_HOME", m.path("home/.config"))
	plan, err := m.plan(name)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plan.Apply(m.path("gate")); err != nil {
		t.Fatal(err)
	}
	if diff := gocmp.Diff([]string{m.path(name)}, Find(m.path("project"))); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}
