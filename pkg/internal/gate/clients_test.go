package gate_test

import (
	"sync/atomic"
	"testing"
	"time"

	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

var (
	adaInEditor = policy.User{ID: "ada", Client: "editor"}
	adaInBot    = policy.User{ID: "ada", Client: "bot"}
)

func TestOneClientsAdmissionIsNotAnothers(t *testing.T) {
	Run(t, Setup{Table: plainRows, Rules: `hide contains "no" if [input.phase, input.client] == ["connect", "bot"]`}, func(t *testing.T, rig *Rig) {
		for range 2 {
			Equal(t, "tools in the editor", len(rig.Visible(adaInEditor)), 2)
			Equal(t, "tools in the bot", len(rig.Visible(adaInBot)), 0)
		}
		request := Request("get", `{}`)
		request.User = adaInBot
		Equal(t, "a call from the bot", rig.Call(request), "not_available")
		Equal(t, "calls that the server got", len(rig.Server.Calls()), 0)
		Equal(t, "starts of the server", len(rig.Server.Starts()), 1)
	})
}

func TestAServerThatIsHiddenOnceItReportsItsVersionLooksUnknown(t *testing.T) {
	rules := `hide contains "no" if { input.phase == "connect"; input.server.version != "" }`
	Run(t, Setup{Table: plainRows, Rules: rules}, func(t *testing.T, rig *Rig) {
		Equal(t, "a call", rig.Call(Request("get", `{}`)), "not_available")
		Equal(t, "starts of the server", len(rig.Server.Starts()), 1)
		Equal(t, "calls that the server got", len(rig.Server.Calls()), 0)
	})
}

func TestEachClientOfAUserHearsOfItsOwnList(t *testing.T) {
	// The clock of a test begins on the first of January 2000.
	rules := `hide contains "no" if [input.client, input.name] == ["bot", "put"]
hide contains "no" if { [input.client, input.name] == ["bot", "get"]; input.time >= "2000-01-01T01" }`
	Run(t, Setup{Table: plainRows, Rules: rules}, func(t *testing.T, rig *Rig) {
		var changes atomic.Int32
		rig.Visible(adaInEditor)
		rig.Pass(time.Second)
		rig.Catalog.Watch(t.Context(), adaInEditor, func() {})
		rig.Catalog.Watch(t.Context(), adaInBot, func() { changes.Add(1) })
		rig.Visible(adaInEditor)
		Equal(t, "tools in the bot", rig.Visible(adaInBot), []string{"s.get"})
		rig.Pass(50 * time.Minute)
		Equal(t, "changes announced while no list changed", changes.Load(), 0)
		rig.Pass(20 * time.Minute)
		Equal(t, "changes announced once the bot's did", changes.Load(), 1)
	})
}
