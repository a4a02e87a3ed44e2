package audit

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A chainCheck follows one chain through a host's own files.
type chainCheck struct {
	*verifier
	base string // of its files' names
	seq  uint64 // the highest so far
	prev string // "" after a fault, so that one is reported once
	last Place
}

// links are the members of a line that hold the chain together.
type links struct {
	V    int       `json:"v"`
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
	Prev string    `json:"prev"`
}

func (c *chainCheck) follow(ctx context.Context, files []string) error {
	closing, err := os.ReadFile(c.base + closedSuffix) // first, or a host that ends meanwhile would seem cut short
	isClosed := err == nil && len(closing) > 0
	endsTorn := false
	for i, file := range files {
		l, err := openLines(Place{File: file})
		if err != nil {
			return err
		}
		c.Files++
		for line := l.next(); line != nil && ctx.Err() == nil; line = l.next() {
			c.line(l.Place, line)
		}
		endsTorn = l.torn
		tail := Place{File: file, Line: l.Line + 1}
		if l.torn && isClosed && i == len(files)-1 {
			c.fault(tail, Edited, "this line is not a whole record, though the log was complete when it was closed")
		} else if l.torn {
			c.note(tail, Torn, "the last line is incomplete, as a crash, a full disk or an interrupted copy leaves it")
		}
		if err := cmp.Or(l.close(), ctx.Err()); err != nil {
			return err
		}
	}
	if !isClosed {
		c.Unclosed++
	} else {
		c.end(Place{File: c.base + closedSuffix}, bytes.TrimSpace(closing), endsTorn)
	}
	return nil
}

func (c *chainCheck) line(at Place, line []byte) {
	var found links
	if json.Unmarshal(line, &found, wire.Lenient) != nil || found.Seq == 0 {
		c.fault(at, Edited, "this line is not a record")
		return
	}
	c.Records++
	prev, next := c.prev, c.seq+1
	c.prev = lineDigest(line)
	c.last = at
	if next == 1 {
		if other, isCopy := c.firsts[c.prev]; isCopy {
			c.fault(at, Copied, "this chain is a copy of that in %s", filepath.Base(other))
		}
		c.firsts[c.prev] = at.File
	}
	switch {
	case found.V > Version:
		c.fault(at, Unreadable, newerFormat, found.V)
	case !c.checkSum(at, line):
		found.Seq = next
	case found.Seq > next:
		c.reportGap(at, next, found)
	case found.Seq < next:
		c.fault(at, Reordered, "record %d comes after record %d: it was moved or repeated", found.Seq, c.seq)
	case prev != "" && found.Prev != prev:
		c.fault(at, Edited, "this line does not follow from the one before: one of the two was replaced")
	}
	c.seq = max(c.seq, found.Seq)
}

// reportGap is for a line that was found where the record numbered next should be.
func (c *chainCheck) reportGap(at Place, next uint64, found links) {
	if next == 1 && at.Line == 1 {
		if excuse := c.excuseFor(found); excuse != "" {
			c.note(at, Expired, excuse)
			return
		}
	}
	c.fault(at, Removed, "%s should come before this line, but was removed or moved", span(next, found.Seq-1))
}

// excuseFor says why the records before the first one in the chain's files may be gone. It may be "".
func (c *chainCheck) excuseFor(first links) string {
	text, _ := os.ReadFile(c.base + expiredSuffix) // most chains have none
	line := bytes.TrimSpace(bytes.TrimPrefix(text, byteOrderMark))
	var note expiryNote
	if json.Unmarshal(line, &note) == nil && note.FirstSeq == first.Seq && note.Prev == first.Prev {
		if kind, _ := c.sumProblem(line); kind == "" || kind == Keyed {
			return pastRetention
		}
	}
	return c.excuseForStart(first.Time)
}

func (c *chainCheck) checkSum(at Place, line []byte) bool {
	kind, message := c.sumProblem(line)
	if kind != "" && (kind != Keyed || c.seq == 0) {
		c.fault(at, kind, "%s", message)
	}
	return kind == "" || kind == Keyed
}

// end compares the chain with what its host noted when it closed the log.
func (c *chainCheck) end(at Place, closing []byte, endsTorn bool) {
	var want links
	prev := c.prev
	switch {
	case json.Unmarshal(closing, &want) != nil:
		c.fault(at, Edited, "this file was edited")
	case !c.checkSum(at, closing): // which has reported it
	case endsTorn && want.Seq == c.seq+1: // the damaged line is reported already
	case want.Seq > c.seq:
		c.fault(c.last, Removed, "%s should come at the end, but was removed", span(c.seq+1, want.Seq))
	case want.Seq < c.seq || prev != "" && want.Prev != prev:
		c.fault(c.last, Edited, "the log did not end with this line when it was closed")
	}
}

func (c *chainCheck) fault(at Place, kind Kind, format string, args ...any) {
	c.prev = ""
	c.problem(at, kind, fmt.Sprintf(format, args...))
}
