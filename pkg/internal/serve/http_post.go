package serve

import (
	"mime"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// post takes one message, of either era.
func (s *service) post(w http.ResponseWriter, in *http.Request, caller identity.Caller) {
	if kind, _, _ := mime.ParseMediaType(in.Header.Get("Content-Type")); kind != "application/json" {
		http.Error(w, "the Content-Type must be application/json", http.StatusUnsupportedMediaType)
		return
	}
	memory := &reservation{budget: s.memory, user: caller.ID}
	defer memory.release()
	release := s.calls.take(caller.ID, 1)
	if release != nil {
		defer release()
		// On HTTP/2, a body that waits unread would use up the window of the connection's other requests.
		if in.ProtoMajor == 1 {
			memory.timeout = memoryTimeout
		}
	}
	r, batch, err := readRequest(w, in, memory, release != nil)
	if err != nil {
		http.Error(w, "the request did not arrive whole", http.StatusRequestTimeout)
		return
	}

	caller.Address, _, _ = net.SplitHostPort(in.RemoteAddr) // the server has just written it
	out := &response{writer: w}
	if batch != nil {
		out.finish(http.StatusBadRequest, newSession(in.Context(), s.host, s.Version, nil).refuseBatch(caller.User, batch))
		return
	}
	r.user = caller.User
	r.send = out.send
	r.header = in.Header
	ctx := in.Context()
	var session *session
	switch {
	case r.claimsModern():
		r.protocolErr = r.checkHeaders()
		if r.message.Method == "subscriptions/listen" && release != nil {
			release()
			release = s.streams.take(caller.ID, 1)
			if release == nil {
				unavailable(w, "too many streams are open: see service.max_sessions")
				return
			}
			defer release()
			var end func()
			ctx, end = s.untilStreamEnds(ctx, caller)
			defer end()
		}
	case r.message.Method == "initialize" && r.message.IsRequest() && !r.fault.exists():
		kept := s.openSession(caller)
		if kept == nil {
			unavailable(w, "too many sessions are open: see service.max_sessions")
			return
		}
		defer s.sessions.leave(kept)
		w.Header().Set(wire.SessionHeader, kept.id)
		ctx = kept.ctx
		session = kept.session
	case in.Header.Get(wire.SessionHeader) != "":
		kept := s.sessions.enter(w, in, caller)
		if kept == nil {
			return
		}
		defer s.sessions.leave(kept)
		ctx = kept.ctx // before 2026-07-28, a lost connection cancels nothing
		session = kept.session
	}
	if session == nil {
		session = newSession(ctx, s.host, s.Version, out.send)
	}

	r.user.Session = session.digest
	work := session.accept(ctx, r)
	switch {
	case work != nil:
		answer := work()
		if answer == nil {
			_ = out.event(nil) // a request that was cancelled gets a stream without an answer
			out.finish(http.StatusOK, nil)
		} else {
			buffer := wire.BorrowBuffer()
			out.finish(r.status(answer), answer.EncodeIn(buffer))
			wire.ReturnBuffer(buffer)
		}
	case r.fault.exists() && r.fault.kind != faultBusy:
		http.Error(w, r.fault.refusal.Message, http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// A refusal by the gate is an answer like any other. Only a request that breaks the protocol is an HTTP error.
func (r *request) status(answer *wire.Message) int {
	switch failure := answer.Error; {
	case r.fault.kind == faultTooLarge:
		return http.StatusRequestEntityTooLarge
	case failure == nil:
	case failure == r.protocolErr, failure.Code == jsonrpc.CodeParseError, failure.Code == mcp.CodeMissingRequiredClientCapabilities:
		return http.StatusBadRequest
	case failure.Code == jsonrpc.CodeInvalidRequest && r.fault.kind != faultBusy:
		return http.StatusBadRequest
	case failure.Code == jsonrpc.CodeMethodNotFound && r.client.era() == modern:
		return http.StatusNotFound
	}
	return http.StatusOK
}
