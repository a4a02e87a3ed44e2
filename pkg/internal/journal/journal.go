// Package journal turns decisions into audit records, without the values that must not be logged.
//
// It owns no state: the chain and its lock belong to the [audit.Log]. A [Journal] is safe for concurrent use.
package journal

import (
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// ErrUnavailable is the refusal of whatever could not be recorded, and so was not done.
var ErrUnavailable = policy.Refuse(policy.AuditUnavailable, "the host can't write its audit log")

// A Journal writes to one audit log.
type Journal struct {
	audit  *audit.Log
	masker credential.Masker
	log    zerolog.Logger
	claims []string
}

// New returns a journal that hides the masker's credentials, and of a caller's claims all but those given.
func New(auditLog *audit.Log, masker credential.Masker, log zerolog.Logger, claims ...string) *Journal {
	return &Journal{audit: auditLog, masker: masker, log: log, claims: claims}
}

// Write appends a record. Once it returns nil, the record outlives the process.
func (j *Journal) Write(record audit.Record) *policy.Refusal {
	return j.checked(j.audit.Write(record))
}

// WriteSynced appends a record that also outlives a power cut.
func (j *Journal) WriteSynced(record audit.Record) *policy.Refusal {
	return j.checked(j.audit.WriteSynced(record))
}

// Event records something other than a request, under the decider's policy.
func (j *Journal) Event(decider *policy.Decider, record audit.Record) *policy.Refusal {
	record.ID = audit.NewID()
	record.Phase = audit.Event
	Stamp(&record, decider)
	return j.Write(record)
}

// Note is [Journal.Event] for something that has happened whether or not it can be recorded.
func (j *Journal) Note(decider *policy.Decider, record audit.Record) {
	_ = j.Event(decider, record) // a failure is logged, and refuses the requests that follow
}

func (j *Journal) checked(err error) *policy.Refusal {
	if err == nil {
		return nil
	}
	j.log.Error().Err(err).Msg("can't write the audit log, so requests are refused")
	return ErrUnavailable
}

// Probe reports whether records can be written. A host that is out of rotation gets no calls,
// so after a failure it has to find out by itself that it can write again.
func (j *Journal) Probe(decider *policy.Decider) *policy.Refusal {
	if j.audit.Healthy() {
		return nil
	}
	return j.Event(decider, audit.Record{Event: audit.AuditRecoveredEvent})
}

// Loggable makes text from a client or a server fit for one line of a log.
func (j *Journal) Loggable(text string) string {
	const limit = 1000
	return untrusted.Line(untrusted.Shorten(WithoutSecrets(j.masker).Text(text), limit))
}

// Stamp names the decider's policy in a record.
func Stamp(record *audit.Record, decider *policy.Decider) {
	stamp := decider.Stamp()
	record.Revision = stamp.Revision
	record.PolicyDigest = stamp.Digest
	record.Baselines = stamp.Baselines
	record.BaselineDigests = stamp.BaselineDigests
}

// Conclude puts a verdict in a record, and beside it the host's refusal, which may be nil.
// Only constant messages go in, since a rule may quote arguments in any other.
func Conclude(record *audit.Record, verdict policy.Verdict, refusal *policy.Refusal) {
	decision := verdict.Decision(refusal)
	record.Decision = audit.Verdict(decision.Allow)
	record.Reason = string(decision.Reason)
	record.Layer = decision.Layer
	record.Risk = string(decision.Risk)
	record.ApprovedBy = decision.ApprovedBy
	record.Rules = nil
	record.Warnings = nil
	NameRules(record, verdict.RulesWith(refusal))
	if verdict.WarnFailure != "" {
		record.Warnings = append(record.Warnings, verdict.WarnFailure)
	}
	record.PolicyReason = ""
	if decision.Reason != verdict.Reason() {
		record.PolicyReason = string(verdict.Reason())
	}
}
