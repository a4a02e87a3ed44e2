package test

import (
	"os"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/wire"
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
		want          string
	}{
		"the row is gone":             {after: version{row: noRow, rules: onSecret}, want: "now_denied"},
		"a row is new":                {before: version{row: noRow}, want: "now_allowed"},
		"other groups":                {after: version{row: Map{"groups": []string{"finance"}}}, want: "now_denied"},
		"it needs approval now":       {after: version{row: Map{"risk": "destructive"}}, want: "now_denied"},
		"it still needs approval":     {version{row: Map{"risk": "destructive"}}, version{row: Map{"risk": "destructive"}, rules: other}, "unchanged"},
		"a rule on a logged value":    {after: version{rules: onRepo}, want: "now_denied"},
		"a rule on a withheld value":  {after: version{rules: onSecret}, want: "undetermined"},
		"an ask on a withheld value":  {after: version{rules: `ask contains "x" if input.args.secret == "b"`}, want: "undetermined"},
		"one rule of each":            {after: version{rules: onSecret + onRepo}, want: "now_denied"},
		"a rule for another tool":     {after: version{rules: `deny contains "x" if { input.args.secret == "b"; input.name == "other" }`}, want: "unchanged"},
		"a rule that may fail":        {after: version{rules: `deny contains "x" if { to_number(input.args.secret) > 5; count(input.user.groups) > 5 }`}, want: "undetermined"},
		"the labels are others":       {version{row: Map{"labels": []string{"egress"}}}, version{row: Map{"labels": []string{"egress", "private"}}}, "undetermined"},
		"a rule on a missing value":   {after: version{rules: `deny contains "x" if input.args.force`}, want: "unchanged"},
		"a rule on all arguments":     {after: version{rules: `deny contains "x" if contains(json.marshal(input.args), "b0")`}, want: "undetermined"},
		"a negated rule":              {after: version{rules: `deny contains "x" if not startswith(input.args.secret, "a")`}, want: "undetermined"},
		"a rule over each argument":   {after: version{rules: `deny contains "x" if { some v in input.args; v == "b" }`}, want: "undetermined"},
		"a helper on a logged value":  {after: version{rules: `deny contains "x" if mcpgate.path_outside("repo", "acme")`}, want: "unchanged"},
		"a helper on a withheld one":  {after: version{rules: `deny contains "x" if mcpgate.path_outside("secret", "acme")`}, want: "undetermined"},
		"a passed rule stands":        {version{rules: onSecret}, version{rules: other + onSecret}, "unchanged"},
		"a rule that held stands":     {version{rules: secretHolds}, version{rules: other + secretHolds}, "unchanged"},
		"a rule that held is gone":    {before: version{rules: secretHolds}, want: "now_allowed"},
		"what a rule uses changes":    {version{rules: "bad := \"b\"\ndeny contains 1 if input.args.secret == bad"}, version{rules: "bad := \"c\"\ndeny contains 1 if input.args.secret == bad"}, "undetermined"},
		"labels were not looked up":   {after: version{row: Map{"labels": []string{"egress"}}}, want: "undetermined"},
		"the schema is the same":      {version{row: secretIs(Map{"maxLength": 5})}, version{secretIs(Map{"maxLength": 5}), other}, "unchanged"},
		"it failed the same schema":   {version{row: secretIs(Map{"minLength": 5})}, version{secretIs(Map{"minLength": 5}), other}, "unchanged"},
		"the schema needs the value":  {after: version{row: secretIs(Map{"pattern": "^a"})}, want: "undetermined"},
		"the schema needs the type":   {after: version{row: secretIs(Map{"type": "string"})}, want: "unchanged"},
		"the schema has another type": {after: version{row: secretIs(Map{"type": "integer"})}, want: "now_denied"},
		"the schema has a condition":  {after: version{row: Map{"schema": Map{"type": "object", "not": secretIs(Map{"const": "b"})["schema"]}}}, want: "undetermined"},
		"a missing write key stands":  {before: version{row: Map{"write_key": "required"}}, want: "unchanged"},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := p.Server("s", "get")
			use := func(v version) {
				s.Allow("get", Map{"log_args": []string{"repo"}}, v.row)
				if v.row["none"] != nil {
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
			Equal(t, out.String(), string(wire.AsObject([]byte(out.Stdout))[test.want]), "1")
			Equal(t, "it fails", out.Code == 1, test.want != "unchanged")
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
	Contains(t, p.Run(1, "explain", withheld).Stdout, "(rule)", "why: no", "rules.rego:7: this deny rule holds")
	Contains(t, p.Run(0, "explain", p.LastEnd().ID).Stdout, "allowed for ada", "approved by security@example.com")
	Contains(t, p.Run(2, "explain", "0123456789abcdef01234567").Stderr, "no call with the id")
}
