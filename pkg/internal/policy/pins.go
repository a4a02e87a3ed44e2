package policy

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/pin"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// definitionFolders are where a bundle may hold the definition that a row pins.
var definitionFolders = []string{"approved", "catalogs"}

// InputPin returns the pin to give the policy for a definition with these two pins. That is the row's
// own where it names the same definition, in whatever order of its lists. A nil row names none.
func (r *Row) InputPin(sorted, exact string) string {
	if r == nil || sorted == "" || r.Pin == sorted || r.Pin == NoPin {
		return sorted
	}
	if r.Pin == exact || slices.Contains(r.recordedPins(), sorted) {
		return r.Pin
	}
	return sorted
}

// findRecordedPins lets a row look up the definition that it pins. Few rows need to, so it is done on first use.
func (p *Policy) findRecordedPins(server string, kind Kind, name string, row *Row) {
	row.recordedPins = sync.OnceValue(func() []string {
		for _, folder := range definitionFolders {
			pins, err := p.pinsAt(storage.Path{folder, server, kind.Section(), name, "definition"})
			if err == nil && slices.Contains(pins, row.Pin) {
				return pins
			}
		}
		return nil
	})
}

// PinnedDefinition returns the definition that a row of the main bundle pins, or nil if the bundle doesn't hold it.
func (d *Decider) PinnedDefinition(kind Kind, server, name string) jsontext.Value {
	row := d.Table(server).Rows(kind)[name]
	if row == nil {
		return nil
	}
	for _, folder := range definitionFolders {
		recorded, _ := d.policy.dataAt(storage.Path{folder, server, kind.Section(), name}) // the other folder may have it
		entry := wire.AsObject(recorded)
		if entry.String("pin") == row.Pin && entry["definition"] != nil {
			return entry["definition"]
		}
	}
	return nil
}

func (p *Policy) dataAt(path storage.Path) (jsontext.Value, error) {
	stored, err := storage.ReadOne(context.Background(), p.store, path)
	if err != nil {
		return nil, err
	}
	document, err := ast.JSON(stored.(ast.Value))
	if err != nil {
		return nil, err
	}
	return args.Encode(document), nil
}

// pinsAt returns both pins of a definition in the bundle's data.
func (p *Policy) pinsAt(path storage.Path) ([]string, error) {
	definition, err := p.dataAt(path)
	if err != nil {
		return nil, err
	}
	exact, err := pin.Exact(definition)
	if err != nil {
		return nil, err
	}
	sorted, err := pin.Of(definition)
	return []string{sorted, exact}, err
}
