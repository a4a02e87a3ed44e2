package replay

import (
	"context"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
)

// This file is about baselines on trial: those that were not in force when the calls were made.

// Try has each call decided under these baselines too. Each takes the place of a recorded one of its name.
// It must be called before [Replayer.Run].
func (r *Replayer) Try(ctx context.Context, baselines []policy.Baseline) error {
	r.tried = map[string]*hindsight.Analysis{}
	for _, baseline := range baselines {
		analysis, err := hindsight.New(ctx, baseline.Policy)
		if err != nil {
			return err
		}
		r.tried[baseline.Name] = analysis
	}
	return nil
}

// newBaselines names the baselines on trial that a record was not made under.
func (r *Replayer) newBaselines(record *audit.Record) []string {
	var names []string
	for name, baseline := range r.tried {
		if baseline.Digest != record.BaselineDigests[name] {
			names = append(names, name)
		}
	}
	return names
}

// askNewBaseline returns what a baseline on trial makes of a call. The host gathered no facts for its sake.
func (r *Replayer) askNewBaseline(ctx context.Context, recorded *call, name string, then *past) policy.Reason {
	baseline := r.tried[name]
	c := *recorded
	c.input.Found = maps.Clone(c.input.Found)
	c.recallFound(baseline.Decider(), then)
	now := c.toldUnder(ctx, r.policy, then)

	unknown := slices.Concat(c.unknownToBaseline(now, then), c.unknown(then), []string{"/history/targets"})
	if c.predatesCwd() {
		unknown = append(unknown, cwdPointers...)
	}
	if now.Server.Sandbox == "" {
		unknown = append(unknown, levelPointer)
	}
	return reasonWithin(ctx, baseline, now, unknown)
}
