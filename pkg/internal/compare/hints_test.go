package compare

import (
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestTheHintsOfANewDefinitionAreNoChanges(t *testing.T) {
	t.Parallel()
	hinted := jsontext.Value(`{"annotations":{"destructiveHint":false,"readOnlyHint":true}}`)
	for before, want := range map[string][]string{
		"":   {"hint destructiveHint: false", "hint readOnlyHint: true"},
		"{}": {"hint destructiveHint: true → false", "hint readOnlyHint: false → true"},
	} {
		var got []string
		for _, detail := range Definitions(jsontext.Value(before), hinted) {
			got = append(got, detail.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("since %q: got %q, want %q", before, got, want)
		}
	}
}
