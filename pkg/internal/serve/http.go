package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	writeTimeout  = 30 * time.Second
	keepAlive     = 25 * time.Second
)

// HTTPOptions say how [HTTP] serves.
type HTTPOptions struct {
	Settings *config.Settings // which have passed CheckService
	Log      zerolog.Logger
	Version  string       // of the host
	Pages    http.Handler // serves what lies below /mcp/; nil if the service has no pages
}

// A service is the /mcp endpoint.
type service struct {
	HTTPOptions
	host     *core.Host
	verifier *identity.Verifier // nil if callers are anonymous
	sessions sessions
	calls    *quota
	streams  *quota
	memory   memoryBudget

	serving context.Context // ends when the drain begins, and streams with it
	working context.Context // ends when the drain is over, and calls with it
	busy    sync.RWMutex    // each request holds it for reading
}

// HTTP serves Streamable HTTP until ctx ends, and then lets the calls in flight finish.
// When it returns, every call has its end record.
func HTTP(ctx context.Context, h *core.Host, opts HTTPOptions) error {
	settings := opts.Settings.Service
	working, stopWorking := context.WithCancel(context.Background())
	defer stopWorking()
	background := tasks.NewGroup()
	defer background.Close()
	s := &service{HTTPOptions: opts, host: h, serving: ctx, working: working}
	s.sessions = sessions{limit: settings.MaxSessions, idle: settings.Idle, background: background, byID: map[string]*httpSession{}}
	h.Hub.FindClientsWith(s.sessions.onlyClient)
	s.calls = newQuota(settings.MaxCalls, maxInFlight)
	s.streams = newQuota(settings.MaxSessions, maxUserSessions)
	s.memory = newMemoryBudget()
	if !opts.Settings.Auth.Anonymous {
		s.verifier = identity.NewVerifier(opts.Settings.Auth, func(err error) {
			opts.Log.Error().Str(zerolog.ErrorFieldName, untrusted.Line(untrusted.Shorten(err.Error(), 500))).Msg("can't fetch the issuer's keys")
		})
	}
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: headerTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return working },
		ErrorLog:    stdlog.New(debugWriter{opts.Log}, "", 0),
	}
	scheme, serve := "http", server.Serve
	if settings.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
		if err != nil {
			return fmt.Errorf("service.tls_cert and service.tls_key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
		scheme = "https"
		serve = func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", opts.Settings.Listen)
	if err != nil {
		return err
	}
	// The address is in the message itself, where scripts that listen on port 0 look for it.
	opts.Log.Info().Msg("listening at " + scheme + "://" + listener.Addr().String() + "/mcp")
	background.Every(settings.Idle/4, s.sessions.expire)
	failed := make(chan error, 1)
	background.Go(func(context.Context) { failed <- serve(listener) })
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// Calls that outlast the drain are cancelled, and get a moment to say so.
	defer time.AfterFunc(settings.Drain, stopWorking).Stop()
	draining, cancel := context.WithTimeout(context.Background(), settings.Drain+flushTimeout)
	defer cancel()
	_ = server.Shutdown(draining)
	_ = server.Close()
	stopWorking()
	if s.verifier != nil {
		s.verifier.Close() // a request may be waiting for the issuer's keys
	}
	s.busy.Lock()
	defer s.busy.Unlock()
	return err
}

// A debugWriter takes the log of net/http, which reports callers' faults, such as a failed TLS handshake.
type debugWriter struct{ log zerolog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug().Str(zerolog.ErrorFieldName, untrusted.Line(string(line))).Msg("a connection failed")
	return len(line), nil
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.busy.RLock()
	defer s.busy.RUnlock()
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	switch {
	case s.Pages != nil && strings.HasPrefix(r.URL.Path, "/mcp/") && s.knowsHost(r.Host):
		http.StripPrefix("/mcp", s.Pages).ServeHTTP(w, r) // service.origins opens only the endpoint to other sites
	case !s.checkOrigin(w, r):
	case r.URL.Path == metadataPath || r.URL.Path == metadataPath+"/mcp":
		s.describeResource(w, r)
	case r.URL.Path != "/mcp":
		http.Error(w, "the endpoint is /mcp", http.StatusNotFound)
	default:
		if caller, ok := s.authenticate(w, r); ok {
			s.route(w, r, caller)
		}
	}
}

func (s *service) route(w http.ResponseWriter, r *http.Request, caller identity.Caller) {
	switch hasSession := r.Header.Get(wire.SessionHeader) != ""; {
	case r.Method == http.MethodPost:
		s.post(w, r, caller)
	case r.Method == http.MethodGet && hasSession:
		s.stream(w, r, caller)
	case r.Method == http.MethodDelete && hasSession:
		if kept := s.sessions.enter(w, r, caller); kept != nil {
			s.sessions.remove(kept)
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "use POST", http.StatusMethodNotAllowed)
	}
}

// untilStreamEnds also ends ctx with the service, and with the token: the client comes back with a new one.
func (s *service) untilStreamEnds(ctx context.Context, caller identity.Caller) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(s.serving, cancel)
	stopTimer := func() bool { return true }
	if !caller.Expires.IsZero() {
		stopTimer = time.AfterFunc(time.Until(caller.Expires), cancel).Stop
	}
	return ctx, func() {
		detach()
		stopTimer()
		cancel()
	}
}

// stream carries what no request has caused to a client with a session.
func (s *service) stream(w http.ResponseWriter, r *http.Request, caller identity.Caller) {
	kept := s.sessions.enter(w, r, caller)
	if kept == nil {
		return
	}
	defer s.sessions.leave(kept)
	ctx, end := s.untilStreamEnds(r.Context(), caller)
	defer end()
	older := kept.endStream.Swap(&end)
	if older != nil {
		(*older)() // the client has given up on it, though its connection may linger
	}
	out := &response{writer: w}
	defer out.finish(http.StatusOK, nil)
	for err := out.event(nil); err == nil; {
		select {
		case frame := <-kept.outbox:
			err = out.event(frame)
		case <-ctx.Done():
			return
		case <-kept.ctx.Done():
			return
		}
	}
}
