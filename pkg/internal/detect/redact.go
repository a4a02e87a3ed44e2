package detect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// How deep JSON within JSON strings is kept valid. Values are redacted at any depth.
const maxNesting = 4

// Redact replaces each value in a text with its placeholder, and counts them in tally, which may be nil.
// A text that is JSON stays so: a number becomes a string, and names that have become the same are numbered.
// Everything else keeps its bytes.
func (s Set) Redact(text string, tally *Tally) string {
	matches := s.Find(text)
	if len(matches) == 0 {
		return text
	}
	mayBeNumber := func(match Match) bool { return match.Kind == Card || match.Kind == SSN }
	if looksLikeJSON(text) && slices.ContainsFunc(matches, mayBeNumber) {
		text = s.redactNumbers(text, tally, maxNesting)
		matches = s.Find(text)
	}
	text = replace(text, matches, tally)
	if looksLikeJSON(text) {
		return numberNames(text)
	}
	return text
}

// RedactJSON is [Set.Redact] for a valid JSON text of any type. The result is valid too.
func (s Set) RedactJSON(value jsontext.Value, tally *Tally) jsontext.Value {
	if s&^credentials == 0 {
		return value
	}
	if kind := value.Kind(); kind != '{' && kind != '[' {
		return wire.Rewrite(value, func(literal wire.Literal) string { return s.Redact(literal.Text, tally) })
	}
	text := string(value)
	redacted := s.Redact(text, tally)
	if redacted == text {
		return value
	}
	if result := jsontext.Value(redacted); result.IsValid(wire.Lenient) {
		return result
	}
	return wire.JSON(redacted) // a match took in some of the syntax, such as a key that is spelled as a number
}

func replace(text string, matches []Match, tally *Tally) string {
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for _, match := range matches {
		out.WriteString(text[copied:match.Start])
		out.WriteString(match.Kind.Placeholder())
		copied = match.End
		if !match.Continues {
			tally.Add(match.Kind, 1)
		}
	}
	out.WriteString(text[copied:])
	return out.String()
}

func looksLikeJSON(text string) bool {
	first := byteAt(text, blanks.skip(text, 0))
	return first == '{' || first == '['
}

// redactNumbers puts a string in place of each JSON number that holds a value. It stops where the text is no longer JSON.
func (s Set) redactNumbers(text string, tally *Tally, nesting int) string {
	name := ""
	return string(wire.Rewrite(jsontext.Value(text), func(literal wire.Literal) string {
		switch {
		case literal.IsName:
			name = literal.Text
		case literal.IsNumber:
			if matches := s.findNamed(name, literal.Text); len(matches) > 0 {
				tally.Add(matches[0].Kind, 1)
				return matches[0].Kind.Placeholder()
			}
		case nesting > 1 && looksLikeJSON(literal.Text):
			return s.redactNumbers(literal.Text, tally, nesting-1)
		}
		return literal.Text
	}))
}

// numberNames tells apart the names with the same placeholder, since a reader would keep only one member of that name.
func numberNames(text string) string {
	seen := map[string]int{}
	return string(wire.Rewrite(jsontext.Value(text), func(literal wire.Literal) string {
		if !literal.IsName || !holdsSpelledPlaceholder(literal.Text) {
			return literal.Text
		}
		seen[literal.Text]++
		if count := seen[literal.Text]; count > 1 {
			return fmt.Sprintf("%s (%d)", literal.Text, count)
		}
		return literal.Text
	}))
}
