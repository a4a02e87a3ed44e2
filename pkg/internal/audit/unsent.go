package audit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// finished is the position in a file that is all sent and can't grow, so that it need not be looked at again.
	finished = -1
	// tornFor is how long part of a line may still become a whole one.
	tornFor = time.Minute
)

// Positions say how many bytes of each file, by its name, have been sent somewhere.
type Positions map[string]int64

// An Unsent is the rest of one file of a chain, which may be its .closed file.
type Unsent struct {
	Chain    string
	Name     string // of the file
	Closing  bool
	Bytes    int64
	Modified time.Time

	start Place
}

// Unsent lists what a folder has beyond the positions, oldest chain first.
// It forgets the positions of files that are gone, and notes which files are finished.
func (p Positions) Unsent(dir string) ([]Unsent, error) {
	chains, err := listChains(dir)
	if err != nil {
		return nil, err
	}
	var all []Unsent
	exists := map[string]bool{}
	for _, c := range chains {
		closing := c.base + closedSuffix
		isClosed := p[filepath.Base(closing)] != 0 // it was sent, so no file of the chain grows any more
		for _, file := range append(c.files, closing) {
			name := filepath.Base(file)
			exists[name] = true
			rest, statErr := p.Rest(file)
			err = errors.Join(err, statErr)
			if rest.Bytes > 0 {
				rest.Chain = filepath.Base(c.base)
				all = append(all, rest)
			} else if isClosed && statErr == nil {
				p[name] = finished
			}
		}
	}
	for name := range p {
		if !exists[name] {
			delete(p, name)
		}
	}
	return all, err
}

// Rest returns what one file has beyond its position. One that is gone has nothing.
func (p Positions) Rest(file string) (Unsent, error) {
	name := filepath.Base(file)
	if p[name] < 0 {
		return Unsent{}, nil
	}
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return Unsent{}, nil
	}
	if err != nil {
		return Unsent{}, err
	}
	return Unsent{
		Name: name, Closing: filepath.Ext(name) == closedSuffix, Bytes: max(0, info.Size()-p[name]), Modified: info.ModTime(),
		start: Place{File: file, offset: p[name]},
	}, nil
}

// Since is the time of the first unsent record.
func (u Unsent) Since() time.Time {
	if first := firstLinks(u.start).Time; !first.IsZero() {
		return first
	}
	return u.Modified.UTC()
}

// Read gives each whole line, and the position after it, until take returns false. The line is valid only during the call.
// What a crash left of a last line is no record, so it is given as an empty line.
func (u Unsent) Read(take func(line []byte, position int64) bool) error {
	l, err := openLines(u.start)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // the retention took it, and has said so
	}
	if err != nil {
		return err
	}
	size := u.start.offset + u.Bytes
	for l.offset < size { // lines that came later wait, or a busy host's file would keep all others waiting
		line := l.next()
		if line == nil {
			break
		}
		if !take(line, l.offset) {
			return l.close()
		}
	}
	if l.torn && l.offset < size && time.Since(u.Modified) > tornFor {
		take(nil, size)
	}
	return l.close()
}
