package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/upstream"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// forward sends the very name and bytes that policy saw.
func (c *call) forward(ctx context.Context) (jsontext.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.row.Timeout))
	defer cancel()
	outgoing := &upstream.Call{Method: c.Method, Params: upstream.Params{Name: c.name, Arguments: c.Args}, Limit: c.row.MaxResultBytes}
	if c.Progress != nil {
		outgoing.Progress = c.relayProgress
	}
	result, err := c.offer.Call(ctx, outgoing)
	c.resultBytes = len(result)
	return result, err
}

func (c *call) cleaner() untrusted.Cleaner {
	return untrusted.Cleaner{Source: c.dotted(), Masker: c.gate.masker, Plain: !*c.row.Wrap}
}

func (c *call) relayProgress(params wire.Object) {
	var report Progress
	if json.Unmarshal(wire.JSON(params), &report, wire.Lenient) != nil {
		return
	}
	if report.Message != "" {
		report.Message = c.cleaner().Text(report.Message)
	}
	c.Progress(report)
}

func (c *call) clean(raw jsontext.Value) Reply {
	result, err := c.cleaner().ToolResult(raw, c.Legacy)
	if err != nil {
		return c.fail(audit.Failed, "the server's result is malformed")
	}
	if result.ResultType != "" && result.ResultType != "complete" {
		return c.fail(audit.Failed, "the server asks for more input, which the host does not pass on")
	}
	reply := Reply{Outcome: audit.OK, Meta: result.Meta}
	if result.Failed() {
		reply.Outcome = audit.Failed
	}
	result.Meta, result.ResultType = nil, ""
	reply.Result = wire.JSON(result)
	return reply
}

// unanswered is the reply when forwarding gave no result.
func (c *call) unanswered(ctx context.Context, err error) Reply {
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		cleaned := c.cleaner().Error(failure)
		if -32099 <= cleaned.Code && cleaned.Code <= -32020 {
			cleaned.Code = wire.CodeInternal // these are about the host's own connection, and would mislead the client
		}
		return Reply{Outcome: audit.Failed, Err: cleaned}
	}
	switch {
	case errors.Is(err, upstream.ErrNotSent), errors.Is(err, upstream.ErrSessionLost):
		c.overrule(ServerUnavailable, "the server could not be reached")
		return c.refuse(ctx)
	case ctx.Err() != nil:
		return c.fail(audit.Cancelled, "the call was cancelled; the server may have acted")
	case errors.Is(err, context.DeadlineExceeded):
		return c.fail(audit.Timeout, fmt.Sprintf("no answer within the limit of %v; the server may have acted", time.Duration(c.row.Timeout)))
	case errors.Is(err, upstream.ErrTooLarge):
		return c.fail(audit.TooLarge, fmt.Sprintf("the result is larger than the limit of %d bytes (max_result_bytes); ask for less", c.row.MaxResultBytes))
	case errors.Is(err, upstream.ErrMalformed), errors.Is(err, upstream.ErrRejected):
		return c.fail(audit.Failed, err.Error())
	}
	c.gate.opts.Log.Warn().Str("server", c.server).Msgf("call %s was lost: %s", c.id, c.gate.loggable(err.Error()))
	return c.fail(audit.Unknown, "the server was lost before it answered, and may have acted; check before you repeat the call")
}
