package test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// listed returns the dotted names that mcpgate list prints.
func listed(p *Project) (names []string) {
	p.T.Helper()
	var entries []Entry
	Must(p.T, json.Unmarshal([]byte(p.Run(0, "list", "--json").Stdout), &entries))
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func TestListAndCall(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Equal(t, "names", listed(p), []string{"files.read_file", "github.get_issue", "github.list_prs"})
	Contains(t, p.Run(0, "call", "github.get_issue", "--args", `{"repo":"acme/web","number":7}`).Stdout, "Safari", "untrusted")
	Contains(t, p.Run(1, "call", "github.get_issue", "--args", `{"repo":"acme/web"}`).Stdout, "host_denied: invalid_args", "number")
	Contains(t, p.Run(1, "call", "github.delete_repo", "--json").Stdout, `"reason": "not_available"`)
	Contains(t, p.Run(0, "version").Stdout, "OPA 1.")
	for _, args := range [][]string{{"call"}, {"call", "github"}, {"call", "a.b", "--args", "{"}, {"lst"}, {"list", "--al"}, {"list", "--config", "none.yaml"}} {
		Contains(t, p.Run(2, args...).Stderr, "mcpgate: ")
	}
}

func TestListAllFitsATerminalAndLeavesNothingOut(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	var lines []string
	for line := range strings.Lines(p.Run(0, "list", "--all").Stdout) {
		if len(line) > 120 {
			t.Errorf("this line is too wide: %s", line)
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	Contains(t, strings.Join(lines, "\n"),
		"github.get_issue read allowed\n",
		"github.get_issue sha256:44a49e5d0740ba40e1a8cbe953b24c0010b9285872d05227a1db2fe0adbcad7f\n",
		"github.delete_repo not_in_table: the table has no row for it\n",
		"files file:///srv/docs/refunds.md read group: the row is limited to groups that the user is not in\n",
		"slack server_not_allowed: the server has no table in the policy\n",
	)
}

func TestABundleLoadsFromAnArchive(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Equal(t, "tar's exit code", p.Exec("tar", "czf", "bundle.tar.gz", "-C", "policy", ".").Code, 0)
	want := listed(p)
	p.Env = []string{"MCPGATE_POLICY_SOURCE=bundle.tar.gz"}
	Equal(t, "names", listed(p), want)
	activations := p.Events("policy_activated")
	Equal(t, "digest", activations[1].PolicyDigest, activations[0].PolicyDigest)
}

func TestAnInvalidBundleStopsTheHost(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Rules(`denny contains "x" if input.args.x`)
	out := p.Run(2, "run")
	Contains(t, out.Stderr, "policy/rules/rules.rego:6: nothing reads denny")
	Equal(t, "stdout", out.Stdout, "")
	s.Untouched()
}

func TestAServersTextCannotDriveTheTerminal(t *testing.T) {
	p := project(t)
	p.Server("s", "get", "evil\x1b[2J\nname\u202e").Allow("get", Map{"wrap": false})
	for _, args := range [][]string{{"list", "--all"}, {"list", "--all", "--json"}, {"call", "s.get", "--args", "{\"a\":\"\u202e\"}"}} {
		Lacks(t, p.Run(0, args...).String(), "\x1b", "\u202e", "\nname")
	}
}

func TestGroupsWithoutAUserAreRefused(t *testing.T) {
	t.Parallel()
	p := New(t)
	for _, command := range [][]string{{"servers", "list"}, {"servers", "disable", "s"}, {"console"}} {
		Contains(t, p.Run(2, append(command, "--group", "ops")...).Stderr, "--group needs --user")
	}
}
