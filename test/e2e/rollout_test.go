//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestATrialOfRealServersEndsInTheLeastPolicy(t *testing.T) {
	Need(t, "npx")
	p := Empty(t)
	docs := filepath.Join(p.Scratch, "docs")
	Must(t, os.Mkdir(docs, 0o755))
	Must(t, os.WriteFile(filepath.Join(docs, "note"), []byte("a note"), 0o644))
	p.Write("client.json", JSON(Map{"mcpServers": Map{
		"files":  Map{"command": "npx", "args": []string{"-y", "@modelcontextprotocol/server-filesystem@2026.8.31", docs}},
		"memory": Map{"command": "npx", "args": []string{"-y", "@modelcontextprotocol/server-memory@2026.8.31"}},
	}}))
	p.Run(0, "init", "--from", "client.json", "--allow-root")
	p.Run(0, "allow", "files", "memory", "--trial", "14d", "--except", "move_file", "--log-args", "path")
	p.Run(0, "test")

	during := p.Start()
	onTrial := during.Tools()
	Equal(t, "tools on trial", len(onTrial), 22)
	note := JSON(Map{"path": filepath.Join(docs, "note")})
	during.Call("files__read_text_file", note).OK("a note")
	during.Call("files__list_directory", JSON(Map{"path": docs})).OK("note")
	during.Call("memory__read_graph", `{}`).OK("entities")
	during.Stop()

	Contains(t, p.Run(0, "propose", "--apply").Stdout, "no longer expire (3)", "Deny (19)")
	p.Run(0, "test")
	p.PassesStockOPA()
	Contains(t, p.Run(0, "audit", "replay", "--fail-on-change").Stdout, "3 unchanged")

	after := p.Start()
	used := []string{"files__list_directory", "files__read_text_file", "memory__read_graph"}
	Equal(t, "tools that remain", slices.Sorted(slices.Values(after.Tools())), used)
	after.Call("files__read_text_file", note).OK("a note")
	for _, tool := range onTrial {
		if !slices.Contains(used, tool) {
			after.Call(tool, `{}`).Hidden()
		}
	}
}
