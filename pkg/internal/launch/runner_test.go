package launch

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOnlyAPinnedRunIsFetchedAhead(t *testing.T) {
	t.Parallel()
	type parts struct{ Packages, Flags, Command, Args string }
	for line, want := range map[string]parts{
		"npx -y @a/b@1.2.3 --port 1":                       {Packages: "@a/b@1.2.3", Args: "--port 1"},
		"/bin/npx --registry http://r -p a@1.0.0 -- run x": {Packages: "a@1.0.0", Flags: "--registry=http://r", Command: "run", Args: "x"},
		"uvx --from a[x]==1.0 --with b run":                {Packages: "a[x]==1.0", Flags: "--with=b", Command: "run"},
		"uv tool run a@1.0":                                {Packages: "a@1.0"},

		"npx": {}, "npx -p": {}, "npx a": {}, "npx a@^1.2.3": {}, "npx a@latest": {}, "npx -p a@1.0.0 -p b run": {},
		"npx --call x a@1.0.0": {}, "npx -p a@1.0.0 ../run": {}, "uvx a>=1": {}, "uv run a==1": {}, "node a@1.0.0": {},
	} {
		var got parts
		if run, isPinned := parsePinnedRun(strings.Fields(line)); isPinned {
			got = parts{strings.Join(run.packages, " "), strings.Join(run.flags, " "), run.command, strings.Join(run.args, " ")}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}
