package test

import (
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestStatusFailsOnlyForARefusedServerThatHasATable(t *testing.T) {
	t.Parallel()
	p := New(t)
	p.Server("crm", "read").Allow("read")
	p.Write("mcp.json", `{"mcpServers": {"unreviewed": {"command": "true"}}}`)
	Contains(t, p.Run(0, "status").Stdout, "server_not_allowed")
	p.Write("mcp.json", `{"mcpServers": {"crm": {"command": "true"}}}`)
	Contains(t, p.Run(1, "status").Stdout, "server_pin")
}
