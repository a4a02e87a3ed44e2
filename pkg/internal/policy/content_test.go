package policy_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func withRules(rules string) policy.Files {
	return bundle(map[string]string{rulesFile: "package rules\n\n" + rules + "\n"})
}

func TestArgumentsAreRefusedAlikeUnderEitherLibrary(t *testing.T) {
	masker := credential.NewMasker([]credential.Secret{
		{Server: "db", Value: "Zq81-xk4Tp-77wd"},
		{Server: "db", Value: "sunshine"},
		{Server: "db", Value: "shared-9f8e7d6c5b"},
		{Server: "s", Value: "shared-9f8e7d6c5b"},
		{Server: "s", Value: "own-Zq81-xk4Tp-77wd-1"},
	})
	files := bundle(map[string]string{tableFile: strings.Replace(table, "risk: read", "risk: write", 1)})
	current, released := compile(t, files), compile(t, withReleasedLibrary(t, files))
	for name, test := range map[string]struct {
		arguments args.Object
		want      policy.Reason
	}{
		"another's":                   {args.Object{"a": []any{"use Zq81-xk4Tp-77wd"}}, policy.SecretInArgs},
		"as a name":                   {args.Object{"Zq81-xk4Tp-77wd": true}, policy.SecretInArgs},
		"in base64":                   {args.Object{"a": "WnE4MS14azRUcC03N3dk"}, policy.SecretInArgs},
		"a shared one":                {args.Object{"a": "shared-9f8e7d6c5b"}, policy.Allowed},
		"its own, which holds others": {args.Object{"a": "own-Zq81-xk4Tp-77wd-1"}, policy.Allowed},
		"a word":                      {args.Object{"a": "sunshine", "b": "a day of sunshine"}, policy.Allowed},
		"the word as a password":      {args.Object{"password": "sunshine"}, policy.SecretInArgs},
		"the word in a URL":           {args.Object{"a": "postgres://app:sunshine@db/x"}, policy.SecretInArgs},
		"a placeholder":               {args.Object{"a": "[redacted:card]"}, policy.SecretInArgs},
		"both":                        {args.Object{"a": "[masked] Zq81-xk4Tp-77wd"}, policy.SecretInArgs},
		"other brackets":              {args.Object{"a": "[redacted] [redacted:name]"}, policy.Allowed},
	} {
		in := call("get")
		in.Args = test.arguments
		current.Decider().ScanArguments(in, masker)
		decision := current.Decider().Decide(t.Context(), in).Decision(nil)
		if decision.Reason != test.want {
			t.Errorf("%s: %s, want %s", name, decision, test.want)
		}
		if diff := cmp.Diff(plainOPA(t, current, "data.mcpgate.decision")(in).String(), decision.String()); diff != "" {
			t.Errorf("%s (-stock OPA +host):\n%s", name, diff)
		}
		if diff := cmp.Diff(decision, released.Decider().Decide(t.Context(), in).Decision(nil)); diff != "" {
			t.Errorf("%s (-current +released):\n%s", name, diff)
		}
	}
}

func TestMistakesInRulesOnContentMakeTheBundleInvalid(t *testing.T) {
	for want, files := range map[string]policy.Files{
		"redact.0 must be secret, card":     bundle(map[string]string{tableFile: table + "redact: [cards]\n"}),
		"redact must be a list":             bundle(map[string]string{tableFile: table + "redact:\n"}),
		`:3: "mail" is not a detector`:      withRules(`redact contains "mail"`),
		"redact must be a set of detectors": withRules(`redact := true`),
		"input.found.cards is never set":    withRules(`deny contains "no" if input.found.cards`),
		"set only for withhold rules":       withRules(`deny contains "no" if input.result.is_error`),
		"too old to enforce redact":         withReleasedLibrary(t, withRules(`redact contains "email"`)),
		"too old to enforce withhold":       withReleasedLibrary(t, withRules(`withhold contains "no"`)),
	} {
		if _, err := policy.Compile(t.Context(), "policy", files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one with %q", err, want)
		}
	}
}

func TestTheReleasedLibraryKeepsItsHelpersAndRedactsByDefault(t *testing.T) {
	const helpers = "redact(text) := upper(text)\n\nwithhold if input.args.no\n\ndeny contains redact(\"no\") if withhold"
	decider := compile(t, withReleasedLibrary(t, withRules(helpers))).Decider()
	in := call("get")
	if verdict := decider.Decide(t.Context(), in); !verdict.Allowed() || verdict.Obligations.Redact != detect.Default || decider.Withholds() {
		t.Errorf("the verdict is %+v, and results are asked about: %v", verdict, decider.Withholds())
	}
	in.Args = args.Object{"no": true}
	if got := decider.Decide(t.Context(), in).Decision(nil).String(); got != "rule: NO" {
		t.Errorf("the decision is %s", got)
	}
}

func TestContentIsGatheredOnlyAsFarAsRulesReadIt(t *testing.T) {
	const text = "ada@acme.example paid with 4539 1488 0343 6467"
	for rule, want := range map[string]policy.ResultFacts{
		`withhold contains "no" if input.result.bytes > 1`:        {},
		`withhold contains "no" if input.result.text == ""`:       {Text: text},
		`withhold contains "no" if input.result.found.card`:       {Found: detect.Counts{detect.Card: 1}},
		`withhold contains "no" if count(input.result.found) > 0`: {Found: detect.Counts{detect.Card: 1, detect.Email: 1}},
	} {
		wasRead := false
		got := compile(t, withRules(rule)).Decider().ScanResult(func() string { wasRead = true; return text }, credential.Masker{})
		if diff := cmp.Diff(want, got); diff != "" || wasRead != (want.Text != "" || want.Found != nil) {
			t.Errorf("%s: the text was read: %v (-want +got):\n%s", rule, wasRead, diff)
		}
	}
	plain := compile(t, bundle(nil)).Decider()
	if plain.Withholds() || plain.ArgumentDetectors() != detect.SetOf(detect.Secret, detect.Credential) {
		t.Errorf("without rules, results are asked about: %v; arguments are scanned by %b", plain.Withholds(), plain.ArgumentDetectors())
	}
}
