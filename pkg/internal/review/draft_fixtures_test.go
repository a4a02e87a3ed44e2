package review

import (
	"testing"
)

func TestTheLengthOfASampleCountsCharacters(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"default": "日本語", "maxLength": 4}`: "日本語",
		`{"default": "日本語", "minLength": 4}`: "日本語x",
		`{"maxLength": 2}`:                   "ex",
	} {
		if got := asSchema([]byte(text)).sampleText(); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}
