package wire

import "github.com/go-json-experiment/json/jsontext"

// This file is for the JSON that each call needs. Appending it takes a fraction of the time that [JSON] would.

// AppendString appends text as a JSON string. Broken UTF-8 is mended.
func AppendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // its only error is for what it has mended
	return out
}

// AppendComma appends the comma that comes before each item or member but the first, whose index is 0.
func AppendComma(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}
