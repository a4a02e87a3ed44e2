package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/state"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A call is one request on its way through the pipeline.
type call struct {
	Request
	gate  *Gate
	rev   *revision // the one policy that this request sees
	id    string
	began time.Time

	subject
	decision policy.Decision // the policy's, until a later step refuses
	answer   *Reply          // set by a step that answers in the server's place

	resumed     carried // from the round before, if the client repeats a request
	key         *state.WriteKey
	approver    string // who approved this call
	approved    string // the binding that they approved
	prepaid     bool   // an earlier round took its place in the rate
	reserved    bool
	started     bool         // the start record is written
	described   audit.Record // what its start and end records share
	resultBytes int
	traceID     string
	observed    func(*audit.Record)
}

// Do takes a request through the pipeline. Whatever becomes of it, it leaves one end record.
func (g *Gate) Do(ctx context.Context, request *Request) (reply Reply) {
	g.busy.RLock()
	defer g.busy.RUnlock()
	c := &call{gate: g, id: audit.NewID(), began: time.Now()}
	defer g.visit(request.User)()
	if g.opts.Observer != nil {
		c.traceID, c.observed = g.opts.Observer.Begin(request)
	}
	defer func() {
		if fault := recover(); fault != nil {
			g.opts.Log.Error().Msgf("a bug in mcpgate, at call %s: %v\n%s", c.id, fault, debug.Stack())
			reply = c.fail(audit.Unknown, "the host failed; the server may have acted")
		}
		c.settleKey(reply)
		reply = c.recordEnd(reply)
	}()
	c.rev = g.current(ctx)
	for lost := false; ; {
		c.Request, c.described = *request, audit.Record{}
		reply, err := c.run(ctx)
		switch {
		case errors.Is(err, errJustApproved):
			c.rev = g.current(ctx) // a person may take minutes
		case errors.Is(err, upstream.ErrSessionLost) && !lost:
			lost = true // the server didn't run it, but may have another catalog now
		default:
			return reply
		}
	}
}

// run is the pipeline. The error only says whether to run it again.
func (c *call) run(ctx context.Context) (Reply, error) {
	c.resolve(ctx)
	for _, step := range []func(*call, context.Context) error{
		(*call).decide, (*call).validate, (*call).replay, (*call).approve, (*call).reserve, (*call).recordStart,
	} {
		switch err := step(c, ctx); {
		case errors.Is(err, errJustApproved):
			return Reply{}, err
		case c.answer != nil:
			return *c.answer, nil
		case err != nil:
			return c.refuse(ctx), err
		}
	}
	result, err := c.forward(ctx)
	if err != nil {
		return c.unanswered(ctx, err), err
	}
	return c.clean(ctx, result), nil
}

// errRefused stops the pipeline. The call's decision says why.
var errRefused = errors.New("refused")

// overrule refuses what the policy has not.
func (c *call) overrule(reason policy.Reason, format string, args ...any) error {
	c.decision.Allow, c.decision.Reason, c.decision.Messages = false, reason, []string{fmt.Sprintf(format, args...)}
	return errRefused
}

func (c *call) stateFault(err error) *Fault {
	c.gate.opts.Log.Error().Msgf("call %s: %s", c.id, c.gate.loggable(err.Error()))
	return &Fault{StateUnavailable, "this call needs the host's database, which is failing"}
}

func (c *call) stateFailed(err error) error {
	fault := c.stateFault(err)
	return c.overrule(fault.Reason, "%s", fault.Message)
}
