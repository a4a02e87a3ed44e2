package test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestTheBaselinesPage(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Must(t, os.Remove(p.Path("mcp.json"))) // so that no verdict depends on what this machine can enforce
	page := Page(t, "docs/baselines.md")
	p.Write("company/rules/rules.rego", Code(page, "rego"))
	Equal(t, "commands", p.Transcript(Code(page, "console")), 4)

	example := filepath.Join(Root, "bundles/company-baseline")
	p.Run(0, "test", "--policy", example)
	Contains(t, p.Run(1, "test", "--baseline", "acme="+example).Stdout, "baseline acme: a stdio server must run in a full sandbox")
}

func TestARemoteBaselineHasItsOwnKeysCacheAndArchive(t *testing.T) {
	t.Parallel()
	p := New(t)
	s := p.Server("s", "get").Allow("get")
	p.Write("company/rules/rules.rego", `package rules
deny contains "no payroll" if input.args.repo == "payroll"
ask contains "a write" if input.risk == "write"`)
	p.Run(0, "bundle", "keygen", "company")
	p.Run(0, "bundle", "build", "--policy", "company", "--unsigned", "-o", "served/b.tar.gz")
	web := httptest.NewServer(http.FileServer(http.Dir(p.Path("served"))))
	defer web.Close()
	p.Settings("policy: {baselines: [{name: company, source: '" + web.URL + "/b.tar.gz', keys: [company.pub]}]}")

	Contains(t, p.Run(1, "call", "s.get").String(), "no_policy", "baseline company")
	Contains(t, p.Run(1, "status").Stdout, "Baseline company", "not signed")

	p.Run(0, "bundle", "build", "--policy", "company", "--key", "company.key", "--revision", "c1", "-o", "served/b.tar.gz")
	p.Run(0, "call", "s.get", "--args", `{"repo": "web"}`)
	web.Close()
	Contains(t, p.Run(1, "call", "s.get", "--args", `{"repo": "payroll"}`).String(), "baseline company: no payroll")
	refused := p.LastEnd()
	Equal(t, "the record's baselines", refused.Baselines, map[string]string{"company": "c1"})
	Equal(t, "calls forwarded", len(p.Records("start")), 1)
	Contains(t, p.Run(1, "explain", refused.ID).Stdout, "baseline company: no payroll", "rules.rego:2")
	Contains(t, p.Run(1, "explain", "s.get", "--args", `{"repo": "payroll"}`).Stdout, "baseline company: no payroll")

	p.Rules(`deny contains "other" if input.name == "other"`)
	Contains(t, p.Run(0, "audit", "replay", "--revision", refused.Revision).Stdout, "3 unchanged")
	s.Allow("get", Map{"risk": "write"})
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 now denied", "approval_required (baseline company)")
}

func TestAuditShowGroupsShadowDifferencesAndWarnings(t *testing.T) {
	t.Parallel()
	p := New(t)
	p.Server("s", "get").Allow("get")
	Must(t, os.CopyFS(p.Path("next"), os.DirFS(p.Path("policy"))))
	p.Write("next/rules/rules.rego", "package rules\ndeny contains \"no\" if input.args.repo == \"payroll\"")
	p.Rules(`warn contains "a repository is named" if input.args.repo`)
	p.Settings("policy: {shadow: next}")

	client := p.Start()
	Eventually(t, "the shadow bundle is loaded", func() bool { return len(p.Events("shadow_activated")) > 0 })
	for _, repo := range []string{"payroll", "web", "payroll"} {
		client.Call("s__get", JSON(Map{"repo": repo}))
	}
	Equal(t, "calls forwarded", len(p.Records("start")), 3)
	Eventually(t, "the differences are grouped", func() bool {
		return strings.Contains(p.Run(0, "audit", "show", "--shadow").Stdout, "differs on 2 of 3 calls")
	})
	Contains(t, p.Run(0, "audit", "show", "--shadow").Stdout, "s.get", "allowed", "rule", "ada", "rules/rules.rego:2")
	Contains(t, p.Run(0, "audit", "show", "--warnings").Stdout, "3 of 3 calls", "a repository is named")
	Contains(t, p.Run(0, "status").Stdout, "Shadow bundle")
}

func TestReplayTriesANewBaselineAmongTwo(t *testing.T) {
	t.Parallel()
	p := New(t)
	s := p.Server("s", "get")
	s.Allow("get", Map{"log_args": []string{"repo"}})
	deny := func(folder, condition string) {
		p.Write(folder+"/rules/rules.rego", "package rules\ndeny contains \"no\" if "+condition)
	}
	deny("company", `input.args.repo == "payroll"`)
	deny("legal", `input.args.repo in {"payroll", "contracts"}`)
	p.Settings("policy: {baselines: [{name: company, source: company}, {name: legal, source: legal}]}")
	p.Run(0, "call", "s.get", "--args", `{"repo": "web", "text": "hello"}`)
	Contains(t, p.Run(1, "call", "s.get", "--args", `{"repo": "payroll"}`).String(), "baseline company: no", "baseline legal: no")
	Contains(t, p.Run(1, "call", "s.get", "--args", `{"repo": "contracts"}`).String(), "baseline legal: no")
	s.Got(1)

	replay := func(baseline string) string { return p.Run(0, "audit", "replay", "--baseline", baseline).Stdout }
	Contains(t, replay("legal"), "3 unchanged")
	deny("next", `input.args.repo == "web"`)
	Contains(t, replay("next"), "2 unchanged, 1 now denied, 0 now allowed", "rule (baseline next)")
	Contains(t, replay("legal=next"), "1 unchanged, 1 now denied, 1 now allowed")
	Contains(t, replay("company=next"), "2 unchanged, 1 now denied, 0 now allowed")
	deny("next", `input.args.text == "hello"`)
	Contains(t, replay("next"), "2 unchanged, 0 now denied, 0 now allowed, 1 undetermined")
}
