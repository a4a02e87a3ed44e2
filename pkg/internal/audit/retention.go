package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const expiredSuffix = ".expired"

// Tidy deletes the files that are past the retention, if there is one. A host that runs for long calls it now and then.
func (l *Log) Tidy() error {
	l.mu.Lock()
	if l.file != nil {
		_ = os.Chtimes(l.file.file.Name(), time.Time{}, time.Now()) // or another host would take an idle one for dead
	}
	l.mu.Unlock()
	if l.Retention == 0 {
		return nil
	}
	all, err := listChains(l.Dir)
	cutoff := time.Now().Add(-l.Retention)
	counts := make([]int, len(all))
	var expired []string
	for i, c := range all {
		for counts[i] < len(c.files) && c.hasExpired(counts[i], cutoff) {
			counts[i]++
		}
		expired = append(expired, c.files[:counts[i]]...)
	}
	if len(expired) > 0 && l.Expiring != nil {
		l.Expiring(expired)
	}
	for i, c := range all {
		err = errors.Join(err, c.prune(counts[i], newSealer(l.Key)))
	}
	return err
}

// An expiryNote names the record with which the retention left a chain to begin. With it, [Verify] tells retention
// from tampering, whatever audit.keep_days is by then. It is sealed like a record, but no record can pass for one.
type expiryNote struct {
	V        int    `json:"v"`
	FirstSeq uint64 `json:"expired_before"`
	Prev     string `json:"prev"`
}

// prune deletes a chain's oldest files. It leaves none, or a chain that begins before the cutoff.
func (c chain) prune(count int, sealer sealer) error {
	if count == 0 {
		return nil
	}
	if count < len(c.files) {
		noteErr := c.noteExpiry(c.files[count], sealer) // it fails on a full disk, where the files must go all the more
		return errors.Join(noteErr, remove(c.files[:count]...))
	}
	// Without a file of records, a .closed file would say that they were removed.
	last := count - 1
	return remove(slices.Concat(c.files[:last], []string{c.base + closedSuffix, c.base + expiredSuffix, c.files[last]})...)
}

func (c chain) noteExpiry(firstKept string, sealer sealer) error {
	first := firstLinks(Place{File: firstKept})
	if first.Seq == 0 {
		return nil // another host has just deleted that file too
	}
	note := wire.JSON(expiryNote{V: Version, FirstSeq: first.Seq, Prev: first.Prev})
	line := sealer.seal(bytes.TrimSuffix(note, []byte("}")))
	return fileutil.WriteFile(c.base+expiredSuffix, append(line, '\n'), 0o600)
}

// hasExpired reports whether all records in one of the chain's files are older than the cutoff.
func (c chain) hasExpired(index int, cutoff time.Time) bool {
	if index+1 < len(c.files) {
		next := firstLinks(Place{File: c.files[index+1]}).Time
		return !next.IsZero() && !next.After(cutoff)
	}
	info, err := os.Stat(c.files[index]) // another host may have just deleted it
	return err == nil && !info.ModTime().After(cutoff) && !firstLinks(Place{File: c.files[index]}).Time.After(cutoff)
}

// remove deletes files in order, and stops at the first that it can't delete.
func remove(files ...string) error {
	for _, file := range files {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
