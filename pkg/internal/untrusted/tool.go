package untrusted

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A ToolResult is the answer to tools/call.
type ToolResult struct {
	Content    []Block        `json:"content,case:ignore"`
	Structured jsontext.Value `json:"structuredContent,omitzero,case:ignore"`
	IsError    *bool          `json:"isError,omitzero"`
	Common
}

// Failed reports whether the tool says that it failed.
func (r *ToolResult) Failed() bool { return r.IsError != nil && *r.IsError }

// ToolResult cleans the answer to tools/call. Clients before 2026-07-28 need
// objectOnly: they reject structuredContent of any other type.
func (c Cleaner) ToolResult(raw jsontext.Value, objectOnly bool) (*ToolResult, error) {
	result, err := decode[ToolResult](raw)
	if err != nil {
		return nil, err
	}
	// Some clients give the model structuredContent in place of the wrapped text.
	if result.Structured != nil && (!c.Plain || objectOnly && result.Structured.Kind() != '{') {
		if result.Structured.Kind() != 'n' && !carries(result.Content, result.Structured) {
			result.Content = append(result.Content, TextBlock(string(c.hideInJSON(result.Structured))))
		}
		result.Structured = nil
	}
	result.Structured = c.hideInJSON(result.Structured)
	for i := range result.Content {
		c.block(&result.Content[i])
	}
	c.common(&result.Common)
	return result, nil
}

// carries reports whether the blocks already hold the structured data. SDKs
// repeat it as JSON text, or put the text or the blocks into a one-member object.
func carries(blocks []Block, structured jsontext.Value) bool {
	if slices.ContainsFunc(blocks, func(block Block) bool { return block.Text != nil && *block.Text == string(structured) }) {
		return true // as is usual, and then nothing need be parsed
	}
	forms := [][]byte{normalized(structured)}
	if members := wire.AsObject(structured); len(members) == 1 {
		for name, member := range members {
			if name == "content" || name == "result" {
				forms = append(forms, normalized(member))
			}
		}
	}
	matches := func(value jsontext.Value) bool {
		value = normalized(value)
		return slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Equal(form, value) })
	}
	for _, block := range blocks {
		if block.Text != nil && (matches(jsontext.Value(*block.Text)) || matches(wire.JSON(*block.Text))) {
			return true
		}
	}
	return len(blocks) > 0 && matches(wire.JSON(blocks))
}

// normalized orders members and drops spacing, but keeps numbers exact.
// It returns nil for text that is not JSON.
func normalized(value jsontext.Value) []byte {
	formatted, err := jsontext.AppendFormat(nil, value, jsontext.ReorderRawObjects(true), wire.Lenient)
	if err != nil {
		return nil
	}
	return formatted
}
