package serve

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A clientInfo is what a client says about itself: once in initialize, or in each request.
type clientInfo struct {
	protocol     string
	capabilities wire.Object
	logLevel     string
	name         string
}

// clientName returns as much of the name in a client's description of itself as rules are told.
func clientName(implementation wire.Object) string {
	return untrusted.Shorten(implementation.String("name"), policy.MaxClientName)
}

// A request too broken to show its era is answered as a modern one, which an older client can read too.
func (c clientInfo) era() era {
	if c.protocol != "" && c.protocol < wire.Modern {
		return legacy
	}
	return modern
}

// identifyClient sets r.client, or returns why the request fits neither era.
func (r *request) identifyClient() *wire.Error {
	meta, method := r.params.Meta, r.message.Method
	if version := meta.String(mcp.MetaKeyProtocolVersion); version != "" && !slices.Contains(wire.Legacy, version) {
		name := clientName(meta.Object(mcp.MetaKeyClientInfo))
		r.client = clientInfo{wire.Modern, meta.Object(mcp.MetaKeyClientCapabilities), meta.String(mcp.MetaKeyLogLevel), name} //nolint:staticcheck // logging is deprecated, but still part of the protocol
		if version != wire.Modern {
			return unsupported(version)
		}
		if r.client.capabilities == nil {
			return &wire.Error{Code: jsonrpc.CodeInvalidParams, Message: "_meta lacks " + mcp.MetaKeyClientCapabilities}
		}
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.handshake != nil:
		r.client = *r.handshake
	case method == "initialize" || method == "ping":
		r.client = clientInfo{protocol: wire.Legacy[0]}
	default:
		return &wire.Error{Code: jsonrpc.CodeInvalidParams, Message: "send initialize first, or put " + mcp.MetaKeyProtocolVersion + " in _meta"}
	}
	return nil
}

var protocols = append([]string{wire.Modern}, wire.Legacy...)

func unsupported(version string) *wire.Error {
	data := wire.JSON(mcp.UnsupportedProtocolVersionData{Supported: protocols, Requested: version})
	return &wire.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "unsupported protocol version", Data: data}
}

// A handshakeResult is the result of initialize or of server/discover.
type handshakeResult struct {
	ProtocolVersion   string                     `json:"protocolVersion,omitzero"`
	ServerInfo        wire.Implementation        `json:"serverInfo,omitzero"`
	SupportedVersions []string                   `json:"supportedVersions,omitzero"`
	Capabilities      map[string]map[string]bool `json:"capabilities"`
	Instructions      string                     `json:"instructions,omitzero"`
}

// Tasks and apps are not declared: they would carry content around the gate.
var capabilities = map[string]map[string]bool{
	"tools": {"listChanged": true}, "prompts": {"listChanged": true}, "resources": {"listChanged": true, "subscribe": true},
	"completions": {}, "logging": {},
}

func (r *request) discover(ctx context.Context) Answer {
	return result(handshakeResult{SupportedVersions: protocols, Capabilities: capabilities, Instructions: r.host.Catalog.Instructions(ctx, r.user)})
}

func (r *request) initialize(ctx context.Context) Answer {
	client := &clientInfo{protocol: wire.Legacy[0], capabilities: relayedCapabilities(r.params.Capabilities), logLevel: relay.LogLevels[0]}
	client.name = clientName(wire.AsObject(r.params.ClientInfo))
	r.user.Client = client.name
	if slices.Contains(wire.Legacy, r.params.ProtocolVersion) {
		client.protocol = r.params.ProtocolVersion
	}
	r.mu.Lock()
	first := r.handshake == nil
	if first {
		r.handshake = client
	}
	r.mu.Unlock()
	if !first {
		return failure(jsonrpc.CodeInvalidRequest, "the session is initialized already")
	}
	session := r.session
	r.host.Catalog.Watch(session.ctx, r.user, func() {
		for _, method := range (subscriptionFilter{Tools: true, Prompts: true, Resources: true}).announcements() {
			_ = session.push(session.ctx, wire.Message{Method: method}.Encode())
		}
	})
	return result(handshakeResult{
		ProtocolVersion: client.protocol, ServerInfo: wire.Host(r.version),
		Capabilities: capabilities, Instructions: r.host.Catalog.Instructions(ctx, r.user),
	})
}

// relayedCapabilities returns those that the host uses. A session outlives its request's memory, so it keeps no others.
func relayedCapabilities(declared wire.Object) wire.Object {
	relayed := wire.Object{}
	for _, name := range []string{"elicitation", "roots", "sampling"} {
		if value := declared[name]; value != nil {
			relayed[name] = value
		}
	}
	return relayed
}
