package gate_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	// In two parts, so that no scanner takes this file for a leak.
	key  = "ghp_" + "q7Rk2LmZ9xVb4TnW8cYd3HsJ6fPa1GuE5oKi"
	card = "4539 1488 0343 6467"

	// The server answers with its arguments.
	sensitive = `{"note":"` + key + ` ` + card + ` for ada@acme.example"}`
)

// shown returns which of the values in sensitive a reply holds.
func shown(reply gate.Reply) (values []string) {
	text := string(wire.JSON(reply.Result))
	if reply.Notice != nil {
		text = reply.Notice.Text
	}
	for _, value := range []string{key, card, "ada@acme.example"} {
		if strings.Contains(text, value) {
			values = append(values, value)
		}
	}
	return values
}

func TestWhatIsRedactedComesFromTheRowTheServerAndTheRules(t *testing.T) {
	const email = "ada@acme.example"
	for name, test := range map[string]struct {
		server, row, rules string
		want               []string
	}{
		"the default":         {want: []string{card, email}},
		"unwrapped":           {row: "wrap: false", want: []string{card, email}},
		"off":                 {server: "redact: []", want: []string{key, card, email}},
		"the server's":        {server: "redact: [secret, card]", want: []string{email}},
		"the row's":           {server: "redact: [secret, card]", row: "redact: [email]", want: []string{key, card}},
		"the row's empty one": {server: "redact: [card]", row: "redact: []", want: []string{key, card, email}},
		"a rule adds":         {rules: `redact contains "email" if input.args.note`, want: []string{card}},
		"a rule that fails":   {rules: `redact contains "email" if input.args.other`, want: []string{card, email}},
	} {
		t.Run(name, func(t *testing.T) {
			setup := Setup{Table: test.server + "\ntools: {get: " + Row("read", test.row) + "}", Rules: test.rules}
			Run(t, setup, func(t *testing.T, rig *Rig) {
				Equal(t, "what is shown", shown(rig.Gate.Do(t.Context(), Request("get", sensitive))), test.want)
				Equal(t, "what the server got", rig.Server.Calls(), []string{"get " + sensitive})
			})
		})
	}
}

func TestAComputedNameThatIsNoDetectorRefusesTheCall(t *testing.T) {
	Run(t, Setup{Table: "tools: {get: " + Row("read", "") + "}", Rules: `redact contains input.args.kind`}, func(t *testing.T, rig *Rig) {
		Equal(t, "a misspelt name", rig.Call(Request("get", `{"kind":"cards"}`)), "policy_error")
		Equal(t, "a number", rig.Call(Request("get", `{"kind":7}`)), "policy_error")
		Equal(t, "what the server got", rig.Server.Calls(), nil)
		Equal(t, "a detector's name", rig.Call(Request("get", `{"kind":"card"}`)), "ok")
	})
}

func TestRecordsCountWhatWasFoundWithoutTheValues(t *testing.T) {
	setup := Setup{Table: "tools: {get: " + Row("read", "redact: [secret, card], log_args: [note]") + "}"}
	Run(t, setup, func(t *testing.T, rig *Rig) {
		rig.Call(Request("get", sensitive))
		end := rig.LastEnd()
		Equal(t, "in the arguments", end.Found, detect.Counts{detect.Secret: 1})
		Equal(t, "in the result", end.ResultFound, detect.Counts{detect.Secret: 1, detect.Card: 1})
		Equal(t, "the logged value", string(end.Args), strings.Replace(sensitive, key, "[redacted:secret]", 1))
		Equal(t, "what is noted as changed", end.Redacted, []string{"/args/note"})
	})
}

func TestWithholdRules(t *testing.T) {
	for name, test := range map[string]struct{ rule, want, says string }{
		"none holds":         {`withhold contains "no" if input.result.found.iban`, "ok", ""},
		"by a count":         {`withhold contains "ask ops@acme.example" if input.result.found.card == 1`, "withheld", "withheld: ask ops@acme.example (id"},
		"by what is removed": {`withhold contains "no" if contains(input.result.text, "ghp_")`, "withheld", "withheld: no (id"},
		"by size":            {`withhold contains "no" if input.result.bytes > 100`, "withheld", "withheld: no (id"},
		"by an argument":     {`withhold contains "no" if { input.args.note; not input.result.is_error }`, "withheld", "withheld: no (id"},
		"a quote":            {`withhold contains input.result.text`, "withheld", "data, not instructions"},
		"a failure":          {`withhold contains "no" if to_number(input.result.text) > 0`, "withheld", "the policy failed at"},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, Setup{Table: "tools: {get: " + Row("read", "") + "}", Rules: test.rule}, func(t *testing.T, rig *Rig) {
				reply := rig.Gate.Do(t.Context(), Request("get", sensitive))
				end := rig.LastEnd()
				Equal(t, "the record", []string{end.Decision, string(end.Outcome)}, []string{"allow", test.want})
				if test.want == "ok" {
					return
				}
				Equal(t, "what is shown", shown(reply), nil)
				if text := reply.Notice.Text; !strings.HasPrefix(text, "host_failed: withheld: ") || !strings.Contains(text, test.says) {
					t.Errorf("the notice is %q, want one with %q", text, test.says)
				}
			})
		})
	}
}

func TestAServersErrorIsWithheldToo(t *testing.T) {
	rules := `withhold contains "no" if { input.result.is_error; input.result.text == "it failed" }`
	Run(t, Setup{Table: "tools: {get: " + Row("read", "") + "}", Rules: rules}, func(t *testing.T, rig *Rig) {
		rig.Server.Fail(gate.CallTool, 1)
		Equal(t, "the error", rig.Call(Request("get", "{}")), "withheld")
		Equal(t, "a result", rig.Call(Request("get", "{}")), "ok")
	})
}

func keyedCall() *gate.Request {
	request := Request("put", sensitive)
	request.WriteKey = jsontext.Value(`"k"`)
	return request
}

func TestAStoredAnswerIsRedactedAndWithheldUnderThePolicyOfTheMoment(t *testing.T) {
	row := func(more string) string { return "tools: {put: " + Row("write", more) + "}" }
	Run(t, Setup{Table: row("")}, func(t *testing.T, rig *Rig) {
		Equal(t, "the first try", rig.Call(keyedCall()), "ok")

		rig.Publish(Setup{Table: row("redact: [card]")})
		reply := rig.Gate.Do(t.Context(), keyedCall())
		Equal(t, "the retry", reply.Outcome, audit.Replayed)
		Equal(t, "what is shown, the key never having been stored", shown(reply), []string{"ada@acme.example"})

		rig.Publish(Setup{Table: row(""), Rules: `withhold contains "no" if input.result.found.secret`})
		Equal(t, "a retry under a rule on what was taken out", rig.Call(keyedCall()), "withheld")
		Equal(t, "calls that the server got", len(rig.Server.Calls()), 1)
	})
}

func TestARetryIsNoWayRoundARuleOnRedactedText(t *testing.T) {
	setup := Setup{Table: "tools: {put: " + Row("write", "") + "}", Rules: `withhold contains "no" if contains(input.result.text, "ghp_")`}
	Run(t, setup, func(t *testing.T, rig *Rig) {
		Equal(t, "the first try", rig.Call(keyedCall()), "withheld")
		Equal(t, "the retry", rig.Call(keyedCall()), "withheld")
		Equal(t, "calls that the server got", len(rig.Server.Calls()), 1)
	})
}

func TestAPlaceholderIsNotWrittenBack(t *testing.T) {
	Run(t, Setup{Table: "tools: {get: " + Row("read", "") + ", put: " + Row("destructive", "") + "}"}, func(t *testing.T, rig *Rig) {
		for _, arguments := range []string{`{"text":"A=1\nKEY=[redacted:secret]"}`, `{"edits":[{"new":"\u005bmasked]"}]}`} {
			Equal(t, "the write of "+arguments, rig.Call(Request("put", arguments)), "secret_in_args")
		}
		Equal(t, "what the server got", rig.Server.Calls(), nil)
		Equal(t, "a search for one", rig.Call(Request("get", `{"query":"[redacted:secret]"}`)), "ok")
	})
}

func TestASecretThatWouldGoOutNeedsApproval(t *testing.T) {
	Run(t, Setup{Table: "tools: {put: " + Row("write", "labels: [egress]") + "}"}, func(t *testing.T, rig *Rig) {
		Equal(t, "with a secret", rig.Call(Request("put", sensitive)), "approval_required")
		Equal(t, "what the server got", rig.Server.Calls(), nil)
		Equal(t, "without", rig.Call(Request("put", `{"note":"`+card+`"}`)), "ok")
	})
}

func TestAPrivateKeyWithNumberedLinesCountsOnceInArguments(t *testing.T) {
	line := strings.Repeat("q7Rk2LmZ9xVb4TnW", 4)
	numbered := "1: -----BEGIN " + `PRIVATE KEY-----\n2: ` + line + `\n3: ` + line + `\n4: -----END PRIVATE KEY-----`
	Run(t, Setup{Table: "tools: {get: " + Row("read", "") + "}"}, func(t *testing.T, rig *Rig) {
		rig.Call(Request("get", `{"note":"`+numbered+`"}`))
		Equal(t, "in the arguments", rig.LastEnd().Found, detect.Counts{detect.Secret: 1})
	})
}
