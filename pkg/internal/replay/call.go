package replay

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A call is a record, with its input put together again.
type call struct {
	*audit.Record
	input    policy.Input
	standIns []string // the arguments whose values were withheld, in order
	assumed  []string // the facts about its server that the record lacks, as JSON pointers

	predatesClient  bool // the record is from before input.client
	startsContainer bool // its server's launch does

	unscanned []string // the detectors that did not run on its arguments, as JSON pointers
}

func (c *call) wasAllowed() bool { return c.Decision == audit.Verdict(true) }

func (c *call) had(reasons ...policy.Reason) bool {
	return slices.Contains(reasons, policy.Reason(c.Reason))
}

// refusedByHost is for what no policy could change. A malformed call is only asked about as a name.
func (c *call) refusedByHost() bool {
	return c.input.Phase != policy.Call && !c.IsCompletion() || policy.Reason(c.Reason).IsHosts() || c.Layer != "" && c.had(policy.NoPolicy)
}

func (c *call) refusedByRule(ctx context.Context, then *past) bool {
	if c.Layer != "" {
		return false // it was a baseline's
	}
	isHeld := c.had(policy.ApprovalRequired) && !c.mayHaveBeenHeldForTargets(then)
	return c.had(policy.Rule) || isHeld && then.Analysis != nil && then.Bound(ctx, &c.input, c.Redacted).Mildest.Allow
}

// fitTo makes the input what the host would give the policy for a call of this row.
func (c *call) fitTo(row *policy.Row) {
	c.input.Pin = row.InputPin(c.input.Pin, c.input.Pin)
	row.Strip(c.input.Args)
	c.Redacted = slices.DeleteFunc(slices.Clone(c.Redacted), func(pointer string) bool {
		return isArgument(pointer) && row.Ignores(jsontext.Pointer(pointer).LastToken())
	})
	c.standIns = slices.DeleteFunc(c.standIns, func(name string) bool {
		_, kept := c.input.Args[name]
		return !kept
	})
}

// recallFound completes what the detectors found. Where the record has all the arguments, they are scanned again.
// Otherwise it has the counts of only those detectors that ran then.
func (c *call) recallFound(now *policy.Decider, then *past) {
	if c.input.Phase != policy.Call || c.input.Kind == policy.KindEgress {
		return
	}
	if !c.lacks("/args", "/uri") {
		now.ScanArguments(&c.input, credential.Masker{}) // a logged value holds no credential
		return
	}
	var scanned detect.Set
	switch {
	case c.input.Found == nil: // as in a record of the first release
		c.unscanned = []string{"/holds"}
		c.input.Found = detect.Counts{}
	case then.Analysis == nil:
		scanned = detect.Default | detect.SetOf(detect.Credential)
	default:
		scanned = then.Decider().ArgumentDetectors()
	}
	for _, kind := range detect.Kinds {
		if !scanned.Has(kind) && c.input.Found[kind] == 0 {
			c.unscanned = append(c.unscanned, "/found/"+string(kind))
		}
	}
}

// hasHistory reports whether the record has the labels that the user would have had.
// The host looks labels up only for a call whose verdict could depend on them.
func (c *call) hasHistory(then *past) bool {
	switch {
	case c.IsCompletion(), c.Phase == audit.Event: // neither a completion nor a connection is given any
		return true
	case then.Analysis == nil || then.relabelled:
		return false
	case len(c.input.History.Labels) > 0:
		return true
	}
	decider := then.Decider()
	return c.Risk != "" && (decider.AlwaysNeedsHistory() || decider.NeedsHistory(then.Row(c.input.Kind, c.Server, c.Name)))
}

// cwdPointers are the parts of the input that a record lacks if it predatesCwd.
var cwdPointers = []string{"/server/cwd", "/server/env_values"}

// predatesCwd is for records of the first release, which hold neither a server's cwd nor any value of its variables.
func (c *call) predatesCwd() bool { return c.input.Server.EnvValues == nil }

// assumeAsPinned fills in, from the table, the facts that it pins and the record lacks.
// It reports whether there were any. A refusal then holds whatever they really were.
func (c *call) assumeAsPinned(table *policy.Table) (guessed bool) {
	server := &c.input.Server
	old := c.predatesCwd()
	if old {
		c.assumed = slices.Clone(cwdPointers)
		server.EnvValues = map[string]string{}
	}
	if table == nil {
		return false
	}
	if c.input.Kind == policy.KindEgress && server.Version == "" {
		server.Version = table.Version // as the host does for a server that has not reported one yet
	}
	if old && table.Cwd != "" {
		server.Cwd = table.Cwd
		guessed = true
	}
	for name, pinned := range table.Env.Pinned {
		if _, recorded := server.EnvValues[name]; !recorded && slices.Contains(server.Env, name) {
			server.EnvValues = maps.Clone(server.EnvValues) // other calls share the recorded ones
			server.EnvValues[name] = pinned
			guessed = true
		}
	}
	return guessed
}

// unknown returns the JSON pointers of the input whose real values the record does not give.
func (c *call) unknown(then *past) []string {
	unknown := slices.Concat(c.Redacted, c.assumed, c.unscanned)
	if c.predatesClient {
		unknown = append(unknown, "/client")
	}
	if c.hasHistory(then) {
		return unknown
	}
	return append(unknown, "/history")
}

// lacks reports whether the record withholds anything under one of these JSON pointers.
func (c *call) lacks(pointers ...string) bool {
	return slices.ContainsFunc(c.Redacted, func(redacted string) bool {
		return slices.ContainsFunc(pointers, func(pointer string) bool { return strings.HasPrefix(redacted, pointer) })
	})
}

// missingFact says what the table would have to know, beyond the record, to give this reason.
func (c *call) missingFact(reason policy.Reason) string {
	neverStarted := c.input.Pin == "" && c.input.Server.Version == "" && !c.had(reason, policy.Allowed)
	switch {
	case reason == policy.ServerNotAllowed, reason == policy.ServerAsRoot, reason == policy.ServerHostFiles:
	case c.lacks("/name", "/uri", "/server/name") && (c.Risk != "" || reason != policy.NotInTable):
		return "its name or URI was not logged whole"
	case reason == policy.ServerPin && c.lacks("/server/"):
		return "the server's launch was not logged whole"
	case reason == policy.DefinitionChanged && neverStarted, reason == policy.ServerPin && neverStarted && !c.wasAllowed():
		return "the server was not running, so its definitions are not known"
	case reason == policy.Allowed && c.had(policy.AmbiguousName):
		return "two servers had the name"
	}
	return ""
}

func (c *call) allowed() Verdict {
	if c.wasAllowed() {
		return Verdict{Unchanged, c.Reason}
	}
	return Verdict{NowAllowed, "it was " + c.Reason}
}

func (c *call) denied(reason policy.Reason) Verdict {
	if c.wasAllowed() {
		return Verdict{NowDenied, string(reason)}
	}
	return Verdict{Unchanged, string(reason)}
}
