package gate

import (
	"context"
	"fmt"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// Reasons that the host gives, beside the library's.
const (
	ServerUnavailable policy.Reason = "server_unavailable"
	ServerDisabled    policy.Reason = "server_disabled"
	Busy              policy.Reason = "busy"
	AmbiguousName     policy.Reason = "ambiguous_name"
	InvalidRequest    policy.Reason = "invalid_request"
	TooLarge          policy.Reason = "too_large"
	NotGranted        policy.Reason = "not_granted"
	NoPolicy          policy.Reason = "no_policy"
	AuditUnavailable  policy.Reason = "audit_unavailable"

	// NotAvailable is all that a client hears about a hidden or unknown name.
	NotAvailable policy.Reason = "not_available"
)

// Faults for requests past a limit.
var (
	RequestTooLarge = Fault{TooLarge, fmt.Sprintf("the request is larger than the limit of %d MiB", MaxRequestBytes>>20)}
	RequestTooDeep  = Fault{TooLarge, "the request is " + policy.ErrTooDeep.Error()}
)

var (
	auditUnavailable = deny(AuditUnavailable, "the host can't write its audit log")
	unknownName      = deny(policy.NotInTable, "no row has this name")
	unavailable      = deny(ServerUnavailable, "the server is not running, or not answering; the host keeps trying")
	notConfigured    = deny(ServerDisabled, "it has a table, but mcp.json lacks it or has it disabled")
	ambiguous        = deny(AmbiguousName, "two servers expose this name: allow it on one only")
)

func deny(reason policy.Reason, message string) policy.Decision {
	return policy.Decision{Reason: reason, Messages: []string{message}}
}

// refuse tells a caller why only if the name is one that they may see.
func (c *call) refuse(ctx context.Context) Reply {
	if c.decision.Reason == policy.PolicyError {
		c.gate.opts.Log.Error().Msgf("call %s: %s", c.id, explain(c.decision))
	}
	if c.decision.Reason != AuditUnavailable && c.decision.Reason != NoPolicy && !c.visible(ctx) {
		return c.notFound()
	}
	reply := c.notice(audit.Denied, "host_denied", c.decision)
	if ctx.Err() != nil && c.decision.Reason == ServerUnavailable {
		reply.Outcome = audit.Cancelled // it was the caller who stopped waiting
	}
	return reply
}

func (c *call) visible(ctx context.Context) bool {
	listed := c.input
	listed.Phase, listed.Args = policy.List, nil
	return c.row != nil && c.unrouted == nil && c.rev.decide(ctx, &listed).Allow
}

func (c *call) notFound() Reply {
	revision, _ := c.rev.stamp()
	return Reply{Outcome: audit.Denied, Err: &wire.Error{
		Code:    wire.CodeInvalidParams,
		Message: c.signed("host_denied: " + string(NotAvailable)),
		Data:    wire.JSON(map[string]string{"reason": string(NotAvailable), "id": c.id, "revision": revision}),
	}}
}

// fail is for a request that the server got, where the host gives up on the answer.
func (c *call) fail(outcome audit.Outcome, message string) Reply {
	return c.notice(outcome, "host_failed", deny(policy.Reason(outcome), message))
}

// notice is a result in the host's own words, which a model can act on.
func (c *call) notice(outcome audit.Outcome, word string, why policy.Decision) Reply {
	revision, _ := c.rev.stamp()
	text := c.signed(word + ": " + untrusted.Shorten(untrusted.Reveal(c.gate.masker.Text(explain(why))), 4000))
	return Reply{
		Outcome: outcome,
		Result:  wire.JSON(untrusted.ToolResult{Content: []untrusted.Block{untrusted.TextBlock(text)}, IsError: new(true)}),
		Meta:    wire.Object{"mcpgate/reason": wire.JSON(why.Reason), "mcpgate/id": wire.JSON(c.id), "mcpgate/revision": wire.JSON(revision)},
	}
}

func (c *call) signed(text string) string {
	revision, _ := c.rev.stamp()
	return fmt.Sprintf("%s (id %s, revision %s)", text, c.id, revision)
}
