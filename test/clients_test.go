package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// atHome returns an empty project, for a person whose home is home in the scratch folder.
func atHome(t *testing.T) *Project {
	p := Empty(t)
	Must(t, os.Mkdir(filepath.Join(p.Scratch, "home"), 0o755))
	p.Env = []string{"HOME=" + filepath.Join(p.Scratch, "home"), "GIVEN=by-the-host"}
	return p
}

// environmentOf allows a mock's tool get, and returns the variables that the mock runs with.
func environmentOf(p *Project, server string) string {
	p.Run(0, "allow", server+".get", "--risk", "read")
	return p.Run(0, "call", server+".get", "--args", `{"env": true}`).Stdout
}

const reportsItsEnv = `{"name":"get","inputSchema":{"type":"object","properties":{"env":{"type":"boolean"}}}}`

func TestEachClientsOwnSpellingReachesTheServerAndIsRewired(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"home/.gemini/settings.json":             `{"mcpServers": {"s": {"command": "mock", "args": ["SCRIPT"], "env": {"SEEN": "$GIVEN"}}}}`,
		"home/.codeium/windsurf/mcp_config.json": `{"mcpServers": {"s": {"command": "mock", "args": ["SCRIPT"], "env": {"SEEN": "${file:~/value}"}}}}`,
		"home/.config/zed/settings.json":         `{"context_servers": {"s": {"command": {"path": "mock", "args": ["SCRIPT"], "env": {"SEEN": "by-the-host"}}}}}`,
		"app/opencode.json":                      `{"mcp": {"s": {"type": "local", "command": ["mock", "SCRIPT"], "environment": {"SEEN": "{env:GIVEN}"}}}}`,
		"app/.vscode/mcp.json":                   `{"servers": {"s": {"command": "mock", "args": ["SCRIPT"], "env": {"SEEN": "${env:GIVEN}", "ABSENT": null}}}}`,
		"home/.codex/config.toml":                "[mcp_servers.s]\ncommand = 'mock'\nargs = ['SCRIPT']\nenv_vars = ['GIVEN', 'ABSENT']\nenv = {SEEN = 'by-the-host'}\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := atHome(t)
			Must(t, os.WriteFile(filepath.Join(p.Scratch, "home/value"), []byte("by-the-host\n"), 0o600))
			_, file := offering(p, name, text, reportsItsEnv)
			p.Run(0, "init", "--from", file, "--allow-root")
			environment := environmentOf(p, "s")
			Contains(t, environment, "SEEN=by-the-host")
			Lacks(t, environment, "ABSENT")

			Contains(t, p.Run(0, "install", file, "--yes").Stdout, "replaces these entries: s")
			Lacks(t, read(t, file), "mock\"", "mock'")
			Contains(t, p.Run(0, "install", file, "--yes").Stdout, "already")
		})
	}
}

func TestInitStartsNothingThatAClientDisabledOrConfined(t *testing.T) {
	t.Parallel()
	const entry, other = `"command": "mock", "args": ["SCRIPT"]`, `"other": {"command": "mock", "args": ["SCRIPT.other"]}`
	for key, c := range map[string]struct{ file, text string }{
		"sandboxEnabled":     {"app/.vscode/mcp.json", `{"servers": {"s": {` + entry + `, "sandboxEnabled": true}, ` + other + `}}`},
		"mcp.excluded":       {"app/.gemini/settings.json", `{"mcp": {"excluded": ["s"]}, "mcpServers": {"s": {` + entry + `}, ` + other + `}}`},
		"disabledMcpServers": {"home/.claude.json", `{"mcpServers": {"s": {` + entry + `}, ` + other + `}, "projects": {"HERE": {"disabledMcpServers": ["s"]}}}`},
	} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			p := atHome(t)
			script, file := offering(p, c.file, strings.Replace(c.text, "HERE", p.Dir, 1), mock.Tool("get"))
			Must(t, new(mock.Script{Journal: script.Journal + ".other"}).Save(filepath.Join(p.Scratch, "script.other")))
			Contains(t, p.Run(0, "init", "--from", file, "--allow-root").String(), "s: imported as disabled", key, "other: admitted")
			p.Run(0, "install", file, "--yes")
			Contains(t, read(t, file), `"s": {`)
			Equal(t, "the server was never started", isGone(script.Journal), true)
		})
	}
}

func TestInitRefusesACopiedListWithAConfinedServer(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	script, file := offering(p, "copy", `{"servers": {"s": {"command": "mock", "args": ["SCRIPT"], "sandboxEnabled": true}}}`)
	p.Write("mcp.json", read(t, file))
	Contains(t, p.Run(2, "init", "--allow-root").Stderr, "sandboxEnabled", `"disabled": true`)
	Equal(t, "the server was never started", isGone(script.Journal), true)
}

func TestKeysThatTuneAServerAreCarriedOverOrNamed(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	_, file := offering(p, "app/.codex/config.toml", `[mcp_servers.s]
		command = "mock"
		args = ["SCRIPT"]
		tool_timeout_sec = 300
		startup_timeout_sec = 20
		disabled_tools = ["wipe"]
		novel = true`, mock.Tool("get"), mock.Tool("wipe"))
	Contains(t, p.Run(0, "init", "--from", file, "--allow-root").Stderr, "startup_timeout_sec", "disabled_tools", "novel")
	Contains(t, p.Read("policy/servers/s/data.yaml"), "timeout: 5m0s")
	Contains(t, p.Read("mcp.json"), `"cwd": `+JSON(filepath.Join(p.Scratch, "app")))
	p.Run(0, "allow", "s.wipe", "--risk", "write")
	Contains(t, p.Run(0, "install", file, "--yes").Stdout, "Codex hides these tools of s, but the gate will offer them: wipe")
	Contains(t, read(t, file), "tool_timeout_sec = 300")
}

func TestAProjectThatHoldsTheGateKeepsItsSelfContainedServers(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	_, file := offering(p, "copy", `{"mcpServers": {"s": {"command": "mock", "args": ["SCRIPT"]}}}`, mock.Tool("get"))
	p.Write(".mcp.json", read(t, file))
	Contains(t, p.Run(0, "init", "--from", ".mcp.json", "--allow-root").Stderr, "starts in an empty folder", "--config")
	p.Run(0, "allow", "s.get", "--risk", "read")
	Equal(t, "listed", listed(p), []string{"s.get"})
}

func TestAProjectsServersStayInThatProject(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	_, file := offering(p, "home/.claude.json", `{"mcpServers": {"all": {"command": "mock", "args": ["SCRIPT"]}},
		"projects": {"`+p.Dir+`": {"mcpServers": {"s": {"command": "mock", "args": ["SCRIPT"]}}}}}`, mock.Tool("get"))
	settings := "--config=" + filepath.Join(p.Scratch, "gate", "mcpgate.yaml")
	p.Run(0, "init", settings, "--from", file, "--allow-root")
	p.Run(0, "allow", settings, "s.get", "--risk", "read")
	Contains(t, p.Run(0, "install", settings, file, "--yes").Stdout, "s.get")
	rewired := wire.AsObject([]byte(read(t, file)))
	Lacks(t, string(rewired["mcpServers"]), "mcpgate")
	Contains(t, string(rewired.Object("projects")[p.Dir]), `"mcpgate"`, "disabledMcpServers")
}

func TestAHeaderIsLeftForTheServerToExpand(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	bridge := filepath.Join(p.Scratch, "bridge")
	Must(t, os.WriteFile(bridge, []byte("#!/bin/sh\nSEEN=\"$3\" exec mock \"$1\"\n"), 0o755))
	_, file := offering(p, "claude_desktop_config.json", `{"mcpServers": {"s": {"command": "`+bridge+`",
		"args": ["SCRIPT", "--header", "Authorization:${AUTH}"], "env": {"AUTH": "Bearer k7Qm2xV9pLw4Zr8T"}}}}`, reportsItsEnv)
	p.Run(0, "init", "--from", file, "--allow-root")
	Contains(t, environmentOf(p, "s"), "SEEN=Authorization:${AUTH}", "AUTH=Bearer ")
	Lacks(t, p.Read("mcp.json"), "k7Qm2xV9pLw4Zr8T")
}

func TestASecondInstallKeepsWhatTheUserGaveTheGate(t *testing.T) {
	t.Parallel()
	p := atHome(t)
	_, file := offering(p, "app/.vscode/mcp.json", `{"servers": {"s": {"command": "mock", "args": ["SCRIPT"]}}}`, mock.Tool("get"))
	p.Run(0, "init", "--from", file, "--allow-root")
	p.Run(0, "install", file, "--yes")
	Must(t, os.WriteFile(filepath.Join(p.Scratch, "app/.env"), []byte("TOKEN=private\n"), 0o600))
	edited := strings.Replace(read(t, file), `"env": {`, `"envFile": "${workspaceFolder}/.env", "dev": {}, "env": {"KEY": "${input:key}",`, 1)
	Must(t, os.WriteFile(file, []byte(edited), 0o644))

	p.Env = append(p.Env, "PATH=/another:"+os.Getenv("PATH"))
	p.Run(0, "install", file, "--yes")
	Equal(t, "the file", read(t, file), strings.Replace(edited, `"PATH": "`, `"PATH": "/another:`, 1))
}

func TestInstallRefusesALayoutThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	p := New(t)
	const text = `{"amp.mcpServers": {"s": {"command": "mock"}}}`
	p.Write("client.json", text)
	Contains(t, p.Run(2, "install", "client.json", "--yes").Stderr, "can't tell whose file this is")
	Equal(t, "the file", p.Read("client.json"), text)
}

func TestInstallShowsTheNamesOfServersThatAreSlowOrDown(t *testing.T) {
	t.Parallel()
	p := New(t)
	slow := p.Server("slow", "get").Allow("get")
	slow.Delay = 17 * time.Second // a list waits for 15
	slow.SaveScript()
	down := p.Server("down", "get").Allow("get")
	down.Entry["args"] = []string{"${NOT_SET_ANYWHERE}"}
	down.Save()
	p.Write("client.json", `{"mcpServers": {}}`)
	shown, warnings, _ := strings.Cut(p.Run(0, "install", "client.json", "--yes").Stdout, "warning:")
	Contains(t, shown, "slow.get")
	Contains(t, warnings, "down is not running", "may also see: down.get")
}
