package args

import (
	stdjson "encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Encode encodes decoded JSON again, with ordered keys and exact numbers.
func Encode(data any) jsontext.Value { return appendJSON(nil, data) }

// appendJSON walks the data itself, because the option for exact numbers makes the library much slower.
func appendJSON(out []byte, data any) []byte {
	switch data := data.(type) {
	case string:
		return wire.AppendString(out, data)
	case stdjson.Number:
		return append(out, data...)
	case bool:
		return strconv.AppendBool(out, data)
	case []any:
		out = append(out, '[')
		for i, item := range data {
			out = appendJSON(wire.AppendComma(out, i), item)
		}
		return append(out, ']')
	case map[string]any:
		return appendObject(out, data)
	case Object:
		return appendObject(out, data)
	}
	return append(out, wire.JSON(data)...)
}

func appendObject(out []byte, object Object) []byte {
	names := make([]string, 0, 16)
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	out = append(out, '{')
	for i, name := range names {
		out = wire.AppendString(wire.AppendComma(out, i), name)
		out = appendJSON(append(out, ':'), object[name])
	}
	return append(out, '}')
}
