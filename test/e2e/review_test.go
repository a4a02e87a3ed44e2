//go:build e2e

package e2e

import (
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
	p.PassesStockOPA()

	p.Replace("mcp.json", "0.0.40", "0.0.83")
	p.Run(0, "snapshot")
	red := p.OPATest()
	Equal(t, "stock OPA's exit code", red.Code, 2)
	Equal(t, "new names", strings.Count(red.String(), "has no verdict"), 5)
	Contains(t, red.String(), "browser.browser_run_code_unsafe: has no verdict")
	Contains(t, p.Run(0, "diff").Stdout, "New names (5)", "browser.browser_snapshot")

	p.Run(0, "accept", "browser")
	p.PassesStockOPA()
	module(t, "")
	answers := drive(p, "legacy", step{Do: "listTools"}, callTool("browser__browser_run_code_unsafe", Map{"code": "1"}))
	Contains(t, answers[0], "browser__browser_navigate")
	Lacks(t, answers[0], "run_code")
	Contains(t, answers[1], "host_denied: not_available")
}
