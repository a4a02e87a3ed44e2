package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// managed says how an administrator gives servers to every user of a client.
type managed struct {
	files []managedFile
	// effect says what the files do to the servers that users add.
	effect string
}

// A managedFile is one that the client reads from a system folder.
type managedFile struct {
	linux, darwin, windows string // "" where the client has none
	// isAllowList says that it names the programs that may be servers, and starts none.
	isAllowList bool
}

func (f managedFile) on(system string) string {
	switch system {
	case "darwin":
		return f.darwin
	case "windows":
		return f.windows
	}
	return f.linux
}

// A ManagedPlan is a change to a client's system files that is ready to be made.
type ManagedPlan struct {
	Files    []ManagedChange
	Effect   string   // on the servers that users add
	Warnings []string // what a person should know before they agree
}

// A ManagedChange is what one of those files is to hold.
type ManagedChange struct {
	Path string
	Text []byte

	plan *Plan
}

func allClients() []*client { return append([]*client{codex}, jsonClients...) }

// id is the client's name on a command line.
func (c *client) id() string { return strings.ToLower(strings.ReplaceAll(c.name, " ", "-")) }

// ManagedClients returns the names of the clients that have a managed server list.
func ManagedClients() (names []string) {
	for _, c := range allClients() {
		if c.managed != nil {
			names = append(names, c.id())
		}
	}
	slices.Sort(names)
	return names
}

// PlanManaged works out the system files with which a client starts the gate for every user.
// system is a GOOS. root is "" for this machine's own files, or a folder that stands for the top of the disk.
func PlanManaged(name, system, root string, gate Gate) (*ManagedPlan, error) {
	all := allClients()
	at := slices.IndexFunc(all, func(c *client) bool { return c.id() == name })
	choices := strings.Join(ManagedClients(), ", ")
	if at < 0 {
		return nil, fmt.Errorf("--managed takes a client's name, and %q is none of these: %s", name, choices)
	}
	c := all[at]
	if c.managed == nil {
		return nil, fmt.Errorf("%s has no managed server list that mcpgate can write, so each user runs mcpgate install FILE; these have one: %s", c.name, choices)
	}
	plan := &ManagedPlan{Effect: c.managed.effect}
	for _, file := range c.managed.files {
		place := file.on(system)
		if place == "" {
			plan.Warnings = append(plan.Warnings, "on this system, each user must still add the gate with mcpgate install FILE")
			continue
		}
		if root != "" {
			place = filepath.Join(root, place[len(filepath.VolumeName(place)):])
		}
		change, err := c.planManagedFile(place, file.isAllowList, gate)
		if err != nil {
			return nil, err
		}
		plan.Files = append(plan.Files, change)
		plan.Warnings = append(plan.Warnings, change.plan.Warnings...)
	}
	return plan, nil
}

func (c *client) planManagedFile(place string, isAllowList bool, gate Gate) (ManagedChange, error) {
	text, err := fileutil.ReadText(place)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew {
		return ManagedChange{}, err
	}
	f := &File{Path: place, IsNew: isNew, text: text, client: c, format: jsonFormat{}}
	if c == codex {
		f.format = tomlFormat{}
	}
	f.document, err = f.format.decode(place, text)
	if err != nil {
		return ManagedChange{}, err
	}
	home := f.ownSection()
	p := &Plan{file: f, gate: gate}
	if isAllowList {
		p.allowProgram(home)
	} else if err := p.addManagedGate(home); err != nil {
		return ManagedChange{}, err
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(f.document.object(home))), func(key string) bool {
		return key == gateKey || slices.Contains(c.notServers, key)
	})
	if len(others) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s keeps these servers, which don't go through the gate: %s", place, strings.Join(others, ", ")))
	}
	if err := p.edit(); err != nil {
		return ManagedChange{}, fmt.Errorf("%s can't be edited for you, so nothing was changed: %w", place, err)
	}
	if p.text != nil {
		text = p.text
	}
	if _, err := f.format.decode(place, text); err != nil {
		return ManagedChange{}, fmt.Errorf("nothing was changed, since the result would be invalid: %w", err)
	}
	return ManagedChange{Path: place, Text: text, plan: p}, nil
}

// allowProgram names the gate in Codex's requirements.
func (p *Plan) allowProgram(home path) {
	identity := home.to(gateKey, "identity")
	if p.file.document.object(identity).String("command") != p.gate.Program {
		set(p, identity, map[string]string{"command": p.gate.Program})
	}
}

// addManagedGate gives the entry no PATH, since each user has their own. It keeps what else an earlier entry has.
func (p *Plan) addManagedGate(home path) error {
	c, at := p.file.client, home.to(gateKey)
	wanted := p.launchMembers()
	if members := p.file.document.object(at); members == nil {
		set(p, at, wanted)
	} else {
		e := c.readEntry(gateKey, members, section{path: home})
		if !e.isGate() && e.Command != p.gate.Program {
			return fmt.Errorf("%s: its entry %s runs something other than the gate: rename or remove it first", p.file.Path, gateKey)
		}
		if e.Disabled {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s has the gate switched off by %s", p.file.Path, e.offBy))
		}
		if !slices.Equal(e.Launch(), append([]string{p.gate.Program}, p.gate.args()...)) {
			for _, key := range slices.Sorted(maps.Keys(wanted)) {
				set(p, at.to(key), wanted[key])
			}
		}
	}
	// The first list is the one that the client reads today. With the gate in it, no unlisted server loads.
	for i, list := range c.allowLists {
		names, err := settings{p.file.Path, p.file.document}.texts(list)
		if err != nil {
			return err
		}
		if i == 0 || len(names) > 0 {
			p.addToList(list, gateKey)
		}
	}
	return nil
}

// IsNeeded reports whether the file differs from what it is to hold.
func (c ManagedChange) IsNeeded() bool { return c.plan.text != nil }

// Apply writes the file, and returns the path of the old one's backup, or "". Every user can read a new file.
func (c ManagedChange) Apply() (backup string, err error) {
	folder := filepath.Dir(c.Path)
	if !c.plan.file.IsNew {
		return c.plan.Apply(folder)
	}
	if err := makeReadableFolder(folder); err != nil {
		return "", err
	}
	return "", fileutil.WriteFile(c.Path, c.Text, 0o644)
}

// makeReadableFolder overrides the umask, which for root often shuts other users out.
func makeReadableFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
		return err
	}
	if err := makeReadableFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	return os.Chmod(folder, 0o755)
}
