package serve

import (
	"context"
	"maps"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// An era is the protocol revisions that have a method.
type era int

const (
	legacy era = 1 << iota
	modern
)

// A method answers with a result, which is a JSON object without _meta, or with an error.
type method struct {
	eras      era
	serve     func(r *request, ctx context.Context) gate.Reply
	gated     bool // the gate records it, even if it is malformed
	cacheable bool
}

// methods is all that the host serves.
var methods = map[string]method{
	"initialize":           {eras: legacy, serve: (*request).initialize},
	"ping":                 {eras: legacy, serve: func(*request, context.Context) gate.Reply { return result(struct{}{}) }},
	"server/discover":      {eras: modern, serve: (*request).discover, cacheable: true},
	"subscriptions/listen": {eras: modern, serve: (*request).listen},
	"tools/list":           {eras: legacy | modern, serve: (*request).listTools, cacheable: true},
	gate.CallTool:          {eras: legacy | modern, serve: (*request).call, gated: true},
}

func result[T any](value T) gate.Reply { return gate.Reply{Result: wire.JSON(value)} }

func failure(code int64, message string) gate.Reply {
	return gate.Reply{Err: &wire.Error{Code: code, Message: message}}
}

func (r *request) dispatch(ctx context.Context) *wire.Message {
	m, known := methods[r.message.Method]
	misfit := r.greet()
	var reply gate.Reply
	switch {
	case m.gated && (r.fault != nil || misfit == nil):
		reply = m.serve(r, ctx)
	case r.fault == &notJSON:
		reply = failure(wire.CodeParse, "host_denied: "+string(r.fault.Reason)+": "+r.fault.Message)
	case r.fault != nil:
		reply = failure(wire.CodeInvalidRequest, "host_denied: "+string(r.fault.Reason)+": "+r.fault.Message)
	case misfit != nil:
		if reply.Err = misfit; m.gated {
			r.fault = &gate.Fault{Reason: gate.InvalidRequest, Message: misfit.Message}
			m.serve(r, ctx) // for its record; the client needs the protocol's own error
		}
	case !known || m.eras&r.client.era() == 0:
		reply = failure(wire.CodeNoSuchMethod, "host_denied: the host does not serve "+untrusted.Shorten(r.message.Method, 100))
	default:
		reply = m.serve(r, ctx)
	}
	if reply.Err != nil {
		return &wire.Message{ID: r.message.ID, Error: reply.Err}
	}
	return &wire.Message{ID: r.message.ID, Result: r.complete(reply, m.cacheable)}
}

// complete adds what the client's era expects of every result.
func (r *request) complete(reply gate.Reply, cacheable bool) jsontext.Value {
	added, meta := wire.Object{}, wire.Object{}
	maps.Copy(meta, reply.Meta)
	if r.client.era() == modern {
		added["resultType"], meta[mcp.MetaKeyServerInfo] = wire.JSON("complete"), wire.JSON(r.implementation())
		if cacheable {
			// It depends on who asks and on the policy, so no cache may keep it.
			added["ttlMs"], added["cacheScope"] = wire.JSON(0), wire.JSON("private")
		}
	}
	if len(meta) > 0 {
		added["_meta"] = wire.JSON(meta)
	}
	return wire.Extend(reply.Result, added)
}

func (r *request) listTools(ctx context.Context) gate.Reply {
	if r.params.Cursor != "" {
		return failure(wire.CodeInvalidParams, "the list has one page, so no cursor is valid")
	}
	entries, _ := r.gate.List(ctx, r.user) // doubt gives an empty list, and the gate logs why
	tools := []jsontext.Value{}
	for _, entry := range entries {
		if entry.Allow {
			tools = append(tools, entry.Definition)
		}
	}
	return result(map[string][]jsontext.Value{"tools": tools})
}

func (r *request) call(ctx context.Context) gate.Reply {
	call := &gate.Request{
		Method: r.message.Method, User: r.user, Name: r.params.Name, Args: r.params.Arguments,
		Legacy: r.client.era() == legacy, Fault: r.fault,
	}
	if token := r.params.Meta["progressToken"]; token.Kind() == '"' || token.Kind() == '0' {
		call.Progress = func(report gate.Progress) {
			r.notify(ctx, "notifications/progress", wire.Extend(wire.JSON(report), wire.Object{"progressToken": token}))
		}
	}
	return r.gate.Do(ctx, call)
}
