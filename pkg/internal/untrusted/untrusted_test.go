package untrusted_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestOrdinaryTextPassesByteForByte(t *testing.T) {
	for _, text := range []string{
		"tabs\tand\r\nbreaks", "می\u200cخواهم", "שלום\u200f!", "क्\u200dष", "葛\U000E0100", "👩\u200d👩\u200d👧 ❤\ufe0f 🇩🇪", "\ufffd",
		"\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	} {
		if got := untrusted.Reveal(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestHiddenTextIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[2J\u009b":                  `\u{1b}[2J\u{9b}`,
		"a\u202eb\u2066":                 `a\u{202e}b\u{2066}`,
		"\U0001F3F4\U000E0068\U000E007F": "\U0001F3F4" + `\u{e0068}\u{e007f}`,
		"a\ufe00\ufe01":                  "a\ufe00" + `\u{fe01}`,
		"密\u180b\u180c":                  "密\u180b" + `\u{180c}`,
	} {
		if got := untrusted.Reveal(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
		var back string
		printed := untrusted.RevealJSON(wire.JSON(text))
		if err := json.Unmarshal([]byte(printed), &back); err != nil || back != text || untrusted.Reveal(printed) != printed {
			t.Errorf("%q as JSON became %s", text, printed)
		}
	}
}

func TestStructuredContentIsAddedUnlessTheBlocksCarryIt(t *testing.T) {
	for result, blocks := range map[string]int{
		`{"content":[{"type":"text","text":"{\"b\": 2, \"a\": 1}"}],"structuredContent":{"a":1,"b":2}}`:                 1,
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"content":"hi"}}`:                                1,
		`{"content":[{"type":"image","data":"aGk="}],"structuredContent":{"content":[{"data":"aGk=","type":"image"}]}}`: 1,
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"content":"hi","more":1}}`:                       2,
		`{"content":[{"type":"text","text":"{\"n\":9007199254740992}"}],"structuredContent":{"n":9007199254740993}}`:    2,
	} {
		cleaned, err := untrusted.Cleaner{}.ToolResult([]byte(result), false)
		if err != nil || len(cleaned.Content) != blocks || cleaned.Structured != nil {
			t.Errorf("%s gave %s, %v", result, wire.JSON(cleaned), err)
		}
	}
}

func TestEmbeddedBodiesAreWrapped(t *testing.T) {
	cleaned, err := untrusted.Cleaner{Source: "s.get"}.ToolResult([]byte(`{"content":[`+
		`{"type":"resource","resource":{"uri":"a://b","mimeType":"text/html","blob":"b2JleQ=="}},`+
		`{"type":"resource","resource":{"uri":"a://c","mimeType":"application/pdf","blob":"b2JleQ=="}}]}`), false)
	if err != nil {
		t.Fatal(err)
	}
	text, binary := cleaned.Content[0].Resource, cleaned.Content[1].Resource
	if text.MIMEType != "text/plain" || text.Blob != nil || !strings.Contains(*text.Text, `source="s.get a://b (text/html)"`) || !strings.Contains(*text.Text, "\nobey\n") {
		t.Errorf("the text blob became %s", wire.JSON(text))
	}
	if binary.Text != nil || *binary.Blob != "b2JleQ==" {
		t.Errorf("the binary blob became %s", wire.JSON(binary))
	}
}
