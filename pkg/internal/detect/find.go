package detect

import (
	"cmp"
	"slices"
)

// A Match is a place where a text holds a value.
type Match struct {
	Kind       Kind
	Start, End int
	// Continues is true for a later part of the value before it, such as the next of a private key's numbered lines.
	Continues bool
}

// Find returns the values in a text, in order. They don't overlap, and none begins or ends inside a JSON escape.
func (s Set) Find(text string) []Match {
	if s&^credentials == 0 {
		return nil
	}
	matches := s.scan(text)
	if isDisguised(text) {
		matches = append(matches, locate(text, s.scan(undisguise(text)))...)
	}
	return merge(matches)
}

// findNamed is [Set.Find] for the value of a JSON member. Some values can be told only by their name.
func (s Set) findNamed(name, text string) []Match {
	if !isTellingName(name) {
		return s.Find(text)
	}
	label := name + "="
	matches := slices.DeleteFunc(s.Find(label+text), func(match Match) bool { return match.Start < len(label) })
	for i := range matches {
		matches[i].Start -= len(label)
		matches[i].End -= len(label)
	}
	return matches
}

// Count counts the values in a text.
func (s Set) Count(text string) Counts {
	var counts Counts
	counts.addMatches(s.Find(text))
	return counts
}

func (c *Counts) addMatches(matches []Match) {
	for _, match := range matches {
		if !match.Continues {
			c.Add(match.Kind, 1)
		}
	}
}

// A scanner collects the matches in one text, in any order.
type scanner struct {
	text      string
	matches   []Match
	endsInKey bool // the text ends before its last private key does
}

func (s Set) scan(text string) []Match {
	scan := scanner{text: text}
	if s&secrets != 0 {
		scan.formats(true)
	}
	if s&(cards|ssns|ibans) != 0 {
		scan.numbers(s)
	}
	if s&emails != 0 {
		scan.emails()
	}
	return scan.matches
}

// add notes a match. If that seems to begin with the rest of an escape, as with the n of \n, the escape is left out.
func (s *scanner) add(kind Kind, start, end int) {
	if start > 0 && s.text[start-1] == '\\' {
		start = skipEscape(s.text, start-1)
	}
	if start < end {
		s.matches = append(s.matches, Match{Kind: kind, Start: start, End: end})
	}
}

// merge orders matches and joins those that overlap.
func merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	merged := matches[:0]
	for _, match := range matches {
		if last := len(merged) - 1; last >= 0 && match.Start < merged[last].End {
			merged[last].End = max(merged[last].End, match.End)
		} else {
			merged = append(merged, match)
		}
	}
	return merged
}
