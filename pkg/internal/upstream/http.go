package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const closeTimeout = time.Second

// An httpTransport speaks Streamable HTTP: each request has a response of its own.
type httpTransport struct {
	link *link
	*endpoint
	session atomic.Pointer[session] // nil without a handshake
}

type session struct{ id, protocol string }

func dialHTTP(_ context.Context, l *link, server config.Server) error {
	endpoint, err := newEndpoint(server, l.opts)
	l.transport = &httpTransport{link: l, endpoint: endpoint}
	return err
}

func (c *httpTransport) request(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	header.Set("Accept", "application/json, text/event-stream")
	if session := c.session.Load(); session != nil {
		header.Set(wire.ProtocolHeader, session.protocol)
		if session.id != "" {
			header.Set(wire.SessionHeader, session.id)
		}
	}
	return c.link.throttle.do(ctx, func() (*http.Response, error) { return c.do(ctx, method, c.url, header, body) })
}

func (c *httpTransport) send(ctx context.Context, message wire.Message) error {
	response, err := c.request(ctx, http.MethodPost, http.Header{}, message.Encode())
	if err != nil {
		return err
	}
	defer discard(response)
	return statusError(response)
}

func (c *httpTransport) roundTrip(ctx context.Context, e *exchange) (reply *wire.Message, err error) {
	// The request outlives ctx's normal end, so that its stream can be read to the
	// end in the background and its connection kept.
	posting, abort := context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, abort)
	response, err := c.request(posting, http.MethodPost, modernHeader(e), e.request.Encode())
	if err == nil {
		reply, err = c.readReply(posting, response, e)
	}
	detach()
	draining := false
	if err == nil && isEventStream(response) {
		draining = c.link.spawn(func() {
			defer time.AfterFunc(closeTimeout, abort).Stop()
			defer context.AfterFunc(c.link.broken, abort)()
			discard(response)
			abort()
		})
	}
	if !draining {
		abort()
		if response != nil {
			_ = response.Body.Close()
		}
	}

	switch {
	case err == nil && e.request.Method == "initialize":
		c.session.Store(&session{response.Header.Get(wire.SessionHeader), wire.AsObject(reply.Result).String("protocolVersion")})
	case isOverloaded(err): // it is there, and the session holds
	case err != nil && ctx.Err() != nil && e.protocol != wire.Modern:
		c.link.cancel(e) // for a modern server, closing the response says it
	case errors.Is(err, ErrSessionLost):
		c.link.invalidateCatalog()
		c.link.fail(err)
	case err != nil && ctx.Err() == nil && e.fromClient && !errors.Is(err, ErrTooLarge):
		c.link.invalidateCatalog() // reading it shows whether the server is still there
	}
	return reply, err
}

func (c *httpTransport) readReply(ctx context.Context, response *http.Response, e *exchange) (*wire.Message, error) {
	if response.StatusCode == http.StatusNotFound && response.Request.Header.Get(wire.SessionHeader) != "" {
		return nil, ErrSessionLost
	}
	if response.StatusCode == http.StatusTooManyRequests {
		return nil, statusError(response) // whatever its body says
	}
	if response.StatusCode < 300 && isEventStream(response) {
		return c.readEvents(ctx, response, e)
	}
	buffer := wire.BorrowBuffer()
	defer wire.ReturnBuffer(buffer)
	frame, err := wire.ReadFrame(buffer, response.Body, response.ContentLength, e.Limit+envelopeBytes)
	if err != nil {
		return nil, cmp.Or(statusError(response), err)
	}
	reply, err := decode(frame)
	switch {
	case e.isAnsweredBy(reply) && (err == nil || statusError(response) == nil):
		return reply, err
	case err == nil && response.StatusCode == http.StatusBadRequest && reply.Error != nil && isModernError(reply.Error):
		return reply, nil // a server may refuse the headers before it has read the id
	}
	return nil, cmp.Or(statusError(response), err, fmt.Errorf("%w: it answers another request", ErrMalformed))
}

func (c *httpTransport) close() {
	defer c.client.CloseIdleConnections()
	if session := c.session.Load(); session == nil || session.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if response, err := c.request(ctx, http.MethodDelete, http.Header{}, nil); err == nil {
		discard(response)
	}
}

// modernHeader repeats parts of a request as headers, as 2026-07-28 requires.
// They come from what is really sent, never from a client's own headers.
func modernHeader(e *exchange) http.Header {
	header := http.Header{}
	if e.protocol != wire.Modern {
		return header
	}
	header.Set(wire.ProtocolHeader, wire.Modern)
	header.Set("Mcp-Method", e.request.Method)
	if name := e.Params.Name + e.Params.URI; name != "" {
		header.Set("Mcp-Name", wire.EncodeHeader(name))
	}
	for _, mirror := range e.mirrored {
		if value, ok := mirror.Value(e.Params.Arguments); ok {
			header.Set(mirror.Header, wire.EncodeHeader(value))
		}
	}
	return header
}
