package search

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/folder"
)

// A key puts all records in one order. Only the copies of a line have the same.
type key struct {
	micros int64
	seq    uint64
	line   uint64 // its hash
}

func keyOf(record *audit.Record, line []byte) key {
	return key{record.Time.UnixMicro(), record.Seq, xxhash.Sum64(line)}
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.micros, other.micros), cmp.Compare(k.seq, other.seq), cmp.Compare(k.line, other.line))
}

// A merge goes through the matches of one search. It reads a block only when the next match could be in it.
type merge struct {
	view        *View
	filter      audit.Filter
	newestFirst bool
	after       *key // the last match that was given
	withStarts  bool // also of calls that have ended
	only        func(*fileIndex, *block) bool

	reader folder.Reader
	queue  queue
}

// A candidate is a block that may hold a match.
type candidate struct {
	file  *fileIndex
	block *block
	first key // no record in it comes before this
}

func (m *merge) compare(a, b key) int {
	if m.newestFirst {
		return b.compare(a)
	}
	return a.compare(b)
}

// run gives each match with the file that it is in, until visit fails.
func (m *merge) run(ctx context.Context, visit func(*audit.Record, *fileIndex) error) error {
	m.queue.compare = m.compare
	defer m.queue.close()
	waiting := m.candidates()
	for len(waiting) > 0 || m.queue.Len() > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(waiting) > 0 && (m.queue.Len() == 0 || m.compare(waiting[0].first, m.queue.first()) <= 0) {
			if err := m.read(ctx, waiting[0]); err != nil {
				return err
			}
			waiting = waiting[1:]
			continue
		}
		next, record, err := m.queue.take()
		if err != nil {
			return err
		}
		if m.after != nil && *m.after == next.key {
			continue
		}
		m.after = new(next.key)
		m.settle(record)
		if err := visit(record, next.file); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) candidates() (all []candidate) {
	for file, b := range blocksOf(m.view.files) {
		first, last := key{micros: b.Earliest}, key{b.Latest, math.MaxUint64, math.MaxUint64}
		if m.newestFirst {
			first, last = last, first
		}
		if b.mayMatch(&m.filter) && (m.after == nil || m.compare(last, *m.after) > 0) && (m.only == nil || m.only(file, b)) {
			all = append(all, candidate{file, b, first})
		}
	}
	slices.SortFunc(all, func(a, b candidate) int { return m.compare(a.first, b.first) })
	return all
}

// neverEscaped is text that a host writes as it is, so that a line without it need not be parsed.
var neverEscaped = regexp.MustCompile(`^[\w@.-]+$`)

func (m *merge) read(ctx context.Context, c candidate) error {
	var needles [][]byte
	for _, value := range []string{m.filter.ID, m.filter.User, m.filter.Host, m.filter.Server, m.filter.Decision} {
		if neverEscaped.MatchString(value) {
			needles = append(needles, []byte(value))
		}
	}
	_, err := m.reader.Read(c.file.File, c.block.From, c.block.To.Offset, func(item *folder.Item) error {
		if slices.ContainsFunc(needles, func(needle []byte) bool { return !bytes.Contains(item.Text, needle) }) {
			return nil
		}
		if !m.withStarts && m.view.isEndedStart(item.Text) {
			return nil
		}
		record := recordOf(item)
		if record == nil || !m.settle(record) || !m.filter.Match(record) {
			return ctx.Err()
		}
		found := keyOf(record, item.Text)
		if m.after != nil && m.compare(found, *m.after) <= 0 {
			return nil
		}
		return m.queue.add(entry{key: found, file: c.file, record: record}, item.Text)
	})
	return err
}

// isEndedStart spares a search the parsing of half of all lines. It goes by a line's first members, which are plain
// strings and numbers as a host writes them, and reports false for a line that begins in any other way.
func (v *View) isEndedStart(line []byte) bool {
	const headBytes = 256
	head, _, isStart := bytes.Cut(line[:min(len(line), headBytes)], []byte(`,"phase":"start"`))
	if !isStart || bytes.LastIndexByte(head, '{') != 0 || bytes.ContainsRune(head, '\\') {
		return false
	}
	_, rest, hasID := bytes.Cut(head, []byte(`,"id":"`))
	id, _, _ := bytes.Cut(rest, []byte(`"`))
	return hasID && !v.unended[termOf(endField, string(id))]
}

// settle gives a start without an end its outcome, and reports whether the record is one to give.
func (m *merge) settle(record *audit.Record) bool {
	if record.Phase != audit.Start {
		return true
	}
	if m.view.unended[termOf(endField, record.ID)] {
		record.Outcome = audit.Unknown
		return true
	}
	return m.withStarts
}

// Each gives every match, oldest first, until visit fails.
func (v *View) Each(ctx context.Context, filter audit.Filter, visit func(*audit.Record) error) error {
	m := merge{view: v, filter: filter}
	return m.run(ctx, func(record *audit.Record, _ *fileIndex) error { return visit(record) })
}

// signOfLife is how long a host may be silent, and a call of its still count as running.
// A host touches its file each catalog_refresh, which is a minute by default.
const signOfLife = 2 * time.Minute

// isRunning tells a call that has no end yet from one whose host is gone.
func isRunning(record *audit.Record, file *fileIndex) bool {
	if record.Phase != audit.Start || record.Outcome != audit.Unknown || file.IsClosed {
		return false
	}
	return time.Since(record.Time) < signOfLife || file.isAlive()
}

func (f *fileIndex) isAlive() bool {
	return f.Chain != "" && !f.IsClosed && time.Since(f.Modified) < signOfLife
}
