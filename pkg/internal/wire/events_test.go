package wire_test

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestEventsFollowTheStandard(t *testing.T) {
	type outcome struct {
		Data   []string
		LastID string
		Retry  time.Duration
	}
	for name, test := range map[string]struct {
		stream string
		want   outcome
	}{
		"cut in the data":       {"id: 1\ndata: a\n\nid: 2\ndata: hal", outcome{Data: []string{"a"}, LastID: "1"}},
		"cut before the end":    {"id: 1\n\ndata: a\nid: 2\n", outcome{LastID: "1"}},
		"cut in a field":        {"retry: 1000\n\nretry: 1", outcome{Retry: time.Second}},
		"every line end":        {"data: a\rdata: b\r\ndata: c\n\rdata:d\r\r", outcome{Data: []string{"a\nb\nc", "d"}}},
		"one byte order mark":   {"\ufeffdata: a\n\n\ufeffdata: b\n\n", outcome{Data: []string{"a"}}},
		"an id lasts":           {"id: 1\ndata: a\n\ndata:  b\n\n", outcome{Data: []string{"a", " b"}, LastID: "1"}},
		"an empty id":           {"id: 1\n\nid\n\n", outcome{}},
		"an id with a NUL":      {"id: 1\n\nid: \x00\n\n", outcome{LastID: "1"}},
		"retry takes digits":    {"retry: 5\nretry: -1\nretry: +7\nretry: 1s\n", outcome{Retry: 5 * time.Millisecond}},
		"a long comment or id":  {":" + strings.Repeat("x", 50_000) + "\nid: " + strings.Repeat("x", 50_000) + "\ndata: a\n\n", outcome{Data: []string{"a"}}},
		"data without a value":  {"data: a\ndata\ndata:\ndata: b\n\n", outcome{Data: []string{"a\n\n\nb"}}},
		"a field of other name": {"database: a\nData: b\n\n", outcome{}},
	} {
		for _, in := range []io.Reader{strings.NewReader(test.stream), iotest.OneByteReader(strings.NewReader(test.stream))} {
			events := wire.NewEvents(in, func() int { return 1000 })
			var got outcome
			for frame, err := events.Next(); err == nil; frame, err = events.Next() {
				got.Data = append(got.Data, string(frame.Data))
			}
			got.LastID, got.Retry = events.LastID, events.Retry
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}

func TestAnEventHasItsOwnNameAndAllItsData(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	stream := ": comment\n\nid: 1\nretry: 5\ndata:\n\nevent: endpoint\r\ndata: a\r\ndata:b\r\n\r\ndata: " + long + "\n\ndata: last\n\n"
	events := wire.NewEvents(strings.NewReader(stream), func() int { return 1 << 20 })
	for _, want := range []string{"endpoint a\nb", " " + long, " last"} {
		if frame, err := events.Next(); err != nil || events.Name+" "+string(frame.Data) != want {
			t.Fatalf("got %s %.50q, %v; want %.50q", events.Name, frame.Data, err, want)
		}
	}
	if _, err := events.Next(); err == nil || events.LastID != "1" || events.Retry.Milliseconds() != 5 {
		t.Errorf("at the end: %v, %+v", err, events.LastID)
	}
}
