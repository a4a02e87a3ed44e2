package review

import "testing"

func TestNarrowedValuesReachTheFixturesOfPersonas(t *testing.T) {
	t.Parallel()
	p := supportBot(t, replacement{githubTable, "    fixtures:\n", "    fixtures:\n      accept_for: {support-bot: [{repo: acme/old, number: 7}]}\n"})
	if _, err := p.Narrow(t.Context(), Narrowing{Values: []ValueChange{{getIssue, "repo", []string{"acme/new"}}}}, "ada"); err != nil {
		t.Fatal(err)
	}
	p = open(t, p.Dir)
	if failures := p.checkFixtures(); failures != nil || len(p.row(getIssue).Fixtures.AcceptFor["support-bot"]) != 1 {
		t.Errorf("failures: %v, fixtures: %s", failures, p.row(getIssue).Fixtures.AcceptFor)
	}
}
