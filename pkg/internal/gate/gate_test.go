package gate_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestAnAllowedCallHasTwoRecordsAndReachesItsServerUnchanged(t *testing.T) {
	Run(t, Setup{Table: "tools: {get: " + Row("read", "") + "}"}, func(t *testing.T, rig *Rig) {
		const arguments = `{"b":12345678901234567890,"a":1.0}`
		reply := rig.Gate.Do(t.Context(), Request("get", arguments))
		Equal(t, "the outcome", reply.Outcome, audit.OK)
		Equal(t, "what the server got", rig.Server.Calls(), []string{"get " + arguments})
		Equal(t, "the ids of the records", []string{rig.Records(audit.Start)[0].ID, rig.LastEnd().ID}, []string{reply.ID, reply.ID})
	})
}

func TestARefusalByTheHostIsRecordedBesideTheVerdict(t *testing.T) {
	table := "tools: {get: {risk: read, pin: none, description: A tool., schema: {required: [a]}}}"
	Run(t, Setup{Table: table, Rules: `deny contains "no" if input.args.b`}, func(t *testing.T, rig *Rig) {
		Equal(t, "the refusal", rig.Call(Request("get", "{}")), "invalid_args")
		Equal(t, "the record", []string{rig.LastEnd().Reason, rig.LastEnd().PolicyReason}, []string{"invalid_args", "allowed"})

		Equal(t, "the refusal", rig.Call(Request("get", `{"b":true}`)), "rule")
		Equal(t, "the record", []string{rig.LastEnd().Reason, rig.LastEnd().PolicyReason}, []string{"rule", ""})
		Equal(t, "what the server got", rig.Server.Calls(), nil)
	})
}

func TestAHiddenNameLooksLikeAnUnknownOne(t *testing.T) {
	Run(t, Setup{Table: "tools: {get: " + Row("read", "groups: [admins]") + "}"}, func(t *testing.T, rig *Rig) {
		for tool, recorded := range map[string]string{"get": "group", "put": "not_in_table", "missing": "not_in_table"} {
			Equal(t, "the refusal of "+tool, rig.Call(Request(tool, "{}")), "not_available")
			Equal(t, "its record", rig.LastEnd().Reason, recorded)
		}
		Equal(t, "what the server got", rig.Server.Calls(), nil)
	})
}

func TestARefusalQuotesTheContact(t *testing.T) {
	setup := Setup{Table: "tools: {get: " + Row("read", "") + "}", Rules: `deny contains "no" if input.args.b`, Settings: "policy: {contact: '#mcp-help'}"}
	Run(t, setup, func(t *testing.T, rig *Rig) {
		for _, tool := range []string{"get", "missing"} {
			text := rig.Gate.Do(t.Context(), Request(tool, `{"b":true}`)).Notice.Text
			Equal(t, text, strings.HasSuffix(text, "). For help with this policy: #mcp-help"), true)
		}
		Equal(t, "what the server got", rig.Server.Calls(), nil)
	})
}

func TestLargeArgumentsOfARefusedNameAreNotParsed(t *testing.T) {
	Run(t, Setup{Table: "tools: {get: " + Row("read", "groups: [admins]") + "}"}, func(t *testing.T, rig *Rig) {
		const values = 1_000_000
		arguments := `{"page":7,"rows":[` + strings.Repeat("0,", values-1) + `0]}`
		for _, tool := range []string{"get", "missing"} {
			request := Request(tool, arguments)
			allocations := testing.AllocsPerRun(1, func() { Equal(t, "the refusal", rig.Call(request), "not_available") })
			if allocations > values/100 {
				t.Errorf("refusing %s took %v allocations", tool, allocations)
			}
			Equal(t, "the record", string(rig.LastEnd().Args), `{"page":"[number, 1 bytes]","rows":"[array, 1000000 items]"}`)
		}
		Equal(t, "what the server got", rig.Server.Calls(), nil)
	})
}

func TestAnApprovedCallIsDecidedByThePolicyOfTheMoment(t *testing.T) {
	setup := Setup{Table: "tools: {put: " + Row("destructive", "") + "}"}
	Run(t, setup, func(t *testing.T, rig *Rig) {
		whileAsked := func() {}
		request := Request("put", "{}")
		request.Client = relay.Client{
			Capabilities: wire.Object{"elicitation": jsontext.Value("{}")},
			Ask: func(context.Context, string, jsontext.Value) (jsontext.Value, error) {
				whileAsked()
				return jsontext.Value(`{"action":"accept","content":{"approve":true}}`), nil
			},
		}
		Equal(t, "the outcome", rig.Call(request), "ok")
		Equal(t, "who approved", rig.LastEnd().By, "ada")

		whileAsked = func() { rig.Publish(Setup{Table: setup.Table, Rules: `deny contains "frozen"`}) }
		Equal(t, "the refusal", rig.Call(request), "rule")
		Equal(t, "what the server got", rig.Server.Calls(), []string{"put {}"})
	})
}

func TestAStoredAnswerIsWrappedUnderThePolicyOfTheMoment(t *testing.T) {
	Run(t, Setup{Table: "tools: {put: " + Row("write", "wrap: false") + "}"}, func(t *testing.T, rig *Rig) {
		request := Request("put", "{}")
		request.WriteKey = wire.JSON("once")
		markers := func() int { return strings.Count(string(rig.Gate.Do(t.Context(), request).Result), "<untrusted-") }
		Equal(t, "markers in the first answer", markers(), 0)

		rig.Publish(Setup{Table: "tools: {put: " + Row("write", "") + "}"})
		Equal(t, "markers in the stored answer", markers(), 1)
		Equal(t, "the outcome", rig.LastEnd().Outcome, audit.Replayed)
		Equal(t, "what the server got", rig.Server.Calls(), []string{"put {}"})
	})
}

func TestACallThatIsCancelledBeforeItIsSentLeavesItsKeyFree(t *testing.T) {
	table := "tools: {get: " + Row("write", "") + ", put: " + Row("write", "rate: 5/m") + "}"
	Run(t, Setup{Table: table}, func(t *testing.T, rig *Rig) {
		rig.Visible(Ada)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		for _, tool := range []string{"get", "put"} {
			for _, key := range []jsontext.Value{nil, wire.JSON("once")} {
				request := Request(tool, "{}")
				request.WriteKey = key
				before := len(rig.Server.Calls())
				reply := rig.Gate.Do(cancelled, request)
				Equal(t, "the outcome", reply.Outcome, audit.Cancelled)
				Equal(t, "the reason", rig.LastEnd().Reason, "cancelled")
				Equal(t, "calls that the server got", len(rig.Server.Calls()), before)
				Equal(t, "the retry", rig.Call(request), "ok")
			}
		}
	})
}

func TestACallThatTimesOutKeepsItsKey(t *testing.T) {
	Run(t, Setup{Table: "tools: {slow: " + Row("write", "timeout: 10s") + "}"}, func(t *testing.T, rig *Rig) {
		request := Request("slow", "{}")
		request.WriteKey = wire.JSON("once")
		Equal(t, "the first try", rig.Call(request), "timeout")
		Equal(t, "the retry", rig.Call(request), "write_key")
		Equal(t, "what the server got", rig.Server.Calls(), []string{"slow {}"})
	})
}

func TestASubscriptionIsRenewedUntilItHolds(t *testing.T) {
	Run(t, Setup{Table: `resources: [{uri: "doc://**", risk: read}]`}, func(t *testing.T, rig *Rig) {
		var updates atomic.Int32
		subscription := &gate.Subscription{Lifetime: t.Context(), Updated: func(string) { updates.Add(1) }}
		Equal(t, "the outcome", rig.Call(&gate.Request{Method: gate.Subscribe, User: Ada, Name: "doc://a", Subscription: subscription}), "ok")

		rig.Server.Fail(gate.Subscribe, 2)
		rig.Server.Crash()
		rig.Pass(time.Minute)
		Equal(t, "subscriptions that the server got", len(rig.Server.Calls()), 4)
		Equal(t, "updates for the gap", updates.Load(), 1)
	})
}

func TestCloseWaitsForTheRecordOfACallInFlight(t *testing.T) {
	Run(t, Setup{Table: "tools: {slow: " + Row("read", "") + "}"}, func(t *testing.T, rig *Rig) {
		go rig.Gate.Do(t.Context(), Request("slow", "{}"))
		rig.Pass(time.Second)
		rig.Fleet.Close()
		rig.Gate.Close()
		Equal(t, "the outcome", rig.LastEnd().Outcome, audit.Unknown)
	})
}
