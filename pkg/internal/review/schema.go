package review

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A schema is one JSON Schema object. The schemas true and false are nil.
type schema wire.Object

func asSchema(raw jsontext.Value) schema { return schema(wire.AsObject(raw)) }

func (s schema) text(keyword string) string { return wire.Object(s).String(keyword) }

func (s schema) properties() wire.Object { return wire.AsObject(s["properties"]) }

func (s schema) list(keyword string) []jsontext.Value { return asList(s[keyword]) }

// asList returns the items of an array, or nil for any other value.
func asList(value jsontext.Value) (items []jsontext.Value) {
	_ = json.Unmarshal(value, &items)
	return items
}

func (s schema) texts(keyword string) (texts []string) {
	if text := s.text(keyword); text != "" {
		return []string{text}
	}
	_ = json.Unmarshal(s[keyword], &texts)
	return texts
}

// resolve follows a reference within root.
func (s schema) resolve(root schema) schema {
	pointer, local := strings.CutPrefix(s.text("$ref"), "#")
	if !local {
		return s
	}
	for key := range jsontext.Pointer(pointer).Tokens() {
		root = asSchema(root[key])
	}
	return root
}

var branchKeywords = []string{"allOf", "anyOf", "oneOf"}

// declared gathers an object's properties, with those of its branches.
func (s schema) declared(root schema) wire.Object {
	properties := wire.Object{}
	for _, keyword := range branchKeywords {
		for _, branch := range s.list(keyword) {
			maps.Copy(properties, asSchema(branch).resolve(root).properties())
		}
	}
	maps.Copy(properties, s.resolve(root).properties())
	maps.Copy(properties, s.properties())
	return properties
}

// describesArguments reports whether a tool's schema says anything about its arguments.
func (s schema) describesArguments() bool {
	return s["type"] != nil || s["properties"] != nil || len(s.declared(s)) > 0
}

func typeOf(s schema) string { return cmp.Or(strings.Join(s.texts("type"), " or "), "any") }
