package args_test

import (
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
)

// Digests of bundles and of arguments are taken of this form, so it must never change.
func TestEncodeOrdersNamesAndKeepsNumbers(t *testing.T) {
	parsed, err := args.Parse([]byte(`{"b": [1.0, 1E400, null, true, {}, []], "é": "<\u0041\u001f\n\u2028>", "a": {"z": 12345678901234567890, "": ""}}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"a":{"":"","z":12345678901234567890},"b":[1.0,1E400,null,true,{},[]],"é":"<A\u001f\n` + "\u2028" + `>"}`
	if got := string(args.Encode(parsed)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
