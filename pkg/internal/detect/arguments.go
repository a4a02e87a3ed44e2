package detect

import (
	"encoding/json"
	"iter"
)

// CountIn counts the values in parsed arguments, such as an args.Object: in names, strings and numbers, at any depth.
func (s Set) CountIn(arguments map[string]any) Counts {
	var counts Counts
	for name, text := range Texts(arguments) {
		counts.addMatches(s.findNamed(name, text))
	}
	return counts
}

// Texts yields each name, string and number of parsed arguments, in no fixed order. The text is the
// second value. The first is the name of the member that holds it, or "" if the text is a name itself.
func Texts(arguments map[string]any) iter.Seq2[string, string] {
	return func(yield func(name, text string) bool) { walk("", arguments, yield) }
}

// walk returns false once yield has.
func walk(name string, value any, yield func(name, text string) bool) bool {
	switch value := value.(type) {
	case string:
		return yield(name, value)
	case json.Number:
		return yield(name, string(value))
	case []any:
		for _, item := range value {
			if !walk(name, item, yield) {
				return false
			}
		}
	case map[string]any:
		for name, member := range value {
			if !yield("", name) || !walk(name, member, yield) {
				return false
			}
		}
	}
	return true
}
