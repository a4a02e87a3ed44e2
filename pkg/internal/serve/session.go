package serve

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// How many requests one session may have in flight.
const maxInFlight = 256

// A sender delivers one message to the client.
type sender func(ctx context.Context, frame []byte) error

// A session is what the host knows about one client. It is safe for concurrent use.
type session struct {
	id      string
	digest  string // stands for id in records, since id is a part of what it takes to use the session; "" if the client never gets id
	host    *core.Host
	version string                          // of the host
	ctx     context.Context                 // ends with the session
	push    sender                          // for what no request has caused
	caller  atomic.Pointer[identity.Caller] // as of the latest request; nil unless the session outlives tokens

	ready     chan struct{} // closed once the client may be sent requests
	markReady func()
	// rootsChanged is told that the client's roots are new to its servers.
	rootsChanged func()

	mu         sync.Mutex
	handshake  *clientInfo // from initialize
	inFlight   []*request
	asked      map[string]chan *wire.Message // the host's own requests, by id
	subscribed map[string]context.CancelFunc // by URI
}

func newSession(ctx context.Context, h *core.Host, version string, push sender) *session {
	ready := make(chan struct{})
	return &session{
		id: rand.Text(), host: h, version: version, ctx: ctx, push: push,
		ready: ready, markReady: sync.OnceFunc(func() { close(ready) }), rootsChanged: func() {},
		asked: map[string]chan *wire.Message{}, subscribed: map[string]context.CancelFunc{},
	}
}

// A request is one message that is owed an answer.
type request struct {
	*session
	message *wire.Message
	params  *params
	user    policy.User
	send    sender // for what comes before the answer
	fault   fault
	client  clientInfo  // set by identifyClient
	header  http.Header // nil on stdio

	protocolErr *wire.Error // why it breaks the rules of its era
	abort       context.CancelCauseFunc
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
	ClientInfo      jsontext.Value `json:"clientInfo"`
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
	InputResponses wire.Object         `json:"inputResponses"`
	RequestState   string              `json:"requestState"`
	Notifications  *subscriptionFilter `json:"notifications"`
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
		case "notifications/initialized":
			s.markReady()
			if r.header != nil {
				s.rootsChanged() // on the service, a user's servers may be older than the session
			}
		case "notifications/roots/list_changed":
			s.rootsChanged()
		case "":
			s.answered(r.message)
		}
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	r.abort = cancel
	if r.message.Method != "initialize" && r.message.Method != "ping" && r.message.Method != "server/discover" {
		s.markReady() // not every client says that it is initialized
	}
	s.mu.Lock()
	switch {
	// Over HTTP each answer has a response of its own. On stdio, only the id tells them apart.
	case r.header == nil && slices.ContainsFunc(s.inFlight, func(other *request) bool { return other.hasID(r.message.ID) }):
		r.refuse(reusedID)
	case len(s.inFlight) >= maxInFlight:
		r.refuse(sessionFull)
	default:
		s.inFlight = append(s.inFlight, r)
	}
	s.mu.Unlock()
	return func() *wire.Message {
		answer := r.dispatch(ctx)
		s.mu.Lock()
		s.inFlight = slices.DeleteFunc(s.inFlight, func(other *request) bool { return other == r })
		s.mu.Unlock()
		cancel(nil)
		if context.Cause(ctx) == errCancelled { //nolint:errorlint // only this very cause
			return nil
		}
		return answer
	}
}

func (r *request) hasID(id jsontext.Value) bool { return string(r.message.ID) == string(id) }

// cancel ends each request that has this id.
func (s *session) cancel(id jsontext.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.inFlight {
		if r.hasID(id) {
			r.abort(errCancelled)
		}
	}
}

func (r *request) notify(ctx context.Context, method string, params jsontext.Value) {
	_ = r.send(ctx, wire.Message{Method: method, Params: params}.Encode()) // a client that is gone needs none
}
