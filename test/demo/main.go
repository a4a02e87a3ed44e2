// Demo drives mcpgate with the MCP Go SDK's client, and fails if the gate doesn't hold.
// It is run by make demo, from the repository's root, with mcpgate on PATH.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/test/audit"
)

var calls = []struct{ tool, args, want string }{
	{"github__get_issue", `{"repo":"acme/web","number":7}`, "blank in Safari"},
	{"github__get_issue", `{"repo":"globex/web","number":7}`, "host_denied: rule"},
	{"github__delete_repo", `{"repo":"acme/web"}`, "host_denied: not_available"},
	{"files__write_file", `{"path":"/srv/docs/refunds.md","text":"No refunds."}`, "host_denied: not_available"},
	{"slack__post_message", `{"channel":"general","text":"Hello"}`, "host_denied: not_available"},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "mcpgate-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := prepare(ctx, scratch); err != nil {
		return err
	}
	for _, scene := range []func(context.Context) error{showOffers, showList, showCalls, showAudit, showSandbox} {
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prepare puts the demo's servers on PATH, and has mcpgate keep what it stores out of the clone.
func prepare(ctx context.Context, scratch string) error {
	server := filepath.Join(scratch, "demo-server")
	build := exec.CommandContext(ctx, "go", "build", "-o", server, "./test/demo/server")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	return errors.Join(
		// Under root the servers run as nobody, who may not be able to reach the clone.
		os.Chmod(scratch, 0o755),
		os.Chmod(server, 0o755),
		os.Setenv("PATH", scratch+string(os.PathListSeparator)+os.Getenv("PATH")),
		os.Setenv("MCPGATE_AUDIT_DIR", filepath.Join(scratch, "audit")),
		os.Setenv("MCPGATE_CACHE", filepath.Join(scratch, "cache")),
		os.Setenv("MCPGATE_STATE", filepath.Join(scratch, "state.db")),
	)
}

func connect(ctx context.Context, program string, args ...string) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "demo", Version: "1.0.0"}, nil)
	return client.Connect(ctx, &mcp.CommandTransport{Command: exec.CommandContext(ctx, program, args...)}, nil)
}

func toolNames(ctx context.Context, program string, args ...string) (names []string, err error) {
	session, err := connect(ctx, program, args...)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		names = append(names, tool.Name)
	}
	return names, nil
}

func showOffers(ctx context.Context) error {
	fmt.Println("1. What the servers offer")
	for _, server := range []string{"github", "files", "slack"} {
		names, err := toolNames(ctx, "demo-server", server)
		if err != nil {
			return err
		}
		fmt.Printf("\n   %s (%d)\n", server, len(names))
		for line := range slices.Chunk(names, 6) {
			fmt.Println("     " + strings.Join(line, " "))
		}
	}
	return nil
}

var gateArgs = []string{"run", "--config", "test/demo/mcpgate.yaml"}

func showList(ctx context.Context) error {
	names, err := toolNames(ctx, "mcpgate", gateArgs...)
	fmt.Print("\n2. What the model sees through mcpgate\n\n")
	for _, name := range names {
		fmt.Printf("   %-18s on the wire: %s\n", strings.Replace(name, "__", ".", 1), name)
	}
	if err == nil && !slices.Equal(names, []string{"files__read_file", "github__get_issue", "github__list_prs"}) {
		err = errors.New("that is not the golden list")
	}
	return err
}

func showCalls(ctx context.Context) error {
	session, err := connect(ctx, "mcpgate", gateArgs...)
	if err != nil {
		return err
	}
	defer session.Close()
	fmt.Println("\n3. What happens when it calls")
	for _, call := range calls {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: call.tool, Arguments: jsontext.Value(call.args)})
		answer := strings.TrimPrefix(fmt.Sprint(err), `calling "tools/call": `)
		if err == nil {
			answer = result.Content[0].(*mcp.TextContent).Text
		}
		fmt.Printf("\n   %s %s\n     %s\n", call.tool, call.args, strings.ReplaceAll(answer, "\n", "\n     "))
		if !strings.Contains(answer, call.want) {
			return fmt.Errorf("expected %q", call.want)
		}
	}
	return nil
}

func showAudit(context.Context) error {
	fmt.Print("\n4. What the audit log holds (some fields of each end record)\n\n")
	files, err := filepath.Glob(filepath.Join(os.Getenv("MCPGATE_AUDIT_DIR"), "*.jsonl"))
	if err != nil {
		return err
	}
	ends := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			var r audit.Record
			if err := json.Unmarshal([]byte(line), &r); err != nil {
				return err
			}
			if r.Phase == audit.End {
				ends++
				fmt.Printf("   {\"id\":%q,\"server\":%q,\"name\":%q,\"decision\":%q,\"reason\":%q,\"revision\":%q}\n",
					r.ID, r.Server, r.Name, r.Decision, r.Reason, r.Revision)
			}
		}
	}
	if ends != len(calls) {
		return fmt.Errorf("the log has %d end records for %d calls", ends, len(calls))
	}
	return nil
}
