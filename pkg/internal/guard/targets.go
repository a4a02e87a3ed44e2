package guard

import (
	"context"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
)

// A person can vouch only for what they can read through.
const (
	maxOfferedTargets = 10
	maxTargetBytes    = 256
)

// rememberable returns the unknown targets that a person is offered. One that holds a secret is never stored.
func (g *Guard) rememberable(unknown []string) (offered []string) {
	cleaner := journal.WithoutSecrets(g.masker)
	for _, target := range unknown {
		isReadable := len(target) <= maxTargetBytes && !strings.ContainsFunc(target, func(r rune) bool { return !unicode.IsPrint(r) })
		if isReadable && cleaner.Text(target) == target && len(offered) < maxOfferedTargets {
			offered = append(offered, target)
		}
	}
	return offered
}

// RememberTargets makes the targets that a person was offered known for the call's user. It is recorded before it
// takes effect. The record has no values: it names the call, whose own record has them if its row logs them.
func (g *Guard) RememberTargets(ctx context.Context, decider *policy.Decider, approval state.Approval, by string) error {
	if len(approval.Targets) == 0 {
		return nil
	}
	unrecorded := g.journal.Event(decider, audit.Record{
		Event: audit.TargetsRememberedEvent, Call: approval.ID, User: approval.User, Server: approval.Server,
		By: by, Detail: strconv.Itoa(len(approval.Targets)),
	})
	if unrecorded != nil {
		return unrecorded
	}
	return g.store.RememberTargets(ctx, approval.User, approval.Server, by, approval.Targets)
}

// ForgetTargets makes remembered targets unknown again. That only narrows, so it is done even if it can't be recorded.
func (g *Guard) ForgetTargets(ctx context.Context, decider *policy.Decider, user, server, by string, targets []string) error {
	if err := g.store.ForgetTargets(ctx, user, server, targets); err != nil {
		return err
	}
	g.journal.Note(decider, audit.Record{Event: audit.TargetsForgottenEvent, User: user, Server: server, By: by, Detail: strconv.Itoa(len(targets))})
	return nil
}
