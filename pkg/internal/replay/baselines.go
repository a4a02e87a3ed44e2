package replay

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// archivedBaseline returns the baseline that had a digest, prepared for records.
func archivedBaseline(ctx context.Context, archive *release.Archive, digest string) (*hindsight.Analysis, error) {
	archived, err := archive.Bundle(ctx, digest)
	if err != nil {
		return nil, err
	}
	baseline, err := archived.AsBaseline(ctx)
	if err != nil {
		return nil, err
	}
	return hindsight.New(ctx, baseline)
}

// baseline returns nil if it is not in the archive.
func (r *Replayer) baseline(ctx context.Context, digest string) *hindsight.Analysis {
	return r.baselines.get(digest, func() *hindsight.Analysis {
		analysis, err := archivedBaseline(ctx, r.archive, digest)
		if err != nil {
			r.noteUnarchived(digest, err)
		}
		return analysis
	})
}

// readsTime reports whether the verdict on a record may depend on when it was made.
func (r *Replayer) readsTime(ctx context.Context, record *audit.Record) bool {
	for _, digest := range record.BaselineDigests {
		if baseline := r.baseline(ctx, digest); baseline != nil && baseline.ReadsTime() {
			return true
		}
	}
	for _, baseline := range r.tried {
		if baseline.ReadsTime() {
			return true
		}
	}
	return r.policy.ReadsTime()
}

// underBaselines narrows the main bundle's verdict by the baselines that were in force when the call was made,
// and by those on trial.
func (r *Replayer) underBaselines(ctx context.Context, c *call, then *past, verdict Verdict) Verdict {
	isRefused := verdict.Change == NowDenied || verdict.Change == Unchanged && !c.wasAllowed()
	if isRefused {
		return verdict
	}
	onTrial := r.newBaselines(c.Record)
	names := slices.AppendSeq(slices.Clone(onTrial), maps.Keys(c.BaselineDigests))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		ask := r.askBaseline
		if slices.Contains(onTrial, name) {
			ask = r.askNewBaseline
		}
		switch reason := ask(ctx, c, name, then); reason {
		case policy.Allowed:
		case unknownReason:
			verdict = Verdict{Undetermined, fmt.Sprintf("the baseline %s is not archived, or reads a value that was not logged", name)}
		default:
			refused := c.denied(reason)
			refused.Reason += " (baseline " + name + ")"
			return refused
		}
	}
	return verdict
}

const unknownReason policy.Reason = ""

// askBaseline returns what a baseline makes of a call, given what the new tables claim.
func (r *Replayer) askBaseline(ctx context.Context, c *call, name string, then *past) policy.Reason {
	baseline := r.baseline(ctx, c.BaselineDigests[name])
	if baseline == nil {
		return unknownReason
	}
	now := c.toldUnder(ctx, r.policy, then)
	unknown := c.unknownToBaseline(now, then)
	if then.Analysis != nil && !factsChange(baseline, c.toldUnder(ctx, then.Analysis, then), now, then) {
		switch {
		case c.wasAllowed():
			return policy.Allowed
		case c.Layer == name:
			return policy.Reason(c.Reason)
		}
	}
	return reasonWithin(ctx, baseline, now, unknown)
}

// reasonWithin returns the reason that a baseline gives whatever the unknown values are, if there is one.
func reasonWithin(ctx context.Context, baseline *hindsight.Analysis, in *policy.Input, unknown []string) policy.Reason {
	switch bounds := baseline.BoundFromStart(ctx, in, unknown); {
	case !bounds.Mildest.Allow:
		return bounds.Mildest.Reason
	case bounds.Strictest.Allow:
		return policy.Allowed
	}
	return unknownReason
}

// toldUnder returns what a baseline is told about the call under a main bundle.
func (c *call) toldUnder(ctx context.Context, main *hindsight.Analysis, then *past) *policy.Input {
	supposed := *c
	in := &supposed.input
	table := main.Servers[c.Server]
	row := table.Rows(in.Kind)[c.Name]
	if in.Kind == policy.KindResource {
		row = main.Decider().Decide(ctx, in).Obligations.Row
	}
	in.Args = maps.Clone(in.Args)
	row.Strip(in.Args)
	if main.Digest != c.PolicyDigest {
		supposed.assumeSandbox(table, then.table(c.Server))
	}
	return in.ForBaseline(table, row)
}

// factsChange reports whether a baseline reads something that differs between two main bundles.
func factsChange(baseline *hindsight.Analysis, before, now *policy.Input, then *past) bool {
	losesArguments := len(now.Args) != len(before.Args)
	changed := map[string]bool{
		"/risk":      now.Risk != before.Risk,
		"/labels":    !slices.Equal(now.Labels, before.Labels),
		"/sandbox":   !reflect.DeepEqual(now.Sandbox, before.Sandbox),
		levelPointer: now.Server.Sandbox != before.Server.Sandbox,
		"/history":   then.relabelled,
		"/args":      losesArguments,
		"/found":     losesArguments,
		"/holds":     losesArguments,
	}
	for pointer, differs := range changed {
		if differs && baseline.Reads(pointer) {
			return true
		}
	}
	return false
}

// unknownToBaseline returns the JSON pointers of a baseline's input whose real values the record does not give.
func (c *call) unknownToBaseline(now *policy.Input, then *past) []string {
	unknown := c.unloggedForBaseline()
	// The host looked the history up if the name had a row, and a baseline read it.
	if then.Analysis == nil || then.relabelled || c.Risk == "" && c.Phase != audit.Event {
		unknown = append(unknown, "/history")
	}
	if len(now.Args) != len(c.input.Args) || c.input.Found == nil {
		unknown = append(unknown, "/found", "/holds")
	}
	return unknown
}

// unloggedForBaseline adds to what the record withholds the values of variables, of which a baseline is told more.
func (c *call) unloggedForBaseline() []string {
	unlogged := slices.Clone(c.Redacted)
	for _, name := range c.input.Server.Env {
		if _, isLogged := c.input.Server.EnvValues[name]; !isLogged {
			unlogged = append(unlogged, string(jsontext.Pointer("/server/env_values").AppendToken(name)))
		}
	}
	return unlogged
}

// explainBaseline completes the explanation of a call that a baseline refused or asked about.
func (c *call) explainBaseline(ctx context.Context, archive *release.Archive, main *hindsight.Analysis, e *review.Explanation) error {
	baseline, err := archivedBaseline(ctx, archive, c.BaselineDigests[c.Layer])
	if err != nil {
		return fmt.Errorf("revision %s of the baseline %s is needed: %w", c.Baselines[c.Layer], c.Layer, err)
	}
	told := c.toldUnder(ctx, main, &past{Analysis: main})
	unlogged := c.unloggedForBaseline()
	if decision := baseline.BoundFromStart(ctx, told, unlogged).Mildest; c.had(decision.Reason) && !slices.ContainsFunc(unlogged, baseline.Reads) {
		e.Messages = nil
		for _, message := range decision.Messages {
			e.Messages = append(e.Messages, policy.InLayer(c.Layer, message))
		}
	}
	told.Phase = policy.List
	told.Args = nil
	e.Listed = e.Listed && baseline.BoundFromStart(ctx, told, unlogged).Mildest.Allow
	return nil
}
