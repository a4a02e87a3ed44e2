package wire

const (
	outlineDepth  = 2        // the message and its params
	outlineString = 512      // bytes kept of each string
	outlineSize   = 32 << 10 // bytes kept in all
)

// Outline returns the top two levels of a JSON text, with long strings cut and
// deeper containers emptied. A message that is too large or too deep to parse
// still shows its id, method and name this way, wherever in it they stand.
func Outline(text []byte) []byte {
	var o outliner
	o.write(text)
	return o.kept
}

// Depth returns how deeply a JSON text is nested.
func Depth(text []byte) int {
	var o outliner
	o.write(text)
	return o.deepest
}

type outliner struct {
	kept     []byte
	depth    int
	deepest  int
	inString bool
	escaped  bool
	length   int // of the current string
	safe     int // len(kept) before the current string's last escape
}

func (o *outliner) write(text []byte) {
	for _, c := range text {
		if o.inString {
			o.stringByte(c)
			continue
		}
		switch c {
		case '"':
			o.inString, o.length = true, 0
			o.keep(c)
			o.safe = 0
		case '{', '[':
			o.keep(c)
			o.depth++
			o.deepest = max(o.deepest, o.depth)
		case '}', ']':
			o.depth--
			o.keep(c)
		case ' ', '\t', '\r', '\n':
		default:
			o.keep(c)
		}
	}
}

func (o *outliner) stringByte(c byte) {
	if c == '"' && !o.escaped {
		o.inString = false
		o.keep(c)
		return
	}
	o.escaped = c == '\\' && !o.escaped
	o.length++
	switch {
	case o.length <= outlineString:
		if o.escaped {
			o.safe = len(o.kept)
		}
		o.keep(c)
	case o.length == outlineString+1 && o.safe > 0 && len(o.kept)-o.safe < len(`\u0000`):
		o.kept = o.kept[:o.safe] // the cut fell inside an escape
	}
}

func (o *outliner) keep(c byte) {
	if o.depth <= outlineDepth && len(o.kept) < outlineSize {
		o.kept = append(o.kept, c)
	}
}
