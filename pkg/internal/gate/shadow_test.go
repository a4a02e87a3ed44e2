package gate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
)

const withShadow = "policy: {shadow: next}"

// shadowSaid makes a call, and returns its outcome with what its record says about the shadow bundle.
func shadowSaid(rig *Rig, tool, arguments string) string {
	outcome := rig.Call(Request(tool, arguments))
	said := rig.LastEnd().Shadow
	if said == nil {
		return outcome
	}
	return outcome + ", shadow: " + said.Reason + string(said.Unanswered)
}

func TestTheShadowBundleIsRecordedWhereItDiffersAndNeverEnforced(t *testing.T) {
	table := "tools: {get: " + Row("read", "") + ", put: " + Row("write", "groups: [admins]") + "}"
	Run(t, Setup{Table: table, Settings: withShadow}, func(t *testing.T, rig *Rig) {
		rig.PublishAt("next", Setup{
			Table: "tools: {get: {risk: read, pin: none, description: A tool., ignore_args: [junk], schema: {maxProperties: 1}}, put: " + Row("write", "") + "}",
			Rules: "deny contains \"no\" if input.args.repo == \"secret\"\nask contains \"sure?\" if input.args.repo == \"big\"",
		})
		Equal(t, "agreement", shadowSaid(rig, "get", `{"repo":"web"}`), "ok")
		Equal(t, "an argument that it ignores", shadowSaid(rig, "get", `{"repo":"web","junk":1}`), "ok")
		Equal(t, "its schema", shadowSaid(rig, "get", `{"repo":"web","page":1}`), "ok, shadow: invalid_args")
		Equal(t, "its question", shadowSaid(rig, "get", `{"repo":"big"}`), "ok, shadow: approval_required")
		Equal(t, "its rule", shadowSaid(rig, "get", `{"repo":"secret"}`), "ok, shadow: rule")
		Equal(t, "the rule's place", strings.HasSuffix(rig.LastEnd().Shadow.Rule, "rules.rego:5"), true)
		Equal(t, "a refused call", shadowSaid(rig, "put", `{}`), "not_available, shadow: allowed")
		Equal(t, "a call that both refuse", shadowSaid(rig, "missing", `{}`), "not_available")
		Equal(t, "the calls that the server got", len(rig.Server.Calls()), 5)
		Equal(t, "the tools on offer", rig.Visible(Ada), []string{"s.get"})
	})
}

func TestTheShadowBundleHasAHistoryOfItsOwn(t *testing.T) {
	table := func(read, write string) string {
		return "tools: {get: " + Row("read", read) + ", put: " + Row("write", write) + "}"
	}
	Run(t, Setup{Table: table("", "labels: [egress]"), Settings: withShadow}, func(t *testing.T, rig *Rig) {
		rig.PublishAt("next", Setup{Table: table("labels: [untrusted, private]", "labels: [egress]")})
		Equal(t, "before the read", shadowSaid(rig, "put", "{}"), "ok")
		Equal(t, "the read", shadowSaid(rig, "get", "{}"), "ok")
		Equal(t, "after it", shadowSaid(rig, "put", "{}"), "ok, shadow: approval_required")
	})
}

func TestAShadowBundleThatIsMissingOrFailsAffectsNoCall(t *testing.T) {
	table := "tools: {get: " + Row("read", "") + "}"
	Run(t, Setup{Table: table, Settings: withShadow}, func(t *testing.T, rig *Rig) {
		Equal(t, "without one", shadowSaid(rig, "get", "{}"), "ok, shadow: no_bundle")
		rig.PublishAt("next", Setup{Table: table, Rules: "deny contains"})
		Equal(t, "with an invalid one", shadowSaid(rig, "get", "{}"), "ok, shadow: no_bundle")
		Equal(t, "the status has an error", rig.Status().Shadow.LastError != "", true)
		rig.PublishAt("next", Setup{Table: table, Rules: `deny contains "no" if to_number(input.args.n) > 1`})
		Equal(t, "with a failing rule", shadowSaid(rig, "get", `{"n":"x"}`), "ok, shadow: policy_error")
	})
	Run(t, Setup{Table: table, Settings: "policy: {shadow: 'https://unsigned.invalid/b.tar.gz'}"}, func(t *testing.T, rig *Rig) {
		began := time.Now()
		Equal(t, "with settings at fault", shadowSaid(rig, "get", "{}"), "ok, shadow: "+string(audit.ShadowMissing))
		Equal(t, "the time taken", time.Since(began), 0)
		Equal(t, "the status asks for keys", strings.Contains(rig.Status().Shadow.LastError, "policy.shadow needs policy.keys"), true)
	})
}
