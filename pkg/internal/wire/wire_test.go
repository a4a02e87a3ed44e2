package wire_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestALinePastTheLimitLeavesItsOutline(t *testing.T) {
	// Each shift puts the cut at another place within an escape.
	for shift := range 8 {
		long := strings.Repeat("x", shift) + strings.Repeat(`\u00e9\"`, 20_000)
		input := `{"method":"m","params":{"text":"` + long + `","arguments":{"id":9},"name":"get"},"jsonrpc":"2.0","id":7}` + "\r\nnext"
		lines := wire.NewLines(strings.NewReader(input), func() int { return 1000 })
		frame, _ := lines.Next()
		message, err := wire.Decode(frame.Data)
		if err != nil || !frame.TooLarge || len(frame.Data) > 1000 || string(message.ID) != "7" || wire.AsObject(message.Params).String("name") != "get" {
			t.Fatalf("got %s, %v", frame.Data, err)
		}
		if frame, _ = lines.Next(); string(frame.Data) != "next" || frame.TooLarge {
			t.Fatalf("the next line is %q", frame.Data)
		}
	}
}

func TestAMessageIsOneLine(t *testing.T) {
	line := wire.Message{ID: []byte("1"), Result: []byte("{\r\n\"a\": 1\n}")}.Encode()
	if want := `{"jsonrpc":"2.0","id":1,"result":{"a":1}}`; string(line) != want {
		t.Errorf("got %q, want %s", line, want)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":"a\u00e9","method":"m","params":{"name":"n","arguments":{"a":[1]}}}`))
	f.Add([]byte("event: message\ndata: {}\n\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		limit := func() int { return 20 }
		for _, next := range []func() (wire.Frame, error){wire.NewLines(bytes.NewReader(text), limit).Next, wire.NewEvents(bytes.NewReader(text), limit).Next} {
			for frame, err := next(); err == nil; frame, err = next() {
				if !frame.TooLarge && len(frame.Data) > limit() {
					t.Errorf("kept %q", frame.Data)
				}
			}
		}
		message, err := wire.Decode(text)
		if err != nil {
			return
		}
		line := message.Encode()
		if again, err := wire.Decode(line); err != nil || again.Method != message.Method || bytes.ContainsAny(line, "\r\n") {
			t.Errorf("written again, it is %q: %v", line, err)
		}
		if outline := wire.Outline(text); len(text) < 10_000 && wire.AsObject(outline) == nil {
			t.Errorf("its outline is %q", outline)
		}
	})
}
