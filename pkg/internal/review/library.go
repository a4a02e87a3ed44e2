package review

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// ErrNoLibraryCopy is the answer of [RefreshLibrary] for a bundle that can only use the built-in library.
var ErrNoLibraryCopy = errors.New("this bundle has no copy of the library to refresh: it uses the one that is built into mcpgate")

// LibraryFolder begins the name of each file of a bundle's copy of the library.
const LibraryFolder = "mcpgate/"

// LibraryCopy returns those of a bundle's files that are its copy of the library.
func LibraryCopy(files policy.Files) policy.Files {
	library := maps.Clone(files)
	maps.DeleteFunc(library, func(name string, _ []byte) bool { return !strings.HasPrefix(name, LibraryFolder) })
	return library
}

// staleLibrary lists the files in which the bundle's copy, if it has one, differs from the built-in library.
func (p *Project) staleLibrary() (stale []string) {
	copied, library := LibraryCopy(p.files), policy.Library()
	for _, name := range compare.Keys(copied, library) {
		if len(copied) > 0 && !bytes.Equal(bytes.ReplaceAll(copied[name], []byte("\r\n"), []byte("\n")), library[name]) {
			stale = append(stale, name)
		}
	}
	return stale
}

// RefreshLibrary replaces a folder's copy of the library. It works where the old copy no longer compiles.
// A folder without a copy gets one, unless its manifest leaves no room for it. The caller must not hold the [Lock].
func RefreshLibrary(ctx context.Context, dir string) error {
	unlock, err := Lock(ctx, dir)
	if err != nil {
		return err
	}
	defer unlock()
	saved, err := policy.ReadFiles(dir)
	if err != nil {
		return err
	}
	old := LibraryCopy(saved)
	if len(old) == 0 && !rootsCover(saved, "mcpgate") {
		return ErrNoLibraryCopy
	}
	p := &Project{Dir: dir, saved: saved, files: maps.Clone(saved)}
	for name := range old {
		delete(p.files, name)
	}
	maps.Copy(p.files, policy.Library())
	return p.Commit(ctx)
}
