package upstream

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Call is one request to a server.
type Call struct {
	Method string
	Params Params
	Limit  int // bytes of result

	// Progress, if set, gets the params of each progress notification, in
	// order and before the call returns.
	Progress func(params wire.Object)
	// Log is the same for the server's log messages.
	Log func(params wire.Object)
	// Ask, if set, answers a request that the server makes during the call. It runs on a
	// goroutine of its own, and may outlast the call: ctx says for how long the answer is wanted.
	Ask func(ctx context.Context, request *wire.Message) *wire.Message
	// Caller tells clients apart. Where a server doesn't say which call its request or
	// log message is about, those pass only while all calls in flight have one caller.
	Caller string

	// A server without a session is told with each call what it may ask for, and how much it should log.
	Grants   func() []string
	LogLevel string
}

// Params are all that a server is sent. Nothing else of a client's request passes.
type Params struct {
	Name           string         `json:"name,omitzero"`
	Arguments      jsontext.Value `json:"-"` // valid JSON, or nil
	URI            string         `json:"uri,omitzero"`
	Ref            jsontext.Value `json:"ref,omitzero"`
	Argument       jsontext.Value `json:"argument,omitzero"`
	Context        jsontext.Value `json:"context,omitzero"`
	InputResponses wire.Object    `json:"inputResponses,omitzero"`
	RequestState   string         `json:"requestState,omitzero"`
	Level          string         `json:"level,omitzero"`
	Cursor         *string        `json:"cursor,omitzero"` // "" is a cursor too
	Meta           wire.Object    `json:"_meta,omitempty"`

	Notifications *subscriptions `json:"notifications,omitzero"`
}

// encode passes the arguments on as they are. They may be large, and have been parsed already.
func (p Params) encode() jsontext.Value {
	if p.Arguments == nil {
		return wire.JSON(p)
	}
	return wire.Extend(wire.JSON(p), wire.Object{"arguments": p.Arguments})
}

// adaptToRevision fits a call to the revision that the server speaks.
func (o *Offer) adaptToRevision(call Call) *Call {
	var grants []string
	if o.link.peer.modern() && call.Grants != nil {
		grants = call.Grants()
		call.Params.Meta = wire.Object{mcp.MetaKeyClientCapabilities: Capabilities(grants)}
		if call.Log != nil {
			call.Params.Meta[mcp.MetaKeyLogLevel] = wire.JSON(call.LogLevel) //nolint:staticcheck // logging is deprecated, but still part of the protocol
		}
	}
	// Only a server that could have asked is given answers.
	if !o.link.peer.modern() || grants == nil && call.Params.RequestState == "" {
		call.Params.InputResponses = nil
		call.Params.RequestState = ""
	}
	return &call
}

// Call sends a request once, and returns its result. If ctx ends first, the server is told.
// [DeliveryOf] tells from the error whether the server may have acted.
func (o *Offer) Call(ctx context.Context, call *Call) (jsontext.Value, error) {
	exchange := o.link.newExchange(o.adaptToRevision(*call))
	exchange.fromClient = true
	exchange.ctx = ctx
	if !o.link.enter(exchange) {
		return nil, ErrNotSent
	}
	defer o.link.leave()
	defer o.link.settle(exchange)
	if call.Method == wire.CallTool && o.link.peer.modern() {
		exchange.mirrored = o.Tools[call.Params.Name].mirrored
	}
	return o.link.run(ctx, exchange)
}
