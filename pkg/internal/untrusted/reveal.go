package untrusted

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// The only emoji made of tag characters: the flags of England, Scotland and Wales.
var tagFlags = []string{
	"\U0001F3F4\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"\U0001F3F4\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

// Reveal spells out, as in \u{1b}, the characters that a reader wouldn't see but
// a terminal or a model would act on. All other text passes byte for byte.
func Reveal(text string) string {
	return escape(text, isHidden, braces)
}

// Line is [Reveal] for one line of a terminal, a table or a log. It also spells
// out line breaks, tabs and characters without width.
func Line(text string) string {
	return escape(text, func(r, previous rune) bool {
		return r < ' ' || r == '\u2028' || r == '\u2029' || isZeroWidth(r) || isHidden(r, previous)
	}, braces)
}

// Cell is [Line] for a spreadsheet, which would run text that begins like a formula.
// Where the separator is a semicolon, a cell begins after each one.
func Cell(text string) string {
	text = Line(text)
	if !strings.ContainsAny(text, "=+-@") {
		return text
	}
	return formulaStart.ReplaceAllString(text, "$1'$2")
}

var formulaStart = regexp.MustCompile(`(^|;)([ "]*[=+@-])`)

// ShellWord quotes text for a command that a person may paste.
func ShellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/:._-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// RevealJSON spells the same characters as JSON escapes, so the value stays the same.
func RevealJSON(encoded []byte) string {
	return escape(string(encoded), isHidden, func(r rune) (spelled string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			spelled += fmt.Sprintf(`\u%04x`, unit)
		}
		return spelled
	})
}

func braces(r rune) string { return fmt.Sprintf(`\u{%x}`, r) }

// Shorten cuts text to about limit bytes, between characters.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func isHidden(r, previous rune) bool {
	switch {
	case r == '\t' || r == '\n' || r == '\r':
		return false
	case '\u00a0' <= r && r < '\u1800', '\u2070' <= r && r < '\ufe00': // most scripts, in which none is hidden
		return false
	case unicode.IsControl(r):
		return true
	case '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069': // bidi overrides and isolates
		return true
	case '\U000E0000' <= r && r <= '\U000E007F': // tags
		return true
	}
	// One selector picks a glyph; a run of them is a way to carry data.
	return unicode.Is(unicode.Variation_Selector, r) && unicode.Is(unicode.Variation_Selector, previous)
}

// Joiners are left out: emoji and several scripts need them.
func isZeroWidth(r rune) bool {
	return r == '\u200b' || r == '\ufeff' || r == '\u00ad' || '\u2060' <= r && r <= '\u2064'
}

func escape(text string, hidden func(r, previous rune) bool, spell func(rune) string) string {
	var out strings.Builder
	var previous rune
	copied := 0
	for i := 0; i < len(text); {
		if plain := printablePrefix(text[i:]); plain > 0 {
			i += plain
			previous = ' '
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if flag := tagFlagAt(r, text[i:]); flag != "" {
			size = len(flag)
		} else if hidden(r, previous) || r == utf8.RuneError && size == 1 {
			out.WriteString(text[copied:i])
			out.WriteString(spell(r))
			copied = i + size
		}
		i += size
		previous = r
	}
	if copied == 0 {
		return text
	}
	out.WriteString(text[copied:])
	return out.String()
}

// printablePrefix returns how many bytes at the start of a text are printable ASCII.
func printablePrefix(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return i
		}
	}
	return len(text)
}

// tagFlagAt returns the flag that a text begins with, or "". first is its first character.
func tagFlagAt(first rune, text string) string {
	const blackFlag = '\U0001F3F4'
	if first != blackFlag {
		return ""
	}
	for _, flag := range tagFlags {
		if strings.HasPrefix(text, flag) {
			return flag
		}
	}
	return ""
}
