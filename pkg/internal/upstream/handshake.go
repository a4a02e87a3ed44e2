package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	handshakeTimeout = time.Minute // the first npx of a package downloads it
	pingDelay        = time.Second
	probeGrace       = 300 * time.Millisecond
	probeTimeout     = 8 * time.Second
)

// A peer is what the handshake found out.
type peer struct {
	protocol     string
	version      string
	capabilities wire.Object
	meta         wire.Object // what each request carries in place of a handshake
}

func (p peer) modern() bool { return p.protocol == wire.Modern }

// A probeFatalError is from a server that may have exited only because the first
// thing it heard was not initialize.
type probeFatalError struct{ error }

// connect tries the ways to reach a server, newest first.
func connect(ctx context.Context, opts *Options, hooks hooks) (*link, error) {
	server, err := opts.Server.Expand(opts.Vars)
	if err != nil {
		return nil, err
	}
	if opts.isPerUser() {
		if err := checkUserToken(ctx, server, opts); err != nil {
			return nil, err
		}
	}
	dialStdio, err := stdioDialer(ctx, opts)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, handshakeTimeout, fmt.Errorf("it did not answer within %v", handshakeTimeout))
	defer cancel()
	try := func(dial func(context.Context, *link, config.Server) error, greet func(*link, context.Context) (peer, error)) (*link, error) {
		l := newLink(opts, hooks)
		if err := dial(ctx, l, server); err != nil {
			return nil, err
		}
		peer, err := greet(l, ctx)
		if err != nil {
			l.close(ctx)
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		l.peer = peer
		return l, nil
	}

	switch {
	case opts.Connect != nil:
		return try(dialPipe, (*link).negotiate)
	case server.Command != "":
		l, err := try(dialStdio, (*link).negotiate)
		if _, ok := errors.AsType[probeFatalError](err); ok {
			return try(dialStdio, (*link).initialize)
		}
		return l, err
	case server.Type == config.SSE:
		return try(dialSSE, (*link).initialize)
	}
	l, err := try(dialHTTP, (*link).negotiate)
	if server.Type == "" && errors.Is(err, ErrRejected) {
		if l, sseErr := try(dialSSE, (*link).initialize); sseErr == nil || errors.Is(sseErr, oauth.ErrNeedsLogin) || isOverloaded(sseErr) {
			return l, sseErr
		}
	}
	return l, err
}

type handshakeOutcome struct {
	peer peer
	err  error
}

// startHandshakeStep runs one step of the handshake in the background.
func (l *link) startHandshakeStep(ctx context.Context, greet func(context.Context) (peer, error)) <-chan handshakeOutcome {
	answer := make(chan handshakeOutcome, 1)
	l.spawn(func() {
		peer, err := greet(ctx)
		answer <- handshakeOutcome{peer, err}
	})
	return answer
}

// negotiate finds the server's era. Silence after server/discover may mean an old
// server or a slow start, and the catalog can depend on the era, so a timer alone
// won't do. A ping tells the two apart: whoever answers that has read the probe.
func (l *link) negotiate(ctx context.Context) (peer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	discovered := l.startHandshakeStep(ctx, l.discover)
	select {
	case answer := <-discovered:
		if answer.err == nil {
			return answer.peer, nil
		}
		return l.afterFailedProbe(ctx, answer.err)
	case <-l.startHandshakeStep(ctx, l.awaitPing):
	}
	// A server that was only slow still answers the probe, and may then refuse initialize.
	legacy, err := l.initialize(ctx)
	select {
	case answer := <-discovered:
		if answer.err == nil {
			return answer.peer, nil
		}
		if _, named := errors.AsType[versionsError](answer.err); named && err != nil {
			return l.afterFailedProbe(ctx, answer.err)
		}
	case <-time.After(probeGrace):
	}
	return legacy, err
}

func (l *link) awaitPing(ctx context.Context) (peer, error) {
	if tasks.Sleep(ctx, pingDelay) {
		pinging, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		_, _ = l.greet(pinging, "ping", wire.Modern, wire.JSON(Params{Meta: l.requestMeta()})) // any answer will do
		tasks.Sleep(ctx, probeGrace)
	}
	return peer{}, nil
}

func (l *link) requestMeta() wire.Object {
	return wire.Object{
		mcp.MetaKeyProtocolVersion:    wire.JSON(wire.Modern),
		mcp.MetaKeyClientInfo:         wire.JSON(wire.Host(l.opts.Version)),
		mcp.MetaKeyClientCapabilities: l.capabilities(),
	}
}

func (l *link) capabilities() jsontext.Value { return Capabilities(l.opts.Grants) }

// Capabilities is what the host declares to a server that has these grants.
func Capabilities(grants []string) jsontext.Value {
	declared := wire.Object{}
	for _, grant := range grants {
		if grant != "logging" {
			declared[grant] = jsontext.Value("{}")
		}
	}
	return wire.JSON(declared)
}

// A handshakeResult is the result of server/discover or of initialize.
type handshakeResult struct {
	SupportedVersions []string            `json:"supportedVersions"`
	ProtocolVersion   string              `json:"protocolVersion"`
	Capabilities      wire.Object         `json:"capabilities"`
	ServerInfo        wire.Implementation `json:"serverInfo"`
	Meta              wire.Object         `json:"_meta"`
}

func (l *link) greet(ctx context.Context, method, protocol string, params jsontext.Value) (*handshakeResult, error) {
	request := wire.Message{ID: l.newID(), Method: method, Params: params}
	result, err := l.run(ctx, &exchange{Call: &Call{Limit: smallReply}, request: request, protocol: protocol})
	if err != nil {
		return nil, err
	}
	var answer handshakeResult
	if err := json.Unmarshal(result, &answer, wire.Lenient); err != nil {
		return nil, fmt.Errorf("%w: the result of %s has the wrong shape", ErrMalformed, method)
	}
	return &answer, nil
}

func (l *link) discover(ctx context.Context) (peer, error) {
	meta := l.requestMeta()
	answer, err := l.greet(ctx, "server/discover", wire.Modern, wire.JSON(Params{Meta: meta}))
	if err != nil {
		return peer{}, asVersionsError(err)
	}
	if len(answer.SupportedVersions) == 0 {
		return peer{}, errors.New("it names no revision") // some old servers give any request an empty result
	}
	if !slices.Contains(answer.SupportedVersions, wire.Modern) {
		return peer{}, versionsError{answer.SupportedVersions}
	}
	version := answer.Meta.Object(mcp.MetaKeyServerInfo).String("version")
	return peer{protocol: wire.Modern, version: version, capabilities: answer.Capabilities, meta: meta}, nil
}

func (l *link) initialize(ctx context.Context) (peer, error) {
	return l.initializeAs(ctx, wire.Legacy[0])
}

func (l *link) initializeAs(ctx context.Context, protocol string) (peer, error) {
	capabilities := wire.AsObject(l.capabilities())
	if capabilities["roots"] != nil {
		capabilities["roots"] = jsontext.Value(`{"listChanged":true}`)
	}
	answer, err := l.greet(ctx, "initialize", "", wire.JSON(wire.Object{
		"protocolVersion": wire.JSON(protocol),
		"clientInfo":      wire.JSON(wire.Host(l.opts.Version)),
		"capabilities":    wire.JSON(capabilities),
	}))
	if err != nil {
		return peer{}, err
	}
	if !slices.Contains(wire.Legacy, answer.ProtocolVersion) {
		return peer{}, fmt.Errorf("it speaks only MCP %q, which mcpgate does not", answer.ProtocolVersion)
	}
	found := peer{protocol: answer.ProtocolVersion, version: answer.ServerInfo.Version, capabilities: answer.Capabilities}
	return found, l.transport.send(ctx, wire.Message{Method: "notifications/initialized"})
}
