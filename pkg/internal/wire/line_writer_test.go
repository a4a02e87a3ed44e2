package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLinesStayWholeAndAStalledReaderHoldsNobodyUp(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	open, stop := context.WithCancel(t.Context())
	writer := NewLineWriter(open, out)
	var running sync.WaitGroup
	running.Go(func() { _ = writer.Run() })
	defer running.Wait()
	defer stop()

	// This is more than a pipe holds, so that the next line must wait for the reader.
	large := bytes.Repeat([]byte("a"), 1<<20)
	if err := writer.Write(t.Context(), bytes.Clone(large)); err != nil {
		t.Fatal(err)
	}
	hurried, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := writer.Write(hurried, []byte("never")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a write behind a stalled one gives %v", err)
	}

	sizes := []int{1, 5000, 70_000, 300_000}
	running.Go(func() {
		var writers sync.WaitGroup
		for i, size := range sizes {
			writers.Go(func() { _ = writer.Write(open, bytes.Repeat([]byte{byte('b' + i)}, size)) })
		}
		writers.Wait()
		writer.Flush()
		_ = out.Close()
	})
	lengths := map[byte]int{}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 2<<20)
	for lines.Scan() {
		line := lines.Bytes()
		if bytes.Count(line, line[:1]) != len(line) {
			t.Fatalf("a line of %d bytes is made of several", len(line))
		}
		lengths[line[0]] = len(line)
	}
	if diff := cmp.Diff(map[byte]int{'a': len(large), 'b': sizes[0], 'c': sizes[1], 'd': sizes[2], 'e': sizes[3]}, lengths); diff != "" {
		t.Error(diff)
	}
}
