package upstream

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

// Errors of [Offer.Call]. Beside these it returns the server's own [wire.Error],
// and the context's. With any other error, the server may have acted.
var (
	ErrNotSent     = errors.New("the request was not sent")
	ErrSessionLost = errors.New("the server has forgotten the session") // and so did not run the request
	ErrTooLarge    = errors.New("the reply is too large")
	ErrMalformed   = errors.New("the reply is malformed")
	ErrRejected    = errors.New("the server turned the request away")
)

// A notSentError is [ErrNotSent] in the words of its cause.
type notSentError struct{ error }

func (e notSentError) Unwrap() []error { return []error{ErrNotSent, e.error} }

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
	// Ask, if set, answers a request that the server makes during the call. It runs on a goroutine of its own.
	Ask func(request *wire.Message) *wire.Message
	// Caller tells clients apart. On stdio and SSE a server doesn't say which call its request
	// or log message is about, so those pass only while all calls in flight have one caller.
	Caller string
}

// Params are all that a server is sent. Nothing else of a client's request passes.
type Params struct {
	Name           string         `json:"name,omitzero"`
	Arguments      jsontext.Value `json:"arguments,omitzero"`
	URI            string         `json:"uri,omitzero"`
	Ref            jsontext.Value `json:"ref,omitzero"`
	Argument       jsontext.Value `json:"argument,omitzero"`
	Context        jsontext.Value `json:"context,omitzero"`
	InputResponses wire.Object    `json:"inputResponses,omitzero"`
	RequestState   string         `json:"requestState,omitzero"`
	Level          string         `json:"level,omitzero"`
	Cursor         string         `json:"cursor,omitzero"`
	Meta           wire.Object    `json:"_meta,omitempty"`

	Notifications *subscriptions `json:"notifications,omitzero"`
}

// Modern reports whether the server speaks 2026-07-28. It must be up.
func (o *Offer) Modern() bool { return o.link.peer.modern() }

// Call sends a request once, and returns its result. If ctx ends first, the server is told.
func (o *Offer) Call(ctx context.Context, call *Call) (jsontext.Value, error) {
	if !o.link.enter() {
		return nil, ErrNotSent
	}
	defer o.link.calls.Done()
	exchange := o.link.newExchange(call)
	exchange.caused = true
	if call.Method == "tools/call" && o.link.peer.modern() {
		exchange.mirrored = o.Tools[call.Params.Name].mirrored
	}
	return o.link.run(ctx, exchange)
}
