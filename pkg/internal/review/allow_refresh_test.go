package review

import (
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestRefreshingASchemaKeepsCommentsAndTheFixturesOfPersonas(t *testing.T) {
	t.Parallel()
	p := supportBot(t,
		replacement{githubTable, "    fixtures:\n", "    fixtures:\n      accept_for: {support-bot: [{repo: acme/own, number: 7}, {repo: acme/unfit}]}\n"},
		replacement{githubTable, "minimum: 1}\n", "minimum: 1} # Issue 0 crashes the server.\n"},
	)
	entry := p.Catalogs["github"].Tools["get_issue"]
	entry.Definition = []byte(strings.Replace(string(entry.Definition), `"properties": {`, `"properties": {"added": {"type": "string"},`, 1))
	p.Catalogs["github"].Tools["get_issue"] = entry
	if _, err := p.Allow(t.Context(), []Grant{{getIssue, Terms{By: "ada", RefreshSchema: true}}}); err != nil {
		t.Fatal(err)
	}

	p = open(t, p.Dir)
	if !p.row(getIssue).Schema.Declares("added") {
		t.Fatal("the schema was not refreshed")
	}
	if got := string(wire.JSON(p.row(getIssue).Fixtures.AcceptFor)); !strings.Contains(got, "acme/own") || strings.Contains(got, "acme/unfit") {
		t.Errorf("accept_for is %s, want only the fixture that fits", got)
	}
	if table := string(p.files[githubTable]); !strings.Contains(table, "Issue 0 crashes the server.") {
		t.Errorf("the comment is gone from\n%s", table)
	}
}
