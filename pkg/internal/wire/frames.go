package wire

import (
	"bufio"
	"bytes"
	"io"
	"sync"
)

const (
	readSize        = 32 << 10
	maxReusedBuffer = 1 << 20  // a larger buffer is dropped after its frame
	outlinedExcess  = 64 << 20 // how far past the limit a frame is read for its outline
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
	c.data = c.data[:0]
	c.outline = nil
	if cap(c.data) > maxReusedBuffer {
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

// ReadFrame reads the rest of r into a buffer, which may hold the start of the frame already. The frame is said to have
// size bytes, and is valid for as long as the buffer. Far past the limit it stops, and the outline is then incomplete.
func ReadFrame(data *bytes.Buffer, r io.Reader, size int64, limit int) (Frame, error) {
	data.Grow(int(min(max(size, 0), int64(limit), maxReusedBuffer)) + bytes.MinRead)
	_, err := data.ReadFrom(io.LimitReader(r, int64(limit+1-data.Len())))
	if data.Len() <= limit {
		return Frame{Data: data.Bytes()}, err
	}
	var o outliner
	_, _ = io.Copy(&o, io.MultiReader(data, io.LimitReader(r, outlinedExcess))) // the id may come last
	return Frame{Data: o.outline(), TooLarge: true}, nil
}

var spareBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// BorrowBuffer returns an empty buffer for one frame. The caller should hand it to [ReturnBuffer].
func BorrowBuffer() *bytes.Buffer { return spareBuffers.Get().(*bytes.Buffer) }

// ReturnBuffer lets a later frame use a buffer. Nothing may refer to its bytes any more.
func ReturnBuffer(buffer *bytes.Buffer) {
	if buffer.Cap() <= maxReusedBuffer {
		buffer.Reset()
		spareBuffers.Put(buffer)
	}
}
