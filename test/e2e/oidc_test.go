//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// The clients are told only the URL: they find the issuer through the 401 and the metadata.
func TestOfficialClientsGetInWithTokensOfARealProvider(t *testing.T) {
	p := New(t)
	admit(p, map[string][]string{"all": {"node", module(t, everything)}}, map[string]Map{
		"all.echo": {"approval": "required"}, "all.get-sum": {"groups": []string{"finance"}}, "all.trigger-long-running-operation": nil,
	})
	issuer := startIssuer(p)
	address := FreeAddress(t)
	service := p.Serve(fmt.Sprintf("listen: %s\nauth: {issuer: %q, audience: 'http://%[1]s/mcp'}", address, issuer))
	for _, era := range eras {
		for user, sum := range map[string]string{"ada": "is 3", "bob": "host_denied: not_available"} {
			p.Env = []string{"MCP_URL=" + service.URL, "MCP_CLIENT=" + user}
			answers := drive(p, era,
				step{Do: "listTools"},
				callTool("all__echo", Map{"message": "hello"}),
				callTool("all__get-sum", Map{"a": 1, "b": 2}),
				callTool("all__trigger-long-running-operation", Map{"duration": 0.3, "steps": 3}),
			)
			for i, want := range []string{"all__echo", "Echo: hello", sum, `"progress":1,"total":3`} {
				Contains(t, answers[i], want)
			}
			Equal(t, "the record's user", p.LastEnd().User, user)
		}
	}
}
