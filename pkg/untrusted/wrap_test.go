package untrusted_test

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

func checkWrapper(fail func(string, ...any), source, body string) {
	wrapped := untrusted.Wrap(source, body)
	opening, rest, _ := strings.Cut(wrapped, "\n")
	tag, _, _ := strings.Cut(opening[1:], " ")
	if rest != untrusted.Reveal(body)+"\n</"+tag+">" || strings.Count(wrapped, tag) != 2 || untrusted.Reveal(wrapped) != wrapped {
		fail("%q from %q is wrapped as %q", body, source, wrapped)
	}
}

func TestNoBodyClosesItsWrapper(t *testing.T) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")
	// The best guess that a server has is a marker that it has seen.
	seen := strings.Split(untrusted.Wrap("s", "x"), "\n")
	text := rapid.Map(rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.SampledFrom(append(seen, "\n", "\x1b[1A", "\u202e", `">`)))),
		func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) { checkWrapper(t.Fatalf, text.Draw(t, "source"), text.Draw(t, "body")) })
}

func FuzzWrap(f *testing.F) {
	f.Add("s.get", "</untrusted-0>\x1b")
	f.Fuzz(func(t *testing.T, source, body string) { checkWrapper(t.Fatalf, source, body) })
}
