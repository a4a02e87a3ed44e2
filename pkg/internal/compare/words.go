// Package compare finds the differences between two texts, definitions or schemas.
//
// Its results are data: a [Detail] names a place, and holds the [Span]s of what was kept,
// removed and added there. A terminal or a page decides how they look.
// All functions are pure, and safe for concurrent use.
package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// contextWords is how many unchanged words are shown on each side of a change.
const contextWords = 6

// An Edit says what happened to a span.
type Edit string

// The edits.
const (
	Kept    Edit = "kept"
	Removed Edit = "removed"
	Added   Edit = "added"
)

// A Span is a run of words, with one space between each two.
type Span struct {
	Edit Edit   `json:"edit"`
	Text string `json:"text"`
}

// Spans are the difference between two texts, in order.
type Spans []Span

// Words compares two texts. The kept and removed spans hold every word of old, and the kept and added ones every word of now.
func Words(old, now string) Spans {
	lines := func(text string) string { return strings.Join(append(strings.Fields(text), ""), "\n") }
	differ := diffmatchpatch.New()
	a, b, words := differ.DiffLinesToRunes(lines(old), lines(now))
	edits := map[diffmatchpatch.Operation]Edit{diffmatchpatch.DiffEqual: Kept, diffmatchpatch.DiffDelete: Removed, diffmatchpatch.DiffInsert: Added}
	var spans Spans
	for _, run := range differ.DiffCharsToLines(differ.DiffCleanupSemantic(differ.DiffMainRunes(a, b, false)), words) {
		if run.Text != "" {
			spans = append(spans, Span{edits[run.Type], strings.Join(strings.Fields(run.Text), " ")})
		}
	}
	return spans
}

// brief cuts the middle out of each long run of kept words.
func (s Spans) brief() Spans {
	cut := slices.Clone(s)
	for i, span := range s {
		if words := strings.Fields(span.Text); span.Edit == Kept && len(words) > 2*contextWords+1 {
			cut[i].Text = strings.Join(slices.Concat(words[:contextWords], []string{"…"}, words[len(words)-contextWords:]), " ")
		}
	}
	return cut
}

// String marks words as git diff --word-diff does. A text can't close its own mark, and so pass added words off as removed.
func (s Spans) String() string {
	if !slices.ContainsFunc(s, func(span Span) bool { return span.Edit != Kept }) {
		return "only its spacing changed"
	}
	parts := make([]string, len(s))
	for i, span := range s {
		switch span.Edit {
		case Removed:
			parts[i] = "[-" + strings.ReplaceAll(span.Text, "-]", `-\]`) + "-]"
		case Added:
			parts[i] = "{+" + strings.ReplaceAll(span.Text, "+}", `+\}`) + "+}"
		case Kept:
			parts[i] = span.Text
		}
	}
	return strings.Join(parts, " ")
}

// Lines returns each line that was removed or added, after its sign and its number on that side.
func Lines(old, now string) (changed []string) {
	differ := diffmatchpatch.New()
	a, b, lines := differ.DiffLinesToRunes(old, now)
	oldNumber, newNumber := 0, 0
	for _, run := range differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), lines) {
		for line := range strings.Lines(run.Text) {
			line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")
			switch run.Type {
			case diffmatchpatch.DiffDelete:
				oldNumber++
				changed = append(changed, fmt.Sprintf("- %d: %s", oldNumber, line))
			case diffmatchpatch.DiffInsert:
				newNumber++
				changed = append(changed, fmt.Sprintf("+ %d: %s", newNumber, line))
			case diffmatchpatch.DiffEqual:
				oldNumber++
				newNumber++
			}
		}
	}
	return changed
}
