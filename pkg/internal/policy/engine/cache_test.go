package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

func prepare(t *testing.T, rules string) *CachedQuery {
	t.Helper()
	module := ast.MustParseModule("package p\n" + rules)
	program, err := Compile(t.Context(), inmem.New(), map[string]*ast.Module{"p.rego": module})
	if err != nil {
		t.Fatal(err)
	}
	query, err := program.PrepareCached(t.Context(), ast.MustParseRef("data.p.answer"), Caching{
		Fields: testFields, Library: ast.MustParseRef("data.p"), PrecomputeTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	return query
}

var testFields = []Field{
	{ast.MustParseRef("input.server"), PerServer},
	{ast.MustParseRef("input.name"), PerName},
	{ast.MustParseRef("input.args"), PerQuestion},
}

// A testInput has a value for each of testFields.
type testInput []*ast.Term

func (in testInput) Object(fields FieldSet) ast.Object {
	object := ast.NewObject()
	for i := range fields.Indexes() {
		object.Insert(testFields[i].Path[1], in[i])
	}
	return object
}

func (in testInput) AppendKey(key []byte, fields FieldSet) []byte {
	for i := range fields.Indexes() {
		key = append(key, in[i].String()...)
	}
	return key
}

func named(name string) Input {
	return testInput{ast.StringTerm("s"), ast.StringTerm(name), ast.IntNumberTerm(1)}
}

// evaluate asks twice, since nothing is kept for a key that has come only once.
func evaluate(t *testing.T, query *CachedQuery, name string) {
	t.Helper()
	for range 2 {
		if _, err := query.Eval(t.Context(), named(name), Options{Timeout: time.Minute}); err != nil {
			t.Fatal(err)
		}
	}
}

// kept returns the names of the rules that an evaluation for this name would find in the cache.
func kept(query *CachedQuery, name string) map[string]bool {
	names := map[string]bool{}
	view := query.cache.view(named(name), false)
	for _, document := range query.cache.plan.documents {
		if view.lookUp(document) != nil {
			names[strings.TrimPrefix(document.path.String(), "data.p.")] = true
		}
	}
	return names
}

func TestAValueIsKeptForAsLongAsWhatItReads(t *testing.T) {
	query := prepare(t, `
constant := 1
by_server := upper(input.server)
by_name := upper(input.name)
by_args := plus_args(1)
plus_args(n) := n + input.args
whole := count(input)
large := numbers.range(count(input.name), 1000)
answer := [constant, by_server, by_name, by_args, whole, large]`)
	evaluate(t, query, "a")
	if diff := cmp.Diff(map[string]bool{"constant": true, "by_server": true, "by_name": true}, kept(query, "a")); diff != "" {
		t.Errorf("for the same name:\n%s", diff)
	}
	if diff := cmp.Diff(map[string]bool{"constant": true, "by_server": true}, kept(query, "b")); diff != "" {
		t.Errorf("for another name:\n%s", diff)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	query := prepare(t, "answer := input.name")
	evaluate(t, query, strings.Repeat("x", maxKeyBytes))
	if len(query.cache.byKey) != 0 {
		t.Error("a key past the limit was kept")
	}
	const nameBytes = maxKeyBytes / 2
	const fitting = maxCacheBytes / (2 * nameBytes) // a name is in both the key and the value
	for i := range fitting + 100 {
		evaluate(t, query, fmt.Sprintf("%0*d", nameBytes, i))
	}
	if count := len(query.cache.byKey); count == 0 || count > fitting {
		t.Errorf("%d keys are kept, want 1 to %d", count, fitting)
	}
}

func TestAShortcutRestsOnlyOnTheProbesThatWereAskedFor(t *testing.T) {
	query := prepare(t, `
name := input.name
deny contains "no" if input.args == 2
indexed if input.args == 3
unreached if input.args == 4
answer := count(deny) if {
	name == "a"
	not indexed
}
answer := unreached if name == "b"`)
	evaluate(t, query, "a")
	var probes []string
	for _, probe := range query.cache.view(named("a"), false).entry(PerName).knownShortcut().probes {
		probes = append(probes, probe.query.body[0].Operand(1).String())
	}
	if diff := cmp.Diff([]string{"data.p.indexed", "data.p.deny"}, probes); diff != "" {
		t.Error(diff)
	}
}

func TestAnEvaluationEndsAtItsTimeout(t *testing.T) {
	query := prepare(t, "answer := count([1 | some _ in numbers.range(input.args, 10000); some _ in numbers.range(1, 10000)])")
	_, err := query.Eval(t.Context(), named("a"), Options{Timeout: time.Millisecond})
	if !topdown.IsCancel(err) {
		t.Errorf("the error is %v", err)
	}
}

// For limits[_].soft, OPA evaluates and keeps all of limits, though only one of its rules can match.
func TestRulesThatOPAEvaluatesTogetherAreGivenAllThatTheyRead(t *testing.T) {
	const soft = `limits[key].soft := 3 if some key in ["a"]
`
	const denyOrHold = soft + `
deny contains "no" if {
	input.args == 2
	limits[_].soft == 4
}
is_held if {
	input.name == "b"
	limits.b.hard
}
answer := [count(deny), [1 | is_held]]
`
	calls := []struct {
		name string
		args int
	}{{"a", 1}, {"a", 1}, {"a", 1}, {"a", 2}, {"a", 2}, {"b", 1}}
	for name, rules := range map[string]string{
		"one reads a field that no probe reads": denyOrHold + `limits.b.hard if input.server == "s"`,
		"one reads the rule beside it":          denyOrHold + `limits.b.hard if [input.server, limits.a.soft] == ["s", 3]`,
		"the reference matches no variable key": strings.Replace(denyOrHold, "[_].soft", "[_].other", 1) + `limits.b.hard if input.server == "s"`,
		"one fails for some arguments":          soft + "limits.b.hard if 1 / (input.args - 2)\nanswer := limits[_].soft",
	} {
		query := prepare(t, rules)
		for _, call := range calls {
			input := testInput{ast.StringTerm("s"), ast.StringTerm(call.name), ast.IntNumberTerm(call.args)}
			options := Options{Timeout: time.Minute}
			want, wantErr := query.query.Eval(t.Context(), input.Object(1<<len(testFields)-1), options)
			got, err := query.Eval(t.Context(), input, options)
			if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
				t.Errorf("%s: for %v, the answer is %v (%v), want %v (%v)", name, call, got, err, want, wantErr)
			}
		}
	}
}
