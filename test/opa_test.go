package test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/wire"
)

func TestStockOPAGivesTheHostsDecisions(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	c := p.Start()
	c.Call("github__get_issue", `{"repo":"acme/web","number":7}`).OK()
	c.Call("github__get_issue", `{"repo":"globex/web","number":9007199254740993}`)
	c.Call("github__list_prs", `{"repo":7}`)
	c.Call("files__read_file", `{"path":"/srv/docs/../../etc/billing.conf"}`)
	for _, name := range []string{"github__delete_repo", "slack__post_message", "nothing"} {
		c.Call(name, `{}`)
	}
	reasons := map[string]bool{}
	for _, record := range p.Records(audit.End) {
		input := wire.AsObject(record.Input)
		input["args"] = record.Args
		p.Write("input.json", JSON(input))
		out := p.Exec(Need(t, "opa"), "eval", "--strict-builtin-errors", "-f", "raw", "-i", "input.json",
			"-b", "policy", "-b", filepath.Join(Root, "rego"), "data.mcpgate.decision")
		stock := Entry{Reason: "policy_error", Risk: record.Risk}
		if out.Code == 0 {
			Must(t, json.Unmarshal([]byte(out.Stdout), &stock))
		}
		Equal(t, record.Name, []string{fmt.Sprint(stock.Allow), stock.Reason, stock.Risk, stock.ApprovedBy},
			[]string{fmt.Sprint(record.Decision == "allow"), record.Reason, record.Risk, record.ApprovedBy})
		reasons[record.Reason] = true
	}
	Equal(t, "reasons compared", len(reasons), 5)
}

func TestBreakingThePolicyTurnsStockOPARed(t *testing.T) {
	t.Parallel()
	const (
		catalog = "policy/catalogs/files/data.json"
		table   = "policy/servers/files/data.yaml"
		golden  = "policy/golden/data.yaml"
	)
	edit := func(file, old, replacement string) func(*Project) {
		return func(p *Project) { p.Replace(file, old, replacement) }
	}
	remove := func(file string) func(*Project) {
		return func(p *Project) { Must(p.T, os.RemoveAll(p.Path(file))) }
	}
	for want, breakIt := range map[string]func(*Project){
		"files.erase_disk: has no verdict":                        edit(catalog, `"tools": {`, `"tools": {"erase_disk": {"pin": "sha256:0"},`),
		"files.read_file: in the golden list of support-bot, but": edit(table, "  read_file:", "  other:"),
		"files.read_file: its definition is not the pinned one":   edit(table, "pin: sha256:", "pin: sha256:0"),
		"files.read_file: support-bot sees it":                    edit(golden, "    - files.read_file\n", ""),
		"files.read_file: support-bot can call it":                edit(golden, "    - files.read_file\n", ""),
		"files.read_file: accept fixture 1 is refused":            edit(table, "/srv/docs/refunds.md", "/etc/passwd"),
		"files.read_file: needs an accept fixture and a reject":   edit(table, "      reject: [{path: 7}]\n", ""),
		"files.read_file: needs a risk":                           edit(table, "    risk: read\n", ""),
		"files.read_file: needs a schema":                         edit(table, "    schema:", "    schemas:"),
		"files.read_file: needs approved_by":                      edit(table, "approved_by: security@example.com\n", ""),
		"files: its launch or url":                                edit(catalog, `"demo-server"`, `"other-server"`),
		"files: server floats":                                    edit(table, "[demo-server, files]", "[npx, server]"),
		"files: has no catalog":                                   remove(catalog),
		"there is no catalog":                                     remove("policy/catalogs"),
		"has no persona":                                          remove(golden),
		"github.a_name_no_server_has_yet: support-bot can call it": func(p *Project) {
			p.CopyLibrary()
			p.Write("policy/.manifest", "{}")
			p.Replace("policy/mcpgate/row.rego", "\tnot _row\n", "\tfalse\n")
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			p := SupportBot(t)
			breakIt(p)
			out := p.OPATest()
			Equal(t, "exit code", out.Code, 2)
			Contains(t, out.String(), want)
		})
	}
	t.Run("a persona who sees nothing is fine", func(t *testing.T) {
		t.Parallel()
		p := SupportBot(t)
		p.Write(golden, p.Read(golden)+"guest: {user: {id: guest}, tools: []}\n")
		p.Write("policy/rules/guests.rego", "package rules\n\nhide contains \"no guests\" if input.user.id == \"guest\"\n")
		p.PassesStockOPA()
	})
}
