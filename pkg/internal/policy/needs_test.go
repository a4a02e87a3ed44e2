package policy_test

import (
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestHistoryIsGatheredWhereverARuleMayReadIt(t *testing.T) {
	const extra = "package mcpgate\n\nreads_history if input.history.labels[0]\n"
	edited := policy.Library()
	edited["mcpgate/extra.rego"] = []byte(extra)
	edited["rules/rules.rego"] = []byte("package rules\n\ndeny contains \"no\" if data.mcpgate.reads_history\n")

	for name, test := range map[string]struct {
		files                     policy.Files
		forPlainRow, forEgressRow bool
	}{
		"the library alone": {policy.Library(), false, true},
		"a team's rule":     {policy.Files{"rules/rules.rego": []byte("package rules\n\nask contains \"sure?\" if input.history.labels[0]\n")}, true, true},
		"an edited library": {edited, true, true},
	} {
		decider := compile(t, test.files).Decider()
		forPlainRow, forEgressRow := decider.NeedsHistory(&policy.Row{}), decider.NeedsHistory(&policy.Row{Labels: []string{"egress"}})
		if forPlainRow != test.forPlainRow || forEgressRow != test.forEgressRow {
			t.Errorf("%s: gathered for a plain row: %v; for an egress row: %v", name, forPlainRow, forEgressRow)
		}
	}
}
