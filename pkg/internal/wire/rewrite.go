package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// A Literal is a member's name, a string or a number in a JSON text.
type Literal struct {
	Text     string // without quotes and escapes
	IsName   bool
	IsNumber bool

	decoder *jsontext.Decoder
}

// Pointer says where the literal is. It may be called only while [Rewrite] visits the literal.
func (l Literal) Pointer() jsontext.Pointer { return l.decoder.StackPointer() }

// Rewrite visits the literals of a valid JSON text in order. Where change returns another
// text, that takes the literal's place, as a string. Everything else keeps its bytes.
func Rewrite(value jsontext.Value, change func(Literal) string) jsontext.Value {
	var out jsontext.Value
	var unquoted []byte // is used again for each string
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), Lenient)
	for kind := decoder.PeekKind(); kind != 0; kind = decoder.PeekKind() {
		if kind != '"' && kind != '0' {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		spelled, err := decoder.ReadValue()
		if err != nil {
			break
		}
		text := []byte(spelled)
		if kind == '"' {
			unquoted, _ = jsontext.AppendUnquote(unquoted[:0], spelled) // invalid UTF-8 comes back as U+FFFD
			text = unquoted
		}
		container, length := decoder.StackIndex(decoder.StackDepth())
		literal := Literal{Text: string(text), IsName: container == '{' && length%2 == 1, IsNumber: kind == '0', decoder: decoder}
		if changed := change(literal); changed != literal.Text {
			end := int(decoder.InputOffset())
			out = append(out, value[copied:end-len(spelled)]...)
			out = append(out, JSON(changed)...)
			copied = end
		}
	}
	if copied == 0 {
		return value
	}
	return append(out, value[copied:]...)
}
