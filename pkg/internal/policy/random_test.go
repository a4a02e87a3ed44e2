package policy_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	opabundle "github.com/open-policy-agent/opa/v1/bundle"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A generator draws bundles and questions from few values, so that they often meet.
type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func oneOf[T any](g generator, values ...T) T { return values[g.IntN(len(values))] }

func someOf[T any](g generator, values ...T) []T {
	chosen := []T{}
	for _, i := range g.Perm(len(values))[:g.IntN(len(values)+1)] {
		chosen = append(chosen, values[i])
	}
	return chosen
}

// rarely returns the usual value, or now and then one of the others.
func rarely[T any](g generator, usual T, others ...T) T {
	if g.IntN(14) == 0 {
		return oneOf(g, others...)
	}
	return usual
}

type object = map[string]any

func (g generator) maybeSet(holder object, key string, values ...any) {
	if g.IntN(4) == 0 {
		holder[key] = oneOf(g, values...)
	}
}

func (g generator) row(base object) object {
	base["risk"] = oneOf(g, "read", "write", "destructive")
	g.maybeSet(base, "groups", []string{"hr"}, []string{"hr", "support"})
	g.maybeSet(base, "approved_by", "owner")
	g.maybeSet(base, "approval", "none", "required")
	g.maybeSet(base, "labels", []string{"egress"}, []string{"egress", "private"})
	return base
}

// table uses only the keys of the first release.
func (g generator) table() object {
	resources := []object{}
	for _, pattern := range someOf(g, "docs://pub/**", "docs://pub/hr/**", "docs://pub/*.md", "docs://pub/a.md", "docs://*/a.md", "docs://pub/café/*", "db://*?v=*") {
		resources = append(resources, g.row(object{"uri": pattern}))
	}
	table := object{
		"approved_by": "security",
		"tools": object{
			"get": g.row(object{"pin": pin, "schema": object{}}),
			"put": g.row(object{"pin": "none", "description": "Puts.", "schema": object{}}),
		},
		"prompts":   object{"get": g.row(object{"pin": pin})},
		"resources": resources,
	}
	if rarely(g, false, true) {
		table["url"] = "https://a.test/?key=*"
	} else {
		table["launch"] = []string{"server", oneOf(g, "*", "/srv")}
	}
	g.maybeSet(table, "env", []string{"A"})
	g.maybeSet(table, "version", "1")
	g.maybeSet(table, "groups", []string{"support"})
	g.maybeSet(table, "grants", []string{"roots"})
	g.maybeSet(table, "allow_root", true, false)
	g.maybeSet(table, "allow_host_files", true, false)
	return table
}

// helpers has a rule of each shape that OPA caches in its own way.
const helpers = `package lib
import future.keywords.not

admins := {"ada"}
is_admin if input.user.id in admins
repo := input.args.repo
default level := 0
level := input.user.claims.level
owns(name) if startswith(name, input.user.id)
has_repo(name) if input.args.repo == name
always(_) := true
never(_) := false
groups contains group if some group in input.user.groups
argument[name] := value if some name, value in input.args
by.user.id := input.user.id
by.call.repo := input.args.repo
tier := "repo" if { input.name == "put"; input.user.id == "bob" } else := input.args.repo
conflict := 1 if input.user.id == "bob"
conflict := 2 if input.name == "put"
number := to_number(input.user.id)
broken := to_number(concat("", ["x"]))
mocked if always(1) with always as has_repo
as_bob if is_admin with input.user.id as "bob"
mixed.fixed := 1
limits[key].soft := 3 if some key in ["a"]
limits.b.hard if input.user.id == "bob"
`

var conditions = []string{
	`input.name == "put"`, `input.user.id == "bob"`, `input.args.repo == "acme/web"`, `input.server.version == "2"`,
	`input.approved`, `"private" in input.history.labels`, `input.kind == "resource"`, `input.phase == "list"`,
	`time.clock(time.parse_rfc3339_ns(input.time))[0] > 12`, `to_number(input.args.repo) > 0`,
	`not data.lib.is_admin`, `data.lib.repo == "ada/x"`, `data.lib.level > 1`, `sprintf("%v", [data.lib.level]) == "2"`,
	`data.lib.owns(input.args.repo)`, `data.lib.has_repo("ada/x")`, `data.lib.groups.hr`, `count(data.lib.groups) == 0`,
	`data.lib.argument.repo == "7"`, `count(data.lib.argument) == 0`, `data.lib.by.call.repo == "7"`, `count(data.lib.by) == 1`,
	`data.lib.tier == "ada/x"`, `data.lib.conflict == 1`, `not data.lib.number`, `input.name == "put"; not data.lib.broken`,
	`data.lib.mocked`, `data.lib.as_bob`, `count(data.lib.mixed) == 2`,
	`input.args.repo == "7"; data.lib.limits[_].soft == 4`, `data.lib.limits.b.hard`,
	`data.lib.is_admin with input.user.id as "eve"`, `data.lib.is_admin with data.lib.admins as {"bob"}`,
	`data.lib.is_admin with input.user.id as input.args.repo`, `not data.lib.always(1) with data.lib.always as data.lib.never`,
	`count([name | some name, _ in input.args]) == 0`, `every value in input.args { value == "7" }`,
	`object.get(input, ["args", "repo"], "") == "7"`, `input[_].repo == "7"`, `$"{input.args.repo}" == "7"`,
}

func (g generator) bundle() policy.Files {
	var rules strings.Builder
	rules.WriteString("package rules\nimport future.keywords.not\n")
	for i := range g.IntN(5) {
		message := oneOf(g, fmt.Sprintf(`"rule %d"`, i), "input.user.id", "7")
		fmt.Fprintf(&rules, "%s contains %s if {\n%s\n", oneOf(g, "hide", "deny", "deny", "ask"), message, oneOf(g, conditions...))
		if g.IntN(3) == 0 {
			fmt.Fprintln(&rules, oneOf(g, conditions...))
		}
		rules.WriteString("}\n")
	}
	table, _ := json.Marshal(g.table()) // it holds only plain values
	return policy.Files{
		"servers/s/data.json": table,
		"lib/lib.rego":        []byte(helpers),
		"lib/mixed.rego":      []byte("package lib.mixed\nrepo := input.args.repo\n"),
		rulesFile:             []byte(rules.String()),
	}
}

var uris = []string{
	"docs://pub/a.md", "docs://pub/b.md", "docs://pub/hr/pay", "docs://pub/HR/pay", "docs://pub/hr./pay", "docs://pub/A.md", "docs://x/a.md",
	"docs://pub/café/x", "docs://pub/caf%C3%A9/x", "docs://pub/../x", "db://t?v=1", "other://x", "docs://pub/{name}", "docs://{+path}", "{scheme}://x",
}

func (g generator) input() policy.Input {
	in := policy.Input{
		Phase: rarely(g, oneOf(g, policy.Call, policy.Call, policy.List), policy.Connect, "other"),
		Kind:  rarely(g, oneOf(g, policy.KindTool, policy.KindTool, policy.KindPrompt, policy.KindResource), policy.KindServer, "other"),
		Name:  rarely(g, oneOf(g, "get", "put"), "other"),
		Pin:   rarely(g, pin, "", "sha256:b"),
		Server: policy.Server{
			Name:      rarely(g, "s", "", "other"),
			Launch:    rarely(g, []string{"server", "/srv"}, []string{"server", "/etc"}, []string{"other"}),
			Env:       rarely(g, nil, []string{"A"}, []string{"A", "B"}),
			Version:   rarely(g, "1", "", "2"),
			Root:      rarely(g, false, true),
			HostFiles: rarely(g, false, true),
		},
		User: g.user(),
	}
	if rarely(g, false, true) {
		in.Server.Launch = nil
		in.Server.URL = oneOf(g, "https://a.test/?key=k", "https://a.test/?key=k&all=1")
	}
	if rarely(g, false, true) {
		in.Phase = policy.Connect
		in.Kind = policy.KindGrant
		in.Name = oneOf(g, "roots", "sampling")
	}
	if in.Kind == policy.KindResource {
		in.Name = ""
		in.URI = oneOf(g, uris...)
	}
	return g.nextCall(in)
}

func (g generator) user() policy.User {
	return policy.User{
		ID:     oneOf(g, "ada", "bob"),
		Groups: oneOf(g, nil, []string{"support"}, []string{"hr", "support"}),
		Claims: oneOf(g, nil, args.Object{"level": json.Number("2")}, args.Object{"level": json.Number("2.0")}),
	}
}

// nextCall returns another question about the same name.
func (g generator) nextCall(in policy.Input) policy.Input {
	in.Args = oneOf(g, nil, args.Object{"repo": oneOf(g, "acme/web", "ada/x", "ada", "7")}, args.Object{"repo": "7"})
	in.Time = time.Date(2026, 1, 7, oneOf(g, 9, 18), 0, 0, 0, time.UTC)
	if g.IntN(3) == 0 {
		in.User = g.user()
	}
	if g.IntN(4) == 0 {
		in.Approved = oneOf(g, true, false)
		in.History.Labels = oneOf(g, nil, []string{"private"}, []string{"private", "untrusted"})
	}
	return in
}

// plainOPA returns a function that decides as OPA does by itself, with nothing kept from earlier questions.
// It shares nothing with the host: it loads the bundle's archive, and reads the input from JSON.
func plainOPA(t *testing.T, p *policy.Policy, rule string) func(*policy.Input) policy.Decision {
	t.Helper()
	loaded, err := opabundle.NewReader(bytes.NewReader(p.Files().Archive())).Read()
	if err != nil {
		t.Fatal(err)
	}
	loaded.Modules = slices.DeleteFunc(loaded.Modules, func(module opabundle.ModuleFile) bool {
		return strings.Contains(module.Path, "golden") || strings.HasSuffix(module.Path, "_test.rego") // they only cost time
	})
	query, err := rego.New(
		rego.Query(rule), rego.ParsedBundle("b", &loaded), rego.StrictBuiltinErrors(true),
		rego.Capabilities(engine.Capabilities()), // without its own, it would race with the tests that run beside this one
	).PrepareForEval(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return func(in *policy.Input) policy.Decision {
		input, err := args.Parse(wire.JSON(in))
		if err != nil {
			t.Fatal(err)
		}
		if in.Args == nil {
			input["args"] = object{}
		}
		results, err := query.Eval(context.Background(), rego.EvalInput(object(input)))
		if err != nil {
			return policy.Decision{Reason: policy.PolicyError}
		}
		var decision policy.Decision
		if err := json.Unmarshal(args.Encode(results[0].Expressions[0].Value), &decision); err != nil {
			t.Fatal(err)
		}
		return decision
	}
}

func describe(files policy.Files, in *policy.Input) string {
	return fmt.Sprintf("table: %s\n%s\ninput: %v", files["servers/s/data.json"], files[rulesFile], in.Value())
}
