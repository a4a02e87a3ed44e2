package credential

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

const (
	shortestMasked = 3
	shortestKey    = 16 // a value this long that is no word does not occur by coincidence
)

// A reach says where a pattern counts as the secret.
type reach int

const (
	anywhere   reach = iota
	asWord           // not within a longer word
	asPassword       // only where the text calls it a password
)

// A pattern is one spelling of one server's secret.
type pattern struct {
	text     string
	server   string
	reach    reach
	isKey    bool
	hasSpace bool

	// In base64, the characters before and after the pattern may hold a few more bits of the secret.
	sharesFirst, sharesLast bool

	anchor int // where in text the index took its grams
}

// patternsOf lists the spellings to look for. Escapes need none: the text is decoded instead.
func patternsOf(secret Secret) []*pattern {
	var patterns []*pattern
	for _, value := range readingsOf(secret.Value) {
		if len(value) < shortestMasked {
			continue
		}
		plain := pattern{text: value, server: secret.Server, hasSpace: strings.Contains(value, " ")}
		switch {
		case secret.Public || len(value) < shortestIndexed || everydayWords[strings.ToLower(value)]:
			plain.reach = asPassword
		case isWord(value) || isNumber(value):
			plain.reach = asWord
		default:
			plain.isKey = len(value) >= shortestKey
		}
		patterns = append(patterns, &plain)
		if plain.reach != asPassword {
			patterns = append(patterns, inBase64(plain)...)
		}
	}
	return patterns
}

// readingsOf returns a value, and what a server may make of it before it repeats it.
func readingsOf(value string) []string {
	readings := []string{value, strings.TrimSpace(value)}
	// An entry spells a password with escapes where it is part of a URL or of JSON.
	for _, escaping := range []encoding{backslashes, percents} {
		decoded := value
		for range maxLayers {
			decoded = escaping.decodeString(decoded)
			readings = append(readings, decoded)
		}
	}
	// Older percent encoders escape the bytes of Latin-1.
	if latin1, err := charmap.ISO8859_1.NewEncoder().String(value); err == nil {
		readings = append(readings, latin1)
	}
	// Logs are read line by line. A PEM header, or a member of a JSON file, is no secret by itself.
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= shortestIndexed && !strings.HasPrefix(line, "-----") && !strings.Contains(line, `":`) {
				readings = append(readings, line)
			}
		}
	}
	slices.Sort(readings)
	return slices.Compact(readings)
}

// inBase64 returns, for each of the three alignments, the characters that depend on the secret alone.
func inBase64(plain pattern) []*pattern {
	var patterns []*pattern
	for shift := range 3 {
		shifted := append(make([]byte, shift), plain.text...)
		firstBit, endBit := 8*shift, 8*len(shifted)
		standard := base64.RawStdEncoding.EncodeToString(shifted)[(firstBit+5)/6 : endBit/6]
		for _, text := range slices.Compact([]string{standard, toURLAlphabet.Replace(standard)}) {
			patterns = append(patterns, &pattern{
				text: text, server: plain.server, isKey: plain.isKey,
				sharesFirst: firstBit%6 != 0, sharesLast: endBit%6 != 0,
			})
		}
	}
	return patterns
}

var toURLAlphabet = strings.NewReplacer("+", "-", "/", "_")

// isAt reports whether text spells the pattern from start on. A form encoder writes + for a space.
func (p *pattern) isAt(text []byte, start int) bool {
	if start < 0 || start+len(p.text) > len(text) {
		return false
	}
	candidate := text[start : start+len(p.text)]
	if !p.hasSpace {
		return string(candidate) == p.text
	}
	for i, c := range candidate {
		if c != p.text[i] && (c != '+' || p.text[i] != ' ') {
			return false
		}
	}
	return true
}

// How far back a label is looked for.
const longestLabel = 32

var (
	passwordLabel = lazy.Regexp(`(?i)(pass(word|wd|phrase)?|pwd|secret|token|api.?key)["']?( *[:=] *| is )["']?$|-pass(word)? $|bearer $`)
	// These end in a letter, but are no part of the next word: mysql's -p, and a terminal's colours.
	wordlessPrefix = lazy.Regexp(`(\s-p|\x1b\[[0-9;]*m)$`)
)

// countsAt reports whether the pattern, which is at start, is the secret there.
// name is that of the JSON member whose value the text is.
func (p *pattern) countsAt(text []byte, start int, name string, wordsNeedLabel bool) bool {
	if p.reach == anywhere {
		return true
	}
	before, after := text[max(0, start-longestLabel):start], text[start+len(p.text):]
	previous, _ := utf8.DecodeLastRune(before)
	next, _ := utf8.DecodeRune(after)
	if continuesWord(next) || continuesWord(previous) && !wordlessPrefix().Match(before) {
		return false
	}
	switch {
	case p.reach == asWord && !wordsNeedLabel, previous == ':' && next == '@':
		return true
	case len(p.text) == len(text):
		return classify(name) >= namesToken
	}
	return passwordLabel().Match(before)
}

// Scripts that put no spaces between words are left out: a password may stand right beside their letters.
func continuesWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Digit, unicode.Mn)
}

// hitAt returns all that must be masked for the pattern at start.
func (p *pattern) hitAt(text []byte, start int) hit {
	found := hit{start, start + len(p.text), p.server}
	if p.sharesFirst && found.start > 0 && isBase64(text[found.start-1]) {
		found.start--
	}
	if p.sharesLast && found.end < len(text) && isBase64(text[found.end]) {
		found.end++
	}
	return found
}

func isBase64(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '+' || c == '/' || c == '-' || c == '_'
}
