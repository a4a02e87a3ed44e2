package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Filter picks records. Each value must match exactly. Its zero value picks every call, and no event.
type Filter struct {
	User, Server string
	Name         string // with or without its server
	Host         string // NAME/ID, or either part
	Decision     string
	Outcome      string
	Revision     string // or a policy's digest
	ID           string // also picks the events that the call caused
	Warning      string // one of its warnings
	Difference   string // the [Difference.Label] of what the shadow bundle said
	Args         []Argument
	Since, Until time.Time
	Events       bool
}

// An Argument is a logged one with a value: the text of a string, the JSON of anything else, or an item of a list.
type Argument struct{ Name, Value string }

// ParseArguments parses each as NAME=VALUE. Its error begins with the word arg.
func ParseArguments(texts []string) (arguments []Argument, err error) {
	for _, text := range texts {
		name, value, hasValue := strings.Cut(text, "=")
		if !hasValue || name == "" {
			return nil, fmt.Errorf("arg is %q, but must be NAME=VALUE, as in repo=acme/web", text)
		}
		arguments = append(arguments, Argument{name, value})
	}
	return arguments, nil
}

// Check refuses a filter that could match nothing in any log. Its error begins with the name of the field, in lower case.
func (f *Filter) Check() error {
	switch {
	case f.Decision != "" && f.Decision != Verdict(true) && f.Decision != Verdict(false):
		return fmt.Errorf("decision is %q, but must be allow or deny", f.Decision)
	case f.Outcome != "" && !slices.Contains(Outcomes, Outcome(f.Outcome)):
		return fmt.Errorf("outcome is %q, but must be one of %v", f.Outcome, Outcomes)
	case !f.Until.IsZero() && f.Until.Before(f.Since):
		return fmt.Errorf("until is %s, which is before the start of the span", f.Until.UTC().Format(time.RFC3339))
	}
	return nil
}

// Match reports whether the filter picks a record.
func (f *Filter) Match(r *Record) bool {
	is := func(want, value string) bool { return want == "" || want == value }
	tool, hasServer := strings.CutPrefix(f.Name, r.Server+".")
	hostName, hostID, _ := strings.Cut(r.Host, "/")
	return (r.Phase != Event || f.Events || f.ID != "") &&
		is(f.User, r.User) && is(f.Server, r.Server) && is(f.Decision, r.Decision) && is(f.Outcome, string(r.Outcome)) &&
		(is(f.Name, r.Name) || hasServer && tool == r.Name) &&
		(is(f.Host, r.Host) || f.Host == hostName || f.Host == hostID) &&
		(is(f.Revision, r.Revision) || f.Revision == r.PolicyDigest) &&
		(is(f.ID, r.ID) || f.ID == r.Call) &&
		(f.Warning == "" || slices.Contains(r.Warnings, f.Warning)) &&
		(f.Difference == "" || r.Shadow != nil && r.Shadow.Differs && f.Difference == differenceOf(r).Label()) &&
		!r.Time.Before(f.Since) && (f.Until.IsZero() || r.Time.Before(f.Until)) &&
		!slices.ContainsFunc(f.Args, func(want Argument) bool { return !want.matches(wire.AsObject(r.Args)[want.Name]) })
}

func (a Argument) matches(value jsontext.Value) bool {
	if a.equals(value) {
		return true
	}
	var items []jsontext.Value
	return json.Unmarshal(value, &items, wire.Lenient) == nil && slices.ContainsFunc(items, a.equals)
}

func (a Argument) equals(value jsontext.Value) bool {
	if value.Kind() == '"' {
		text, _ := jsontext.AppendUnquote(nil, value) // it mends what is not UTF-8
		return string(text) == a.Value
	}
	return value != nil && string(value) == a.Value
}

// Subject is what a record is about, as people write it: server.tool, or a URI.
func (r *Record) Subject() string {
	if r.Server == "" || r.Name == "" || strings.HasPrefix(r.Method, "resources/") || strings.Contains(r.Name, "://") {
		return cmp.Or(r.Name, r.Server)
	}
	return r.Server + "." + r.Name
}

// IsCompletion reports whether a record is of a request to complete an argument, which is no call.
func (r *Record) IsCompletion() bool { return r.Method == wire.Complete }

// IsConnection reports whether a record is of a connection out of a sandbox.
func (r *Record) IsConnection() bool {
	return r.Event == EgressAllowedEvent || r.Event == EgressRefusedEvent
}
