package review

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/suggest"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Catalog is what one server offered, and how it was launched.
type Catalog struct {
	Launch    []string          `json:"launch,omitempty"`
	URL       string            `json:"url,omitzero"`
	Cwd       string            `json:"cwd,omitzero"`
	Env       []string          `json:"env,omitempty"`
	EnvValues map[string]string `json:"env_values,omitempty"` // as in [policy.Server]
	Version   string            `json:"version,omitzero"`
	Tools     map[string]Entry  `json:"tools"`
	Prompts   map[string]Entry  `json:"prompts,omitempty"`
	Resources map[string]Entry  `json:"resources,omitempty"`
	Templates map[string]Entry  `json:"templates,omitempty"`
}

// An Entry is one name's definition.
type Entry struct {
	Pin        string         `json:"pin"`
	Definition jsontext.Value `json:"definition,omitzero"`
	// DraftedFrom is the server's earlier input schema, in a reviewed entry whose row was not refreshed since.
	DraftedFrom jsontext.Value `json:"drafted_from,omitzero"`

	exactPin string // as in [upstream.Definition], of one that was read just now
}

// entries returns the tools or the prompts, for changing them; or a copy of the resources and templates together.
func (c *Catalog) entries(kind policy.Kind) map[string]Entry {
	if kind == policy.KindResource {
		all := maps.Collect(maps.All(c.Resources))
		maps.Copy(all, c.Templates)
		return all
	}
	entries := &c.Tools
	if kind == policy.KindPrompt {
		entries = &c.Prompts
	}
	if *entries == nil {
		*entries = map[string]Entry{}
	}
	return *entries
}

// encode gives the same bytes for the same catalog, in whatever order a server sends it.
func (c *Catalog) encode() []byte {
	text := wire.JSON(c)
	_ = text.Indent(jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false)) // it is valid
	return []byte(untrusted.RevealJSON(text) + "\n")
}

func (p *Project) readCatalogs(folder string) (map[string]*Catalog, error) {
	catalogs := map[string]*Catalog{}
	for name, text := range p.files {
		if matched, _ := path.Match(folder+"/*/data.json", name); matched {
			catalog := new(Catalog)
			if err := json.Unmarshal(text, catalog); err != nil {
				return nil, fmt.Errorf("%s: is not as mcpgate wrote it: restore it, or delete it and record it again: %w", p.path(name), err)
			}
			catalogs[path.Base(path.Dir(name))] = catalog
		}
	}
	return catalogs, nil
}

func (p *Project) catalog(server string) (*Catalog, error) {
	if catalog := p.Catalogs[server]; catalog != nil {
		return catalog, nil
	}
	hint := suggest.DidYouMean(server, slices.Sorted(maps.Keys(p.Catalogs)))
	return nil, fmt.Errorf("there is no catalog of %s: mcpgate snapshot records the servers in mcp.json%s", server, hint)
}

// entry finds a name that was typed. There are no wildcards: each name is a decision.
func (p *Project) entry(name Name) (Entry, error) {
	catalog, err := p.catalog(name.Server)
	if err != nil {
		return Entry{}, err
	}
	entry, ok := catalog.entries(name.Kind)[name.Name]
	switch {
	case ok:
		return entry, nil
	case strings.ContainsAny(name.Name, "*?["):
		return entry, fmt.Errorf("%s: wildcards are not taken: name each one that you have reviewed", name)
	}
	hint := suggest.DidYouMean(name.Name, slices.Sorted(maps.Keys(catalog.entries(name.Kind))))
	if _, isPrompt := catalog.Prompts[name.Name]; isPrompt {
		hint = "; for the prompt, add --prompt"
	}
	return entry, fmt.Errorf("the catalog of %s has no %s %q%s", name.Server, name.Kind, name.Name, hint)
}

// reviewed returns the record of what was reviewed about a server, for changing it.
func (p *Project) reviewed(server string) *Catalog {
	if p.approved[server] == nil {
		p.approved[server] = new(Catalog)
	}
	return p.approved[server]
}

func (p *Project) stageReviewed(server string) {
	p.files["approved/"+server+"/data.json"] = p.reviewed(server).encode()
}

// Names lists the dotted names in all catalogs.
func (p *Project) Names() (names []string) {
	for server, catalog := range p.Catalogs {
		for _, name := range compare.Keys(catalog.Tools, catalog.Prompts) {
			names = append(names, server+"."+name)
		}
	}
	slices.Sort(names)
	return names
}

// entry returns that of a tool or prompt. A nil catalog has none.
func (c *Catalog) entry(name Name) Entry {
	if c == nil {
		return Entry{}
	}
	return c.entries(name.Kind)[name.Name]
}

func (c *Catalog) command() string {
	if c.URL != "" {
		return c.URL
	}
	return commandLine(c.Launch)
}

func commandLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"") {
			quoted[i] = fmt.Sprintf("%q", word)
		}
	}
	return strings.Join(quoted, " ")
}

// schema is a tool's input schema, or a prompt's arguments in the same form.
func (e Entry) schema() schema {
	definition := asSchema(e.Definition)
	if definition["inputSchema"] != nil {
		return asSchema(definition["inputSchema"])
	}
	properties := map[string]map[string]string{}
	required := []string{}
	for _, raw := range definition.list("arguments") {
		argument := asSchema(raw)
		properties[argument.text("name")] = map[string]string{"type": "string", "description": argument.text("description")}
		if argument["required"].Kind() == 't' {
			required = append(required, argument.text("name"))
		}
	}
	return schema{"type": wire.JSON("object"), "properties": wire.JSON(properties), "required": wire.JSON(required)}
}

// needsTask reports whether the server runs the tool only as a task.
func (e Entry) needsTask() bool { return wire.NeedsTask(wire.AsObject(e.Definition)) }
