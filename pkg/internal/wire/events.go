package wire

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"time"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	maxFieldBytes = 8 << 10 // of a line other than data; a longer one is ignored
)

// Events reads one frame per server-sent event, as the HTML standard defines them.
type Events struct {
	Name   string        // of the last event; "" and "message" mean the same
	LastID string        // of the last whole event, which is where to resume
	Retry  time.Duration // how long the server asks to wait before resuming

	in      *bufio.Reader
	frame   collector
	id      string // becomes LastID when its event is whole
	started bool   // the place of the byte order mark has been read
	afterCR bool   // a line feed that comes next belongs to the previous line
}

// NewEvents reads from r, with a limit as in [NewLines].
func NewEvents(r io.Reader, limit func() int) *Events {
	return &Events{in: bufio.NewReader(r), frame: collector{limit: limit}}
}

// Resume goes on with a new connection. It keeps LastID and Retry, and drops an unfinished event.
func (e *Events) Resume(r io.Reader) {
	*e = Events{LastID: e.LastID, Retry: e.Retry, id: e.LastID, in: bufio.NewReader(r), frame: collector{limit: e.frame.limit}}
}

// Next returns the data of the next whole event that has any.
func (e *Events) Next() (Frame, error) {
	if !e.started {
		e.started = true
		if start, _ := e.in.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
			_, _ = e.in.Discard(len(byteOrderMark))
		}
	}
	e.Name = ""
	for {
		blank, err := e.readField()
		if err != nil {
			return Frame{}, err
		}
		if !blank {
			continue
		}
		e.LastID = e.id
		if !e.frame.empty() {
			return e.frame.take(), nil
		}
		e.Name = ""
	}
}

// Unfinished returns the data of the event in which the stream ended. It may be cut anywhere.
func (e *Events) Unfinished() Frame { return e.frame.take() }

// readField reads one line. Data goes to the frame in parts, so a long line is never held whole.
func (e *Events) readField() (blank bool, err error) {
	var line []byte
	isData := false
	for ended := false; !ended; {
		var part []byte
		part, ended, err = e.readPart()
		if err != nil {
			return false, err
		}
		if isData {
			e.frame.write(part)
			continue
		}
		if len(line) <= maxFieldBytes {
			line = append(line, part...)
		}
		value, found := bytes.CutPrefix(line, []byte("data:"))
		if found && len(value) > 0 {
			isData = true
			if !e.frame.empty() {
				e.frame.write([]byte("\n"))
			}
			e.frame.write(bytes.TrimPrefix(value, []byte(" ")))
		}
	}
	if !isData && len(line) <= maxFieldBytes {
		e.setField(line)
	}
	return len(line) == 0, nil
}

// readPart returns as much of the current line as has arrived. A line ends with CR, LF or both.
func (e *Events) readPart() (part []byte, ended bool, err error) {
	if _, err := e.in.Peek(1); err != nil {
		return nil, false, err
	}
	part, _ = e.in.Peek(e.in.Buffered())
	if e.afterCR && part[0] == '\n' {
		e.afterCR = false
		_, err = e.in.Discard(1)
		return nil, false, err
	}
	end := endOfLine(part)
	e.afterCR = end >= 0 && part[end] == '\r'
	if end < 0 {
		_, err = e.in.Discard(len(part))
		return part, false, err
	}
	_, err = e.in.Discard(end + 1)
	return part[:end], true, err
}

// endOfLine is bytes.IndexAny for CR and LF, but many times faster on a long line.
func endOfLine(text []byte) int {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	line, _, _ = bytes.Cut(line, []byte("\r"))
	if len(line) == len(text) {
		return -1
	}
	return len(line)
}

func (e *Events) setField(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "data": // without a value
		if !e.frame.empty() {
			e.frame.write([]byte("\n"))
		}
	case "event":
		e.Name = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			e.id = string(value)
		}
	case "retry":
		if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			e.Retry = time.Duration(millis) * time.Millisecond
		}
	}
}
