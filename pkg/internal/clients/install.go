package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Plan is a change to a client's file that is ready to be made.
type Plan struct {
	Replaced []string // the entries that the gate takes over
	Warnings []string // what a person should know before they agree

	file    *File
	gate    Gate
	changes []change
	text    []byte // nil if nothing has to change
}

// Plan works out a file in which the gate's entry replaces those of the servers that it governs.
func (f *File) Plan(gate Gate) (*Plan, error) {
	p := &Plan{file: f, gate: gate}
	installed, err := p.findInstalled()
	if err != nil {
		return nil, err
	}
	gated := slices.DeleteFunc(slices.Clone(f.entries), func(e *entry) bool { return e.err != nil || e.isGate() || !p.governs(e) })
	home, err := p.chooseSection(installed, gated)
	if err != nil {
		return nil, err
	}
	p.replace(gated, home)
	key := gateKey
	if installed == nil {
		p.addGate(home, gated)
	} else {
		key = installed.Key
		p.updateGate(installed)
	}
	for _, list := range f.client.allowLists {
		if names, _ := (settings{document: f.document}).texts(list); len(names) > 0 { // reading the file has checked it
			p.addToList(list, key)
		}
	}
	if err := p.edit(); err != nil {
		return nil, fmt.Errorf("%s can't be edited for you, so nothing was changed: %w", f.Path, err)
	}
	return p, p.checkGateIsOn(home.path.to(key))
}

var userinfoOrQuery = regexp.MustCompile(`[^/]*@|\?.*`)

// governs reports whether the gate has a server of the entry's name, with its program or URL.
// Arguments and queries may differ, since versions have been pinned there, and secrets moved.
func (p *Plan) governs(e *entry) bool {
	t := p.file.translator(e, config.Vars{})
	program := programName(t.text(e.Command, anywhere))
	url := userinfoOrQuery.ReplaceAllString(t.text(e.URL, anywhere), "")
	return slices.ContainsFunc(p.gate.Servers, func(ours config.Server) bool {
		ourURL := config.Reference.ReplaceAllString(userinfoOrQuery.ReplaceAllString(ours.URL, ""), "*")
		return ours.Name == config.SafeName(e.Key) && programName(ours.Command) == program && matchesWildcard(ourURL, url)
	})
}

// chooseSection returns where the gate's entry belongs. It must reach no project that one of its servers didn't.
func (p *Plan) chooseSection(installed *entry, gated []*entry) (section, error) {
	f := p.file
	if at := slices.IndexFunc(gated, func(e *entry) bool { return e.section.isNested() }); at >= 0 {
		if installed != nil && !installed.section.isNested() {
			return section{}, fmt.Errorf("%s: the gate is there for every project, but %s is only for this one: remove the entry %s, and install again",
				f.Path, gated[at].Key, installed.Key)
		}
		return cmp.Or(installed, gated[at]).section, nil
	}
	if installed != nil {
		return installed.section, nil
	}
	for _, e := range f.elsewhere {
		isForAll := slices.ContainsFunc(gated, func(other *entry) bool { return other.Key == e.Key })
		if p.governs(e) && !isForAll || e.isGate() && samePath(p.settingsOf(e), p.gate.Settings) {
			return section{}, fmt.Errorf("%s: %s is only for the project %s: run install in that folder, with --config %s",
				f.Path, e.Key, e.section.project, p.gate.Settings)
		}
	}
	return section{path: f.ownSection()}, nil
}

// isNested reports whether the section is one project's, in a file that is about them all.
func (s section) isNested() bool { return s.path[0] == "projects" }

// replace takes the gated entries out of the client's reach, and warns of what stays in it.
func (p *Plan) replace(gated []*entry, home section) {
	var around, switchedOff []string
	elsewhere := inProjects(p.file.elsewhere)
	for _, e := range p.file.entries {
		isGated := slices.Contains(gated, e)
		hasGatedName := slices.ContainsFunc(gated, func(other *entry) bool { return other.Key == e.Key })
		switch {
		case hasGatedName && home.isNested() && !e.section.isNested():
			// Other projects have no gate, so they keep the entry.
			switchedOff = append(switchedOff, e.Key)
			elsewhere = append(elsewhere, e.Key)
		case isGated:
			p.changes = append(p.changes, change{path: e.path()})
		case !e.isGate() && !e.Disabled:
			around = append(around, e.Key)
		}
		if isGated && (!e.Disabled || !slices.Contains(switchedOff, e.Key)) {
			p.Replaced = append(p.Replaced, e.Key)
			p.warnOfLosses(e)
		}
	}
	if home.isNested() {
		p.addToList(home.path[:2].to(claudeDisabled), switchedOff...)
	} else {
		p.warnOfProjectSwitches()
	}
	p.warnOf("still reachable around the gate, since this project has not admitted them", around)
	p.warnOf("still reachable around the gate in other projects", elsewhere)
	p.warnOf("these look like servers, but are where mcpgate doesn't look, so they stay", p.file.unread)
}

func (p *Plan) warnOf(what string, names []string) {
	if len(names) > 0 {
		p.Warnings = append(p.Warnings, what+": "+strings.Join(names, ", "))
	}
}

// warnOfLosses names each way in which the gate will allow more than the entry that it replaces.
func (p *Plan) warnOfLosses(e *entry) {
	if e.Disabled {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s is switched off by %s, but the gate will start it", e.Key, e.offBy))
	} else if e.heldBack != "" {
		p.Warnings = append(p.Warnings, fmt.Sprintf("the gate will start %s, although %s", e.Key, e.heldBack))
	}
	hidden := slices.DeleteFunc(slices.Clone(p.gate.Tools[e.Name]), func(tool string) bool { return !e.tools.hides(tool) })
	p.warnOf(fmt.Sprintf("%s hides these tools of %s, but the gate will offer them", p.file.client.name, e.Key), hidden)
	var dropped []string
	for _, d := range e.dropped {
		dropped = append(dropped, d.key)
	}
	p.warnOf(fmt.Sprintf("these keys of %s will no longer apply", e.Key), dropped)
}

// warnOfProjectSwitches names the projects of Claude Code that had switched off a server which the gate brings back.
func (p *Plan) warnOfProjectSwitches() {
	projects := p.file.document.object(path{"projects"})
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		off, _ := settings{document: document(projects.Object(folder))}.texts(path{claudeDisabled})
		off = slices.DeleteFunc(off, func(key string) bool { return !slices.Contains(p.Replaced, key) })
		p.warnOf(fmt.Sprintf("switched off in %s, but the gate will offer them there too", folder), off)
	}
}

func set[T any](p *Plan, at path, value T) {
	p.changes = append(p.changes, change{at, wire.JSON(value)})
}

func (p *Plan) addToList(list path, names ...string) {
	listed, _ := settings{document: p.file.document}.texts(list) // reading the file has checked it
	missing := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(listed, name) })
	if len(missing) > 0 {
		set(p, list, append(listed, missing...))
	}
}

func (p *Plan) edit() (err error) {
	if p.changes == nil {
		return nil
	}
	text := p.file.text
	for _, c := range p.changes {
		text, err = p.file.format.edit(text, c)
		if err != nil {
			return err
		}
	}
	if bytes.Contains(p.file.text, []byte("\r\n")) {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	}
	p.text = text
	return nil
}

// checkGateIsOn reads the new text as the client would, and warns if a setting keeps the gate from starting.
func (p *Plan) checkGateIsOn(at path) (err error) {
	result := p.file
	if p.text != nil {
		result, err = parse(p.file.Path, p.text, p.file.here)
		if err != nil {
			return fmt.Errorf("nothing was changed, since the result would be invalid: %w", err)
		}
	}
	for _, e := range result.entries {
		if slices.Equal(e.path(), at) && e.Disabled {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s will not start the gate: %s switches %s off", p.file.client.name, e.offBy, e.Key))
		}
	}
	return nil
}
