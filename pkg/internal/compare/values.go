package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Direction says whether a change lets more through.
type Direction string

// The directions.
const (
	NoWider  Direction = ""
	MayWiden Direction = "may widen" // it takes a person to tell
	Widens   Direction = "widens"
)

// WidensIf returns [Widens] if the condition holds, and else [NoWider].
func WidensIf(condition bool) Direction {
	if condition {
		return Widens
	}
	return NoWider
}

// A Detail is one difference.
type Detail struct {
	Text      string    `json:"text"`            // the place that the spans are about; without them, the whole statement
	Spans     Spans     `json:"spans,omitempty"` // uncut
	Direction Direction `json:"direction,omitzero"`
}

func (d Detail) String() string {
	if d.Spans == nil {
		return d.Text
	}
	return d.Text + ": " + d.Spans.brief().String()
}

// Values says how two JSON values differ. Either may be missing.
func Values(place string, old, now jsontext.Value) Detail {
	was, is := Spell(old), Spell(now)
	if was == is { // as 1 and "1" are
		was = string(old)
		is = string(now)
	}
	if kind := now.Kind(); kind == '"' || kind == '[' || kind == '{' {
		if spans := Words(was, is); spans != nil {
			return Detail{Text: place, Spans: spans}
		}
	}
	return Detail{Text: fmt.Sprintf("%s: %s → %s", place, cmp.Or(was, "none"), cmp.Or(is, "none"))}
}

// Spell gives a string without its quotes, and any other value as JSON on one line.
func Spell(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text)
	}
	spaced, _ := jsontext.AppendFormat(nil, value, jsontext.SpaceAfterComma(true), jsontext.SpaceAfterColon(true), jsontext.ReorderRawObjects(true))
	return string(spaced)
}

// Same reports whether two JSON values differ at most in layout and in the order of their members.
func Same(a, b jsontext.Value) bool { return a.Kind() == b.Kind() && Spell(a) == Spell(b) }

// ItemsNotIn returns the items of one JSON list that the other lacks, each as [Spell] gives it. Any other value has no items.
func ItemsNotIn(list, other jsontext.Value) []string {
	known := map[string]bool{}
	for _, item := range items(other) {
		known[item] = true
	}
	return slices.DeleteFunc(items(list), func(item string) bool { return known[item] })
}

func items(list jsontext.Value) (spelled []string) {
	var values []jsontext.Value
	_ = json.Unmarshal(list, &values)
	for _, value := range values {
		spelled = append(spelled, Spell(value))
	}
	return spelled
}

// Keys returns those of both maps, in order.
func Keys[Map ~map[string]V, V any](a, b Map) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
