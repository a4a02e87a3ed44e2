// Package format is what a host tells a collector, in the shapes of OPA's Decision Log and Status APIs.
//
// An [Event] has OPA's fields for people and their queries, and beside them the audit line itself, as one string.
// A collector may reorder keys, round numbers and change escapes, but it keeps a string's value.
// So [Original.Bytes] gives the exact line again, and its chain can be verified.
//
// It has no state, and imports neither the log nor the reporter, so that both can use it.
package format

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// The paths of events. Only the first is that of a rule.
const (
	DecisionPath = "mcpgate/decision" // the start or the end of a request
	EventPath    = "mcpgate/event"    // any other record
	RefusedPath  = "mcpgate/refused"  // stands in for an event that the collector would not take
	ClosingPath  = "mcpgate/closed"   // the .closed file of a host that ended cleanly
)

// The names of bundles. A baseline's is [BaselinePrefix] and its own.
const (
	MainBundle     = "main"
	ShadowBundle   = "shadow"
	BaselinePrefix = "baseline/"
)

// An Event is one entry of a decision log.
type Event struct {
	Labels      Labels              `json:"labels"`
	DecisionID  string              `json:"decision_id"` // the start and the end of a request share it
	TraceID     string              `json:"trace_id,omitzero"`
	Bundles     map[string]Revision `json:"bundles,omitempty"`
	Path        string              `json:"path"`
	Input       jsontext.Value      `json:"input,omitzero"`
	Result      Result              `json:"result,omitzero"`
	Erased      []string            `json:"erased,omitempty"`
	RequestedBy string              `json:"requested_by,omitzero"`
	Timestamp   time.Time           `json:"timestamp"`
	RequestID   uint64              `json:"req_id,omitzero"` // the record's seq
	Metrics     Timers              `json:"metrics"`
	Custom      Custom              `json:"custom"`
}

// A Revision names the bundle that decided.
type Revision struct {
	Revision string `json:"revision,omitzero"`
}

// A Result is the part of a record that most queries ask for.
type Result struct {
	Allow   *bool  `json:"allow,omitzero"` // nil if the record is not of a decision
	Reason  string `json:"reason,omitzero"`
	Phase   string `json:"phase,omitzero"`
	Event   string `json:"event,omitzero"`
	Server  string `json:"server,omitzero"`
	Name    string `json:"name,omitzero"`
	Outcome string `json:"outcome,omitzero"`
}

// Timers say how long a request took. Only its end has any.
type Timers struct {
	HandlerNS float64 `json:"timer_server_handler_ns,omitzero"`
}

// Custom is OPA's place for what only one sender knows. In another sender's events, Original is nil.
type Custom struct {
	Original *Original `json:"mcpgate,omitzero"`
}

// An Original is a line of an audit folder. Two with the same members are copies of one another.
type Original struct {
	// Chain begins the names of the files that one process wrote. Whoever reads it must not trust it as a path.
	Chain string `json:"chain"`
	// Closing says that the line is the chain's .closed file, and not a record.
	Closing bool   `json:"closing,omitzero"`
	Line    string `json:"line,omitzero"`
	Binary  []byte `json:"line_base64,omitzero"` // instead of Line, for one that is not UTF-8
}

// Bytes returns the line as it was written, without its newline.
func (o *Original) Bytes() []byte {
	if o.Binary != nil {
		return o.Binary
	}
	return []byte(o.Line)
}

// record is what an event repeats of a line.
type record struct {
	Result     `json:",embed"`
	Seq        uint64            `json:"seq"`
	Time       time.Time         `json:"time"`
	ID         string            `json:"id"`
	Host       string            `json:"host"`
	TraceID    string            `json:"trace_id"`
	User       string            `json:"user"`
	Decision   string            `json:"decision"`
	Revision   string            `json:"revision"`
	Baselines  map[string]string `json:"baselines"`
	Args       jsontext.Value    `json:"args"`
	Input      jsontext.Value    `json:"input"`
	DurationMS float32           `json:"duration_ms"` // so that no damaged line overflows the nanoseconds
	Redacted   []string          `json:"redacted"`
}

// RecordEvent returns the event for a line of a chain. The labels are the sender's; a host that the record names replaces it there.
// A damaged line gets an event too, with the time now, so that whoever verifies the chain sees the damage.
func RecordEvent(chain string, line []byte, labels Labels) Event {
	var r record
	if json.Unmarshal(line, &r, wire.Lenient) != nil || r.Time.IsZero() {
		r = record{Time: time.Now().UTC()}
	}
	event := Event{
		Labels: labels, DecisionID: cmp.Or(r.ID, chain), TraceID: r.TraceID, Bundles: r.bundles(), Path: EventPath,
		Input: r.input(), Result: r.Result, RequestedBy: r.User, Timestamp: r.Time, RequestID: r.Seq,
		Metrics: Timers{math.Round(float64(r.DurationMS) * 1e6)}, Custom: Custom{&Original{Chain: chain}},
	}
	if r.Host != "" && r.Host != labels.Host() {
		event.Labels = labels.WithHost(r.Host)
	}
	if r.Phase == "start" || r.Phase == "end" {
		event.Path = DecisionPath
	}
	if r.Decision != "" {
		event.Result.Allow = new(r.Decision == "allow")
	}
	for _, pointer := range r.Redacted {
		event.Erased = append(event.Erased, "/input"+pointer)
	}
	event.Custom.Original.setLine(line)
	return event
}

// ClosingEvent returns the event for a chain's .closed file.
func ClosingEvent(chain string, line []byte, closedAt time.Time, labels Labels) Event {
	original := &Original{Chain: chain, Closing: true}
	original.setLine(line)
	return Event{Labels: labels, DecisionID: chain, Path: ClosingPath, Timestamp: closedAt.UTC(), Custom: Custom{original}}
}

// Refused returns the short notice that stands in for an event which the collector would not take. It has no original.
func (e Event) Refused(why string) Event {
	return Event{Labels: e.Labels, DecisionID: e.DecisionID, Path: RefusedPath, Result: Result{Reason: why}, Timestamp: e.Timestamp, RequestID: e.RequestID}
}

func (o *Original) setLine(line []byte) {
	if utf8.Valid(line) {
		o.Line = string(line)
	} else {
		o.Binary = append(o.Binary, line...)
	}
}

// input puts the logged arguments back where the policy saw them.
func (r *record) input() jsontext.Value {
	if r.Input.Kind() != '{' {
		return nil
	}
	input := r.Input
	if r.Args != nil {
		unclosed := bytes.TrimSpace(input[:len(input)-1])
		member := []byte(`,"args":`)
		if string(unclosed) == "{" {
			member = member[1:]
		}
		input = slices.Concat(unclosed, member, r.Args, []byte("}"))
	}
	if !utf8.Valid(input) {
		return bytes.ToValidUTF8(input, []byte("\ufffd"))
	}
	return input
}

func (r *record) bundles() map[string]Revision {
	if r.ID == "" {
		return nil
	}
	bundles := map[string]Revision{MainBundle: {r.Revision}}
	for name, revision := range r.Baselines {
		bundles[BaselinePrefix+name] = Revision{revision}
	}
	return bundles
}

// Labels say who sent an event or a status: those of report.labels, and the host's own.
type Labels map[string]string

// The host's own labels. OPA sets the first two as well.
const (
	IDLabel       = "id"
	VersionLabel  = "version"
	HostnameLabel = "hostname"
	AppLabel      = "app" // always mcpgate
)

// WithHost returns a copy that names a host, given as in a record: NAME/ID.
func (l Labels) WithHost(host string) Labels {
	labels := Labels{}
	maps.Copy(labels, l)
	labels[HostnameLabel], labels[IDLabel], _ = strings.Cut(host, "/")
	return labels
}

// Host returns the host as a record names it.
func (l Labels) Host() string { return l[HostnameLabel] + "/" + l[IDLabel] }
