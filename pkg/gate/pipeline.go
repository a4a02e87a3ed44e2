package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A call is one request on its way through the pipeline.
type call struct {
	*Request
	gate  *Gate
	rev   *revision // the one policy that this request sees
	id    string
	began time.Time

	subject                     // set by resolve
	decision    policy.Decision // the policy's, until a later step refuses
	started     bool            // the start record is written
	resultBytes int
}

// Do takes a request through the pipeline. Whatever becomes of it, it leaves one end record.
func (g *Gate) Do(ctx context.Context, request *Request) (reply Reply) {
	c := &call{Request: request, gate: g, rev: g.current(ctx), id: audit.NewID(), began: time.Now()}
	defer func() {
		if fault := recover(); fault != nil {
			g.opts.Log.Error().Msgf("a bug in mcpgate, at call %s: %v\n%s", c.id, fault, debug.Stack())
			reply = c.fail(audit.Unknown, "the host failed; the server may have acted")
		}
		reply = c.recordEnd(reply)
	}()
	reply, err := c.run(ctx)
	if errors.Is(err, upstream.ErrSessionLost) {
		// The server didn't run it. Its catalog may differ after the new handshake, so all is checked again.
		reply, _ = c.run(ctx)
	}
	return reply
}

// run is the pipeline. The error is the server's, and only says whether to run it again.
func (c *call) run(ctx context.Context) (Reply, error) {
	c.resolve(ctx)
	for _, step := range []func(context.Context){c.decide, c.validate, c.recordStart} {
		if step(ctx); !c.decision.Allow {
			return c.refuse(ctx), nil
		}
	}
	result, err := c.forward(ctx)
	if err != nil {
		return c.unanswered(ctx, err), err
	}
	return c.clean(result), nil
}

func (c *call) decide(ctx context.Context) {
	var fault *Fault
	c.input.Args, fault = c.parseArgs()
	if fault != nil {
		c.input.Phase = policy.List // without arguments, all that can be asked is whether the name is visible
	}
	c.decision = c.gate.judge(ctx, c.rev, &c.subject)
	if fault != nil && c.decision.Allow {
		c.overrule(fault.Reason, "%s", fault.Message)
	}
}

func (c *call) parseArgs() (policy.Object, *Fault) {
	if len(c.Args) == 0 || c.Args.Kind() == 'n' {
		c.Args = jsontext.Value("{}")
	}
	if c.Fault != nil {
		return nil, c.Fault
	}
	if len(c.Args) > MaxRequestBytes {
		return nil, &RequestTooLarge
	}
	args, err := policy.ParseObject(c.Args)
	if errors.Is(err, policy.ErrTooDeep) {
		return nil, &RequestTooDeep
	} else if err != nil {
		return nil, &Fault{policy.InvalidArgs, "arguments: " + err.Error()}
	}
	return args, nil
}

func (c *call) validate(context.Context) {
	if err := c.row.Schema.Validate(c.input.Args); err != nil {
		c.overrule(policy.InvalidArgs, "%v", err)
	}
}

// overrule refuses what the policy allowed.
func (c *call) overrule(reason policy.Reason, format string, args ...any) {
	c.decision.Allow, c.decision.Reason, c.decision.Messages = false, reason, []string{fmt.Sprintf(format, args...)}
}
