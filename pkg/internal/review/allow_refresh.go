package review

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// draftedFrom returns the server's input schema that a row's was made from, or nil if that is not known.
func (p *Project) draftedFrom(name Name) jsontext.Value {
	reviewed := p.reviewed(name.Server).entries(name.Kind)[name.Name]
	if reviewed.DraftedFrom != nil {
		return reviewed.DraftedFrom
	}
	return asSchema(reviewed.Definition)["inputSchema"]
}

// withDraftedFrom returns the entry to keep as reviewed while its row's schema stays as it is.
// The earlier schema lets a later refresh tell a person's edits from the server's changes.
func (p *Project) withDraftedFrom(name Name, entry Entry) Entry {
	if earlier := p.draftedFrom(name); !compare.Same(earlier, asSchema(entry.Definition)["inputSchema"]) {
		entry.DraftedFrom = earlier
	}
	return entry
}

// refreshSchema stages the server's changes to a row's schema, and fixtures that agree with the result.
// It returns the row as it then is, and what it did.
func (p *Project) refreshSchema(table *yamledit.Document, name Name, entry Entry, examples []jsontext.Value) (*policy.Row, []string, error) {
	row := *p.row(name)
	if !entry.schema().describesArguments() {
		return &row, []string{"the server's says nothing, so the row's stays"}, nil
	}
	theirs := rowSchemaFrom(entry.schema())
	base := theirs // without the earlier one, each difference counts as a person's
	if earlier := p.draftedFrom(name); earlier != nil {
		base = rowSchemaFrom(asSchema(earlier))
	}
	var m schemaMerge
	merged := m.schema("arguments", base, row.RawSchema, theirs)
	validator, err := args.CompileSchema(merged)
	if err != nil {
		return nil, nil, fmt.Errorf("your edits and the server's changes make no usable schema together (%w): edit %s", err, p.locateRow(name, "schema"))
	}
	if compare.Same(merged, row.RawSchema) {
		return &row, append(m.notes, "nothing changed"), nil
	}
	row.RawSchema = merged
	row.Schema = validator
	table.Set(yamledit.Value(merged), name.section(), name.Name, "schema")

	for _, argument := range row.LogArgs {
		if !validator.Declares(argument) {
			table.Remove(yamledit.Is(argument), name.section(), name.Name, "log_args")
			m.note("dropped %s from log_args", argument)
		}
	}
	fixtures, dropped, err := refitFixtures(&row, examples)
	if err != nil {
		return nil, nil, err
	}
	if !compare.Same(wire.JSON(fixtures), wire.JSON(row.Fixtures)) {
		row.Fixtures = fixtures
		table.Set(yamledit.Block(fixtures), name.section(), name.Name, "fixtures")
	}
	return &row, append(m.notes, dropped...), nil
}

// refitFixtures keeps the fixtures that agree with a row's new schema, and makes more where none is left.
func refitFixtures(row *policy.Row, examples []jsontext.Value) (kept policy.Fixtures, dropped []string, err error) {
	keep := func(kind string, fixtures []jsontext.Value, mustPass bool) (agreeing []jsontext.Value) {
		for _, fixture := range fixtures {
			if passes := checkAgainstRow(row, fixture) == nil; passes == mustPass {
				agreeing = append(agreeing, fixture)
			} else {
				dropped = append(dropped, fmt.Sprintf("dropped the %s fixture %s", kind, fixture))
			}
		}
		return agreeing
	}
	kept.Accept = keep("accept", row.Fixtures.Accept, true)
	kept.Reject = keep("reject", row.Fixtures.Reject, false)
	kept.AcceptFor = map[string][]jsontext.Value{}
	for _, persona := range slices.Sorted(maps.Keys(row.Fixtures.AcceptFor)) {
		if agreeing := keep("accept_for", row.Fixtures.AcceptFor[persona], true); agreeing != nil {
			kept.AcceptFor[persona] = agreeing
		}
	}
	if kept.Accept == nil {
		kept.Accept = examples
	}
	if len(kept.Accept) == 0 {
		kept.Accept = []jsontext.Value{sample(asSchema(row.RawSchema))}
	}
	if err := checkAgainstRow(row, kept.Accept[0]); err != nil {
		return kept, nil, fmt.Errorf("no arguments are known that fit the new schema (%w): give some with --example", err)
	}
	if kept.Reject == nil {
		kept.Reject = rejectFixtures(row.Schema, kept.Accept[0])
	}
	return kept, dropped, nil
}

// A schemaMerge joins what a person made of a schema (ours) with what the server made of it (theirs), as git joins two branches.
type schemaMerge struct {
	notes []string
}

func (m *schemaMerge) note(format string, values ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, values...))
}

func (m *schemaMerge) schema(path string, rawBase, rawOurs, rawTheirs jsontext.Value) jsontext.Value {
	base, ours, theirs := asSchema(rawBase), asSchema(rawOurs), asSchema(rawTheirs)
	isEdited := !compare.Same(rawBase, rawOurs)
	switch {
	case !isEdited && (ours == nil || theirs == nil):
		return rawTheirs
	case ours == nil:
		return rawOurs
	case !slices.Contains([]string{"any", typeOf(base), typeOf(ours)}, typeOf(theirs)):
		m.note("%s is now %s, and was %s", path, typeOf(theirs), typeOf(ours))
		if isEdited {
			m.note("dropped your edit of %s, which was for the former type: %s", path, rawOurs)
		}
		return rawTheirs
	}
	merged := schema{}
	for _, keyword := range compare.Keys(ours, theirs) {
		var value jsontext.Value
		switch {
		case keyword == "properties":
			value = m.properties(path, base, ours, theirs)
		case keyword == "required":
			value = mergeRequired(base, ours, theirs)
		case keyword == "items" && ours[keyword] != nil && theirs[keyword] != nil:
			value = m.schema(path+"[]", base[keyword], ours[keyword], theirs[keyword])
		default:
			value = m.keyword(path, keyword, base, ours, theirs)
		}
		if value != nil {
			merged[keyword] = value
		}
	}
	return merged.inReadingOrder()
}

// keyword gives the person's value if they changed it, and otherwise the server's. Nil leaves the keyword out.
func (m *schemaMerge) keyword(path, keyword string, base, ours, theirs schema) jsontext.Value {
	if compare.Same(ours[keyword], theirs[keyword]) {
		return ours[keyword]
	}
	if compare.Same(ours[keyword], base[keyword]) {
		m.note("took the server's %s of %s", keyword, path)
		return theirs[keyword]
	}
	if keyword == "enum" && ours[keyword] != nil && theirs[keyword] != nil {
		shared := slices.DeleteFunc(ours.list(keyword), func(choice jsontext.Value) bool {
			return !slices.ContainsFunc(theirs.list(keyword), func(offered jsontext.Value) bool { return compare.Same(choice, offered) })
		})
		if len(shared) > 0 {
			m.note("kept those of your choices for %s that the server takes: %s", path, wire.JSON(shared))
			return wire.JSON(shared)
		}
		m.note("the server takes none of your choices for %s any more", path)
	}
	m.note("kept your %s of %s", keyword, path)
	return ours[keyword]
}

func (m *schemaMerge) properties(path string, base, ours, theirs schema) jsontext.Value {
	before, own, offered := base.properties(), ours.properties(), theirs.properties()
	merged := wire.Object{}
	for _, name := range compare.Keys(own, offered) {
		inner := path + "." + name
		switch {
		case own[name] != nil && offered[name] != nil:
			merged[name] = m.schema(inner, before[name], own[name], offered[name])
		case own[name] != nil && before[name] == nil:
			merged[name] = own[name]
			m.note("kept %s, which the server does not name", inner)
		case own[name] != nil && !compare.Same(own[name], before[name]):
			m.note("dropped %s, which the server no longer takes, and with it your edit: %s", inner, own[name])
		case own[name] != nil:
			m.note("dropped %s, which the server no longer takes", inner)
		case before[name] == nil:
			merged[name] = offered[name]
			m.note("added %s", inner)
		case isNewlyRequired(name, base, theirs):
			merged[name] = offered[name]
			m.note("added %s, which you had removed, since the server now requires it", inner)
		default:
			m.note("still leaves out %s", inner)
		}
	}
	return wire.JSON(merged)
}

func isNewlyRequired(name string, base, theirs schema) bool {
	return slices.Contains(theirs.texts("required"), name) && !slices.Contains(base.texts("required"), name)
}

// mergeRequired gives what the server requires, and what a person did. Nil is none.
func mergeRequired(base, ours, theirs schema) jsontext.Value {
	var required []string
	for _, name := range theirs.texts("required") {
		if slices.Contains(ours.texts("required"), name) || isNewlyRequired(name, base, theirs) {
			required = append(required, name)
		}
	}
	for _, name := range ours.texts("required") {
		isGone := base.properties()[name] != nil && theirs.properties()[name] == nil
		if !isGone && !slices.Contains(base.texts("required"), name) && !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	if required == nil {
		return nil
	}
	return wire.JSON(required)
}
