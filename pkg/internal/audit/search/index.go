package search

import (
	"context"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/folder"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	blockBytes = 256 << 10
	maxPlaces  = 10 // of damage
)

// A fileIndex describes a file as it was when it had a size and a time. It never changes.
type fileIndex struct {
	folder.File
	Size     int64
	Modified time.Time
	Blocks   []*block
	Hosts    hostSet
	HasJSON  bool
}

// A block describes some lines of a file, well enough to tell that a search need not read them.
type block struct {
	From, To         folder.Position
	Checksum         uint32
	Earliest, Latest int64  // of its records, in whatever order they are, in microseconds
	Terms            []term // sorted
	Unended          []term // the ends that it lacks for its starts
	Damaged          int
	DamagedLines     []int // the first few
}

// A term is the hash of a value that a record has.
type term uint64

type field string

const (
	userField   field = "user"
	serverField field = "server"
	hostField   field = "host"
	endField    field = "end" // the id of an end record
	idField     field = "id"  // that of an event or its call, or of a start without its end
)

func termOf(name field, value string) term {
	return term(xxhash.Sum64String(string(name) + "=" + value))
}

func (b *block) has(wanted term) bool {
	_, found := slices.BinarySearch(b.Terms, wanted)
	return found
}

// mayMatch is false only if the filter picks none of the block's records.
func (b *block) mayMatch(f *audit.Filter) bool {
	has := func(name field, value string) bool { return value == "" || b.has(termOf(name, value)) }
	return b.Earliest <= b.Latest &&
		b.Latest >= f.Since.UnixMicro() && (f.Until.IsZero() || b.Earliest <= f.Until.UnixMicro()) &&
		has(userField, f.User) && has(serverField, f.Server) && has(hostField, f.Host) &&
		(has(endField, f.ID) || has(idField, f.ID))
}

// parse returns nil for a line that is not a record.
func parse(line []byte) *audit.Record {
	record := new(audit.Record)
	if json.Unmarshal(line, record, wire.Lenient) != nil || record.V != audit.Version {
		return nil
	}
	return record
}

// indexFile describes a file. It keeps what still holds of an earlier description, which may be nil.
func indexFile(ctx context.Context, reader *folder.Reader, file folder.File, info os.FileInfo, earlier *fileIndex) (*fileIndex, error) {
	index := &fileIndex{File: file, Size: info.Size(), Modified: info.ModTime()}
	var at folder.Position
	if earlier != nil && earlier.isPrefixOf(info) {
		last := len(earlier.Blocks) - 1 // which is read again, so that a growing file does not get many small blocks
		at = earlier.Blocks[last].From
		index.Blocks = slices.Clone(earlier.Blocks[:last])
		index.Hosts.merge(earlier.Hosts)
		index.HasJSON = earlier.HasJSON
	}
	for at.Offset < index.Size {
		b, err := index.readBlock(ctx, reader, at)
		if err != nil {
			return nil, err
		}
		index.Blocks = append(index.Blocks, b)
		if b.To.Offset < at.Offset+blockBytes {
			break
		}
		at = b.To
	}
	return index, nil
}

// isPrefixOf reports whether a file has only been added to, or touched. If it has grown, its last block has to tell.
func (f *fileIndex) isPrefixOf(now os.FileInfo) bool {
	if len(f.Blocks) < 2 || now.Size() < f.Size {
		return false
	}
	checked := f.Blocks
	if now.Size() > f.Size {
		checked = checked[len(checked)-2:] // the very last may be empty
	}
	return !slices.ContainsFunc(checked, func(b *block) bool { return checksum(f.Path, b) != b.Checksum })
}

// checksum is that of the bytes which a block has now. Any that can't be read make it differ.
func checksum(path string, b *block) uint32 {
	sum := crc32.NewIEEE()
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(sum, io.NewSectionReader(file, b.From.Offset, b.To.Offset-b.From.Offset))
		_ = file.Close()
	}
	return sum.Sum32()
}

func (f *fileIndex) readBlock(ctx context.Context, reader *folder.Reader, from folder.Position) (_ *block, err error) {
	b := &block{From: from, Earliest: math.MaxInt64, Latest: math.MinInt64}
	terms := map[term]bool{}
	var starts []string
	b.To, err = reader.Read(f.File, from, from.Offset+blockBytes, func(item *folder.Item) error {
		f.HasJSON = f.HasJSON || item.IsJSON()
		switch record := recordOf(item); {
		case record != nil:
			b.Earliest = min(b.Earliest, record.Time.UnixMicro())
			b.Latest = max(b.Latest, record.Time.UnixMicro())
			addTerms(terms, record)
			f.Hosts.addRecord(record)
			if record.Phase == audit.Start {
				starts = append(starts, record.ID)
			}
		case item.Kind == folder.Status:
			f.Hosts.addStatus(item.Status)
		case item.Kind == folder.Record, item.Kind == folder.Damaged:
			b.Damaged++
			if b.Damaged <= maxPlaces {
				b.DamagedLines = append(b.DamagedLines, item.Line)
			}
		}
		return ctx.Err()
	})
	for _, id := range starts {
		if end := termOf(endField, id); !terms[end] {
			b.Unended = append(b.Unended, end)
			terms[termOf(idField, id)] = true
		}
	}
	b.Terms = slices.AppendSeq(make([]term, 0, len(terms)), maps.Keys(terms))
	slices.Sort(b.Terms)
	if f.Size > blockBytes { // a smaller file is read again whole
		b.Checksum = checksum(f.Path, b)
	}
	return b, err
}

// recordOf returns nil for an item that is not a record.
func recordOf(item *folder.Item) *audit.Record {
	if item.Kind != folder.Record {
		return nil
	}
	return parse(item.Text)
}

func addTerms(terms map[term]bool, r *audit.Record) {
	terms[termOf(userField, r.User)] = true
	terms[termOf(serverField, r.Server)] = true
	name, id, _ := strings.Cut(r.Host, "/")
	for _, host := range []string{r.Host, name, id} {
		terms[termOf(hostField, host)] = true
	}
	if r.Call != "" {
		terms[termOf(idField, r.Call)] = true
	}
	switch r.Phase {
	case audit.Start:
	case audit.End:
		terms[termOf(endField, r.ID)] = true
	default:
		terms[termOf(idField, r.ID)] = true
	}
}
