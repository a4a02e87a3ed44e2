package credential

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

var (
	schemaMembers = wordSet("inputSchema outputSchema requestedSchema")
	// JSON Schema's keywords that have no effect on what is valid.
	annotationKeywords = wordSet("title description default examples example $comment")
	// Its keywords whose members are named by the schema's author.
	namingKeywords = wordSet("properties patternProperties $defs definitions dependencies dependentSchemas dependentRequired")
)

// Definition masks the prose of a tool's, a prompt's, a resource's or a form's definition. It never rewrites
// the structure: names, keywords, enum values, patterns. A password that is one of those words is public,
// and stays in the prose too.
//
// A member whose structure holds any other secret can be neither masked nor shown. It is left out, and named.
func (m Masker) Definition(server string, definition jsontext.Value) (masked jsontext.Value, omitted []string) {
	m = m.For(server)
	if len(m.Find(string(definition))) == 0 {
		return definition, nil
	}
	structure := map[string]bool{}
	wire.Rewrite(definition, func(literal wire.Literal) string {
		path := slices.Collect(literal.Pointer().Tokens())
		if len(path) > 0 && !isProse(literal, path) {
			structure[literal.Text] = true
			if m.ExceptWords().Find(literal.Text) != nil && !slices.Contains(omitted, path[0]) {
				omitted = append(omitted, path[0])
			}
		}
		return literal.Text
	})
	if omitted != nil {
		members := wire.AsObject(definition)
		for _, name := range omitted {
			delete(members, name)
		}
		definition = wire.JSON(members)
	}
	masked = wire.Rewrite(definition, func(literal wire.Literal) string {
		text := literal.Text
		if !isProse(literal, slices.Collect(literal.Pointer().Tokens())) {
			return text
		}
		matches := slices.DeleteFunc(m.Find(text), func(match Match) bool {
			word := text[match.Start:match.End]
			return structure[word] && m.ExceptWords().Find(word) == nil
		})
		return replace(text, matches)
	})
	return masked, omitted
}

// isProse reports whether a literal at this path of a definition is only there to be read.
func isProse(literal wire.Literal, path []string) bool {
	switch {
	case literal.IsName || literal.IsNumber || len(path) == 0:
		return false
	case schemaMembers[path[0]]:
		return isAnnotation(path[1:])
	}
	return path[len(path)-1] != "name" && path[0] != "mode"
}

// isAnnotation reports whether a path within a schema leads into an annotation.
func isAnnotation(path []string) bool {
	for i := 0; i < len(path); i++ {
		switch keyword := path[i]; {
		case annotationKeywords[keyword]:
			return true
		case keyword == "enum" || keyword == "const":
			return false
		case namingKeywords[keyword]:
			i++
		}
	}
	return false
}

var maskedInWord = lazy.Regexp(`\pL*` + regexp.QuoteMeta(Masked) + `\pL+`)

// Damage lists the texts of a schema that have [Masked] in the structure or as part of a word.
// [Masker.Definition] does not put it there, but the first release did.
func Damage(schema jsontext.Value) []string {
	var damaged []string
	wire.Rewrite(schema, func(literal wire.Literal) string {
		if !strings.Contains(literal.Text, Masked) {
			return literal.Text
		}
		if !literal.IsName && isAnnotation(slices.Collect(literal.Pointer().Tokens())) {
			damaged = append(damaged, maskedInWord().FindAllString(literal.Text, -1)...)
		} else {
			damaged = append(damaged, literal.Text)
		}
		return literal.Text
	})
	slices.Sort(damaged)
	return slices.Compact(damaged)
}
