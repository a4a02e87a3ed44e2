// Package audit keeps the log of what the gate decided.
//
// A [Log] appends each [Record] as one JSON line, chained to the line before by
// its digest. Each process writes files of its own, so hosts can share a folder.
// [Verify] checks their chains, also in what a collector received. The package search finds records.
//
// # Concurrency
//
// A [Log] owns its chain and its open file, under one lock; a second lock lets concurrent writers share a sync.
// It starts no goroutine. A [Stream] has one, until it is closed. [Verify] may read while hosts write.
package audit

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Version is the format of a record.
const Version = 1

// A Phase says what a record is about.
type Phase string

// The phases.
const (
	Start Phase = "start" // the request is about to go to a server
	End   Phase = "end"   // the request is over, forwarded or not
	Event Phase = "event" // something other than a request
)

// An Outcome says how a request ended.
type Outcome string

// The outcomes.
const (
	OK            Outcome = "ok"
	Failed        Outcome = "error"
	Denied        Outcome = "denied"
	Timeout       Outcome = "timeout"
	TooLarge      Outcome = "too_large"
	Withheld      Outcome = "withheld" // the server answered, and a rule kept the answer from the client
	Cancelled     Outcome = "cancelled"
	Replayed      Outcome = "replayed"       // a write key's first result was given again
	InputRequired Outcome = "input_required" // the client was asked to repeat the request with more
	Unknown       Outcome = "unknown"        // the server may have acted
)

// Outcomes are all of them.
var Outcomes = []Outcome{OK, Failed, Denied, Timeout, TooLarge, Withheld, Cancelled, Replayed, InputRequired, Unknown}

// A Record is one line of the log. The log itself sets V, Seq, Time, Host, Prev and Sum.
type Record struct {
	V            int            `json:"v"`
	Seq          uint64         `json:"seq"`
	Time         time.Time      `json:"time"`
	ID           string         `json:"id"`
	Host         string         `json:"host,omitzero"` // see [HostName]; records of the first release have none
	Phase        Phase          `json:"phase"`
	Event        EventName      `json:"event,omitzero"`
	Call         string         `json:"call,omitzero"` // that an event belongs to
	TraceID      string         `json:"trace_id,omitzero"`
	Method       string         `json:"method,omitzero"`
	User         string         `json:"user,omitzero"`
	Claims       jsontext.Value `json:"claims,omitzero"`
	Client       string         `json:"client,omitzero"`
	Address      string         `json:"address,omitzero"`
	Session      string         `json:"session,omitzero"`
	Server       string         `json:"server,omitzero"`
	Name         string         `json:"name,omitzero"`
	Args         jsontext.Value `json:"args,omitzero"`
	Found        detect.Counts  `json:"found,omitzero"` // in the arguments
	Decision     string         `json:"decision,omitzero"`
	Reason       string         `json:"reason,omitzero"`
	PolicyReason string         `json:"policy_reason,omitzero"` // the policy's own, where the host refused further
	Layer        string         `json:"layer,omitzero"`         // the baseline that gave the reason, or that an event is about
	Rules        []Rule         `json:"rules,omitzero"`
	Warnings     []string       `json:"warnings,omitzero"` // each warn rule's constant message, or else its place
	Risk         string         `json:"risk,omitzero"`
	ApprovedBy   string         `json:"approved_by,omitzero"`
	By           string         `json:"by,omitzero"` // the person who approved the call, or set the switch
	Revision     string         `json:"revision"`
	PolicyDigest string         `json:"policy_digest"`

	Baselines       map[string]string `json:"baselines,omitzero"` // their revisions, by name
	BaselineDigests map[string]string `json:"baseline_digests,omitzero"`

	Outcome     Outcome        `json:"outcome,omitzero"`
	ResultBytes int            `json:"result_bytes,omitzero"`
	ResultFound detect.Counts  `json:"result_found,omitzero"`
	DurationMS  float64        `json:"duration_ms,omitzero"`
	Shadow      *Shadow        `json:"shadow,omitzero"`
	Visible     *int           `json:"visible,omitzero"`
	Detail      string         `json:"detail,omitzero"`
	Input       jsontext.Value `json:"input,omitzero"`
	Redacted    []string       `json:"redacted,omitzero"`
	Prev        string         `json:"prev"`
	Sum         string         `json:"sum"`
}

// A Rule is one of a team's that refused a request, asked about it or warned of it.
type Rule struct {
	Name    string `json:"name"`             // such as deny
	Layer   string `json:"layer,omitzero"`   // the baseline that has it
	Place   string `json:"place"`            // file:line, within the bundle
	Message string `json:"message,omitzero"` // only if it is a constant, since any other may quote an argument
}

// MarshalZerologObject writes the rule's fields.
func (r Rule) MarshalZerologObject(e *zerolog.Event) {
	e.Str("name", r.Name).Str("place", r.Place)
	if r.Layer != "" {
		e.Str("layer", r.Layer)
	}
	if r.Message != "" {
		e.Str("message", r.Message)
	}
}

// Verdict is a record's word for a decision.
func Verdict(allow bool) string {
	if allow {
		return "allow"
	}
	return "deny"
}

// MarshalZerologObject writes the record's fields in their documented order.
func (r *Record) MarshalZerologObject(e *zerolog.Event) {
	optional := func(key, value string) {
		if value != "" {
			e.Str(key, value)
		}
	}
	counts := func(key string, found detect.Counts) {
		if len(found) == 0 {
			return
		}
		byKind := e.CreateDict()
		for _, kind := range detect.Kinds {
			if found[kind] > 0 {
				byKind.Int(string(kind), found[kind])
			}
		}
		e.Dict(key, byKind)
	}
	e.Int("v", r.V).Uint64("seq", r.Seq).Str("time", r.Time.Format("2006-01-02T15:04:05.000000Z07:00"))
	e.Str("id", r.ID).Str("phase", string(r.Phase))
	optional("host", r.Host)
	optional("event", string(r.Event))
	optional("call", r.Call)
	optional("trace_id", r.TraceID)
	optional("method", r.Method)
	optional("user", r.User)
	if r.Claims != nil {
		e.RawJSON("claims", r.Claims)
	}
	optional("client", r.Client)
	optional("address", r.Address)
	optional("session", r.Session)
	optional("server", r.Server)
	optional("name", r.Name)
	if r.Args != nil {
		e.RawJSON("args", r.Args)
	}
	counts("found", r.Found)
	optional("decision", r.Decision)
	optional("reason", r.Reason)
	optional("policy_reason", r.PolicyReason)
	optional("layer", r.Layer)
	if len(r.Rules) > 0 {
		rules := e.CreateArray()
		for _, rule := range r.Rules {
			rules.Object(rule)
		}
		e.Array("rules", rules)
	}
	if len(r.Warnings) > 0 {
		e.Strs("warnings", r.Warnings)
	}
	optional("risk", r.Risk)
	optional("approved_by", r.ApprovedBy)
	optional("by", r.By)
	e.Str("revision", r.Revision).Str("policy_digest", r.PolicyDigest)
	if r.Baselines != nil {
		e.RawJSON("baselines", wire.JSON(r.Baselines)).RawJSON("baseline_digests", wire.JSON(r.BaselineDigests))
	}
	if r.Phase == End {
		e.Str("outcome", string(r.Outcome)).Int("result_bytes", r.ResultBytes)
		counts("result_found", r.ResultFound)
		e.Float64("duration_ms", r.DurationMS)
	}
	if r.Shadow != nil {
		e.RawJSON("shadow", wire.JSON(r.Shadow))
	}
	if r.Visible != nil {
		e.Int("visible", *r.Visible)
	}
	optional("detail", r.Detail)
	if r.Input != nil {
		e.RawJSON("input", r.Input).Strs("redacted", r.Redacted)
	}
	e.Str("prev", r.Prev)
}
