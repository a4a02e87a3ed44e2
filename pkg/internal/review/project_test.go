package review

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

const githubTable = "servers/github/data.yaml"

var getIssue = Name{policy.KindTool, "github", "get_issue"}

// A replacement changes the first place in a file that has a text.
type replacement struct{ file, old, now string }

// supportBot opens a copy of the example bundle, with some changes.
func supportBot(t *testing.T, changes ...replacement) *Project {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../../bundles/support-bot")); err != nil {
		t.Fatal(err)
	}
	for _, change := range changes {
		file := filepath.Join(dir, change.file)
		text, err := os.ReadFile(file)
		if err != nil || !strings.Contains(string(text), change.old) {
			t.Fatalf("%s lacks %q: %v", change.file, change.old, err)
		}
		if err := os.WriteFile(file, []byte(strings.Replace(string(text), change.old, change.now, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return open(t, dir)
}

func open(t *testing.T, dir string) *Project {
	t.Helper()
	p, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
