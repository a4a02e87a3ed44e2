package untrusted_test

import (
	"fmt"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

func TestAMaskerForgetsOnlyAServersUnusedTokens(t *testing.T) {
	masker := untrusted.NewMasker([]string{"configured"})
	masker.Learn("quiet", "quiet-token")
	masker.Learn("busy", "unused-token")
	for i := range 100 {
		masker.Learn("busy", "token-in-use", fmt.Sprint("rotated-", i))
	}
	got := masker.Text("configured quiet-token token-in-use rotated-99 unused-token")
	if want := "[masked] [masked] [masked] [masked] unused-token"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
