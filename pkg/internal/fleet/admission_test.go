package fleet_test

import (
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	. "github.com/mcpgate/mcpgate/pkg/internal/coretest"
)

func TestEachChangedEntryHasItsOwnAdmissionRecord(t *testing.T) {
	Run(t, Setup{Table: tools}, func(t *testing.T, rig *Rig) {
		rig.Visible(Ada)
		for _, url := range []string{"https://s.example/next", "https://one.example/mcp", "https://two.example/mcp"} {
			rig.Write("mcp.json", `{"mcpServers": {"s": {"url": "`+url+`"}}}`)
			rig.Pass(rig.Settings.Policy.Poll)
			rig.Visible(Ada)
			rig.Visible(Ada) // the same answer again is not recorded
		}

		var events []string
		for _, record := range rig.Records(audit.Event) {
			if record.Event == audit.ServerAdmittedEvent || record.Event == audit.ServerRefusedEvent {
				events = append(events, string(record.Event))
			}
		}
		Equal(t, "the records", events, []string{"server_admitted", "server_admitted", "server_refused", "server_refused"})
	})
}
