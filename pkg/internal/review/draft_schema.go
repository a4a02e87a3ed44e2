package review

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// rowSchemaFrom turns a server's schema into a row's: the same, but closed to properties that it doesn't name.
func rowSchemaFrom(server schema) jsontext.Value {
	root := maps.Clone(server)
	if target := root.resolve(server); root["$ref"] != nil {
		delete(root, "$ref")
		maps.Copy(root, target)
	}
	root["type"] = wire.JSON("object")
	delete(root, "nullable")
	if root["patternProperties"] == nil {
		root["additionalProperties"] = wire.JSON(false)
	}
	if root["properties"] == nil {
		root["properties"] = jsontext.Value("{}")
	}
	if strings.Contains(root.text("$schema"), "2020-12") {
		delete(root, "$schema") // the default
	}
	closer := closer{root: server, merges: bytes.Contains(wire.JSON(server), []byte(`"allOf"`))}
	return untrusted.MapStrings(closer.close(wire.JSON(root), true), untrusted.Reveal)
}

// A closer makes the objects of a schema refuse the properties that they don't name.
type closer struct {
	root   schema
	merges bool // a definition may then be only a part of an object, and can't be closed
}

// close walks a schema. whole says that it describes all of its value, not one branch of it.
func (c closer) close(raw jsontext.Value, whole bool) jsontext.Value {
	s := asSchema(raw)
	if s == nil {
		return raw
	}
	delete(s, "x-mcp-header") // the host takes these marks from the server itself
	named := s["properties"] != nil
	for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
		if members := wire.AsObject(s[keyword]); members != nil {
			for name, member := range members {
				members[name] = c.close(member, keyword == "properties" || keyword == "patternProperties" || !c.merges)
			}
			s[keyword] = wire.JSON(members)
		}
	}
	for _, keyword := range append([]string{"items", "prefixItems", "additionalProperties"}, branchKeywords...) {
		inner := !slices.Contains(branchKeywords, keyword) || whole && !named && keyword != "allOf"
		if items := s.list(keyword); items != nil {
			for i, item := range items {
				items[i] = c.close(item, inner)
			}
			s[keyword] = wire.JSON(items)
		} else if s[keyword] != nil {
			s[keyword] = c.close(s[keyword], inner)
		}
	}
	// An object that names no property at all is a map, and closing it would leave nothing.
	if declared := s.declared(c.root); whole && named && len(declared) > 0 && s["additionalProperties"].Kind() != '{' {
		properties := s.properties()
		for _, name := range slices.AppendSeq(s.mentioned(c.root), maps.Keys(declared)) {
			if properties[name] == nil {
				properties[name] = jsontext.Value("{}")
			}
		}
		s["properties"] = wire.JSON(properties)
		s["additionalProperties"] = wire.JSON(false)
	}
	s.rewriteNullable()
	return s.inReadingOrder()
}

// mentioned lists the names that an object requires or takes under a condition, perhaps without declaring them.
func (s schema) mentioned(root schema) []string {
	names := s.texts("required")
	conditional := []jsontext.Value{s["then"], s["else"]}
	for _, branch := range s.list("allOf") {
		conditional = append(conditional, asSchema(branch)["then"], asSchema(branch)["else"])
	}
	for _, keyword := range []string{"dependentSchemas", "dependencies"} {
		conditional = slices.AppendSeq(conditional, maps.Values(wire.AsObject(s[keyword])))
	}
	for _, branch := range conditional {
		names = slices.AppendSeq(names, maps.Keys(asSchema(branch).declared(root)))
	}
	return names
}

var readingOrder = []string{"$schema", "type", "title", "description", "properties", "required"}

func (s schema) inReadingOrder() jsontext.Value {
	rank := func(keyword string) uint { return uint(slices.Index(readingOrder, keyword)) } // -1 goes last
	object := jsontext.Value("{}")
	for _, keyword := range slices.SortedFunc(maps.Keys(s), func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }) {
		object = wire.Extend(object, wire.Object{keyword: s[keyword]})
	}
	return object
}

// infer gives the schema that examples suggest: their names and types, required where all have them.
func infer(examples []args.Object) schema {
	properties := wire.Object{}
	seen := map[string]int{}
	required := []string{}
	for _, example := range examples {
		for name, value := range example {
			properties[name] = wire.JSON(inferValue(value))
			seen[name]++
			if seen[name] == len(examples) {
				required = append(required, name)
			}
		}
	}
	slices.Sort(required)
	return schema{"type": wire.JSON("object"), "properties": wire.JSON(properties), "required": wire.JSON(required)}
}

func inferValue(value any) schema {
	switch value := value.(type) {
	case map[string]any:
		return infer([]args.Object{value})
	case []any:
		if len(value) > 0 {
			return schema{"type": wire.JSON("array"), "items": wire.JSON(inferValue(value[0]))}
		}
		return schema{"type": wire.JSON("array")}
	case string:
		return schema{"type": wire.JSON("string")}
	case json.Number:
		return schema{"type": wire.JSON("number")}
	case bool:
		return schema{"type": wire.JSON("boolean")}
	}
	return schema{"type": wire.JSON("null")}
}

// rewriteNullable rewrites OpenAPI's nullable: true, which JSON Schema ignores, in the keywords that it enforces.
func (s schema) rewriteNullable() {
	if s["nullable"].Kind() != 't' {
		return
	}
	delete(s, "nullable")
	null := jsontext.Value("null")
	if types := s.texts("type"); types != nil && !slices.Contains(types, "null") {
		s["type"] = wire.JSON(append(types, "null"))
	}
	if choices := s.list("enum"); choices != nil && !slices.ContainsFunc(choices, func(v jsontext.Value) bool { return v.Kind() == 'n' }) {
		s["enum"] = wire.JSON(append(choices, null))
	}

	// These keywords can't be told to pass null, so they become one of two branches.
	rest := schema{}
	for _, keyword := range append([]string{"$ref", "const"}, branchKeywords...) {
		if s[keyword] != nil {
			rest[keyword] = s[keyword]
			delete(s, keyword)
		}
	}
	if len(rest) > 0 {
		s["anyOf"] = wire.JSON([]schema{rest, {"type": wire.JSON("null")}})
	}
}
