package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A File is one client's configuration.
type File struct {
	Path  string
	IsNew bool // it does not exist yet

	text     []byte
	format   format
	document document
	client   *client
	// A file belongs to a project, or is personal, or lies where no client looks and is neither.
	project  string
	personal bool
	here     string // the current folder

	sections  []section // those that apply here; an entry in one hides its namesakes in the next
	entries   []*entry
	elsewhere []*entry // in Claude Code's other projects
	unread    []string // the paths of what looks like a server, outside every section
}

// A section is an object of servers.
type section struct {
	path    path
	project string // the only folder in which it applies, if there is one
	foreign bool   // it is another client's, so this one may not read it
}

// Read reads a client's file. Of Claude Code's projects, it reads the one in the current folder.
func Read(file string) (*File, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	text, err := fileutil.ReadText(file)
	if err != nil {
		return nil, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return parse(file, text, here)
}

// ReadOrBegin is [Read], but takes a file that the client has yet to write for an empty one.
func ReadOrBegin(file string) (*File, error) {
	f, err := Read(file)
	if !errors.Is(err, fs.ErrNotExist) || !hasKnownEnding(file) {
		return f, err
	}
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	f, err = parse(fileutil.Resolve(here, file), nil, here)
	if err != nil {
		return nil, err
	}
	f.IsNew = true
	return f, nil
}

func hasKnownEnding(file string) bool {
	return slices.Contains([]string{".json", ".jsonc", ".toml"}, strings.ToLower(filepath.Ext(file)))
}

func parse(file string, text []byte, here string) (f *File, err error) {
	f = &File{Path: file, text: text, here: here, format: jsonFormat{}}
	candidates := jsonClients
	if strings.EqualFold(filepath.Ext(file), ".toml") {
		f.format, candidates = tomlFormat{}, []*client{codex}
	}
	f.document, err = f.format.decode(file, text)
	if err != nil {
		return nil, err
	}
	if err := f.identify(candidates); err != nil {
		return nil, err
	}
	if err := f.readSections(); err != nil {
		return nil, err
	}
	f.unread = f.strays(wire.Object(f.document), nil)
	if f.unread != nil && f.entries == nil {
		return nil, fmt.Errorf("%s: mcpgate doesn't know this layout: it looks for servers under %q, and these are elsewhere: %s",
			file, f.client.defaultSection(), strings.Join(f.unread, ", "))
	}
	if f.client.narrow != nil {
		if err := f.client.narrow(f); err != nil {
			return nil, err
		}
	}
	f.nameEntries()
	return f, nil
}

func (c *client) defaultSection() path { return c.sections[len(c.sections)-1] }

// ownSection returns the first of the client's sections that the file has, or else the default one.
func (f *File) ownSection() path {
	for _, own := range f.client.sections {
		if f.document.object(own) != nil {
			return own
		}
	}
	return f.client.defaultSection()
}

func (f *File) readSections() error {
	f.readProjects()
	for _, own := range f.client.sections {
		f.sections = append(f.sections, section{path: own, project: f.project})
	}
	for _, common := range []path{mcpServers, {"servers"}} {
		if !slices.Equal(common, f.client.defaultSection()) && f.document.object(common) != nil {
			f.sections = append(f.sections, section{path: common, project: f.project, foreign: true})
		}
	}
	for _, s := range f.sections {
		if value := f.document.at(s.path); value != nil && value.Kind() != '{' && value.Kind() != 'n' {
			return fmt.Errorf("%s: %s must be an object, with a key for each server", f.Path, s.path)
		}
		f.entries = append(f.entries, f.readEntries(f.document.object(s.path), s)...)
	}
	return nil
}

func (f *File) readEntries(servers wire.Object, in section) (entries []*entry) {
	for _, key := range slices.Sorted(maps.Keys(servers)) {
		members := servers.Object(key)
		isSetting := slices.Contains(f.client.notServers, key) && members.String("type") == ""
		if !isSetting {
			entries = append(entries, f.client.readEntry(key, members, in))
		}
	}
	return entries
}

// readProjects reads the sections that Claude Code keeps for each project in a person's own file.
func (f *File) readProjects() {
	projects := f.document.object(path{"projects"})
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		s := section{path: path{"projects", folder, "mcpServers"}, project: folder}
		if samePath(folder, f.here) {
			f.sections = append(f.sections, s)
		} else {
			f.elsewhere = append(f.elsewhere, f.readEntries(projects.Object(folder).Object("mcpServers"), s)...)
		}
	}
}

// nameEntries checks each entry as mcp.json would, and gives it its name there.
func (f *File) nameEntries() {
	first, servers := map[string]*entry{}, map[string]config.Server{}
	for _, e := range f.entries {
		if earlier := first[e.Key]; earlier != nil {
			e.err = fmt.Errorf("under %s is hidden by its namesake under %s", e.section.path, earlier.section.path)
		}
		first[e.Key] = cmp.Or(first[e.Key], e)
		if e.err != nil {
			e.err = fmt.Errorf("%s: server %q %w", f.Path, e.Key, e.err)
		} else {
			servers[e.Key] = e.Server
		}
	}
	named, unusable := config.NameServers(f.Path, servers)
	for _, server := range named {
		first[server.Key].Server = server
	}
	for key, err := range unusable {
		first[key].err = err
	}
}

// workspace is the folder from which an entry's relative paths start, or "" if that is whichever folder is open.
func (f *File) workspace(e *entry) string {
	if e.section.project != "" || f.personal {
		return filepath.FromSlash(e.section.project)
	}
	return filepath.Dir(f.Path)
}
