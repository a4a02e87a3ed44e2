package test

import (
	"os"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestTheDebuggingPagesCommands(t *testing.T) {
	t.Parallel()
	page := Page(t, "docs/debugging.md")
	p := SupportBot(t)
	Must(t, os.RemoveAll(p.Path("policy/rules")))
	p.Rules(Code(page, "rego"))
	Equal(t, "commands", p.Transcript(Code(page, "console")), 5)
}

func TestExplainCallsAHiddenToolHidden(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	p.Rules(`hide contains "not this one" if { print("canary"); input.name == "list_prs" }`)
	out := p.Exec("mcpgate", "call", "github.list_prs", "--args", `{"repo": "acme/web"}`)
	Equal(t, "the host printed", strings.Contains(out.String(), "canary"), false)
	id := p.Records(audit.End)[0].ID
	Contains(t, p.Run(1, "explain", id).String(), "github.list_prs is hidden", "why: not this one", "rules/rules.rego:6: this hide rule holds")
}

func TestExplainUsesTheActiveBundleWhereThereIsNoFolder(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Equal(t, "tar", p.Exec("tar", "-czf", "bundle.tar.gz", "-C", "policy", ".").Code, 0)
	Must(t, os.RemoveAll(p.Path("policy")))
	p.Write("mcpgate.yaml", p.Read("mcpgate.yaml")+"policy: {source: bundle.tar.gz}\n")
	Contains(t, p.Run(1, "explain", "github.list_prs", "--args", `{"repo": "globex/web"}`).String(),
		"the active bundle", "only repositories of acme may be read")
}

func TestRulesAndRecordsHaveTheClientsName(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get")
	p.Rules(`deny contains "not from there" if input.client in {"test", "bot"}`)
	p.Start().Call("s__get", `{}`)
	modern := p.StartAs(ClientOptions{Modern: true})
	modern.Call("s__get", `{}`, `"io.modelcontextprotocol/clientInfo":{"name":"bot"}`)
	Equal(t, "calls forwarded", len(p.Records(audit.Start)), 0)
	Contains(t, p.AuditText(), `"client":"test"`, `"client":"bot"`, `"place":"rules/rules.rego:6","message":"not from there"`)

	modern.Call("s__get", `{}`, `"io.modelcontextprotocol/clientInfo":{"name":"`+strings.Repeat("x", 5000)+`"}`).OK()
	Contains(t, p.AuditText(), `"client":"`+strings.Repeat("x", 128)+`…"`)
}
