package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	envelopeBytes = 4 << 10 // allowed for around a result
	smallReply    = 1 << 20 // for handshakes and notifications
	sendTimeout   = 5 * time.Second
	maxSends      = 64
)

// A transport moves messages over one transport.
type transport interface {
	// roundTrip sends a request and waits for its reply. It hands what comes
	// before the reply to link.receive. It returns a reply that can't be used along with the error.
	roundTrip(ctx context.Context, e *exchange) (*wire.Message, error)
	// send sends a message that gets no reply.
	send(ctx context.Context, message wire.Message) error
	close()
}

// A link is one connection to a server.
type link struct {
	opts      *Options
	transport transport
	hooks
	peer       peer          // set by the handshake
	admitted   chan struct{} // closed once policy has admitted the peer's version
	throttle   throttle
	background *tasks.Group // every goroutine of the link

	broken context.Context // ends, with a cause, when the connection does
	fail   context.CancelCauseFunc
	lastID atomic.Int64
	sends  chan struct{} // one slot for each background send

	rootsStale atomic.Bool // the server was told of other roots, and has not asked for them yet

	mu      sync.Mutex
	closing bool
	called  bool
	calls   int               // of clients, in flight
	drained chan struct{}     // closed once the link is closing and has no calls
	watched map[string]*watch // by URI

	unanswered []*exchange             // the clients' calls, oldest first
	asking     map[string]*openRequest // the server's requests, by id
	askedRoots bool
}

// An exchange is one request in flight.
type exchange struct {
	*Call
	request    wire.Message
	protocol   string
	mirrored   []wire.Mirror
	fromClient bool   // false for the host's own requests
	accepted   func() // told when a subscription is acknowledged

	ctx context.Context // of a client's call
}

// isAnsweredBy reports whether a message is the reply to e, which may be nil.
func (e *exchange) isAnsweredBy(message *wire.Message) bool {
	return e != nil && message != nil && message.Method == "" && string(message.ID) == string(e.request.ID)
}

// hooks are what a link has of its supervisor.
type hooks struct {
	invalidateCatalog func()        // has the catalog read again before any further call
	reread            func()        // has it read again when there is time
	admit             func(*link)   // is told once policy has admitted the peer's version
	unprompted        *rate.Limiter // of the server's requests outside calls
}

func newLink(opts *Options, hooks hooks) *link {
	l := &link{
		opts: opts, hooks: hooks, admitted: make(chan struct{}), sends: make(chan struct{}, maxSends),
		background: tasks.NewGroup(), drained: make(chan struct{}),
		watched: map[string]*watch{}, asking: map[string]*openRequest{},
	}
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
	request := wire.Message{ID: id, Method: call.Method, Params: params.encode()}
	return &exchange{Call: call, request: request, protocol: l.peer.protocol}
}

func (l *link) run(ctx context.Context, e *exchange) (jsontext.Value, error) {
	if err := l.throttle.wait(ctx); err != nil {
		return nil, err
	}
	reply, err := l.transport.roundTrip(ctx, e)
	switch {
	case errors.Is(err, ErrNotSent):
		return nil, err
	case err != nil && reply != nil:
		return nil, unusableReplyError{err}
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case reply.Error != nil && len(reply.Error.Message)+len(reply.Error.Data) > e.Limit, len(reply.Result) > e.Limit:
		return nil, unusableReplyError{ErrTooLarge}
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

// sendSoon never blocks.
func (l *link) sendSoon(message wire.Message) {
	hasSlot := l.takeSendSlot()
	if hasSlot {
		l.spawn(func() {
			defer l.freeSendSlot()
			l.sendNow(message)
		})
	}
}

// takeSendSlot bounds the work in the background. A server that floods the host with requests loses answers.
func (l *link) takeSendSlot() bool {
	select {
	case l.sends <- struct{}{}:
		return true
	default:
		return false
	}
}

func (l *link) freeSendSlot() { <-l.sends }

// sendNow sends a message that gets no reply, after any wait that the server has asked for.
// It tries again after HTTP 429, or the server would wait for an answer that never comes.
func (l *link) sendNow(message wire.Message) {
	_, err := backoff.Retry(l.broken, func() (struct{}, error) {
		if err := l.throttle.wait(l.broken); err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		ctx, cancel := context.WithTimeout(l.broken, sendTimeout)
		defer cancel()
		err := l.transport.send(ctx, message)
		if err != nil && (!isOverloaded(err) || DeliveryOf(err) != NotSent) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(newBackoff()), backoff.WithMaxTries(overloadTries))
	if err != nil {
		l.opts.Log.Debug().Str("error", l.quote(err.Error())).Msg("could not send to the server")
	}
}

// receive handles a request or notification from the server. e is the exchange
// that it belongs to, or nil.
func (l *link) receive(message *wire.Message, e *exchange) {
	switch {
	case message.IsRequest():
		l.receiveRequest(message, e)
	case message.Method == "notifications/cancelled":
		l.withdraw(wire.AsObject(message.Params)["requestId"])
	case message.Method == "notifications/tools/list_changed", message.Method == "notifications/prompts/list_changed":
		l.invalidateCatalog()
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

// quote makes a server's text fit for the host's log. It masks and redacts before it cuts,
// or half a credential or key would get through.
func (l *link) quote(text string) string {
	cleaner := untrusted.Cleaner{Masker: l.opts.Masker, Redact: detect.Default}
	return untrusted.Line(untrusted.Shorten(cleaner.Hide(text), 500))
}

// enter notes the start of a client's call, unless the link is closing.
func (l *link) enter(e *exchange) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closing {
		l.called = true
		l.calls++
		l.unanswered = append(l.unanswered, e)
	}
	return !l.closing
}

// leave notes the end of a call that has entered.
func (l *link) leave() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls--
	if l.closing && l.calls == 0 {
		close(l.drained)
	}
}

// spawn runs work on a goroutine that close waits for, so the work must end once the link is
// broken and its transport closed. It reports false, and runs nothing, if the link is closed already.
func (l *link) spawn(work func()) bool {
	return l.background.Go(func(context.Context) { work() })
}

// settle notes that whatever the server says next is not about this call.
func (l *link) settle(e *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unanswered = slices.DeleteFunc(l.unanswered, func(other *exchange) bool { return other == e })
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
	if !l.closing && l.calls == 0 {
		close(l.drained)
	}
	l.closing = true
	l.mu.Unlock()
	select {
	case <-l.drained:
	case <-ctx.Done():
	}
	l.fail(ErrStopped)
	l.transport.close()
	l.background.Close()
}
