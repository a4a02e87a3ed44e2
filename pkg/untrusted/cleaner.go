package untrusted

import (
	"errors"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

// A Cleaner prepares what one server sent in answer to one request.
type Cleaner struct {
	Source string // named in the markers
	Masker Masker
	Plain  bool // mask only: the row says wrap: false
}

// Payloads are decoded with duplicate names refused, and the members that hold
// text are matched in any case. Otherwise a client could read a second "text"
// that the host never wrapped.
var mended = jsontext.AllowInvalidUTF8(true)

// Text returns server text as the model may see it.
func (c Cleaner) Text(text string) string {
	text = c.Masker.Text(text)
	if c.Plain {
		return text
	}
	return Wrap(c.Source, text)
}

const maxLabel = 200

// Label cleans a name that clients show in a menu, where a wrapper would be in the way.
// It is cut to one short line instead.
func (c Cleaner) Label(text string) string {
	text = c.Masker.Text(text)
	if c.Plain {
		return text
	}
	return Line(Shorten(text, maxLabel))
}

// Data cleans JSON that must keep its shape, and so can't be wrapped.
func (c Cleaner) Data(value jsontext.Value) jsontext.Value {
	if c.Plain {
		return c.Masker.JSON(value)
	}
	return MapStrings(value, func(text string) string { return Reveal(c.Masker.Text(text)) })
}

// Error cleans a server's JSON-RPC error.
func (c Cleaner) Error(failure *wire.Error) *wire.Error {
	cleaned := &wire.Error{Code: failure.Code, Message: c.Text(failure.Message), Data: c.Data(failure.Data)}
	if failure.Data != nil && !c.Plain {
		cleaned.Data = wire.JSON(c.Text(string(cleaned.Data)))
	}
	return cleaned
}

// Common is what every result has. The host puts its own in place of all but Meta and Rest.
type Common struct {
	Meta       wire.Object    `json:"_meta,omitzero"`
	ResultType string         `json:"resultType,omitzero"`
	TTL        jsontext.Value `json:"ttlMs,omitzero"`
	CacheScope jsontext.Value `json:"cacheScope,omitzero"`
	Rest       jsontext.Value `json:",embed"`
}

// Shared returns this part of whichever result holds it.
func (c *Common) Shared() *Common { return c }

func (c Cleaner) common(result *Common) {
	// A server doesn't get to speak as the host.
	maps.DeleteFunc(result.Meta, func(name string, _ jsontext.Value) bool {
		return strings.HasPrefix(name, "mcpgate/") || name == "io.modelcontextprotocol/serverInfo"
	})
	if len(result.Meta) > 0 {
		result.Meta = wire.AsObject(c.Data(wire.JSON(result.Meta)))
	}
	result.TTL, result.CacheScope, result.Rest = nil, nil, c.Data(result.Rest)
}

// A Block is one item of content.
type Block struct {
	Type        string         `json:"type"`
	Text        *string        `json:"text,omitzero,case:ignore"`
	Description *string        `json:"description,omitzero,case:ignore"`
	Name        *string        `json:"name,omitzero,case:ignore"`
	Title       *string        `json:"title,omitzero,case:ignore"`
	Resource    *Contents      `json:"resource,omitzero,case:ignore"`
	Rest        jsontext.Value `json:",embed"`
}

// TextBlock returns a block with this text.
func TextBlock(text string) Block { return Block{Type: "text", Text: &text} }

// Body returns the text of a block or of the resource in it, or nil if it has none.
func (b Block) Body() *string {
	if b.Resource != nil && b.Resource.Text != nil {
		return b.Resource.Text
	}
	return b.Text
}

func (c Cleaner) block(block *Block) {
	for _, text := range []*string{block.Text, block.Description} {
		if text != nil {
			*text = c.Text(*text)
		}
	}
	for _, label := range []*string{block.Name, block.Title} {
		if label != nil {
			*label = c.Label(*label)
		}
	}
	if block.Resource != nil {
		c.contents(block.Resource)
	}
	block.Type, block.Rest = Line(Shorten(c.Masker.Text(block.Type), maxLabel)), c.Data(block.Rest)
}

// decode reads a result, which must be an object.
func decode[T any](result jsontext.Value) (*T, error) {
	if result.Kind() != '{' {
		return nil, errors.New("the result is not an object")
	}
	var decoded T
	return &decoded, json.Unmarshal(result, &decoded, mended)
}
