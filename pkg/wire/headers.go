package wire

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"
)

// Headers of Streamable HTTP.
const (
	SessionHeader  = "Mcp-Session-Id"
	ProtocolHeader = "Mcp-Protocol-Version"
)

// A Mirror is an argument that 2026-07-28 repeats in an HTTP header.
type Mirror struct {
	Header string
	path   []string
}

// Mirrors reads a tool schema's x-mcp-header marks.
func Mirrors(schema jsontext.Value) ([]Mirror, error) {
	var found []Mirror
	var walk func(schema jsontext.Value, path []string) error
	walk = func(schema jsontext.Value, path []string) error {
		if !bytes.Contains(schema, []byte("x-mcp-header")) {
			return nil
		}
		members := AsObject(schema)
		if members["x-mcp-header"] != nil {
			mark := members.String("x-mcp-header")
			header := http.CanonicalHeaderKey("Mcp-Param-" + mark)
			if !httpguts.ValidHeaderFieldName(mark) || slices.ContainsFunc(found, func(m Mirror) bool { return m.Header == header }) {
				return fmt.Errorf("its x-mcp-header %q is not a header name, or is used twice", mark)
			}
			found = append(found, Mirror{header, path})
		}
		properties := members.Object("properties")
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			if err := walk(properties[name], append(slices.Clip(path), name)); err != nil {
				return err
			}
		}
		return nil
	}
	err := walk(schema, nil)
	return found, err
}

// Value returns the argument as text, and false if there is none to mirror.
func (m Mirror) Value(arguments jsontext.Value) (string, bool) {
	for _, name := range m.path {
		arguments = AsObject(arguments)[name]
	}
	switch arguments.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, arguments)
		return string(text), true
	case '0', 't', 'f':
		return string(arguments), true
	}
	return "", false
}

const encodedPrefix, encodedSuffix = "=?base64?", "?="

// EncodeHeader makes any text safe as the value of an Mcp-* header.
func EncodeHeader(text string) string {
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	if unsafe || strings.TrimSpace(text) != text || strings.HasPrefix(text, encodedPrefix) {
		return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(text)) + encodedSuffix
	}
	return text
}

// DecodeHeader is the inverse of [EncodeHeader]. It returns false for a value that no client may send.
func DecodeHeader(value string) (string, bool) {
	if inner, ok := strings.CutPrefix(value, encodedPrefix); ok && strings.HasSuffix(inner, encodedSuffix) {
		text, err := base64.StdEncoding.Strict().DecodeString(strings.TrimSuffix(inner, encodedSuffix))
		return string(text), err == nil
	}
	return value, !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}
