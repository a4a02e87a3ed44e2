package serve

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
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
	serve     func(r *request, ctx context.Context) Answer
	gated     bool // the gate records it, even if it is malformed
	cacheable bool
}

// methods is all that the host serves.
var methods = map[string]method{
	"initialize":            {eras: legacy, serve: (*request).initialize},
	"ping":                  {eras: legacy, serve: func(*request, context.Context) Answer { return result(struct{}{}) }},
	"server/discover":       {eras: modern, serve: (*request).discover, cacheable: true},
	"subscriptions/listen":  {eras: modern, serve: (*request).listen},
	"logging/setLevel":      {eras: legacy, serve: (*request).setLevel},
	"resources/unsubscribe": {eras: legacy, serve: (*request).unsubscribe},

	catalog.ListTools:     {eras: legacy | modern, serve: list("tools"), cacheable: true},
	catalog.ListPrompts:   {eras: legacy | modern, serve: list("prompts"), cacheable: true},
	catalog.ListResources: {eras: legacy | modern, serve: list("resources"), cacheable: true},
	catalog.ListTemplates: {eras: legacy | modern, serve: list("resourceTemplates"), cacheable: true},

	gate.CallTool:     {eras: legacy | modern, serve: (*request).call, gated: true},
	gate.GetPrompt:    {eras: legacy | modern, serve: (*request).call, gated: true},
	gate.ReadResource: {eras: legacy | modern, serve: (*request).call, gated: true, cacheable: true},
	gate.Complete:     {eras: legacy | modern, serve: (*request).call, gated: true},
	gate.Subscribe:    {eras: legacy, serve: (*request).subscribe, gated: true},
}

func result[T any](value T) Answer { return Answer{Result: wire.JSON(value)} }

func failure(code int64, message string) Answer {
	return Answer{Err: &wire.Error{Code: code, Message: message}}
}

func (r *request) dispatch(ctx context.Context) *wire.Message {
	m, known := methods[r.message.Method]
	r.protocolErr = cmp.Or(r.protocolErr, r.identifyClient())
	r.user.Client = r.client.name
	var reply Answer
	switch {
	case m.gated && r.fault.exists():
		reply = m.serve(r, ctx)
	case r.fault.kind == faultNotJSON:
		reply = failure(jsonrpc.CodeParseError, r.fault.text())
	case r.fault.exists():
		reply = failure(jsonrpc.CodeInvalidRequest, r.fault.text())
	case r.protocolErr != nil:
		reply.Err = r.protocolErr
		if m.gated {
			r.fault = invalid(r.protocolErr.Message)
			m.serve(r, ctx) // for its record; the client needs the protocol's own error
		}
	case !known || m.eras&r.client.era() == 0:
		reply = failure(jsonrpc.CodeMethodNotFound, "host_denied: the host does not serve "+untrusted.Shorten(r.message.Method, 100))
	default:
		reply = m.serve(r, ctx)
		reply.Err = cmp.Or(r.protocolErr, reply.Err) // only the gate knows which headers a tool has
	}
	if reply.Err != nil {
		return &wire.Message{ID: r.message.ID, Error: reply.Err}
	}
	return &wire.Message{ID: r.message.ID, Result: r.complete(reply, m.cacheable)}
}

// complete adds what the client's era expects of every result.
func (r *request) complete(reply Answer, cacheable bool) jsontext.Value {
	added, meta := wire.Object{}, wire.Object{}
	maps.Copy(meta, reply.Meta)
	if r.client.era() == modern {
		added["resultType"] = wire.JSON("complete")
		meta[mcp.MetaKeyServerInfo] = wire.JSON(wire.Host(r.version))
		if reply.NeedsInput {
			added["resultType"] = wire.JSON("input_required")
		} else if cacheable {
			// It depends on who asks and on the policy, so no cache may keep it.
			added["ttlMs"] = wire.JSON(0)
			added["cacheScope"] = wire.JSON("private")
		}
	}
	if len(meta) > 0 {
		added["_meta"] = wire.JSON(meta)
	}
	return wire.Extend(reply.Result, added)
}

// list serves one of the lists, whose result has this member.
func list(member string) func(*request, context.Context) Answer {
	return func(r *request, ctx context.Context) Answer {
		if r.params.Cursor != "" {
			return failure(jsonrpc.CodeInvalidParams, "the list has one page, so no cursor is valid")
		}
		entries, _ := r.host.Catalog.List(ctx, r.user, r.message.Method) // on an error the list is empty, and the catalog logs why
		shown := []jsontext.Value{}
		for _, entry := range entries {
			if entry.Allow {
				shown = append(shown, entry.Definition)
			}
		}
		return result(map[string][]jsontext.Value{member: shown})
	}
}

func (r *request) call(ctx context.Context) Answer { return r.do(ctx, r.forGate(ctx)) }

func (r *request) do(ctx context.Context, call *gate.Request) Answer {
	if call.InputResponses[pageQuestion] != nil {
		return render(call, r.doAfterPage(ctx, call), r.client.era())
	}
	reply := r.host.Gate.Do(ctx, call)
	if hasPage(reply) && r.elicitsPages(call) {
		return r.elicitPage(reply)
	}
	return render(call, reply, r.client.era())
}

// forGate takes from a request only what its method has.
func (r *request) forGate(ctx context.Context) *gate.Request {
	p := r.params
	call := &gate.Request{Method: r.message.Method, User: r.user, Name: p.URI, Client: r.clientCallbacks(ctx), Fault: r.fault.refusal}
	call.Traceparent = cmp.Or(p.Meta.String("traceparent"), r.header.Get("Traceparent"))
	if r.header != nil && r.client.era() == modern {
		call.CheckAgainstSchema = r.checkMirrors
	}
	switch call.Method {
	case gate.CallTool, gate.GetPrompt:
		call.Name = p.Name
		call.Args = p.Arguments
		call.WriteKey = p.Meta["mcpgate/write_key"]
	case gate.Complete:
		call.Completion = &gate.Completion{OfPrompt: p.Ref.Type == "ref/prompt", Argument: p.Argument.Name, Typed: p.Argument.Value, Known: p.Context.Arguments}
		call.Name = p.Ref.URI
		if call.Completion.OfPrompt {
			call.Name = p.Ref.Name
		}
		return call
	}
	if r.client.era() == modern {
		call.InputResponses = p.InputResponses
		call.RequestState = p.RequestState
	}
	return call
}

func (r *request) clientCallbacks(ctx context.Context) relay.Client {
	client := relay.Client{ID: r.id, Capabilities: r.client.capabilities}
	if r.client.era() == legacy {
		client.Ask = r.ask
		client.OpensPages = true
		client.OnlyObjects = true
	}
	if slices.Contains(relay.LogLevels, r.client.logLevel) {
		client.LogLevel = r.client.logLevel
		client.Log = func(params wire.Object) { r.notify(ctx, "notifications/message", wire.JSON(params)) }
	}
	if token := r.params.Meta["progressToken"]; token.Kind() == '"' || token.Kind() == '0' {
		client.Progress = func(report relay.Progress) {
			r.notify(ctx, "notifications/progress", wire.Extend(wire.JSON(report), wire.Object{"progressToken": token}))
		}
	}
	return client
}

func (r *request) setLevel(context.Context) Answer {
	if !slices.Contains(relay.LogLevels, r.params.Level) {
		return failure(jsonrpc.CodeInvalidParams, "level must be one of "+strings.Join(relay.LogLevels, ", "))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handshake.logLevel = r.params.Level
	return result(struct{}{})
}
