package test

import (
	"os"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/replay"
	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestReplayNeverGuesses(t *testing.T) {
	t.Parallel()
	const (
		onSecret    = `deny contains "secret" if input.args.secret == "b"` + "\n"
		secretHolds = `deny contains "secret" if input.args.secret == "a"` + "\n"
		onRepo      = `deny contains "repo" if input.args.repo == "acme/web"` + "\n"
		other       = `deny contains "other" if input.name == "other"` + "\n"
	)
	secretIs := func(schema Map) Map { return Map{"schema": Map{"type": "object", "properties": Map{"secret": schema}}} }
	type version struct {
		row   Map // nil for the plain one
		rules string
	}
	noRow := Map{"none": true}
	for name, test := range map[string]struct {
		before, after version
		want          replay.Change
	}{
		"the row is gone":             {after: version{row: noRow, rules: onSecret}, want: replay.NowDenied},
		"a row is new":                {before: version{row: noRow}, want: replay.NowAllowed},
		"other groups":                {after: version{row: Map{"groups": []string{"finance"}}}, want: replay.NowDenied},
		"it needs approval now":       {after: version{row: Map{"risk": "destructive"}}, want: replay.NowDenied},
		"it still needs approval":     {version{row: Map{"risk": "destructive"}}, version{row: Map{"risk": "destructive"}, rules: other}, replay.Unchanged},
		"a rule on a logged value":    {after: version{rules: onRepo}, want: replay.NowDenied},
		"a rule on a withheld value":  {after: version{rules: onSecret}, want: replay.Undetermined},
		"an ask on a withheld value":  {after: version{rules: `ask contains "x" if input.args.secret == "b"`}, want: replay.Undetermined},
		"one rule of each":            {after: version{rules: onSecret + onRepo}, want: replay.NowDenied},
		"a rule for another tool":     {after: version{rules: `deny contains "x" if { input.args.secret == "b"; input.name == "other" }`}, want: replay.Unchanged},
		"a rule that may fail":        {after: version{rules: `deny contains "x" if { to_number(input.args.secret) > 5; count(input.user.groups) > 5 }`}, want: replay.Undetermined},
		"the labels are others":       {version{row: Map{"labels": []string{"egress"}}}, version{row: Map{"labels": []string{"egress", "private"}}}, replay.Undetermined},
		"a rule on a missing value":   {after: version{rules: `deny contains "x" if input.args.force`}, want: replay.Unchanged},
		"a rule on all arguments":     {after: version{rules: `deny contains "x" if contains(json.marshal(input.args), "b0")`}, want: replay.Undetermined},
		"a negated rule":              {after: version{rules: `deny contains "x" if not startswith(input.args.secret, "a")`}, want: replay.Undetermined},
		"a rule over each argument":   {after: version{rules: `deny contains "x" if { some v in input.args; v == "b" }`}, want: replay.Undetermined},
		"a helper on a logged value":  {after: version{rules: `deny contains "x" if mcpgate.path_outside("repo", "acme")`}, want: replay.Unchanged},
		"a helper on a withheld one":  {after: version{rules: `deny contains "x" if mcpgate.path_outside("secret", "acme")`}, want: replay.Undetermined},
		"a passed rule stands":        {version{rules: onSecret}, version{rules: other + onSecret}, replay.Unchanged},
		"a rule that held stands":     {version{rules: secretHolds}, version{rules: other + secretHolds}, replay.Unchanged},
		"a rule that held is gone":    {before: version{rules: secretHolds}, want: replay.NowAllowed},
		"what a rule uses changes":    {version{rules: "bad := \"b\"\ndeny contains 1 if input.args.secret == bad"}, version{rules: "bad := \"c\"\ndeny contains 1 if input.args.secret == bad"}, replay.Undetermined},
		"labels were not looked up":   {after: version{row: Map{"labels": []string{"egress"}}}, want: replay.Undetermined},
		"the schema is the same":      {version{row: secretIs(Map{"maxLength": 5})}, version{secretIs(Map{"maxLength": 5}), other}, replay.Unchanged},
		"it failed the same schema":   {version{row: secretIs(Map{"minLength": 5})}, version{secretIs(Map{"minLength": 5}), other}, replay.Unchanged},
		"the schema needs the value":  {after: version{row: secretIs(Map{"pattern": "^a"})}, want: replay.Undetermined},
		"the schema needs the type":   {after: version{row: secretIs(Map{"type": "string"})}, want: replay.Unchanged},
		"the schema has another type": {after: version{row: secretIs(Map{"type": "integer"})}, want: replay.NowDenied},
		"the schema has a condition":  {after: version{row: Map{"schema": Map{"type": "object", "not": secretIs(Map{"const": "b"})["schema"]}}}, want: replay.Undetermined},
		"a missing write key stands":  {before: version{row: Map{"write_key": "required"}}, want: replay.Unchanged},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := p.Server("s", "get")
			use := func(v version) {
				if s.Allow("get", Map{"log_args": []string{"repo"}}, v.row); v.row["none"] != nil {
					clear(s.Table["tools"].(Map))
				}
				s.Save()
				p.Rules(v.rules)
			}
			use(test.before)
			p.Exec("mcpgate", "call", "s.get", "--args", `{"repo":"acme/web","secret":"a"}`)
			heard := len(s.Heard(""))
			use(test.after)
			out := p.Exec("mcpgate", "audit", "replay", "--policy", "policy", "--json", "--fail-on-change")
			var report replay.Report
			Must(t, json.Unmarshal([]byte(out.Stdout), &report))
			counts := map[replay.Change]int{replay.Unchanged: report.Unchanged, replay.NowDenied: report.NowDenied, replay.NowAllowed: report.NowAllowed, replay.Undetermined: report.Undetermined}
			Equal(t, out.String(), counts[test.want], 1)
			Equal(t, "it fails", out.Code == 1, test.want != replay.Unchanged)
			Equal(t, "what the server heard", len(s.Heard("")), heard)
		})
	}
}

func TestReplayGroupsChangesAndKeepsRatesAndApprovals(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get", "rated", "wipe").Allow("get").Allow("rated", Map{"rate": "1/h"}).Allow("wipe", Map{"risk": "destructive"})
	c := p.Start()
	approveAtTerminal(p, c.Call("s__wipe", `{}`), "y\n")
	for _, name := range []string{"s__get", "s__get", "s__rated", "s__rated", "s__wipe"} {
		c.Call(name, `{}`)
	}
	c.Stop()
	s.Allow("rated").Allow("get", Map{"groups": []string{"finance"}})
	Contains(t, p.Run(0, "audit", "replay").Stdout, "4 unchanged, 2 now denied, 0 now allowed, 0 undetermined", "now_denied  s.get  ada   2")
	Contains(t, p.Run(1, "audit", "replay", "--fail-on-change", "--user", "nobody").Stderr, "no call")
}

func TestExplainGoesByTheBundleThatDecided(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get", Map{"log_args": []string{"repo"}})
	p.Rules(`deny contains "not that one" if input.args.repo == "x"` + "\n" + `deny contains "no" if input.args.secret == "x"`)
	p.Run(1, "call", "s.get", "--args", `{"repo":"x"}`)
	logged := p.LastEnd().ID
	p.Run(1, "call", "s.get", "--args", `{"secret":"x"}`)
	withheld := p.LastEnd().ID
	p.Run(1, "call", "s.x; echo $(id)")
	Contains(t, p.Run(1, "explain", p.LastEnd().ID).Stdout, "allow s.'x; echo $(id)' ")
	p.Run(0, "call", "s.get")
	Must(t, os.RemoveAll(p.Path("policy")))
	Contains(t, p.Run(1, "explain", logged).Stdout, "revision r1", "not that one", "rules.rego:6: this deny rule holds")
	Contains(t, p.Run(1, "explain", withheld).Stdout, "(rule)", "rules.rego:7: a rule reads a value here that was not logged")
	Contains(t, p.Run(0, "explain", p.LastEnd().ID).Stdout, "allowed for ada", "approved by security@example.com")
	Contains(t, p.Run(2, "explain", "0123456789abcdef01234567").Stderr, "no call with the id")
}
