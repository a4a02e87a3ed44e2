package effect

import (
	"bytes"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

var (
	// Other parts of a report say what these files hold.
	tableFile  = regexp.MustCompile(`^servers/[^/]+/data\.(json|ya?ml)$`)
	recordFile = regexp.MustCompile(`^(catalogs|approved)/[^/]+/data\.json$`)

	libraryPackage = regexp.MustCompile(`(?m)^\s*package\s+mcpgate\b`)
)

// addFiles shows the changed lines of rules and data. Those of tables are shown only where the tables could not be compared.
func (r *Report) addFiles(old, now policy.Files, withTables bool) {
	libraryChanged := false
	for _, name := range compare.Keys(old, now) {
		before, existed := old[name]
		after, exists := now[name]
		if existed == exists && bytes.Equal(before, after) {
			continue
		}
		r.Changed = append(r.Changed, name)
		switch {
		case strings.HasPrefix(name, review.LibraryFolder):
			libraryChanged = true
		case recordFile.MatchString(name), tableFile.MatchString(name) && !withTables:
		default:
			change := review.Change{Name: name, Details: compare.Lines(string(before), string(after))}
			if !existed {
				change.Name += " (new)"
			} else if !exists {
				change.Name += " (deleted)"
			}
			if libraryPackage.Match(after) {
				change.Warnings = []string{"it is in the library's package, and so can allow anything"}
			}
			r.Files = append(r.Files, change)
		}
	}
	if libraryChanged {
		r.Files = append(r.Files, libraryChanges(review.LibraryCopy(old), review.LibraryCopy(now))...)
	}
}

// libraryChanges says whether the copy is stock. If not, it shows the changed lines of each file that is not.
func libraryChanges(old, now policy.Files) []review.Change {
	if len(now) == 0 {
		return []review.Change{{Name: review.LibraryFolder, Details: []string{"the copy of the library is removed, so each host uses its own"}}}
	}
	stock := policy.Library()
	if maps.EqualFunc(now, stock, bytes.Equal) {
		return []review.Change{{Name: review.LibraryFolder, Details: []string{"the copy of the library is now the stock one of this mcpgate"}}}
	}
	changes := []review.Change{{Name: review.LibraryFolder, Warnings: []string{"the copy of the library is edited, or from another release; it decides every call"}}}
	if len(old) == 0 {
		old = stock
	}
	for _, name := range compare.Keys(old, now) {
		lines := compare.Lines(string(old[name]), string(now[name]))
		if lines != nil && now[name] != nil && bytes.Equal(now[name], stock[name]) {
			lines = []string{"now stock"}
		}
		changes = appendChange(changes, review.Change{Name: name, Details: lines})
	}
	return changes
}

func (r *Report) addSettings(path string, old, now []byte) {
	name := filepath.Base(path)
	r.Changed = append(r.Changed, name)
	mask := func(text []byte) string {
		var lines strings.Builder
		for line := range strings.Lines(string(text)) {
			lines.WriteString(maskCredentials("", strings.TrimRight(line, "\n")) + "\n")
		}
		return lines.String()
	}
	r.Files = appendChange(r.Files, review.Change{Name: name, Details: compare.Lines(mask(old), mask(now))})
}

// maskCredentials hides all that may be a credential, but not a reference to a variable.
func maskCredentials(label, text string) string {
	for _, found := range credential.Scan(label, strings.TrimSpace(text)) {
		text = strings.ReplaceAll(text, found.Value, maskValue(found))
	}
	return text
}

func maskValue(found credential.Finding) string {
	references := config.Reference.FindAllString(found.Value, -1)
	if len(references) == 1 && references[0] == found.Value && !strings.Contains(found.Value, ":-") {
		return found.Value
	}
	return credential.Masked
}

// addEntries compares the servers of mcp.json as the file spells them.
func (r *Report) addEntries(path string, oldText, newText []byte) {
	file := filepath.Base(path)
	r.Changed = append(r.Changed, file)
	old, err := readEntries(file, oldText)
	if err != nil {
		r.Notes = append(r.Notes, "At the base, "+err.Error())
	}
	now, err := readEntries(file, newText)
	if err != nil {
		r.Notes = append(r.Notes, "Its entries can't be compared: "+err.Error())
		return
	}
	for _, name := range compare.Keys(old, now) {
		change := objectChange(name, "entry", shownEntry(old[name]), shownEntry(now[name]))
		// An entry allows nothing: its table does.
		change = review.Change{Name: name, Details: slices.Concat(change.Widens, change.MayWiden, change.Details)}
		if change.Empty() && !compare.Same(wire.JSON(old[name]), wire.JSON(now[name])) {
			change.Details = []string{"a masked value changed"}
		}
		r.Entries = appendChange(r.Entries, change)
	}
}

func readEntries(file string, text []byte) (map[string]*config.Server, error) {
	entries := map[string]*config.Server{}
	if len(text) == 0 {
		return entries, nil
	}
	var document struct {
		MCPServers map[string]*config.Server `json:"mcpServers"`
		Servers    map[string]*config.Server `json:"servers"`
	}
	if err := config.DecodeJSONC(file, text, &document); err != nil {
		return nil, err
	}
	maps.Copy(entries, document.MCPServers)
	for name, entry := range document.Servers {
		if entries[name] != nil {
			name += " (under servers)"
		}
		entries[name] = entry
	}
	return entries, nil
}

func shownEntry(entry *config.Server) wire.Object {
	if entry == nil {
		return nil
	}
	shown := entry.MapCredentials(maskValue)
	for _, values := range []map[string]config.Scalar{shown.Env, shown.Headers} {
		for name, value := range values {
			if !config.IsPlainSwitch(string(value)) {
				values[name] = config.Scalar(maskCredentials(name, string(value)))
			}
		}
	}
	return wire.AsObject(wire.JSON(shown))
}
