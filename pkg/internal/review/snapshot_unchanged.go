package review

import (
	"bytes"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/pin"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// keepUnchanged puts the recorded entry back wherever the live one differs in nothing that a review is about.
// It also gives each entry the pin by which its row names it, since the tests compare the two.
func (p *Project) keepUnchanged(server string, live *Catalog) {
	recorded := p.Catalogs[server]
	if recorded == nil {
		recorded = new(Catalog)
	}
	keep := func(kind policy.Kind, before, after map[string]Entry) {
		for name, entry := range after {
			row := p.Policy.Servers[server].Rows(kind)[name]
			kept := entry
			if old, known := before[name]; known && (sameDefinition(old, entry) || unpinnedAndStillFits(row, old, entry)) {
				kept = old
			}
			if row != nil && row.InputPin(entry.Pin, entry.exactPin) == row.Pin {
				kept.Pin = row.Pin
			}
			after[name] = kept
		}
	}
	keep(policy.KindTool, recorded.Tools, live.Tools)
	keep(policy.KindPrompt, recorded.Prompts, live.Prompts)
}

// sameDefinition reports whether two entries differ at most in the order of their unordered lists.
func sameDefinition(recorded, live Entry) bool {
	exact, _ := pin.Exact(recorded.Definition) // one that is damaged has no pin, and is recorded again
	return slices.Contains([]string{live.Pin, live.exactPin, exact}, recorded.Pin) &&
		bytes.Equal(recorded.sorted().Definition, live.sorted().Definition)
}

// unpinnedAndStillFits reports whether a row shows nothing of the server's, and fits the live definition as well as it did.
func unpinnedAndStillFits(row *policy.Row, recorded, live Entry) bool {
	return row != nil && row.Pin == policy.NoPin && recorded.needsTask() == live.needsTask() &&
		slices.Equal(schemaMismatches(row, recorded), schemaMismatches(row, live))
}

// sorted returns the entry with its unordered lists in order, so that they compare alike.
func (e Entry) sorted() Entry {
	if definition, err := pin.Sorted(e.Definition); err == nil {
		e.Definition = definition
	}
	return e
}
