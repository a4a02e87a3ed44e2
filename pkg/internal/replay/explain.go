package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// Explain traces a recorded call in the archived bundle that decided it.
func Explain(ctx context.Context, archive *release.Archive, record *audit.Record) (*review.Explanation, error) {
	c := recall(record, parseInput(record.Input))
	if c == nil {
		return nil, errors.New(unreadableInput)
	}
	archived, err := archive.Bundle(ctx, record.PolicyDigest)
	if err != nil {
		return nil, fmt.Errorf("the bundle of revision %s is needed: %w", record.Revision, err)
	}
	then, err := hindsight.New(ctx, archived)
	if err != nil {
		return nil, err
	}
	bounds := then.BoundFromStart(ctx, &c.input, c.Redacted)
	decision := bounds.Mildest
	lacksTargets := len(then.Decider().CheckTargets(ctx, &c.input).Messages) > 0 && c.lacks("/args", rememberedPointer)
	if !c.had(decision.Reason) || lacksTargets || slices.ContainsFunc(c.Redacted, then.Reads) {
		decision.Messages = nil // they are not the record's, or may quote a stand-in
	}
	decision.Allow = c.wasAllowed()
	decision.Reason = policy.Reason(c.Reason)
	decision.Layer = c.Layer
	if c.had(policy.EgressRefused) {
		decision.Messages = []string{record.Detail}
	}
	e := review.Trace(ctx, archived, &c.input, decision)
	e.Listed = c.wasListed(ctx, then)
	switch {
	case len(record.Rules) > 0:
		e.Sources = slices.DeleteFunc(e.Sources, review.Source.IsRule) // the record knows better than stand-ins
		c.citeRules(e)
	case c.had(policy.Rule, policy.ApprovalRequired) && !c.had(bounds.Mildest.Reason):
		e.Sources = nil // whether they hold for a stand-in says nothing
		for _, place := range bounds.Readers {
			e.Sources = append(e.Sources, review.Source{Place: place, What: "a rule reads a value here that was not logged"})
		}
	}
	e.Warnings = record.Warnings
	if c.Layer != "" && !c.had(policy.NoPolicy) {
		err = c.explainBaseline(ctx, archive, then, e)
	}
	return e, err
}

// citeRules adds the rules that the record names, with their constant messages where the explanation has none.
func (c *call) citeRules(e *review.Explanation) {
	lacksMessages := len(e.Messages) == 0 && c.had(policy.Rule, policy.ApprovalRequired)
	for _, rule := range c.Rules {
		place := policy.Place{File: rule.Place}
		if file, line, found := strings.Cut(rule.Place, ".rego:"); found {
			place.File = file + ".rego"
			place.Line, _ = strconv.Atoi(line) // 0 is a line that is not known
		}
		e.Sources = append(e.Sources, review.RuleSource(rule.Name, place).In(rule.Layer))
		if lacksMessages && rule.Message != "" && rule.Name != policy.WarnRule {
			e.Messages = append(e.Messages, policy.InLayer(rule.Layer, rule.Message))
		}
	}
}

// wasListed reports whether the user could see the name.
func (c *call) wasListed(ctx context.Context, then *hindsight.Analysis) bool {
	if c.Risk == "" || policy.Reason(c.Reason).IsAboutName() || c.had(policy.ServerDisabled, policy.AmbiguousName) {
		return false
	}
	if !c.had(policy.Rule) {
		return true
	}
	listing := c.input
	listing.Phase = policy.List
	listing.Args = nil
	bounds := then.BoundFromStart(ctx, &listing, slices.DeleteFunc(slices.Clone(c.Redacted), func(pointer string) bool { return strings.HasPrefix(pointer, "/args") }))
	if slices.ContainsFunc(c.Rules, func(rule audit.Rule) bool { return rule.Name == "hide" }) {
		return bounds.Strictest.Allow
	}
	return bounds.Mildest.Allow
}
