package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	closedSuffix = ".closed"
	longestLine  = 16 << 20 // far more than the host lets one record hold
)

var (
	chainFile     = regexp.MustCompile(`^(.*?)(?:(?:-\d{6,})?\.jsonl|\.closed)$`)
	byteOrderMark = []byte("\ufeff")
)

// A chain is the files that one process wrote.
type chain struct {
	base  string // the path that their names begin with
	files []string
}

func listChains(dir string) ([]chain, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := map[string]chain{}
	for _, entry := range entries {
		if name := chainFile.FindStringSubmatch(entry.Name()); name != nil && !entry.IsDir() {
			c := found[name[1]]
			c.base = filepath.Join(dir, name[1])
			if filepath.Ext(entry.Name()) != closedSuffix {
				c.files = append(c.files, filepath.Join(dir, entry.Name()))
			}
			found[name[1]] = c
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b chain) int { return cmp.Compare(a.base, b.base) }), nil
}

// A Place is a line of a file.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`

	offset int64 // of the next line
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// lines reads a file that may still be growing.
type lines struct {
	Place
	torn bool // the file ends in an incomplete line

	file    *os.File
	scanner *bufio.Scanner
}

func openLines(after Place) (*lines, error) {
	file, err := os.Open(after.File)
	if err != nil {
		return nil, err
	}
	l := &lines{Place: after, file: file, scanner: bufio.NewScanner(io.NewSectionReader(file, after.offset, 1<<62))}
	l.scanner.Buffer(make([]byte, 16<<10), longestLine)
	l.scanner.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		length, line, err := bufio.ScanLines(data, atEnd && wire.AsObject(data) != nil) // a whole record needs no newline
		l.offset += int64(length)
		if length == 0 && atEnd {
			l.torn = len(data) > 0
		}
		return length, line, err
	})
	return l, nil
}

// next returns a line that is valid until the next call, or nil at the end.
func (l *lines) next() []byte {
	if !l.scanner.Scan() {
		return nil
	}
	l.Line++
	return bytes.TrimPrefix(l.scanner.Bytes(), byteOrderMark)
}

func (l *lines) close() error {
	if err := errors.Join(l.scanner.Err(), l.file.Close()); err != nil {
		return fmt.Errorf("%s:%d: %w", l.File, l.Line+1, err)
	}
	return nil
}

// firstLinks are those of the first record after a place, or zero if there is none.
func firstLinks(after Place) links {
	l, err := openLines(after)
	if err != nil {
		return links{}
	}
	defer l.file.Close()
	var found links
	_ = json.Unmarshal(l.next(), &found, wire.Lenient)
	return found
}
