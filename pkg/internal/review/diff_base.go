package review

import (
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

const unexplainedPin = "nothing that was recorded differs: the change is in a masked credential, or the pin was edited"

// DefinitionsSince says how the definitions of the allowed names differ from those that base allowed.
// That of a newly allowed name is given whole.
func (p *Project) DefinitionsSince(base *Project) (changes []Change) {
	for _, name := range p.rowNames() {
		row, oldRow := p.row(name), base.row(name)
		offered := p.Catalogs[name.Server].entry(name)
		var before Entry
		if oldRow != nil && oldRow.Pin != policy.NoPin {
			before = base.pinned(name)
		}
		change := Change{Name: name.label()}
		switch isRepinned := oldRow == nil || oldRow.Pin != row.Pin; {
		case row.Pin == policy.NoPin:
		case isRepinned && p.pinned(name).Definition == nil:
			change.Warnings = []string{"its pin is that of no recorded definition, so what it allows can't be shown: " + row.Pin}
		case isRepinned:
			change = p.describe(name, row, before, p.pinned(name))
			if change.Details == nil {
				change.Details = []string{unexplainedPin}
			}
			if offered.Definition != nil && offered.Pin != row.Pin {
				change.Warnings = append(change.Warnings, "the server offers yet another definition, which mcpgate diff shows")
			}
		case offered.Definition != nil && offered.Pin != row.Pin:
			change = p.describe(name, row, before, offered)
			change.Warnings = append(change.Warnings, "not accepted yet, and so refused")
		case offered.Definition != nil && before.Definition != nil:
			// The pin is the same, so this finds something only in a record that was edited, or masked anew.
			change.Details = spell(compare.Definitions(before.Definition, offered.Definition))
		}
		if !change.Empty() {
			changes = append(changes, change)
		}
	}
	return changes
}

// describe compares two definitions, and warns of what is suspicious only in the second.
func (p *Project) describe(name Name, row *policy.Row, before, after Entry) Change {
	known := p.suspicions(name, before)
	fresh := slices.DeleteFunc(p.suspicions(name, after), func(warning string) bool { return slices.Contains(known, warning) })
	return Change{
		Name:     name.label(),
		Details:  spell(compare.Definitions(before.Definition, after.Definition)),
		Warnings: slices.Concat(fresh, contradictions(after, row.Risk), schemaMismatches(row, after)),
	}
}

func spell(details []compare.Detail) (lines []string) {
	for _, detail := range details {
		lines = append(lines, detail.String())
	}
	return lines
}

// pinned returns the definition that a row pins, if it is on record.
func (p *Project) pinned(name Name) Entry {
	for _, catalog := range []*Catalog{p.Catalogs[name.Server], p.approved[name.Server]} {
		if entry := catalog.entry(name); entry.Pin == p.row(name).Pin && entry.Definition != nil {
			return entry
		}
	}
	return Entry{}
}
