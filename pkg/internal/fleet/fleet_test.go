package fleet_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

var tools = "tools: {get: " + Row("read", "") + ", slow: " + Row("read", "timeout: 5m") + "}\n"

const service = "listen: 127.0.0.1:1\nauth: {anonymous: true}\n"

func TestAChangedEntryRestartsItsServerOnceItsCallsAreOver(t *testing.T) {
	Run(t, Setup{Table: tools}, func(t *testing.T, rig *Rig) {
		outcome := make(chan string)
		go func() { outcome <- rig.Call(Request("slow", "{}")) }()
		rig.Pass(time.Second)

		rig.Write("mcp.json", `{"mcpServers": {"s": {"url": "https://s.example/next"}}}`)
		rig.Pass(rig.Settings.Policy.Poll)
		Equal(t, "a call after the change", rig.Call(Request("get", "{}")), "ok")
		Equal(t, "the starts", rig.Server.Starts(), []string{"https://s.example/mcp", "https://s.example/next"})

		Equal(t, "the call from before the change", <-outcome, "ok")
		rig.Pass(time.Second)
		Equal(t, "running servers", rig.Server.Running(), 1)
	})
}

func TestACallWaitsForAServerThatIsSlowToRestart(t *testing.T) {
	Run(t, Setup{Table: tools, Settings: "policy: {poll: 1s}"}, func(t *testing.T, rig *Rig) {
		Equal(t, "a call before the change", rig.Call(Request("get", "{}")), "ok")

		rig.Server.SlowDown(40 * time.Second)
		rig.Write("mcp.json", `{"mcpServers": {"s": {"url": "https://s.example/next"}}}`)
		rig.Pass(2 * time.Second)
		Equal(t, "a call during the restart", rig.Call(Request("get", "{}")), "ok")
		Equal(t, "calls that the server got", len(rig.Server.Calls()), 2)
		Equal(t, "the starts", rig.Server.Starts(), []string{"https://s.example/mcp", "https://s.example/next"})
	})
}

func TestAServerListThatCannotBeReadChangesNothing(t *testing.T) {
	Run(t, Setup{Table: tools}, func(t *testing.T, rig *Rig) {
		rig.Visible(Ada)
		rig.Write("mcp.json", `{"mcpServers": {`)
		rig.Pass(rig.Settings.Policy.Poll)
		Equal(t, "a call", rig.Call(Request("get", "{}")), "ok")
		Equal(t, "the status names the file", strings.Contains(rig.Status().ServersError, "mcp.json"), true)

		rig.Write("mcp.json", `{"mcpServers": {}}`)
		rig.Pass(rig.Settings.Policy.Poll)
		Equal(t, "a call of a removed server", rig.Call(Request("get", "{}")), "not_available")
		Equal(t, "running servers", rig.Server.Running(), 0)
		Equal(t, "the status", rig.Status().ServersError, "")
		Equal(t, "what the server got", rig.Server.Calls(), []string{"get {}"})
	})
}

func TestAnEntryThatThePolicyDoesNotPinIsNotStarted(t *testing.T) {
	Run(t, Setup{Table: tools}, func(t *testing.T, rig *Rig) {
		rig.Visible(Ada)
		rig.Write("mcp.json", `{"mcpServers": {"s": {"url": "https://other.example/mcp"}}}`)
		rig.Pass(rig.Settings.Policy.Poll)
		Equal(t, "the tools", rig.Visible(Ada), nil)
		Equal(t, "the starts", rig.Server.Starts(), []string{"https://s.example/mcp"})
		Equal(t, "running servers", rig.Server.Running(), 0)
	})
}

func TestAFailedEvaluationRefusesCallsButStopsNoServer(t *testing.T) {
	Run(t, Setup{Table: tools}, func(t *testing.T, rig *Rig) {
		rig.Visible(Ada)
		rig.Publish(Setup{Table: tools, Rules: `hide contains "never" if to_number(input.user.id) > 0`})
		rig.Pass(rig.Settings.CatalogRefresh)
		rig.Call(Request("get", "{}"))
		Equal(t, "the reason", rig.LastEnd().Reason, "policy_error")
		Equal(t, "running servers", rig.Server.Running(), 1)

		rig.Publish(Setup{Table: tools, Rules: `hide contains "revoked"`})
		Equal(t, "running servers after a revocation", rig.Server.Running(), 0)
		Equal(t, "what the server got", rig.Server.Calls(), nil)
	})
}

func TestARefusedVersionIsStartedAgainOnlyAfterAChange(t *testing.T) {
	Run(t, Setup{Table: tools + `version: "2"`}, func(t *testing.T, rig *Rig) {
		for range 5 {
			Equal(t, "the tools", rig.Visible(Ada), nil)
			rig.Pass(time.Minute)
		}
		Equal(t, "the starts", len(rig.Server.Starts()), 1)

		rig.Write("mcp.json", `{"mcpServers": {"s": {"url": "https://s.example/next"}}}`)
		rig.Pass(time.Minute)
		rig.Visible(Ada)
		Equal(t, "the starts after a new entry", len(rig.Server.Starts()), 2)

		rig.Publish(Setup{Table: tools + `version: "1"`})
		Equal(t, "the tools under a new policy", rig.Visible(Ada), []string{"s.get", "s.slow"})
	})
}

func TestEachUserHasAnInstanceUntilTheyAreIdle(t *testing.T) {
	for table, instances := range map[string]int{tools: 2, tools + "shared: true": 1} {
		Run(t, Setup{Table: table, Settings: service}, func(t *testing.T, rig *Rig) {
			for _, user := range []policy.User{Ada, {ID: "bob"}} {
				request := Request("get", "{}")
				request.User = user
				Equal(t, "the outcome", rig.Call(request), "ok")
			}
			Equal(t, "running servers", rig.Server.Running(), instances)
			rig.Pass(2 * rig.Settings.Service.Idle)
			Equal(t, "running servers later", rig.Server.Running(), 0)
		})
	}
}

func TestAFullFleetRefusesANewUser(t *testing.T) {
	Run(t, Setup{Table: tools, Settings: service + "service: {max_servers: 1}"}, func(t *testing.T, rig *Rig) {
		Equal(t, "the first user's call", rig.Call(Request("get", "{}")), "ok")
		request := Request("get", "{}")
		request.User = policy.User{ID: "bob"}
		Equal(t, "the second user's call", rig.Call(request), "server_unavailable")
		Equal(t, "what the server got", rig.Server.Calls(), []string{"get {}"})
	})
}
