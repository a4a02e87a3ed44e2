// Package args reads a call's arguments so that every reader would read them the same way, checks them against a
// JSON Schema, and describes the values that a record withholds.
//
// It owns no state. A compiled [Schema] never changes, and is safe for concurrent use.
package args

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// Limits of a call's arguments.
const (
	MaxDepth = 128
	// Exact arithmetic on 1e999999999 would take minutes, and no server can use it.
	maxDigits = 400
)

// ErrTooDeep is for JSON nested past [MaxDepth].
var ErrTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)

// An Object is JSON whose shape only a schema knows: arguments, or claims.
// Its numbers are [stdjson.Number], so their digits stay exact.
type Object map[string]any

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) { return Encode(o), nil }

// UnmarshalJSON is [Parse].
func (o *Object) UnmarshalJSON(raw []byte) (err error) {
	*o, err = Parse(raw)
	return err
}

// Parse reads a JSON object that every reader would read the same way.
// It refuses a repeated name, and names that differ only in case: servers
// written in Go match either, so policy could check one and the server use the other.
func Parse(raw []byte) (Object, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	if decoder.PeekKind() != '{' {
		return nil, errors.New("not a JSON object")
	}
	value, err := parseValue(decoder)
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("at %s: %w", pointerText(wrong.JSONPointer), wrong.Err)
	} else if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the JSON object")
	}
	return value.(map[string]any), nil
}

func parseValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > MaxDepth {
		return nil, ErrTooDeep
	}
	switch token.Kind() {
	case '{':
		return parseMembers(decoder)
	case '[':
		return parseItems(decoder)
	case '"':
		return token.String(), nil
	case '0':
		return parseNumber(token.String(), decoder)
	case 'n':
		return nil, nil
	}
	return token.Bool(), nil
}

func parseMembers(decoder *jsontext.Decoder) (map[string]any, error) {
	members, spellings := map[string]any{}, map[string]string{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return members, err
		}
		name := token.String()
		folded := Fold(name)
		if other, ok := spellings[folded]; ok {
			return nil, fmt.Errorf("at %s: differs from %q only in case", pointerText(decoder.StackPointer()), untrusted.Shorten(other, 100))
		}
		spellings[folded] = name
		if members[name], err = parseValue(decoder); err != nil {
			return nil, err
		}
	}
}

func parseItems(decoder *jsontext.Decoder) ([]any, error) {
	items := []any{}
	for decoder.PeekKind() != ']' {
		item, err := parseValue(decoder)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := decoder.ReadToken()
	return items, err
}

func parseNumber(literal string, decoder *jsontext.Decoder) (stdjson.Number, error) {
	exponent := 0
	if i := strings.IndexAny(literal, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(literal[i+1:]) // clamped if out of range
	}
	if len(literal) > maxDigits || exponent > maxDigits || exponent < -maxDigits {
		return "", fmt.Errorf("at %s: the number has more than the limit of %d digits", pointerText(decoder.StackPointer()), maxDigits)
	}
	return stdjson.Number(literal), nil
}

// Fold gives one form to names that a reader without regard to case would confuse.
func Fold(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

func pointerText(pointer jsontext.Pointer) string {
	return strconv.Quote(untrusted.Shorten(string(pointer), 200))
}
