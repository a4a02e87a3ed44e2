package gate

import (
	"context"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// describe returns what the start and end records of a request share.
func (g *Gate) describe(r *ruling) *audit.Record {
	record := g.Journal.Describe(&r.input, r.target.Row)
	g.Journal.Identify(&record, r.User)
	record.ID = r.id
	record.TraceID = r.traceID
	record.Method = r.Method
	record.By = r.pass.ApprovedBy()
	journal.Stamp(&record, r.decider())
	return &record
}

// recordStart comes before forwarding: no record, no call. That of a call which can change something is synced to disk.
func (g *Gate) recordStart(ctx context.Context, r *ruling) (*audit.Record, *ending) {
	record := g.describe(r)
	record.Phase = audit.Start
	journal.Conclude(record, r.verdict, nil)

	write := g.Journal.WriteSynced
	if r.verdict.Obligations.Risk == policy.Read {
		write = g.Journal.Write
	}
	if unrecorded := write(*record); unrecorded != nil {
		return nil, g.refuse(ctx, r, unrecorded)
	}
	return record, nil
}

// recordEnd returns the client's reply and its record. It withholds a reply that it can't record.
func (g *Gate) recordEnd(end *ending) (Reply, *audit.Record) {
	record := end.start // the log has its copy already, so this one can become the end record
	if record == nil {
		record = g.describe(end.ruling)
	}
	record.Phase = audit.End
	record.Outcome = end.reply.Outcome
	record.ResultBytes = end.resultBytes
	record.ResultFound = mostOf(end.resultFound, end.replaced.Counts())
	record.Shadow = end.question.ForRecord()
	record.DurationMS = float64(time.Since(end.began).Microseconds()) / 1000
	journal.Conclude(record, end.verdict, end.refusal)
	journal.NameRules(record, end.withheldBy)

	reply := end.reply
	unrecorded := g.Journal.Write(*record)
	end.question.Close(end.decider(), record, end.start != nil)
	switch wasSent := end.start != nil && end.refusal == nil; {
	case unrecorded != nil && wasSent:
		why := policy.Refuse(policy.AuditUnavailable, "the server got the call, but the host can't record its answer")
		reply = g.notice(end.ruling, audit.Unknown, Failed, why.Decision())
	case unrecorded != nil:
		reply = g.notice(end.ruling, audit.Denied, Denied, unrecorded.Decision())
	}
	reply.ID = end.id
	return reply, record
}
