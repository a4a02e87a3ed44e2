// Package effect says what a change to a project does: it compares a git revision with the work tree.
//
// [Since] returns a [Report], which is data; the diff command prints it. The package only reads,
// starts no server, and starts no goroutine.
package effect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Report is all that differs between a revision and the work tree.
type Report struct {
	Base        string          `json:"base"`
	Commit      string          `json:"commit"`
	Notes       []string        `json:"notes"`   // about the comparison as a whole
	Access      []review.Change `json:"access"`  // by persona
	Servers     []review.Change `json:"servers"` // the tables without their rows, and the recorded launches
	Entries     []review.Change `json:"entries"` // of mcp.json
	Rows        []review.Change `json:"rows"`
	Definitions []review.Change `json:"definitions"` // of the allowed names
	Files       []review.Change `json:"files"`       // rules, data, the library and the settings
	Unreviewed  []review.Change `json:"unreviewed"`  // what still needs a verdict, whether or not it did at the base
	// Changed names every file that differs, whether or not its change has an effect.
	Changed []string `json:"changed"`
}

// Empty reports whether nothing differs, and nothing waits for a review.
func (r *Report) Empty() bool {
	return len(r.Changed)+len(r.Notes)+len(r.Unreviewed)+len(r.Definitions) == 0
}

// Paths are where one side keeps its files.
type Paths struct {
	// Policy lists the folders that may hold the policy. The first that has files does.
	Policy   []string
	Servers  string
	Settings string
}

// Since compares the project at a revision with that in the work tree. The one at the revision may be invalid.
func Since(ctx context.Context, base *Revision, then, now Paths) (*Report, error) {
	report := &Report{Base: base.Ref, Commit: base.Commit}
	oldFiles, _, err := firstFolder(then.Policy, func(dir string) (policy.Files, error) { return base.folder(ctx, dir) })
	if err != nil {
		return nil, err
	}
	newFiles, dir, err := firstFolder(now.Policy, policy.ReadFiles)
	if err != nil {
		return nil, err
	}
	switch {
	case len(oldFiles)+len(newFiles) == 0:
		return nil, fmt.Errorf("%s is not a policy folder, now or at %s: name one with --policy", dir, base.Ref)
	case len(oldFiles) == 0:
		report.Notes = append(report.Notes, "There was no policy at the base, so all of it is new.")
	case len(newFiles) == 0:
		report.Notes = append(report.Notes, "The policy is deleted.")
	}

	after, err := review.Load(ctx, dir, newFiles)
	if err != nil {
		return nil, err
	}
	before, invalid := review.Load(ctx, dir, oldFiles)
	if invalid != nil {
		fault, _, _ := strings.Cut(invalid.Error(), "\n")
		report.Notes = append(report.Notes, "The policy at the base is invalid, so all that is allowed now is shown as new. Its first fault: "+fault)
		before, err = review.Load(ctx, dir, policy.Files{})
		if err != nil {
			return nil, err
		}
	}

	if err := report.addTables(ctx, before, after); err != nil {
		return nil, err
	}
	report.Access = access(ctx, before, after)
	report.Definitions = after.DefinitionsSince(before)
	report.Unreviewed = unreviewed(after.Diff(ctx))
	report.addFiles(oldFiles, newFiles, invalid != nil)
	if err := report.addOuterFile(ctx, base, then.Servers, now.Servers, report.addEntries); err != nil {
		return nil, err
	}
	return report, report.addOuterFile(ctx, base, then.Settings, now.Settings, report.addSettings)
}

func firstFolder(dirs []string, read func(string) (policy.Files, error)) (files policy.Files, dir string, err error) {
	for _, dir = range dirs {
		files, err = read(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errOutside) {
			return nil, dir, err
		}
		files = files.WithoutClutter()
		if len(files) > 0 {
			break
		}
	}
	for name, text := range files {
		files[name] = withUnixLines(text)
	}
	return files, dir, nil
}

// withUnixLines undoes what git may do to a file when it checks it out.
func withUnixLines(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }

// addOuterFile reads both versions of a file beside the policy, and passes them to add if they differ.
func (r *Report) addOuterFile(ctx context.Context, base *Revision, then, now string, add func(path string, old, now []byte)) error {
	old, err := base.File(ctx, then)
	if errors.Is(err, errOutside) && then == now {
		return nil // no commit can change it
	}
	if err != nil && !errors.Is(err, errOutside) {
		return err
	}
	old, err = fileutil.DecodeText(old)
	if err != nil {
		return err
	}
	current, err := fileutil.ReadText(now)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old = withUnixLines(old)
	current = withUnixLines(current)
	if !bytes.Equal(old, current) {
		add(now, old, current)
	}
	return nil
}

// access asks both policies about the personas of both sides.
func access(ctx context.Context, before, after *review.Project) (changes []review.Change) {
	old, personas := suite.Personas(ctx, before.Policy), suite.Personas(ctx, after.Policy)
	for name, was := range old {
		if is, kept := personas[name]; !kept {
			personas[name] = was
		} else if !compare.Same(wire.JSON(was), wire.JSON(is)) {
			personas[name+" (as at the base)"] = was
		}
	}
	if len(personas) == 0 {
		personas["a user in no group"] = suite.Persona{Time: policy.Now()}
	}
	for _, name := range slices.Sorted(maps.Keys(personas)) {
		saw, sees := before.Sees(ctx, personas[name]), after.Sees(ctx, personas[name])
		change := review.Change{Name: name}
		if gained := onlyIn(sees, saw); gained != "" {
			change.Widens = []string{"gains " + gained}
		}
		if lost := onlyIn(saw, sees); lost != "" {
			change.Details = []string{"loses " + lost}
		}
		changes = appendChange(changes, change)
	}
	return changes
}

// onlyIn lists the keys that the second map lacks.
func onlyIn[V any](first, second map[string]V) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(first)), func(key string) bool {
		_, inBoth := second[key]
		return inBoth
	}), ", ")
}

func appendChange(changes []review.Change, change review.Change) []review.Change {
	if change.Empty() {
		return changes
	}
	return append(changes, change)
}

// unreviewed is a short form of what plain diff shows. Changed definitions are left out, since the report has them.
func unreviewed(diff *review.Diff) (changes []review.Change) {
	for _, summary := range diff.New {
		changes = append(changes, review.Change{Name: summary.Name, Details: []string{"has no verdict; mcpgate diff describes it"}, Warnings: summary.Warnings})
	}
	for _, name := range diff.Removed {
		changes = append(changes, review.Change{Name: name, Details: []string{"allowed, but no longer offered"}})
	}
	return append(changes, diff.Servers...)
}
