package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// offering returns a mock outside any project, with SCRIPT standing for its argument in the client's file.
func offering(p *Project, clientFile, text string, tools ...string) (script *mock.Script, path string) {
	script, path = &mock.Script{Journal: filepath.Join(p.Scratch, "journal"), Tools: tools}, filepath.Join(p.Scratch, clientFile)
	Must(p.T, script.Save(filepath.Join(p.Scratch, "script")))
	Must(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(p.T, os.WriteFile(path, []byte(strings.ReplaceAll(text, "SCRIPT", filepath.Join(p.Scratch, "script"))), 0o644))
	return script, path
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

var clientFiles = map[string]string{
	"claude.json": "\ufeff{\r\n \"theme\": \"unrelated\",\r\n \"mcpServers\": {\"My Files\": {\"command\": \"mock\", \"args\": [\"SCRIPT\"], \"env\": {\"PORT\": \"1\"}}}\r\n}\r\n",
	"cursor.json": `{"mcpServers": {"My Files": {"command": "mock SCRIPT", "env": {"PORT": 1}, "autoApprove": []}}, "unrelated": 1}`,
	".vscode/mcp.json": `{ // unrelated
		"inputs": [],
		"servers": {
			"My Files": {"type": "stdio", "command": "mock", "args": ["${workspaceFolder}/script"], "env": {"PORT": "1",},},
		},
	}`,
	"settings.json": `{"mcp": {"servers": {"My Files": {"command": "mock", "args": ["SCRIPT"], "env": {"PORT": "1"}}}}, "unrelated": 1}`,
	"codex.toml":    "model = 'unrelated'\n\n[mcp_servers.\"My Files\"]\ncommand = 'mock'\nargs = [\n  'SCRIPT',\n]\n\n[mcp_servers.\"My Files\".env]\nPORT = '1'\n",
}

func TestFromAnyClientsFileToAGatedClient(t *testing.T) {
	t.Parallel()
	for name, text := range clientFiles {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := Empty(t)
			_, file := offering(p, name, text, mock.Tool("get"), mock.Tool("wipe"))
			before, script := read(t, file), filepath.Join(p.Scratch, "script")
			Contains(t, p.Run(0, "init", "--from", file, "--allow-root").Stderr, "My_Files: mock "+script)
			cwd := ""
			if name == ".vscode/mcp.json" { // a project's own file
				cwd = `,"cwd":` + JSON(p.Scratch)
			}
			Equal(t, "mcp.json", strings.Join(strings.Fields(strings.Replace(p.Read("mcp.json"), `"type": "stdio",`, "", 1)), ""),
				`{"mcpServers":{"My_Files":{"command":"mock","args":["`+script+`"],"env":{"PORT":"1"}`+cwd+`}}}`)
			Equal(t, "allowed at first", listed(p), nil)
			Contains(t, p.Run(0, "snapshot", "My Files").Stdout, "My_Files: 2 tools; no change")
			Contains(t, p.Run(0, "accept", "My Files").Stdout, "My_Files has nothing to accept")
			p.Run(0, "allow", "My_Files.get", "--risk", "read")

			Contains(t, p.Run(2, "install", file).String(), "My_Files.get", "--yes")
			Equal(t, "the file, without consent", read(t, file), before)
			Lacks(t, p.Run(0, "install", file, "--yes").Stdout, "wipe")
			after := read(t, file)
			Contains(t, after, "unrelated", p.Path("mcpgate.yaml"))
			Lacks(t, after, "My Files")
			backups, _ := filepath.Glob(file + ".mcpgate-backup*")
			Equal(t, "the backup", read(t, backups[0]), before)
			Contains(t, p.Run(0, "install", file, "--yes").Stdout, "already")
		})
	}
}

func TestTheInstalledEntryWorksFromAnywhere(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	_, file := offering(p, "client.json", `{"mcpServers": {"s": {"command": "mock", "args": ["SCRIPT"]}, "broken": {"command": "no-such-program"}}}`, mock.Tool("get"))
	Contains(t, p.Run(0, "init", "--from", file, "--allow-root").Stdout, "broken: not admitted", "no-such-program", "s: admitted")
	p.Run(0, "allow", "s.get", "--risk", "read")
	p.Write("other.json", `{"mcpServers": {"s": {"command": "a-namesake"}}}`)
	Contains(t, p.Run(0, "install", "other.json", "--yes").Stdout, "not admitted them: s")
	Contains(t, p.Run(0, "install", file, "--yes").Stdout, "still reachable around the gate", "broken")

	entry := wire.AsObject([]byte(read(t, file))).Object("mcpServers").Object("mcpgate")
	desktop := p.Command(entry.String("command"), "run", "--config", p.Path("mcpgate.yaml"))
	Equal(t, "args", JSON(entry["args"]), JSON(desktop.Args[1:]))
	desktop.Dir, desktop.Env = "/", []string{"PATH=" + entry.Object("env").String("PATH")}
	desktop.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	out, err := desktop.Output()
	Must(t, err)
	Contains(t, string(out), "s__get")
}

func TestInitWritesAProjectThatPassesAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	remote := New(t).ServerOn(LegacyHTTP, "remote", "get")
	_, file := offering(p, "client.json", `{"mcpServers": {
		"local": {"command": "mock", "args": ["SCRIPT", "--api-key", "secret-in-args", "--config", "{\"token\": \"secret-in-json\"}"], "env": {"Api_Token": "secret-in-env", "B_TOKEN": "${B_TOKEN:-secret-in-default}"}},
		"acme.tools": {"url": "`+remote.Entry["url"].(string)+`?v=2&key=secret-in-url", "headers": {"Authorization": "Bearer secret-in-header"}},
		"socket": {"type": "ws", "url": "ws://a.test"},
		"unset": {"command": "mock", "args": ["${input:the-token}"]}}}`,
		`{"name":"get","description":"Uses secret-in-env.","inputSchema":{"type":"object"}}`)
	p.Write(".gitignore", "mine")
	p.Write(".env", "MINE=1\n")
	out := p.Run(0, "init", "--from", file, "--allow-root").String()
	Contains(t, out, "local: admitted", "acme_tools: admitted", "${THE_TOKEN} is not set", `"socket" has a url`)
	Contains(t, remote.Heard("POST")[0], "?v=2&key=secret-in-url", "Bearer secret-in-header")
	Contains(t, p.Read(".env"), "MINE=1", "secret-in-args")
	info, err := os.Stat(p.Path(".env"))
	Must(t, err)
	Equal(t, "the mode of .env", info.Mode().Perm(), 0o600)

	p.Run(0, "test")
	p.PassesStockOPA()
	p.Write("client.json", read(t, file))
	p.Write(".gitignore", p.Read(".gitignore")+"/client.json\n")
	p.Exec(Need(t, "git"), "init")
	out += p.Run(0, "install", "client.json", "--yes").String() + p.Run(0, "list", "--all").String() + p.Run(0, "snapshot", "local", "acme_tools").String()
	p.Exec("git", "add", "-A")
	tracked := p.Exec("git", "diff", "--cached").Stdout
	Contains(t, tracked, "mcp.json", "+mine\n")
	Lacks(t, out+tracked+p.AuditText(), "secret-in")

	table := p.Read("policy/servers/local/data.yaml")
	Contains(t, p.Run(2, "init", "--from", file, "--allow-root").Stderr, "overwrites nothing")
	Equal(t, "the table", p.Read("policy/servers/local/data.yaml"), table)
}

func TestInitPinsWhatFloats(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	for name, body := range map[string]string{
		"npm": `echo '["1.0.0", "1.2.3"]'`, "uv": `echo "$(cat)==4.5"`, "npx": `exec mock "$3"`, "uvx": `exec mock "$2"`, "docker": `touch ran-docker`,
	} {
		Must(t, os.WriteFile(filepath.Join(p.Scratch, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	}
	p.Env = []string{"PATH=" + p.Scratch + ":" + os.Getenv("PATH")}
	_, file := offering(p, "client.json", `{"mcpServers": {
		"node": {"command": "npx", "args": ["-y", "@acme/server@^1", "SCRIPT"]},
		"python": {"command": "uvx", "args": ["acme-server", "SCRIPT"]},
		"image": {"command": "docker", "args": ["run", "-i", "acme/server"]}}}`, mock.Tool("get"))
	Contains(t, p.Run(0, "init", "--from", file, "--allow-root").Stdout, "image: not admitted: acme/server floats", "image:1.2.3")
	Contains(t, p.Read("mcp.json"), "@acme/server@1.2.3", "acme-server==4.5")
	Lacks(t, p.Exec("ls").Stdout, "ran-docker")
	p.Run(0, "test")
}

func TestInitStartsNothingAsRootUnasked(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	t.Parallel()
	p := Empty(t)
	script, file := offering(p, "client.json", clientFiles["cursor.json"], mock.Tool("get"))
	Contains(t, p.Run(2, "init", "--from", file).Stderr, "--run-as", "--allow-root")
	Equal(t, "the server was never started", isGone(script.Journal), true)
	Equal(t, "files", p.Exec("ls", "-A").Stdout, "")
	p.Run(0, "init", "--from", file, "--run-as", "nobody")
	Contains(t, p.Run(0, "list", "--all").Stdout, "My_Files.get")
}
