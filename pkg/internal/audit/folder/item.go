package folder

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Kind says what an [Item] is.
type Kind int

// The kinds.
const (
	Record   Kind = iota // a line of a chain, which may yet fail to parse
	Closing              // the line that a host writes when it ends cleanly
	Status               // what a host said of itself
	Lineless             // a host's event without its line, such as the notice of one that was refused
	Foreign              // JSON from another sender, such as a stock OPA
	Damaged              // not JSON
	Torn                 // the end of a file that was cut short, or is still being written
)

// An Item is one thing in a file. It is valid until the function that was given it returns.
type Item struct {
	Kind   Kind
	Line   int    // of the file; 0 in a JSON document
	Chain  string // of a Record or a Closing
	Text   []byte // the same, exactly as the host wrote it
	Event  *Event // that brought it, or nil if the file is the host's own
	Status *format.Status
}

// IsJSON reports whether the item shows that its file holds JSON at all.
func (i *Item) IsJSON() bool { return i.Kind != Damaged && i.Kind != Torn }

// An Event is what a reported event says beside its line. A collector may have dropped any of it.
type Event struct {
	DecisionID  string         `json:"decision_id"`
	RequestedBy string         `json:"requested_by"`
	Result      jsontext.Value `json:"result"`
}

// envelope tells the things that a collector saves apart.
type envelope struct {
	Event  `json:",embed"`
	Labels struct {
		App string `json:"app"`
	} `json:"labels"`
	Custom format.Custom  `json:"custom"`
	Status jsontext.Value `json:"mcpgate"`
	// A collector that does not parse a body keeps it as a string: Vector in message, Fluent Bit in log.
	Message jsontext.Value `json:"message"`
	Log     jsontext.Value `json:"log"`
}

// maxNesting allows for a string that holds a body, in the array that pairs it with its time.
const maxNesting = 4

// tagPrefix begins each line of Fluent Bit's default file format: TAG: [TIME, EVENT].
var tagPrefix = regexp.MustCompile(`^[\w./-]+: \[\d`)

// unwrapLine gives the items in one line of a collector's file.
func unwrapLine(text []byte, line int, visit func(*Item) error) error {
	if tagPrefix.Match(text) {
		text = text[bytes.IndexByte(text, '['):]
	}
	if kind := jsontext.Value(text).Kind(); kind != '{' && kind != '[' {
		return visit(&Item{Kind: Damaged, Line: line})
	}
	return unwrap(text, line, maxNesting, visit)
}

func unwrap(value jsontext.Value, line, nesting int, visit func(*Item) error) error {
	if nesting == 0 {
		return visit(&Item{Kind: Foreign, Line: line})
	}
	switch value.Kind() {
	case '{':
		return unwrapObject(value, line, nesting, visit)
	case '[':
		var elements []jsontext.Value
		if json.Unmarshal(value, &elements, wire.Lenient) != nil {
			return visit(&Item{Kind: Damaged, Line: line})
		}
		for _, element := range elements {
			if err := unwrap(element, line, nesting-1, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func unwrapObject(value jsontext.Value, line, nesting int, visit func(*Item) error) error {
	item := Item{Kind: Foreign, Line: line}
	var found envelope
	err := json.Unmarshal(value, &found, wire.Lenient)
	switch original := found.Custom.Original; {
	case err != nil:
		if !value.IsValid(wire.Lenient) || bytes.Contains(value, []byte(`"mcpgate"`)) {
			item.Kind = Damaged
		}
	case original != nil:
		item = Item{Kind: Record, Line: line, Chain: original.Chain, Text: original.Bytes(), Event: &found.Event}
		if original.Closing {
			item.Kind = Closing
		}
	case found.Status.Kind() == '{':
		item.Kind = Status
		if json.Unmarshal(value, &item.Status, wire.Lenient) != nil {
			item.Kind = Damaged
		}
	case found.Labels.App == "mcpgate":
		item.Kind = Lineless
	default:
		for _, quoted := range []jsontext.Value{found.Message, found.Log} {
			body, _ := jsontext.AppendUnquote(nil, quoted) // anything but a string leaves it empty
			if bytes.Contains(body, []byte(`"mcpgate"`)) {
				return unwrap(body, line, nesting-1, visit)
			}
		}
	}
	return visit(&item)
}
