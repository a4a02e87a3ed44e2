package review

import (
	"strings"
	"testing"
)

func TestAcceptingALaunchLeavesEachRowItsApprover(t *testing.T) {
	t.Parallel()
	const table = "servers/files/data.yaml"
	p := supportBot(t,
		replacement{table, "version: 1.0.0", "version: 0.9.0"},
		replacement{table, "  - uri: file:///srv/docs/*.md\n", "  - {uri: 'a://b', risk: read} # Flow.\n  # Above.\n  - uri: file:///srv/docs/*.md # Beside.\n"},
	)
	if _, err := p.Accept(t.Context(), "files", "ada", false); err != nil {
		t.Fatal(err)
	}
	if err := p.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	files := p.Policy.Servers["files"]
	got := strings.Join([]string{files.ApprovedBy, files.Tools["read_file"].ApprovedBy, files.Resources[0].ApprovedBy, files.Resources[1].ApprovedBy}, " ")
	if want := "ada" + strings.Repeat(" security@example.com", 3); got != want {
		t.Errorf("the approvers are %q, want %q", got, want)
	}
	for _, comment := range []string{"Flow.", "Above.", "Beside."} {
		if text := string(p.files[table]); strings.Count(text, comment) != 1 {
			t.Errorf("want %q once in\n%s", comment, text)
		}
	}
}
