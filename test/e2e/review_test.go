//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestARealBumpTurnsStockOPARed(t *testing.T) {
	Need(t, "npx")
	p := Empty(t)
	p.Write("client.json", `{"mcpServers": {"browser": {"command": "npx", "args": ["-y", "@playwright/mcp@0.0.40"]}}}`)
	p.Run(0, "init", "--from", "client.json", "--allow-root")
	p.Run(0, "allow", "browser.browser_navigate", "browser.browser_snapshot", "--risk", "read")
	p.Run(0, "test", "--update")
	Equal(t, "stock OPA's exit code", p.OPATest().Code, 0)

	p.Replace("mcp.json", "0.0.40", "0.0.83")
	p.Run(0, "snapshot")
	red := p.OPATest()
	Equal(t, "stock OPA's exit code", red.Code, 2)
	Equal(t, "new names", strings.Count(red.String(), "has no verdict"), 5)
	Contains(t, red.String(), "browser.browser_run_code_unsafe: has no verdict")
	Contains(t, p.Run(0, "diff").Stdout, "New names (5)", "browser.browser_snapshot")

	p.Run(0, "accept", "browser")
	Equal(t, "stock OPA's exit code", p.OPATest().Code, 0)
	module(t, "")
	answers := drive(p, "legacy", step{Do: "listTools"}, callTool("browser__browser_run_code_unsafe", Map{"code": "1"}))
	Contains(t, answers[0], "browser__browser_navigate")
	Lacks(t, answers[0], "run_code")
	Contains(t, answers[1], "host_denied: not_available")
}

func TestGettingStarted(t *testing.T) {
	Need(t, "npx")
	p := Empty(t)
	page := Page(t, "docs/getting-started.md")
	client := filepath.Join(p.Scratch, "client.json")
	adapt := strings.NewReplacer("~/.cursor/mcp.json", client, "/srv/docs", filepath.Join(p.Scratch, "docs"))
	Must(t, os.Mkdir(filepath.Join(p.Scratch, "docs"), 0o755))
	Must(t, os.WriteFile(client, []byte(adapt.Replace(Code(page, "json"))), 0o644))
	first, second, _ := strings.Cut(adapt.Replace(page), "## A second server")
	unattended := strings.NewReplacer("init --from", "init --allow-root --from", "$ mcpgate snapshot", "$ mcpgate snapshot --allow-root",
		"$ mcpgate accept", "$ mcpgate accept --allow-root", "$ mcpgate install", "$ mcpgate install --yes")
	Equal(t, "at most five commands", p.Transcript(unattended.Replace(Code(first, "console"))) <= 5, true)
	p.Replace("mcp.json", `"mcpServers": {`, `"mcpServers": {`+Code(second, "jsonc"))
	p.Transcript(unattended.Replace(Code(second, "console")))
}
