package policy

import (
	"cmp"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Defaults for what a table may set on a server or a row.
const (
	DefaultTimeout        = time.Minute
	DefaultMaxResultBytes = 4 << 20
)

// NoPin stands for a pin in a row that shows none of the server's text.
const NoPin = "none"

// A Risk says what a call can do.
type Risk string

// The risks.
const (
	Read        Risk = "read"
	Write       Risk = "write"
	Destructive Risk = "destructive"
)

// A Table is what was reviewed about one server: data.servers.<name>.
type Table struct {
	ApprovedBy   string          `json:"approved_by"`
	Reason       string          `json:"reason"`
	Launch       []string        `json:"launch"`
	URL          string          `json:"url"`
	Env          []string        `json:"env"`
	Version      string          `json:"version"`
	Groups       []string        `json:"groups"`
	AllowRoot    bool            `json:"allow_root"`
	Instructions string          `json:"instructions"`
	Tools        map[string]*Row `json:"tools"`
	Denied       []string        `json:"denied"`
	Handling
}

// A Row allows one name.
type Row struct {
	Risk        Risk           `json:"risk"`
	ApprovedBy  string         `json:"approved_by"`
	Pin         string         `json:"pin"`
	Description string         `json:"description"`
	RawSchema   jsontext.Value `json:"schema"`
	Schema      *Schema        `json:"-"`
	Fixtures    Fixtures       `json:"fixtures"`
	LogArgs     []string       `json:"log_args"`
	Handling                   // with the server's values and the defaults filled in
}

// Fixtures are arguments that a row's schema must accept, and must reject.
type Fixtures struct {
	Accept []jsontext.Value `json:"accept"`
	Reject []jsontext.Value `json:"reject"`
}

// Handling is what a row may set for itself, or a server for all its rows.
type Handling struct {
	Timeout        Duration `json:"timeout"`
	MaxResultBytes int      `json:"max_result_bytes"`
	Wrap           *bool    `json:"wrap"`
}

func (h *Handling) inherit(outer Handling) {
	h.Timeout = cmp.Or(h.Timeout, outer.Timeout, Duration(DefaultTimeout))
	h.MaxResultBytes = cmp.Or(h.MaxResultBytes, outer.MaxResultBytes, DefaultMaxResultBytes)
	h.Wrap = cmp.Or(h.Wrap, outer.Wrap, new(true))
}

// A Duration is written as in 30s or 1m30s.
type Duration time.Duration

// UnmarshalText parses it.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Row returns the row that allows a tool, or nil.
func (p *Policy) Row(server, name string) *Row {
	if table := p.Servers[server]; table != nil {
		return table.Tools[name]
	}
	return nil
}
