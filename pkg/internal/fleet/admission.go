package fleet

import (
	"cmp"
	"errors"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// SwitchedOff is the refusal of a server that its user has turned off.
var SwitchedOff = policy.Refuse(policy.ServerDisabled, "the user has turned it off: mcpgate servers enable turns it on")

// Admit asks whether a server of a plan may run for a user, and records the answer when it is a new one.
// A server whose admission can't be recorded is not admitted.
func (f *Fleet) Admit(plan *Plan, user policy.User, name, version string) policy.Decision {
	server := plan.Server(name)
	in := server.ConnectInput(user, version)
	verdict := plan.Decider.Decide(f.tasks.Context(), in)
	var refusal *policy.Refusal
	if f.opts.SwitchedOff(user.ID, name) {
		refusal = SwitchedOff
	}
	decision := verdict.Decision(refusal)
	if shortfall := server.Confinement.Shortfall; decision.Reason == policy.SandboxUnavailable && shortfall != nil {
		decision.Messages = append(decision.Messages, shortfall.Error())
	}

	key, digest := slot{name, user.ID}, plan.Decider.Stamp().Digest
	last := f.roster.lastAdmission(key)
	isRecorded := last.policyDigest == digest && last.launch == server.launch && last.decision.Reason == decision.Reason
	if !plan.Decider.IsComplete() || isRecorded {
		return decision
	}

	record := f.opts.Journal.Describe(in, nil)
	journal.Conclude(&record, verdict, refusal)
	record.Event = audit.ServerAdmittedEvent
	if !decision.Allow {
		record.Event = audit.ServerRefusedEvent
		f.opts.Log.Warn().Str("server", name).Str("reason", f.opts.Journal.Loggable(decision.String())).Msg("not started")
	}
	if unrecorded := f.opts.Journal.Event(plan.Decider, record); unrecorded != nil {
		return verdict.Decision(cmp.Or(refusal, unrecorded))
	}
	f.roster.noteAdmission(key, admission{digest, server.launch, decision})
	f.opts.StatusChanged()
	return decision
}

// admitStart lets an instance start, or go on once it has reported its version, if any of its users is admitted.
func (f *Fleet) admitStart(running *instance, version string) error {
	plan := f.Plan()
	server := plan.Server(running.owner.server)
	if server == nil || server.launch != running.server.launch {
		return upstream.ErrStopped
	}
	refusal := upstream.ErrStopped
	for _, user := range f.roster.usersOf(running) {
		decision := f.Admit(plan, user, running.owner.server, version)
		if decision.Allow {
			running.refusedBy.Store(nil)
			return nil
		}
		refusal = errors.New(decision.String())
		if version != "" && decision.Reason != policy.PolicyError && decision.Reason != policy.AuditUnavailable {
			running.refusedBy.Store(plan.Decider)
			refusal = upstream.RefusedError{Reason: refusal}
		}
	}
	return refusal
}
