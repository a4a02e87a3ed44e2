package gate

import (
	"context"
	"time"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
)

// recordStart comes before forwarding: no record, no call.
func (c *call) recordStart(context.Context) error {
	if c.started {
		return nil
	}
	write := c.gate.opts.Audit.WriteSynced
	if c.decision.Risk == policy.Read {
		write = c.gate.opts.Audit.Write
	}
	if c.started = c.gate.logged(write(c.record(audit.Start))) == nil; !c.started {
		return c.overrule(AuditUnavailable, "%s", auditUnavailable.Messages[0])
	}
	return nil
}

// recordEnd withholds a reply that it can't record.
func (c *call) recordEnd(reply Reply) Reply {
	record := c.record(audit.End)
	record.Outcome, record.ResultBytes = reply.Outcome, c.resultBytes
	record.DurationMS = float64(time.Since(c.began).Microseconds()) / 1000
	if c.gate.logged(c.gate.opts.Audit.Write(record)) != nil {
		if !c.started || reply.Outcome == audit.Denied {
			reply = c.notice(audit.Denied, "host_denied", auditUnavailable)
		} else {
			reply = c.notice(audit.Unknown, "host_failed", deny(AuditUnavailable, "the server got the call, but the host can't record its answer"))
		}
	}
	if c.observed != nil {
		c.observed(&record)
	}
	reply.ID = c.id
	return reply
}

func (c *call) record(phase string) audit.Record {
	if c.described.ID == "" {
		c.described = audit.Record{ID: c.id, Method: c.Method, By: c.approver, TraceID: c.traceID}
		c.described.Revision, c.described.PolicyDigest = c.rev.stamp()
		c.gate.describe(&c.described, &c.input, c.decision, c.row)
	}
	record := c.described
	record.Phase, record.Decision, record.Reason = phase, audit.Verdict(c.decision.Allow), string(c.decision.Reason)
	return record
}

func (g *Gate) event(rev *revision, record audit.Record) error {
	record.ID, record.Phase = audit.NewID(), audit.Event
	record.Revision, record.PolicyDigest = rev.stamp()
	return g.logged(g.opts.Audit.Write(record))
}

func (g *Gate) logged(auditErr error) error {
	if auditErr != nil {
		g.opts.Log.Error().Msg("can't write the audit log, so requests are refused: " + auditErr.Error())
	}
	return auditErr
}
