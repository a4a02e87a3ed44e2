// Package serve shows a gate to clients as one MCP server, of either protocol era.
//
// A transport turns bytes into frames and hands them to a session. The session
// sends a closed set of methods to the gate, with payloads as raw JSON, and
// refuses the rest. The SDK's server is not used for this: it turns malformed
// calls away before they can be recorded, and rounds large numbers.
package serve

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/identity"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// How many requests one session may have in flight.
const maxInFlight = 256

// A sender delivers one message to the client.
type sender func(ctx context.Context, frame []byte) error

// A session is what the host knows about one client. It is safe for concurrent use.
type session struct {
	id      string
	gate    *gate.Gate
	version string                          // of the host
	ctx     context.Context                 // ends with the session
	push    sender                          // for what no request has caused
	caller  atomic.Pointer[identity.Caller] // as of the latest request; nil unless the session outlives tokens

	mu         sync.Mutex
	hello      *hello // from initialize
	inFlight   map[string]context.CancelCauseFunc
	asked      map[string]chan *wire.Message // the host's own requests, by id
	subscribed map[string]context.CancelFunc // by URI
}

func newSession(ctx context.Context, g *gate.Gate, version string, push sender) *session {
	return &session{
		id: rand.Text(), gate: g, version: version, ctx: ctx, push: push,
		inFlight: map[string]context.CancelCauseFunc{}, asked: map[string]chan *wire.Message{}, subscribed: map[string]context.CancelFunc{},
	}
}

// A request is one message that is owed an answer.
type request struct {
	*session
	message *wire.Message
	params  params
	user    policy.User
	send    sender      // for what comes before the answer
	fault   *gate.Fault // why it must be refused
	client  hello       // set by greet
	header  http.Header // nil on stdio
	misfit  *wire.Error // why it breaks the rules of its era
}

// params has the members of all methods that are served.
type params struct {
	Name            string         `json:"name"`
	Arguments       jsontext.Value `json:"arguments"`
	Cursor          string         `json:"cursor"`
	Meta            wire.Object    `json:"_meta"`
	RequestID       jsontext.Value `json:"requestId"`
	ProtocolVersion string         `json:"protocolVersion"`
	Capabilities    wire.Object    `json:"capabilities"`
	URI             string         `json:"uri"`
	Level           string         `json:"level"`
	Ref             reference      `json:"ref"`
	Argument        struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"argument"`
	Context struct {
		Arguments map[string]string `json:"arguments"`
	} `json:"context"`
	InputResponses wire.Object `json:"inputResponses"`
	RequestState   string      `json:"requestState"`
	Notifications  *interests  `json:"notifications"`
}

type reference struct {
	Type string `json:"type"`
	Name string `json:"name"`
	URI  string `json:"uri"`
}

// errCancelled is why a request ended that the client no longer wants an answer to.
var errCancelled = fmt.Errorf("the client cancelled the request: %w", context.Canceled)

// accept takes in a message, in the order that they arrive. For a request it
// returns the work still to do, which gives the answer, or nil if none is owed.
func (s *session) accept(ctx context.Context, r *request) (work func() *wire.Message) {
	r.session = s
	if !r.message.IsRequest() {
		switch r.message.Method {
		case "notifications/cancelled":
			s.cancel(r.params.RequestID)
		case "":
			s.answered(r.message)
		}
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	id, tracked := string(r.message.ID), false
	s.mu.Lock()
	switch {
	case s.inFlight[id] != nil:
		r.refuse(&reusedID)
	case len(s.inFlight) >= maxInFlight:
		r.refuse(&tooMany)
	default:
		s.inFlight[id], tracked = cancel, true
	}
	s.mu.Unlock()
	return func() *wire.Message {
		answer := r.dispatch(ctx)
		if tracked {
			s.mu.Lock()
			delete(s.inFlight, id)
			s.mu.Unlock()
		}
		if cancel(nil); context.Cause(ctx) == errCancelled { //nolint:errorlint // only this very cause
			return nil
		}
		return answer
	}
}

func (s *session) cancel(id jsontext.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.inFlight[string(id)]; cancel != nil {
		cancel(errCancelled)
	}
}

func (r *request) refuse(fault *gate.Fault) {
	if r.fault == nil {
		r.fault = fault
	}
}

func (r *request) notify(ctx context.Context, method string, params jsontext.Value) {
	_ = r.send(ctx, wire.Message{Method: method, Params: params}.Encode()) // a client that is gone needs none
}

// ask sends the client a request of the host's own, and waits for its result.
func (r *request) ask(ctx context.Context, method string, params jsontext.Value) (jsontext.Value, error) {
	id, answer := wire.JSON(rand.Text()), make(chan *wire.Message, 1)
	r.mu.Lock()
	r.asked[string(id)] = answer
	r.mu.Unlock()
	defer r.answered(&wire.Message{ID: id})
	if err := r.send(ctx, wire.Message{ID: id, Method: method, Params: params}.Encode()); err != nil {
		return nil, err
	}
	select {
	case message := <-answer:
		if message.Error != nil {
			return nil, message.Error
		}
		return message.Result, nil
	case <-ctx.Done():
		r.notify(r.ctx, "notifications/cancelled", wire.JSON(wire.Object{"requestId": id}))
		return nil, ctx.Err()
	}
}

func (s *session) answered(message *wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer := s.asked[string(message.ID)]; answer != nil {
		delete(s.asked, string(message.ID))
		answer <- message
	}
}
