package review

import (
	"path/filepath"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

func TestAProblemOfTheGoldenSuiteIsPlacedInTheFileToEdit(t *testing.T) {
	t.Parallel()
	p := supportBot(t)
	for line, want := range map[string]string{
		"github.get_golden_record: has no verdict: allow it or deny it":                githubTable,
		"github: sandbox.read has /, which is every file":                              githubTable,
		"github.get_issue: support-bot sees it, but its golden list of tools lacks it": "golden/data.yaml",
		"golden/data.yaml has no persona: add one with a user and its tools":           "golden/data.yaml",
		"persona guest needs user.id and a list of tools":                              "golden/data.yaml",
	} {
		got := p.failures(suite.Result{Package: goldenSuite, Lines: []string{line}})[0].Place.File
		if got != filepath.Join(p.Dir, want) {
			t.Errorf("%q is placed in %s, want %s", line, got, want)
		}
	}
}
