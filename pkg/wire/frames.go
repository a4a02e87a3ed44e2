package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

const (
	readSize       = 32 << 10
	keptSize       = 1 << 20 // a larger buffer is dropped after its frame
	outlinedExcess = 64 << 20
)

// A Frame is the bytes of one message. They are valid until the next read.
type Frame struct {
	Data     []byte
	TooLarge bool // Data is then only an outline
}

// A collector gathers one frame, and turns to outlining it at the limit.
type collector struct {
	limit   func() int
	data    []byte
	outline *outliner
}

func (c *collector) write(part []byte) {
	if c.outline == nil && len(c.data)+len(part) > c.limit() {
		c.outline = new(outliner)
		c.outline.write(c.data)
		c.data = nil
	}
	if c.outline != nil {
		c.outline.write(part)
	} else {
		c.data = append(c.data, part...)
	}
}

func (c *collector) empty() bool { return len(c.data) == 0 && c.outline == nil }

func (c *collector) take() Frame {
	frame := Frame{Data: c.data}
	if c.outline != nil {
		frame = Frame{Data: c.outline.outline(), TooLarge: true}
	}
	c.data, c.outline = c.data[:0], nil
	if cap(c.data) > keptSize {
		c.data = nil
	}
	return frame
}

// Lines reads one frame per line.
type Lines struct {
	in    *bufio.Reader
	frame collector
}

// NewLines reads from r. It asks limit as a line grows, so the limit may change.
func NewLines(r io.Reader, limit func() int) *Lines {
	return &Lines{in: bufio.NewReaderSize(r, readSize), frame: collector{limit: limit}}
}

// Next returns the next line, which may be blank.
func (l *Lines) Next() (Frame, error) {
	for {
		part, more, err := l.in.ReadLine()
		if err != nil {
			return Frame{}, err
		}
		l.frame.write(part)
		if !more {
			return l.frame.take(), nil
		}
	}
}

// Events reads one frame per server-sent event.
type Events struct {
	Name   string        // of the last event; "" and "message" mean the same
	LastID string        // where to resume
	Retry  time.Duration // how long the server asks to wait before resuming

	in    *bufio.Reader
	frame collector
}

// NewEvents reads from r, with a limit as in [NewLines].
func NewEvents(r io.Reader, limit func() int) *Events {
	return &Events{in: bufio.NewReader(r), frame: collector{limit: limit}}
}

// Next returns the data of the next event that has any.
func (e *Events) Next() (Frame, error) {
	e.Name = ""
	for {
		line, more, err := e.in.ReadLine()
		if len(line) == 0 && !e.frame.empty() && (err == nil || errors.Is(err, io.EOF)) {
			return e.frame.take(), nil
		}
		if err != nil {
			return Frame{}, err
		}
		if len(line) == 0 {
			e.Name = ""
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		isData := string(field) == "data"
		e.set(string(field), bytes.TrimPrefix(value, []byte(" ")))
		for more {
			if value, more, err = e.in.ReadLine(); err != nil {
				return Frame{}, err
			}
			if isData {
				e.frame.write(value)
			}
		}
	}
}

func (e *Events) set(field string, value []byte) {
	switch field {
	case "data":
		if !e.frame.empty() {
			e.frame.write([]byte("\n"))
		}
		e.frame.write(value)
	case "event":
		e.Name = string(value)
	case "id":
		e.LastID = string(value)
	case "retry":
		if millis, err := strconv.Atoi(string(value)); err == nil {
			e.Retry = time.Duration(millis) * time.Millisecond
		}
	}
}

// ReadFrame reads all of r, which is said to have size bytes, as one frame.
// Far past the limit it stops, and the outline is then incomplete.
func ReadFrame(r io.Reader, size int64, limit int) (Frame, error) {
	data := bytes.NewBuffer(make([]byte, 0, min(max(size, 0), keptSize)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, int64(limit)+1)); data.Len() <= limit {
		return Frame{Data: data.Bytes()}, err
	}
	var o outliner
	_, _ = io.Copy(&o, io.MultiReader(data, io.LimitReader(r, outlinedExcess))) // the id may come last
	return Frame{Data: o.outline(), TooLarge: true}, nil
}
