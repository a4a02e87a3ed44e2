package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

const (
	envelopeBytes = 4 << 10 // allowed for around a result
	smallReply    = 1 << 20 // for handshakes and notifications
	sendTimeout   = 5 * time.Second
	maxSends      = 64
)

// A carrier moves messages over one transport.
type carrier interface {
	// roundTrip sends a request and waits for its reply. It hands what comes
	// before the reply to link.receive.
	roundTrip(ctx context.Context, e *exchange) (*wire.Message, error)
	// send sends a message that gets no reply.
	send(ctx context.Context, message wire.Message) error
	close()
}

// A link is one connection to a server.
type link struct {
	opts    *Options
	carrier carrier
	changes
	peer peer // set by the handshake

	broken context.Context // ends, with a cause, when the connection does
	fail   context.CancelCauseFunc
	lastID atomic.Int64
	sends  chan struct{} // one slot for each background send

	mu      sync.Mutex
	closing bool
	called  bool
	calls   sync.WaitGroup
	watched map[string]*watch // by URI
}

// An exchange is one request in flight.
type exchange struct {
	*Call
	request  wire.Message
	protocol string
	mirrored []wire.Mirror
	caused   bool   // by a client, not by the host itself
	accepted func() // told when a subscription is acknowledged
}

// changes are how a link says that the catalog must be read again.
type changes struct {
	doubt  func() // before any further call
	reread func() // when there is time
}

func newLink(opts *Options, changes changes) *link {
	l := &link{opts: opts, changes: changes, watched: map[string]*watch{}, sends: make(chan struct{}, maxSends)}
	l.broken, l.fail = context.WithCancelCause(context.Background())
	return l
}

func (l *link) newID() jsontext.Value { return strconv.AppendInt(nil, l.lastID.Add(1), 10) }

// newExchange gives the request an id of the host's own, which also serves as
// its progress token. Callers' ids and tokens can therefore never meet.
func (l *link) newExchange(call *Call) *exchange {
	id, params := l.newID(), call.Params
	params.Meta = wire.Object{}
	maps.Copy(params.Meta, l.peer.meta)
	maps.Copy(params.Meta, call.Params.Meta)
	if call.Progress != nil {
		params.Meta["progressToken"] = id
	}
	request := wire.Message{ID: id, Method: call.Method, Params: wire.JSON(params)}
	return &exchange{Call: call, request: request, protocol: l.peer.protocol}
}

func (l *link) run(ctx context.Context, e *exchange) (jsontext.Value, error) {
	reply, err := l.carrier.roundTrip(ctx, e)
	switch {
	case errors.Is(err, ErrNotSent):
		return nil, err
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case reply.Error != nil && len(reply.Error.Message)+len(reply.Error.Data) > e.Limit, len(reply.Result) > e.Limit:
		return nil, ErrTooLarge
	case reply.Error != nil:
		return nil, reply.Error
	}
	return reply.Result, nil
}

// cancel tells the server that nobody waits for a reply any more.
func (l *link) cancel(e *exchange) {
	if e.request.Method != "initialize" && e.request.Method != "server/discover" && e.request.Method != "ping" {
		l.sendSoon(wire.Message{Method: "notifications/cancelled", Params: wire.JSON(wire.Object{"requestId": e.request.ID})})
	}
}

func (l *link) sendSoon(message wire.Message) { l.inBackground(func() wire.Message { return message }) }

// inBackground never blocks. A server that floods the host with requests loses answers.
func (l *link) inBackground(compose func() wire.Message) {
	select {
	case l.sends <- struct{}{}:
	default:
		return
	}
	go func() {
		defer func() { <-l.sends }()
		message := compose()
		ctx, cancel := context.WithTimeout(l.broken, sendTimeout)
		defer cancel()
		if err := l.carrier.send(ctx, message); err != nil {
			l.opts.Log.Debug().Msg("could not send to the server: " + l.quote(err.Error()))
		}
	}()
}

// receive handles a request or notification from the server. e is the exchange
// that it belongs to, or nil.
func (l *link) receive(message *wire.Message, e *exchange) {
	switch {
	case message.Method == "ping" && message.IsRequest():
		l.sendSoon(wire.Message{ID: message.ID, Result: jsontext.Value("{}")})
	case message.IsRequest() && e != nil && e.Ask != nil:
		l.inBackground(func() wire.Message {
			answer := e.Ask(message)
			answer.ID = message.ID
			return *answer
		})
	case message.IsRequest():
		l.opts.Stray(message.Method)
		refusal := &wire.Error{Code: wire.CodeNoSuchMethod, Message: "host_denied: not_granted: there is no one caller whom this request could go to"}
		l.sendSoon(wire.Message{ID: message.ID, Error: refusal})
	case message.Method == "notifications/tools/list_changed", message.Method == "notifications/prompts/list_changed":
		l.doubt()
	case message.Method == "notifications/resources/list_changed":
		l.reread()
	case message.Method == "notifications/resources/updated":
		l.updated(wire.AsObject(message.Params).String("uri"))
	case e == nil:
	case message.Method == "notifications/message" && e.Log != nil:
		e.Log(wire.AsObject(message.Params))
	case message.Method == "notifications/subscriptions/acknowledged" && e.accepted != nil:
		e.accepted()
	case message.Method == "notifications/progress" && e.Progress != nil:
		if params := wire.AsObject(message.Params); string(params["progressToken"]) == string(e.request.ID) {
			e.Progress(params)
		}
	}
}

// decode parses a frame. For one that is too large or malformed it returns an
// error, along with the message's id and method if those can be made out.
func decode(frame wire.Frame) (*wire.Message, error) {
	if frame.TooLarge {
		return wire.Envelope(frame.Data), ErrTooLarge
	}
	message, err := wire.Decode(frame.Data)
	if err != nil {
		return wire.Envelope(frame.Data), fmt.Errorf("%w: it is not valid JSON-RPC", ErrMalformed)
	}
	return message, nil
}

// quote makes a server's text fit for the host's log. It masks before it cuts,
// or half a credential would get through.
func (l *link) quote(text string) string {
	return untrusted.Line(untrusted.Shorten(l.opts.Masker.Text(text), 500))
}

func (l *link) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.called = true
		l.calls.Add(1)
	}
	return !l.closing
}

// used reports whether the server has seen a client's call, and so may repeat its arguments.
func (l *link) used() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.called
}

// close lets calls in flight finish, unless ctx ends first. A nil link is closed already.
func (l *link) close(ctx context.Context) {
	if l == nil {
		return
	}
	l.mu.Lock()
	l.closing = true
	l.mu.Unlock()
	drained := make(chan struct{})
	go func() {
		l.calls.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}
	l.fail(ErrStopped)
	l.carrier.close()
}
