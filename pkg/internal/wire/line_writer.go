package wire

import (
	"context"
	"io"
	"os"
	"time"
)

// A LineWriter writes one frame on each line, for any number of goroutines.
// A reader that stops reading holds none of them up past its context. A line that is begun is finished before the next.
type LineWriter struct {
	out     io.Writer
	file    *os.File        // out, if it can be written without waiting
	open    context.Context // nothing is written once it has ended
	turn    chan struct{}   // holds a token while a line is being written
	backlog chan []byte     // the part of that line which is left to [LineWriter.Run]
}

// NewLineWriter returns a writer that works until open ends. The caller must call Run.
func NewLineWriter(open context.Context, out io.Writer) *LineWriter {
	w := &LineWriter{out: out, open: open, turn: make(chan struct{}, 1), backlog: make(chan []byte, 1)}
	// Only a file in non-blocking mode takes a deadline.
	if file, isFile := out.(*os.File); isFile && file.SetWriteDeadline(time.Time{}) == nil {
		w.file = file
	}
	return w
}

// Run writes what could not be written at once. It returns when open ends, or a write fails.
func (w *LineWriter) Run() error {
	for {
		select {
		case rest := <-w.backlog:
			if _, err := w.out.Write(rest); err != nil {
				return err
			}
			<-w.turn
		case <-w.open.Done():
			return nil
		}
	}
}

// Write takes a line without its end. The caller must not use it again. After an error, none of it is written.
func (w *LineWriter) Write(ctx context.Context, line []byte) error {
	if err := w.awaitTurn(ctx); err != nil {
		return err
	}
	line = append(line, '\n')
	if w.file != nil {
		// Waking another goroutine would take longer than the write.
		line = line[writeWithoutWaiting(w.file, line):]
	}
	if len(line) > 0 {
		w.backlog <- line
	} else {
		<-w.turn
	}
	return nil
}

// Flush returns once the last line is written, or open has ended.
func (w *LineWriter) Flush() {
	if w.awaitTurn(w.open) == nil {
		<-w.turn
	}
}

func (w *LineWriter) awaitTurn(ctx context.Context) error {
	if ctx.Err() == nil && w.open.Err() == nil {
		select {
		case w.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
		case <-w.open.Done():
		}
	}
	if cause := context.Cause(w.open); cause != nil {
		return cause
	}
	return ctx.Err()
}
