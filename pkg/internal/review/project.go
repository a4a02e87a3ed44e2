// Package review keeps a policy's source folder in step with what servers offer.
//
// [Project.Record] reads servers' catalogs, and a [Project] stores them, says what in
// them nobody has reviewed ([Project.Diff]), and writes a reviewer's verdicts into
// the tables ([Project.Allow], [Project.Deny], [Project.Accept]). Edits are staged
// in memory; [Project.Commit] writes them only if the result is a valid bundle.
//
// A Project belongs to one goroutine, and [Lock] keeps other processes from editing its folder.
// Only [Project.Record] starts goroutines, and it waits for them.
package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// A Project is a policy's source folder. It is not safe for concurrent use.
type Project struct {
	Dir       string
	Policy    *policy.Policy      // as of the last commit
	Catalogs  map[string]*Catalog // as recorded
	Baselines []policy.Baseline   // that tests and explanations take into account

	approved map[string]*Catalog // as reviewed; of a denied name, only the pin
	saved    policy.Files
	files    policy.Files
	edits    map[string]*yamledit.Document
}

// Open reads and compiles a source folder.
func Open(ctx context.Context, dir string) (*Project, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a policy folder: name one with --policy, or make one with mcpgate init", dir)
	}
	files, err := policy.ReadFiles(dir)
	if err != nil {
		return nil, err
	}
	return Load(ctx, dir, files)
}

// Load compiles files that need not lie in a folder, such as those of another revision. Errors name them as under dir.
func Load(ctx context.Context, dir string, files policy.Files) (p *Project, err error) {
	p = &Project{Dir: dir, saved: files, files: maps.Clone(files), edits: map[string]*yamledit.Document{}}
	p.Policy, err = policy.Compile(ctx, dir, files)
	if err != nil {
		return nil, err
	}
	p.Catalogs, err = p.readCatalogs("catalogs")
	if err != nil {
		return nil, err
	}
	p.approved, err = p.readCatalogs("approved")
	return p, err
}

const lockRetry = 20 * time.Millisecond

// Lock keeps other commands from editing the folder, so that neither loses the other's change.
// It waits for one that is at work, until ctx ends.
func Lock(ctx context.Context, dir string) (unlock func(), err error) {
	if _, err := os.Stat(dir); err != nil {
		return func() {}, nil //nolint:nilerr // Open says what is wrong
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	lock := filepath.Join(filepath.Dir(absolute), ".mcpgate", "review.lock")
	if err := os.MkdirAll(filepath.Dir(lock), 0o700); err != nil {
		return nil, err
	}
	held := flock.New(lock)
	if _, err := held.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("waiting for another command that edits %s: %w", dir, err)
	}
	return func() { _ = held.Close() }, nil
}

func (p *Project) path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// document opens a folder's data file for editing. Without one, it starts from initial.
func (p *Project) document(folder, initial string) (*yamledit.Document, error) {
	name := path.Join(folder, "data.yaml")
	for _, base := range []string{"data.yml", "data.json"} {
		if p.files[path.Join(folder, base)] != nil {
			name = path.Join(folder, base)
		}
	}
	if p.edits[name] != nil {
		return p.edits[name], nil
	}
	text, ok := p.files[name]
	if !ok {
		text = []byte(initial)
	}
	document, err := yamledit.Parse(p.path(name), text)
	if err == nil {
		p.edits[name] = document
	}
	return document, err
}

// table opens the table of a server that has one.
func (p *Project) table(server string) (*yamledit.Document, error) {
	if p.Policy.Servers[server] == nil {
		return nil, fmt.Errorf("%s has no table yet: review it with mcpgate diff, then run mcpgate accept %[1]s", server)
	}
	table, err := p.document("servers/"+server, "")
	if err == nil && !table.Has("approved_by") {
		err = fmt.Errorf("%s: only a table in servers/%s/data.yaml can be edited for you", p.Policy.Locate("servers", server), server)
	}
	return table, err
}

// Commit writes what is staged, each file in one step. Nothing is written unless the whole is a valid bundle.
func (p *Project) Commit(ctx context.Context) error {
	if err := p.compile(ctx); err != nil {
		return err
	}
	return p.write()
}

func (p *Project) compile(ctx context.Context) (err error) {
	for name, document := range p.edits {
		p.files[name], err = document.Bytes()
		if err != nil {
			return err
		}
	}
	clear(p.edits)
	p.Policy, err = policy.Compile(ctx, p.Dir, p.files)
	if err != nil {
		return fmt.Errorf("nothing was changed, because the result would be invalid:\n%w", err)
	}
	return nil
}

func (p *Project) write() error {
	// In order of name the tables come last, so a crash leaves none that is ahead of its records.
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if saved, ok := p.saved[name]; !ok || !bytes.Equal(saved, p.files[name]) {
			if err := fileutil.WriteFile(p.path(name), p.files[name], 0o644); err != nil {
				return err
			}
		}
	}
	for name := range p.saved {
		if _, kept := p.files[name]; !kept {
			if err := os.Remove(p.path(name)); err != nil {
				return err
			}
			_ = os.Remove(filepath.Dir(p.path(name))) // only if that left it empty
		}
	}
	p.saved = maps.Clone(p.files)
	return nil
}

func (p *Project) row(name Name) *policy.Row { return p.Policy.Row(name.Kind, name.Server, name.Name) }

func (p *Project) locateRow(name Name, keys ...string) policy.Place {
	return p.Policy.LocateRow(name.Kind, name.Server, name.Name, keys...)
}

// rowNames lists the tools and prompts that have rows, sorted by server.
func (p *Project) rowNames() (names []Name) {
	for _, server := range slices.Sorted(maps.Keys(p.Policy.Servers)) {
		for _, kind := range namedKinds {
			for _, key := range slices.Sorted(maps.Keys(p.Policy.Servers[server].Rows(kind))) {
				names = append(names, Name{kind, server, key})
			}
		}
	}
	return names
}
