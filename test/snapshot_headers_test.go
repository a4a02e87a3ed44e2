package test

import (
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestSnapshotAndDiffNoticeAHeaderThatIsNotTheTables(t *testing.T) {
	p := project(t)
	s := p.ServerOn(Transport{Path: "/mcp"}, "web", "a")
	s.Entry["headers"] = Map{"X-Readonly": "true"}
	s.Table = nil
	s.Save()
	p.Run(0, "snapshot")
	p.Run(0, "accept", "web")
	p.Run(0, "snapshot", "--check")

	p.Replace("mcp.json", `"true"`, `"false"`)
	Contains(t, p.Run(1, "snapshot", "--check").Stdout, "X-Readonly", "mcpgate accept web")
	Contains(t, p.Run(0, "diff").Stdout, "X-Readonly")
	p.Run(0, "accept", "web")
	p.Run(0, "snapshot", "--check")
}
