package untrusted

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A name can't be wrapped, so one passes only if it is too short and too plain to say much.
const (
	maxNameLength = 64
	maxNameWords  = 4
	maxNames      = 32 // in one object, or in one unknown value with its strings
)

var (
	// The protocol's form for the keys of _meta: a prefix in reverse DNS notation, and a name.
	plainName = regexp.MustCompile(`^(?:[a-z][a-z0-9-]*(?:\.[a-z][a-z0-9-]*){0,3}/)?([\w$@.-]+)$`)
	nameWord  = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
)

func (c Cleaner) isPlainName(name string) bool {
	if len(name) > maxNameLength {
		return false
	}
	c.Masker = c.Masker.ExceptWords()
	parts := plainName.FindStringSubmatch(name)
	return parts != nil && len(nameWord.FindAllString(parts[1], -1)) <= maxNameWords && !c.wouldHide(name)
}

// A memberRule cleans a member that the protocol defines. It returns nil to drop it.
type memberRule func(Cleaner, jsontext.Value) jsontext.Value

// members cleans an object, in its order. A member without a rule is unknown to the host:
// its text is wrapped, and it is dropped if its name is not plain.
func (c Cleaner) members(object jsontext.Value, rules map[string]memberRule) jsontext.Value {
	if object.Kind() != '{' {
		return nil
	}
	cleaned := jsontext.Value("{")
	unknown := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), wire.Lenient)
	_, _ = decoder.ReadToken() // the object is valid: it was decoded before
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, _ := decoder.ReadValue()
		rule := rules[name]
		switch {
		case rule != nil:
			value = rule(c, value)
		case c.Plain:
			name = c.hideInName(name)
			value = c.hideInJSON(value)
		case unknown < maxNames && c.isPlainName(name):
			unknown++
			value = c.unknownValue(value)
		default:
			value = nil
		}
		if value != nil {
			cleaned = wire.AppendString(cleaned, name)
			cleaned = append(cleaned, ':')
			cleaned = append(cleaned, value...)
			cleaned = append(cleaned, ',')
		}
	}
	return append(bytes.TrimSuffix(cleaned, []byte(",")), '}')
}

// unknownValue wraps each string of a value, and keeps its shape and its numbers. A value with
// many names and strings, or with a name that is not plain, becomes one wrapped JSON text.
func (c Cleaner) unknownValue(value jsontext.Value) jsontext.Value {
	value = c.hideInJSON(value)
	texts := 0
	keepsShape := true
	wrapped := wire.Rewrite(value, func(literal wire.Literal) string {
		if literal.IsNumber || !keepsShape {
			return literal.Text
		}
		texts++
		keepsShape = texts <= maxNames && (!literal.IsName || c.isPlainName(literal.Text))
		if literal.IsName || literal.Text == "" {
			return literal.Text
		}
		return c.wrap(literal.Text)
	})
	if !keepsShape {
		return wire.JSON(c.wrap(string(value)))
	}
	return wrapped
}

// passIf makes the rule for a member that passes as it is if it has the protocol's form, and else is dropped.
func passIf(form *regexp.Regexp) memberRule {
	return func(c Cleaner, value jsontext.Value) jsontext.Value {
		switch {
		case form.Match(value):
			return value
		case c.Plain:
			return c.hideInJSON(value)
		}
		return nil
	}
}

// objectOf makes the rule for a member that is an object.
func objectOf(rules map[string]memberRule) memberRule {
	return func(c Cleaner, value jsontext.Value) jsontext.Value {
		if c.Plain {
			return c.hideInJSON(value)
		}
		return c.members(value, rules)
	}
}
