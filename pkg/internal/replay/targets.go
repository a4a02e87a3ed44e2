package replay

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
)

const rememberedPointer = "/history/targets"

// boundTargets corrects bounds for the library's check of targets, which has seen only stand-ins of withheld values.
// Where the record can't settle that check, the bounds are those of a call that passes it, and isUnsure is true.
func (c *call) boundTargets(ctx context.Context, now *hindsight.Analysis, then *past, bounds hindsight.Bounds) (_ hindsight.Bounds, isUnsure bool) {
	row := now.Row(c.input.Kind, c.Server, c.Name)
	if !c.mayCheckTargets(row, then) {
		return bounds, false
	}
	report := now.Decider().CheckTargets(ctx, &c.input)
	hasTargets := !c.lacksTargets(row)
	mayHideLinks := slices.Contains(row.Labels, "egress") && c.lacks("/args")
	hasAllArguments := hasTargets && !mayHideLinks
	passes := hasAllArguments && len(report.Messages) == 0
	fails := !c.lacks(rememberedPointer) && (hasTargets && len(report.Unknown) > 0 || hasAllArguments && !passes)
	if passes || fails {
		return bounds, false
	}
	bounds.Mildest = withoutQuestions(bounds.Mildest, report.Messages)
	bounds.Strictest = withoutQuestions(bounds.Strictest, report.Messages)
	hasPassed := c.wasAllowed() && c.checksSameTargets(now, then) && covers(now.Servers[c.Server], then.table(c.Server))
	return bounds, !hasPassed
}

// dependingOnTargets gives the verdict on a call that nothing but the check of its targets could stop.
func (c *call) dependingOnTargets(ctx context.Context, now *hindsight.Analysis, then *past) Verdict {
	if c.had(policy.ApprovalRequired) && c.checksSameTargets(now, then) && covers(then.table(c.Server), now.Servers[c.Server]) {
		report := then.Decider().CheckTargets(ctx, &c.input)
		otherwise := withoutQuestions(then.Bound(ctx, &c.input, c.Redacted).Strictest, report.Messages)
		if otherwise.Allow { // so it was the targets that held it
			return Verdict{Unchanged, c.Reason}
		}
	}
	return Verdict{Undetermined, "its targets, its links or the user's remembered targets were not logged"}
}

func (c *call) mayCheckTargets(row *policy.Row, then *past) bool {
	if row == nil || len(row.Targets) == 0 || c.input.Approved {
		return false
	}
	return !c.hasHistory(then) || slices.Contains(c.input.History.Labels, "untrusted")
}

func (c *call) mayHaveBeenHeldForTargets(then *past) bool {
	return c.mayCheckTargets(then.table(c.Server).Rows(c.input.Kind)[c.Name], then)
}

// lacksTargets reports whether the record withholds an argument that may hold a target.
func (c *call) lacksTargets(row *policy.Row) bool {
	return slices.ContainsFunc(c.Redacted, func(pointer string) bool {
		argument := args.Fold(jsontext.Pointer(pointer).LastToken()) + "."
		leadsThere := func(target string) bool { return strings.HasPrefix(args.Fold(target)+".", argument) }
		return pointer == "/args" || isArgument(pointer) && slices.ContainsFunc(row.Targets, leadsThere)
	})
}

// checksSameTargets reports whether both policies look at the same arguments, under the same labels.
func (c *call) checksSameTargets(now *hindsight.Analysis, then *past) bool {
	old := then.table(c.Server).Rows(c.input.Kind)[c.Name]
	row := now.Row(c.input.Kind, c.Server, c.Name)
	return old != nil && c.hasHistory(then) && slices.Equal(old.Targets, row.Targets) && slices.Equal(old.IgnoreArgs, row.IgnoreArgs)
}

// covers reports whether a table lists each of another's known targets.
func covers(table, other *policy.Table) bool {
	return containsAll(table.KnownTargets, other.KnownTargets)
}

// withoutQuestions returns what a decision would be if these messages did not hold the call.
func withoutQuestions(decision policy.Decision, messages []string) policy.Decision {
	isOther := func(message string) bool { return !slices.Contains(messages, message) }
	if decision.Reason != policy.ApprovalRequired || slices.ContainsFunc(decision.Messages, isOther) {
		return decision
	}
	decision.Allow = true
	decision.Reason = policy.Allowed
	decision.Messages = nil
	return decision
}
