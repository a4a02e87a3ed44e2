// Package replay decides recorded calls again, under another policy and without a server.
//
// A record withholds most values. A rule or schema that a call passed, and that has not changed, counts as passed.
// The rest is asked again, and a call is undetermined if the answer depends on a withheld value.
package replay

import (
	"context"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
)

// A Change is what another policy does to a call.
type Change string

// The changes.
const (
	Unchanged    Change = "unchanged"
	NowDenied    Change = "now_denied"
	NowAllowed   Change = "now_allowed"
	Undetermined Change = "undetermined"
)

// A Verdict is a change, with the new reason code or what is missing to know it.
type Verdict struct {
	Change Change `json:"change"`
	Reason string `json:"reason"`
}

const (
	unreadableInput = "the record's input can't be read"

	maxVerdicts = 20_000
	maxInputs   = 500
	maxPasts    = 8 // a log is read in order, so few revisions are in use at once
)

// A Replayer decides records under one policy. It is for one [Replayer.Run], whose goroutines share its memos.
type Replayer struct {
	// Unarchived says, by digest, why the bundle of some records could not be read. Read it after the run.
	Unarchived   map[string]error
	unarchivedMu sync.Mutex

	policy    *hindsight.Analysis
	archive   *release.Archive
	pasts     memo[string, *past]               // by digest
	baselines memo[string, *hindsight.Analysis] // likewise
	inputs    memo[sum, *loggedInput]           // by all but their time
	verdicts  memo[question, Verdict]

	tried map[string]*hindsight.Analysis // the baselines on trial, by name
}

// A past is a policy that once was active. Its fields are nil if its bundle is not in the archive.
type past struct {
	*hindsight.Analysis
	addedRules *hindsight.Analysis // the new policy, less the rules that this one had
	keepsAll   bool                // the new policy has all of this one's rules
	relabelled bool                // the rows have other labels now, so no recorded history holds
	schemas    memo[string, *looseSchema]
}

// New returns a replayer that finds the bundles of the past in an archive.
func New(ctx context.Context, p *policy.Policy, archive *release.Archive) (*Replayer, error) {
	analysis, err := hindsight.New(ctx, p)
	if err != nil {
		return nil, err
	}
	return &Replayer{
		Unarchived: map[string]error{},
		policy:     analysis,
		archive:    archive,
		pasts:      memo[string, *past]{size: maxPasts},
		baselines:  memo[string, *hindsight.Analysis]{size: maxPasts},
		inputs:     memo[sum, *loggedInput]{size: maxInputs},
		verdicts:   memo[question, Verdict]{size: maxVerdicts},
	}, nil
}

func (r *Replayer) past(ctx context.Context, digest string) *past {
	return r.pasts.get(digest, func() *past { return r.loadPast(ctx, digest) })
}

func (r *Replayer) noteUnarchived(digest string, err error) {
	r.unarchivedMu.Lock()
	defer r.unarchivedMu.Unlock()
	if digest != policy.NoStamp {
		r.Unarchived[digest] = err
	}
}

// loadPast leaves out whatever it can't read or analyse. More calls are then undetermined.
func (r *Replayer) loadPast(ctx context.Context, digest string) *past {
	then := &past{schemas: memo[string, *looseSchema]{size: maxLooseSchemas}}
	old, err := r.archive.Bundle(ctx, digest)
	if err != nil {
		r.noteUnarchived(digest, err)
		return then
	}
	then.Analysis, _ = hindsight.New(ctx, old)
	then.relabelled = !old.Decider().HasSameLabels(r.policy.Decider())
	// A rule that reads the history may answer differently under other labels, though its text is the same.
	if !then.relabelled || !r.policy.Decider().AlwaysNeedsHistory() {
		then.addedRules, then.keepsAll, _ = r.policy.RulesAddedSince(ctx, old)
	}
	return then
}

// verdictOn says what the policy would change about a recorded call.
func (r *Replayer) verdictOn(ctx context.Context, record *audit.Record) Verdict {
	if record.PolicyDigest == r.policy.Digest && len(r.newBaselines(record)) == 0 {
		return Verdict{Unchanged, record.Reason}
	}
	input, at := splitTime(record.Input)
	asked := question{input: input, record: recordSum(record)}
	if r.readsTime(ctx, record) {
		asked.at = at.UnixMicro()
	}
	return r.verdicts.get(asked, func() Verdict {
		logged := r.inputs.get(input, func() *loggedInput { return parseInput(record.Input) })
		return r.decideInAllLayers(ctx, record, logged.madeAt(at))
	})
}

func (r *Replayer) decideInAllLayers(ctx context.Context, record *audit.Record, logged *loggedInput) Verdict {
	c := recall(record, logged)
	if c == nil {
		return Verdict{Undetermined, unreadableInput}
	}
	then := r.past(ctx, record.PolicyDigest)
	verdict := r.decide(ctx, c, then)
	if len(record.BaselineDigests) == 0 && len(r.tried) == 0 {
		return verdict
	}
	return r.underBaselines(ctx, recall(record, logged), then, verdict) // afresh, without what was assumed for the main bundle
}

func (r *Replayer) decide(ctx context.Context, c *call, then *past) Verdict {
	// Where a baseline gave the reason, the record does not say what the main bundle made of the call.
	if c.refusedByHost() || c.PolicyDigest == r.policy.Digest && c.Layer == "" {
		return Verdict{Unchanged, c.Reason}
	}
	given := len(c.input.Args)
	c.fitTo(r.policy.Row(c.input.Kind, c.Server, c.Name))
	c.recallFound(r.policy.Decider(), then)
	if len(c.input.Args) < given && c.lacks("/args") && (c.input.Holds != nil || len(c.input.Found) > 0) {
		return Verdict{Undetermined, "what the detectors found may have been in an argument that is now ignored"}
	}
	if !c.hasHistory(then) {
		c.input.History.Labels = nil
	}
	table, oldTable := r.policy.Servers[c.Server], then.table(c.Server)
	guessed := c.assumeAsPinned(table)
	recordedLevel := c.input.Server.Sandbox
	mayNotStart := c.assumeSandbox(table, oldTable)
	c.input = c.input.AsAsked()

	// What a rule said then stands only if it would be told the same now.
	rulesStand := recordedLevel == "" || recordedLevel == c.input.Server.Sandbox || !r.policy.Reads(levelPointer)
	rules := r.policy
	if c.wasAllowed() && then.addedRules != nil && rulesStand {
		rules = then.addedRules
	}
	bounds := rules.BoundFromStart(ctx, &c.input, c.unknown(then))
	row := r.policy.Row(c.input.Kind, c.Server, c.Name+bounds.Mildest.Pattern)
	if bounds.Strictest.Allow && !c.hasHistory(then) && rules.Decider().NeedsHistory(row) && rules.RefusesSomeHistory(ctx, c.input) {
		return c.unlessInvalid(r.policy, then, Verdict{Undetermined, "the labels that the user would have had are not known"})
	}
	bounds, isUnsure := c.boundTargets(ctx, rules, then, bounds)
	switch missing := c.missingFact(bounds.Mildest.Reason); {
	case missing != "":
		return Verdict{Undetermined, missing}
	case !bounds.Mildest.Allow:
		return c.denied(bounds.Mildest.Reason)
	case bounds.Strictest.Allow && isUnsure:
		return c.unlessInvalid(r.policy, then, c.dependingOnTargets(ctx, rules, then))
	case bounds.Strictest.Allow && guessed:
		return c.unlessInvalid(r.policy, then, Verdict{Undetermined, "the table pins a cwd or a variable's value that was not logged"})
	case bounds.Strictest.Allow && mayNotStart:
		return c.unlessInvalid(r.policy, then, Verdict{Undetermined, "its machine lacked the shield, and may not enforce the table's sandbox"})
	case bounds.Strictest.Allow && c.input.Kind == policy.KindEgress:
		return c.allowedConnection(table.Sandboxed(), oldTable.Sandboxed())
	case bounds.Strictest.Allow:
		return c.unlessInvalid(r.policy, then, c.allowed())
	case then.keepsAll && rulesStand && c.refusedByRule(ctx, then):
		return Verdict{Unchanged, c.Reason}
	}
	return c.unlessInvalid(r.policy, then, Verdict{Undetermined, "a rule reads a value that was not logged"})
}
