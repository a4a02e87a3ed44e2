package detect

import "strings"

const (
	longestAlgorithm = 24 // between BEGIN and PRIVATE KEY
	// A key's lines have 64 characters or more. A shorter run counts right after the line before it.
	shortestLine     = 40
	shortestNextLine = 16
	// How much else may stand before the first line, such as Proc-Type and Comment, and between two lines,
	// such as a line's number, a file's name or the quotes of a program.
	maxHeaders = 300
	maxGap     = 200
)

var (
	labelChars = alphabetOf(capitalChars + digitChars + " ")
	dashes     = alphabetOf("-")
)

// EndsInPrivateKey reports whether the next line of a text may still belong to a private key that it has begun.
// Whoever reads line by line must keep such a text, since the later lines of a key can't be told without its first.
func EndsInPrivateKey(text string) bool {
	scan := scanner{text: text}
	scan.formats(false)
	return scan.endsInKey
}

// armoredKey reads a key in PEM, OpenSSH, SSH2 or PGP form, around the words PRIVATE KEY.
func (s *scanner) armoredKey(start, end int) (next int) {
	label := labelChars.skipBack(s.text, start, longestAlgorithm+len(" BEGIN "))
	header := dashes.skipBack(s.text, label, 5)
	body := skipLabel(s.text, end)
	if label-header < 4 || body == end || !strings.HasPrefix(strings.TrimLeft(s.text[label:start], " "), "BEGIN ") {
		return end
	}
	return s.keyLines(header, body)
}

// skipLabel returns the end of the words and dashes that close a key's first or last line, or i if there are none.
func skipLabel(text string, i int) int {
	words := labelChars.skipAtMost(text, i, 2*longestAlgorithm)
	if end := dashes.skipAtMost(text, words, 5); end-words >= 4 {
		return end
	}
	return i
}

// A keyReader gathers the lines of one private key. Lines with only white space between them become one match.
// Anything else between them is kept, so that JSON stays valid and no other text is lost.
type keyReader struct {
	text    string
	matches []Match
	header  int     // where the BEGIN line starts, or -1
	end     int     // of what has been taken so far
	short   []Match // runs since then, which are the key's if its END line follows
}

// keyLines reads the lines of a key from body on, up to its END line or to where it was cut short.
func (s *scanner) keyLines(header, body int) (next int) {
	key := keyReader{text: s.text, header: header, end: body}
	s.endsInKey = key.read()
	s.matches = append(s.matches, key.matches...)
	return key.end
}

// read reports whether the text ends where the key could still go on.
func (k *keyReader) read() (isOpen bool) {
	text := k.text
	for i := k.end; i-k.end <= k.reach(); {
		switch {
		case i >= len(text):
			k.cutShort()
			return true
		case text[i] == '\\':
			i = skipEscape(text, i)
		case strings.HasPrefix(text[i:], "--END ") || strings.HasPrefix(text[i:], "-- END ") || strings.HasPrefix(text[i:], "Private-MAC"):
			k.finish(i)
			return false
		case strings.HasPrefix(text[i:], "--BEGIN ") || strings.HasPrefix(text[i:], "Private-Lines"):
			k.cutShort()
			return false
		case base64Standard[text[i]]:
			end := base64Standard.skip(text, i)
			k.offer(i, end)
			i = end
		default:
			i++
		}
	}
	k.cutShort()
	return false
}

func (k *keyReader) hasLines() bool { return len(k.matches) > 0 }

func (k *keyReader) reach() int {
	if k.hasLines() {
		return maxGap
	}
	return maxHeaders
}

// follows reports whether only white space, plain or escaped, stands between the key so far and start.
func (k *keyReader) follows(start int) bool {
	for i := k.end; i < start; {
		switch {
		case blanks[k.text[i]]:
			i++
		case k.text[i] == '\\':
			i = skipEscape(k.text, i)
		default:
			return false
		}
	}
	return true
}

func (k *keyReader) offer(start, end int) {
	run := k.text[start:end]
	isLine := len(run) >= shortestLine && !isWords(run) && (k.hasLines() || strings.ContainsAny(run, digitChars))
	switch {
	case isLine || len(run) >= shortestNextLine && k.follows(start) && !isWords(run):
		k.short = k.short[:0]
		k.take(start, end)
	case k.hasLines():
		k.short = append(k.short, Match{Start: start, End: end})
	}
}

func (k *keyReader) take(start, end int) {
	switch follows := k.follows(start); {
	case follows && k.hasLines():
		k.matches[len(k.matches)-1].End = end
	case follows && k.header >= 0:
		k.matches = append(k.matches, Match{Kind: Secret, Start: k.header, End: end})
	default:
		k.matches = append(k.matches, Match{Kind: Secret, Start: start, End: end, Continues: k.hasLines()})
	}
	k.end = end
}

// finish takes the key's short last line, PGP's checksum, and the END line that has been reached at i.
func (k *keyReader) finish(i int) {
	for _, run := range k.short {
		text := k.text[run.Start:run.End]
		isFileName := byteAt(k.text, run.End) == ':' // as grep prints it
		isLineNumber := len(text) <= longestNumber && digits.skip(text, 0) == len(text)
		if !isFileName && !isLineNumber && (k.follows(run.Start) || strings.Contains(text, "=") || !isWords(text)) {
			k.take(run.Start, run.End)
		}
	}
	start := dashes.skipBack(k.text, i, 3)
	if end := skipLabel(k.text, i+2); k.hasLines() && k.text[i] == '-' && k.follows(start) {
		k.take(start, end)
	}
}

// cutShort takes what is left of the line in which a key breaks off.
func (k *keyReader) cutShort() {
	if len(k.short) == 0 {
		return
	}
	if run := k.short[0]; k.follows(run.Start) && !isWords(k.text[run.Start:run.End]) {
		k.take(run.Start, run.End)
	}
}
