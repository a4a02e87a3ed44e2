package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
)

// Defaults for what a table may set on a server or a row.
const (
	DefaultTimeout        = time.Minute
	DefaultMaxResultBytes = 4 << 20
)

// NoPin stands for a pin in a row that shows none of the server's text.
const NoPin = "none"

// Labels are those that a row may have, in order.
var Labels = []string{"egress", "private", "untrusted"}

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
	ApprovedBy    string          `json:"approved_by"`
	Reason        string          `json:"reason"`
	Launch        []string        `json:"launch"`
	URL           string          `json:"url"`
	Cwd           string          `json:"cwd"`
	Env           Env             `json:"env"`
	Version       string          `json:"version"`
	Groups        []string        `json:"groups"`
	Users         []string        `json:"users"`
	Expires       Expiry          `json:"expires"`
	AllowRoot     bool            `json:"allow_root"`
	Instructions  string          `json:"instructions"`
	Tools         map[string]*Row `json:"tools"`
	Denied        []string        `json:"denied"`
	Prompts       map[string]*Row `json:"prompts"`
	DeniedPrompts []string        `json:"denied_prompts"`
	Resources     []*Row          `json:"resources"`
	KnownTargets  []string        `json:"known_targets"`
	Grants        []string        `json:"grants"`
	Shared        bool            `json:"shared"`
	SnapshotAfter []SnapshotCall  `json:"snapshot_after"`
	Sandbox       *Sandbox        `json:"sandbox"` // nil for the shield

	// Only a host with servers_from: bundle uses these. See [Table.Entry].
	Type    string                   `json:"type"`
	Headers map[string]config.Scalar `json:"headers"`
	OAuth   *config.OAuth            `json:"oauth"`

	Handling
}

// A SnapshotCall is one that a snapshot makes, because the server offers more afterwards.
type SnapshotCall struct {
	Tool string         `json:"tool"`
	Args jsontext.Value `json:"args"`
}

// A Row allows one name, or one pattern of URIs.
type Row struct {
	URI         string         `json:"uri"`
	Risk        Risk           `json:"risk"`
	ApprovedBy  string         `json:"approved_by"`
	Users       []string       `json:"users"`
	Expires     Expiry         `json:"expires"`
	Groups      []string       `json:"groups"`
	Trial       time.Time      `json:"trial"` // when its trial began; it decides nothing
	Approval    string         `json:"approval"`
	Approvers   []string       `json:"approvers"`
	Pin         string         `json:"pin"`
	Description string         `json:"description"`
	RawSchema   jsontext.Value `json:"schema"`
	Schema      *args.Schema   `json:"-"` // nil only for a resource, or a prompt without one
	Fixtures    Fixtures       `json:"fixtures"`
	LogArgs     []string       `json:"log_args"`
	Labels      []string       `json:"labels"`
	Targets     []string       `json:"targets"`
	Rate        Rate           `json:"rate"`
	WriteKey    string         `json:"write_key"`
	Handling                   // with the server's values and the defaults filled in

	recordedPins func() []string // of the pinned definition, if the bundle holds it
}

// IsOnTrial reports whether allow --trial wrote the row, and nobody has decided on it since.
func (r *Row) IsOnTrial() bool { return !r.Trial.IsZero() && r.Expires != "" }

// Fixtures are arguments that a row's schema must accept, and must reject.
type Fixtures struct {
	Accept []jsontext.Value `json:"accept"`
	Reject []jsontext.Value `json:"reject,omitempty"`
	// AcceptFor holds, by golden persona, those that the rules must allow for that one.
	AcceptFor map[string][]jsontext.Value `json:"accept_for,omitempty"`
}

// Handling is what a row may set for itself, or a server for all its rows.
type Handling struct {
	Timeout        Duration       `json:"timeout"`
	MaxResultBytes int            `json:"max_result_bytes"`
	Wrap           *bool          `json:"wrap"`
	IgnoreArgs     []string       `json:"ignore_args"`
	Redact         *[]detect.Kind `json:"redact"` // read it with [Handling.Redactions]
}

func (h *Handling) inherit(outer Handling) {
	h.Timeout = cmp.Or(h.Timeout, outer.Timeout, Duration(DefaultTimeout))
	h.MaxResultBytes = cmp.Or(h.MaxResultBytes, outer.MaxResultBytes, DefaultMaxResultBytes)
	h.Wrap = cmp.Or(h.Wrap, outer.Wrap, new(true))
	h.Redact = cmp.Or(h.Redact, outer.Redact)
	h.IgnoreArgs = slices.Concat(outer.IgnoreArgs, h.IgnoreArgs)
}

// A Duration is written as in 30s or 1m30s.
type Duration time.Duration

// UnmarshalText parses it.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// A Rate is so many calls in a period. The zero value is no limit.
type Rate struct {
	Calls  int
	Period time.Duration
}

// UnmarshalText parses one such as 30/m.
func (r *Rate) UnmarshalText(text []byte) (err error) {
	calls, unit, _ := strings.Cut(string(text), "/")
	r.Period = map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[unit]
	r.Calls, err = strconv.Atoi(calls)
	return err
}

// WriteKeyArg is the argument that write_key: required adds.
const WriteKeyArg = "write_key"

// Rows returns the rows of tools or of prompts. A nil table has none.
func (t *Table) Rows(kind Kind) map[string]*Row {
	switch {
	case t != nil && kind == KindTool:
		return t.Tools
	case t != nil && kind == KindPrompt:
		return t.Prompts
	}
	return nil
}

// Granted returns the table's grants. A nil table has none.
func (t *Table) Granted() []string {
	if t == nil {
		return nil
	}
	return t.Grants
}

// Refused returns the names of tools or of prompts that were reviewed and denied, and the key that lists them.
func (t *Table) Refused(kind Kind) (names []string, key string) {
	if kind == KindPrompt {
		return t.DeniedPrompts, "denied_prompts"
	}
	return t.Denied, "denied"
}

// Row returns the row of a tool or prompt, or of a resource's pattern; nil if there is none.
func (p *Policy) Row(kind Kind, server, name string) *Row { return p.Servers[server].Row(kind, name) }

// Row is [Policy.Row] within one table, which may be nil.
func (t *Table) Row(kind Kind, name string) *Row {
	if t != nil && kind == KindResource {
		if i := slices.IndexFunc(t.Resources, func(row *Row) bool { return row.URI == name }); i >= 0 {
			return t.Resources[i]
		}
	}
	return t.Rows(kind)[name]
}
