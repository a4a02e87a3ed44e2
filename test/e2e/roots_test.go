//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestTheFilesystemServerTakesItsFoldersFromTheClientsRoots(t *testing.T) {
	p := Empty(t)
	server := module(t, filesystem)
	p.Write("mcp.json", JSON(Map{"mcpServers": Map{"files": Map{"command": "node", "args": []string{server}}}}))
	p.Run(0, "init", "--allow-root")
	p.Run(0, "allow", "files.read_text_file", "--risk", "read")
	const table = "policy/servers/files/data.yaml"
	p.Write(table, p.Read(table)+"grants: [roots]\n")
	for _, folder := range []string{"first", "second"} {
		Must(t, os.Mkdir(filepath.Join(p.Scratch, folder), 0o755))
		Must(t, os.WriteFile(filepath.Join(p.Scratch, folder, "note"), []byte("the "+folder+" note"), 0o644))
	}

	var root atomic.Value
	options := ClientOptions{Capabilities: `{"roots":{"listChanged":true}}`, Answer: func(string, string) string {
		return JSON(Map{"roots": []Map{{"uri": "file://" + filepath.Join(p.Scratch, root.Load().(string))}}})
	}}
	for _, connect := range []func() *Client{
		func() *Client { return p.StartAs(options) },
		func() *Client { return p.Serve("").ConnectAs(options, "ada") },
	} {
		root.Store("first")
		c := connect()
		read := func(folder string) Reply {
			return c.Call("files__read_text_file", JSON(Map{"path": filepath.Join(p.Scratch, folder, "note")}))
		}
		read("first").OK("the first note")
		Contains(t, read("second").Text(), "Access denied")

		root.Store("second")
		c.Write(`{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`)
		Eventually(t, "the server has the new root", func() bool { return !read("second").Failed() })
		Contains(t, read("first").Text(), "Access denied")
	}
}
