package upstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/pin"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Limits of one server's catalog.
const (
	MaxCatalogEntries = 10_000
	MaxCatalogBytes   = 32 << 20
	sideListTimeout   = 10 * time.Second
	catalogTimeout    = time.Minute
)

// A Catalog is what a server offers.
type Catalog struct {
	Tools     map[string]Definition
	Prompts   map[string]Definition
	Resources map[string]Definition // by URI
	Templates map[string]Definition // by template
	// Incomplete says why a list other than the tools could not be read. That costs only the list.
	Incomplete error
	Skipped    []string          // one line for each entry that was malformed
	Digest     [sha256.Size]byte // of the four lists
}

// A Definition is one entry of a catalog, as the server sent it.
type Definition struct {
	Pin       string // the same in any order of its unordered lists
	ExactPin  string // of this order alone
	Raw       jsontext.Value
	NeedsTask bool // the tool runs only as a task, which the host does not speak

	mirrored []wire.Mirror
}

func (c *Catalog) digest() [sha256.Size]byte {
	sum := sha256.New()
	for _, list := range []map[string]Definition{c.Tools, c.Prompts, c.Resources, c.Templates} {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			_, _ = io.WriteString(sum, list[name].ExactPin) // which covers the name
		}
		sum.Write([]byte{0})
	}
	return [sha256.Size]byte(sum.Sum(nil))
}

// A catalogReader counts one catalog against the limits.
type catalogReader struct {
	link    *link
	entries int
	bytes   int
	skipped []string
}

// readCatalog logs the malformed entries that the previous catalog didn't have.
func (l *link) readCatalog(ctx context.Context, previous Catalog) (catalog Catalog, err error) {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	r := catalogReader{link: l}
	catalog.Tools, err = r.definitions(ctx, toolList)
	if err != nil {
		return Catalog{}, err
	}
	read := func(list listing) map[string]Definition {
		ctx, cancel := context.WithTimeout(ctx, sideListTimeout)
		defer cancel()
		definitions, err := r.definitions(ctx, list)
		if err != nil {
			catalog.Incomplete = err
			r.skipped = append(r.skipped, l.quote(err.Error()))
		}
		return definitions
	}
	catalog.Prompts = read(promptList)
	if l.opts.Resources() {
		catalog.Resources = read(resourceList)
		catalog.Templates = read(templateList)
	}
	if l.broken.Err() != nil {
		return Catalog{}, context.Cause(l.broken)
	}
	if retryAfter(catalog.Incomplete) > 0 {
		return Catalog{}, catalog.Incomplete // the list is not gone, only late
	}
	catalog.Skipped = r.skipped
	catalog.Digest = catalog.digest()
	if !slices.Equal(catalog.Skipped, previous.Skipped) {
		for _, line := range catalog.Skipped {
			l.opts.Log.Warn().Str("entry", line).Msg("skipped part of its catalog")
		}
	}
	return catalog, nil
}

// A listing is one of a server's lists.
type listing struct {
	noun       string
	capability string
	method     string
	member     string // of the result
	key        string // of an entry
}

var (
	toolList     = listing{"tool", "tools", "tools/list", "tools", "name"}
	promptList   = listing{"prompt", "prompts", "prompts/list", "prompts", "name"}
	resourceList = listing{"resource", "resources", "resources/list", "resources", "uri"}
	templateList = listing{"template", "resources", "resources/templates/list", "resourceTemplates", "uriTemplate"}
)

func (r *catalogReader) definitions(ctx context.Context, list listing) (map[string]Definition, error) {
	entries, err := r.pages(ctx, list)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", list.method, err)
	}
	definitions, malformed := make(map[string]Definition, len(entries)), map[string]bool{}
	for i, raw := range entries {
		members := wire.AsObject(raw)
		name := members.String(list.key)
		definition, err := r.define(list, raw, members)
		if other, repeated := definitions[name]; repeated && err == nil && other.Pin != definition.Pin {
			err = errors.New("the server lists two different ones by this name")
		}
		if err != nil {
			r.skipped = append(r.skipped, r.link.quote(fmt.Sprintf("%s %d, %q: %v", list.noun, i+1, name, err)))
			malformed[name] = true
		}
		definitions[name] = definition
	}
	maps.DeleteFunc(definitions, func(name string, _ Definition) bool { return malformed[name] })
	return definitions, nil
}

func (r *catalogReader) define(list listing, raw jsontext.Value, members wire.Object) (definition Definition, err error) {
	if members.String(list.key) == "" {
		return definition, fmt.Errorf("it has no %s", list.key)
	}
	for _, key := range []string{"description", "title"} {
		if kind := members[key].Kind(); kind != 0 && kind != '"' && kind != 'n' {
			return definition, fmt.Errorf("its %s is not text", key)
		}
	}
	definition.ExactPin, err = pin.Exact(raw)
	if err != nil {
		return definition, err
	}
	definition.Pin, err = pin.Of(raw)
	if err != nil {
		return definition, err
	}
	definition.Raw = raw
	if list != toolList {
		return definition, nil
	}
	definition.NeedsTask = wire.NeedsTask(members)
	if members["inputSchema"].Kind() != '{' {
		return definition, errors.New("its inputSchema is not an object")
	}
	if _, remote := r.link.transport.(*httpTransport); remote && r.link.peer.modern() {
		definition.mirrored, err = wire.Mirrors(members["inputSchema"])
	}
	return definition, err
}
