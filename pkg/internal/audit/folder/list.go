// Package folder finds audit lines wherever they are kept: in a host's own files, or in what a collector saved of
// its reports. It knows the layouts and the envelopes, and leaves the lines themselves to its callers.
//
// It has no state, and never writes. A [Reader] is for one goroutine at a time, and may read while others write.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var hostFileName = regexp.MustCompile(`^(\d{8}T\d{6}Z-[0-9a-f]{8})(?:-\d{6,}\.jsonl|\.closed)$`)

// A File may hold audit lines.
type File struct {
	Path string
	// Chain is set if the file has the name that a host gives to its own.
	Chain string
	// IsClosed says that its host has ended cleanly, so that it will not grow.
	IsClosed bool
}

// A Listing is what there is to read under a path.
type Listing struct {
	Files   []File
	Folders map[string]time.Time // when each had changed last, just before it was read
}

// List finds the files under a path, which may itself be a file. A host's own folder may be shared with other
// programs, so only its .jsonl files count. In any other, all do but hidden ones and bundles, in subfolders too.
func List(root string) (Listing, error) {
	listing := Listing{Folders: map[string]time.Time{}}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		listing.Files = []File{{Path: root, Chain: chainOf(filepath.Base(root))}}
		return listing, nil
	}
	err := listing.add(root)
	return listing, err
}

func (l *Listing) add(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	isHostsOwn := len(l.Folders) == 0 && slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return chainOf(entry.Name()) != "" })
	l.Folders[dir] = info.ModTime()

	closed := map[string]bool{}
	for _, entry := range entries {
		if chain, isClosing := strings.CutSuffix(entry.Name(), ".closed"); isClosing {
			closed[chain] = true
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		path := filepath.Join(dir, name)
		switch {
		case isHostsOwn && (entry.IsDir() || !strings.HasSuffix(name, ".jsonl")):
		case strings.HasPrefix(name, "."), strings.HasSuffix(name, ".closed"), strings.HasSuffix(name, ".expired"), strings.HasSuffix(name, ".tar.gz"):
		case entry.IsDir():
			if err := l.add(path); err != nil {
				return err
			}
		case isRegular(path, entry):
			chain := chainOf(name)
			l.Files = append(l.Files, File{Path: path, Chain: chain, IsClosed: closed[chain]})
		}
	}
	return nil
}

func chainOf(name string) string {
	if parts := hostFileName.FindStringSubmatch(name); parts != nil {
		return parts[1]
	}
	return ""
}

// isRegular follows a link to a file. Opening anything else, such as a pipe, could block.
func isRegular(path string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsNamedAsJSON reports whether a file's name promises events. Another file that holds none is not damaged, only unrelated.
func IsNamedAsJSON(path string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".ndjson", ".gz"}, filepath.Ext(path))
}
