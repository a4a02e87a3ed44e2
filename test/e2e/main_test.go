//go:build e2e

// These tests put mcpgate between real clients and real servers, which they install from npm.
package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestMain(m *testing.M) { Main(m) }

var (
	here    = filepath.Join(Root, "test", "e2e")
	install = sync.OnceValue(func() error {
		npm := exec.Command("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
		npm.Dir = here
		if out, err := npm.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
)

// module returns the path of a file of an installed package.
func module(t testing.TB, path string) string {
	t.Helper()
	Need(t, "npm")
	Must(t, install())
	return filepath.Join(here, "node_modules", path)
}

// startIssuer runs issuer.mjs with these further arguments, and returns its URL.
func startIssuer(p *Project, args ...string) string {
	p.T.Helper()
	module(p.T, "oidc-provider")
	address := FreeAddress(p.T)
	p.Background(p.Command("node", append([]string{filepath.Join(here, "issuer.mjs"), address}, args...)...))
	Eventually(p.T, "the provider listens", func() bool { return Listening(address) })
	return "http://" + address
}

// A step is one request of client.mjs.
type step struct {
	Do     string `json:"do"` // a method of the SDK's client
	Params Map    `json:"params,omitzero"`
}

func callTool(name string, arguments Map) step {
	return step{"callTool", Map{"name": name, "arguments": arguments}}
}

// eras are the official TypeScript clients.
var eras = []string{"legacy", "modern"}

// drive runs steps through an official client, and returns each one's result or error as JSON.
func drive(p *Project, era string, steps ...step) (answers []string) {
	p.T.Helper()
	out := p.Exec("node", filepath.Join(here, "client.mjs"), era, JSON(steps))
	var results []jsontext.Value
	if err := json.Unmarshal([]byte(out.Stdout), &results); err != nil || len(results) != len(steps) {
		p.T.Fatalf("the client failed: %s", out)
	}
	for _, result := range results {
		answers = append(answers, string(result))
	}
	return answers
}
