package policy_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// Each sequence of calls is about one name. Two revisions take turns, as when a bundle is reloaded and
// then taken back, or when calls that began under the old one are still being decided.
func TestTheDeciderAgreesWithPlainOPAWhateverItWasAskedBefore(t *testing.T) {
	t.Parallel()
	seen := map[policy.Reason]bool{}
	for seed := range uint64(20) {
		g := newGenerator(seed)
		revisions := []revision{g.revision(t), g.revision(t)}
		for range 6 {
			active := oneOf(g, revisions...)
			in := g.input()
			for range 40 {
				active = rarely(g, active, revisions...)
				g.changeOneFact(&in)
				if active.isReleased {
					in.Holds = nil // under that library the host refuses these itself
				}
				want := active.fresh(active.decider.Completed(t.Context(), &in))
				got := active.decider.Decide(t.Context(), &in).Decision(nil)
				if diff := diffDecisions(want, got); diff != "" {
					t.Fatalf("seed %d (-OPA +decider):\n%s\n%s\n%s", seed, diff, describe(active.files, &in), active.files[editFile])
				}
				seen[want.Reason] = true
			}
		}
	}
	wantSeen(t, seen,
		policy.Allowed, policy.Rule, policy.ApprovalRequired, policy.Expired, policy.Group, policy.SecretInArgs, policy.Withheld, policy.PolicyError,
	)
}

// The host joins a baseline's verdict with the team's in Go, so here it is asked by itself.
func TestABaselineAgreesWithPlainOPAWhateverItWasAskedBefore(t *testing.T) {
	t.Parallel()
	seen := map[policy.Reason]bool{}
	for seed := range uint64(15) {
		g := newGenerator(seed)
		files := g.bundle()
		g.addNewerFeatures(t, files)
		delete(files, "servers/s/data.json")
		baseline, err := compile(t, files).AsBaseline(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		decider, fresh := baseline.Decider(), plainOPA(t, baseline, "data.mcpgate.baseline_decision")
		for range 4 {
			in := g.input()
			for range 40 {
				g.changeOneFact(&in)
				told := in.ForBaseline(nil, oneOf(g, nil, nil, nil, &policy.Row{Risk: policy.Write, Labels: []string{"egress"}}))
				want := fresh(told)
				if diff := diffDecisions(want, decider.Decide(t.Context(), told).Decision(nil)); diff != "" {
					t.Fatalf("seed %d (-OPA +decider):\n%s\n%s", seed, diff, describe(files, told))
				}
				seen[want.Reason] = true
			}
		}
	}
	wantSeen(t, seen, policy.Allowed, policy.Rule, policy.ApprovalRequired, policy.Withheld, policy.PolicyError)
}

func diffDecisions(want, got policy.Decision) string {
	if got.Reason == policy.PolicyError {
		return cmp.Diff(want.Reason, got.Reason) // the host words a failure itself
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}

func wantSeen(t *testing.T, seen map[policy.Reason]bool, reasons ...policy.Reason) {
	t.Helper()
	for _, reason := range reasons {
		if !seen[reason] {
			t.Errorf("no question had the reason %s, so it was not compared", reason)
		}
	}
}

type revision struct {
	files      policy.Files
	decider    *policy.Decider
	fresh      func(*policy.Input) policy.Decision
	isReleased bool
}

// revision draws a bundle with today's library, the released one, or one that its team has edited.
func (g generator) revision(t *testing.T) revision {
	t.Helper()
	files := g.bundle()
	isReleased := g.IntN(5) == 0
	if isReleased {
		files = withReleasedLibrary(t, files)
	} else {
		g.addNewerFeatures(t, files)
	}
	if !isReleased && g.IntN(2) == 0 {
		maps.Copy(files, policy.Library())
		files[editFile] = fmt.Appendf(nil, oneOf(g, edits...), oneOf(g, conditions...), oneOf(g, newerConditions...))
	}
	p := compile(t, files)
	return revision{files, p.Decider(), plainOPA(t, p, "data.mcpgate.decision"), isReleased}
}

const (
	editFile = "mcpgate/edit.rego"
	// OPA's index skips _indexed for most arguments, without a word to the cache.
	editStart = `package mcpgate
import future.keywords.not
_indexed if input.args.repo == "ada"
_call_refusals contains _refuse("deny", "indexed") if _indexed
_call_refusals contains _refuse("deny", "edited") if `
)

// edits reach two conditions through each shape of rule.
var edits = []string{
	editStart + "{\n%s\n%s\n}",
	editStart + "_edit\n_edit if {\n%s\n}\n_edit if {\n%s\n}",
	editStart + "_edit.a\n_edit contains \"a\" if {\n%s\n}\n_edit contains \"b\" if {\n%s\n}",
	editStart + "_edit.a.b\n_edit.a.b if {\n%s\n}\n_edit.a.c if {\n%s\n}",
	editStart + "_edit(1)\n_edit(_) if {\n%s\n}\n_edit(_) if {\n%s\n}",
	editStart + "_edit == 2\n_edit := 1 if {\n%[2]s\n} else := 2 if {\n%[1]s\n}",
	editStart + "{\n_edit with input.name as \"put\"\n}\n_edit if {\n%s\n}\n_edit if {\n%s\n}",
}

var newerConditions = []string{
	`input.client == "ide"`, `input.user.verified`, `input.found.email > 0`, `input.risk == "write"`, `"egress" in input.labels`,
	`input.args.repo == "ada"`, `input.args.repo == "7"`, `input.time > "2026-01-07T12"`,
}

func (g generator) addNewerFeatures(t *testing.T, files policy.Files) {
	t.Helper()
	table := g.table()
	tools := table["tools"].(object)
	for _, holder := range []object{table, tools["get"].(object), tools["put"].(object)} {
		g.maybeSet(holder, "users", []string{"ada"}, []string{"ada", "bob"})
		g.maybeSet(holder, "expires", "2026-01-07T12:00:00Z", "2026-01-08")
	}
	for _, row := range table["resources"].([]object) {
		g.maybeSet(row, "expires", "2026-01-07T12:00:00Z")
	}
	put := tools["put"].(object)
	put["schema"] = object{"properties": object{"repo": object{"type": "string"}}}
	g.maybeSet(put, "targets", []string{"repo"})
	if put["approval"] == "required" {
		put["approvers"] = []string{"hr"}
	}
	encoded, err := json.Marshal(table)
	if err != nil {
		t.Fatal(err)
	}
	files["servers/s/data.json"] = encoded
	files[rulesFile] = append(files[rulesFile], oneOf(g, "", "withhold contains \"long\" if input.result.bytes > 1\n")...)
	for _, head := range someOf(g, `deny contains "new"`, `ask contains "new"`, `warn contains "new"`, `redact contains "email"`, `withhold contains "new"`) {
		files[rulesFile] = fmt.Appendf(files[rulesFile], "%s if %s\n", head, oneOf(g, newerConditions...))
	}
}

// changeOneFact mostly changes the arguments or the time, so that all else repeats and what is kept gets used.
func (g generator) changeOneFact(in *policy.Input) {
	switch g.IntN(40) {
	case 0, 1:
		in.User = g.user()
	case 2:
		in.User.Verified = !in.User.Verified
	case 3:
		in.User.Client = oneOf(g, "", "ide")
	case 4:
		in.Approved = !in.Approved
		in.Approver = oneOf(g, nil, &policy.Approver{ID: "bob", Groups: []string{"hr"}, Verified: true})
	case 5:
		in.History = policy.History{Labels: someOf(g, "private", "untrusted"), Targets: someOf(g, "ada", "7")}
	case 6:
		in.Found = oneOf(g, nil, detect.Counts{detect.Secret: 1}, detect.Counts{detect.Email: 1})
	case 7:
		in.Holds = oneOf(g, nil, &policy.Holds{Placeholder: true}, &policy.Holds{Credentials: [][]string{{"other"}}})
	case 8:
		in.Phase = oneOf(g, policy.Call, policy.Call, policy.List, policy.Result)
	case 9, 10:
		in.Result = &policy.ResultFacts{Bytes: g.IntN(3)}
	case 11, 12, 13, 14, 15:
		in.Time = time.Date(2026, 1, oneOf(g, 7, 7, 8), oneOf(g, 9, 18), 0, 0, 0, time.UTC)
	default:
		in.Args = rarely(g, args.Object{"repo": oneOf(g, "acme/web", "ada/x", "ada", "7")}, nil)
	}
}
