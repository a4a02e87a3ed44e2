// Package serve shows a gate to clients as one MCP server.
//
// The SDK keeps the lifecycle of both protocol eras. Nothing is registered with
// it: one middleware sends a closed set of methods to the gate, with payloads as
// raw JSON, and refuses the rest.
package serve

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

const modernProtocol = "2026-07-28"

type server struct {
	gate *gate.Gate
	sdk  *mcp.Server
	user policy.User
}

// newServer tells its clients of changes until ctx ends.
func newServer(ctx context.Context, g *gate.Gate, user policy.User, version string) *server {
	s := &server{gate: g, user: user}
	s.sdk = mcp.NewServer(&mcp.Implementation{Name: "mcpgate", Version: version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	s.sdk.AddReceivingMiddleware(s.route)
	g.Watch(ctx, s.announce)
	return s
}

// announce sends list_changed. Adding a tool is the SDK's only way to reach
// clients of both eras; route sees to it that this one is never listed or called.
func (s *server) announce() {
	s.sdk.AddTool(&mcp.Tool{Name: "placeholder", InputSchema: map[string]string{"type": "object"}}, nil)
}

func (s *server) route(lifecycle mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch method {
		case "tools/call":
			return s.callTool(ctx, request.(*mcp.CallToolRequest))
		case "tools/list":
			return s.listTools(ctx, request.(*mcp.ListToolsRequest))
		case "initialize", "server/discover":
			result, err := lifecycle(ctx, method, request)
			s.introduce(result)
			return result, err
		case "ping", "subscriptions/listen", "notifications/initialized", "notifications/cancelled":
			return lifecycle(ctx, method, request)
		}
		return nil, &jsonrpc.Error{Code: wire.CodeNoSuchMethod, Message: fmt.Sprintf("host_denied: the host does not serve %s", method)}
	}
}

func (s *server) introduce(result mcp.Result) {
	switch result := result.(type) {
	case *mcp.InitializeResult:
		if result != nil {
			result.Instructions = s.gate.Instructions(s.user)
		}
	case *mcp.DiscoverResult:
		if result != nil {
			result.Instructions, result.CacheScope = s.gate.Instructions(s.user), "private"
		}
	}
}

func (s *server) listTools(ctx context.Context, request *mcp.ListToolsRequest) (mcp.Result, error) {
	if request.Params != nil && request.Params.Cursor != "" {
		return nil, &jsonrpc.Error{Code: wire.CodeInvalidParams, Message: "the list has one page, so no cursor is valid"}
	}
	entries, _ := s.gate.List(ctx, s.user) // doubt gives an empty list, and the gate logs why
	tools := []jsontext.Value{}
	for _, entry := range entries {
		if entry.Allow {
			tools = append(tools, entry.Definition)
		}
	}
	modern := request.ProtocolVersion() >= modernProtocol
	return &rawResult{body: wire.JSON(map[string][]jsontext.Value{"tools": tools}), modern: modern, cacheable: true}, nil
}

func (s *server) callTool(ctx context.Context, request *mcp.CallToolRequest) (mcp.Result, error) {
	modern := request.ProtocolVersion() >= modernProtocol
	call := &gate.Request{Method: gate.CallTool, User: s.user, Name: request.Params.Name, Args: jsontext.Value(request.Params.Arguments), Legacy: !modern}
	if token := request.Params.GetProgressToken(); token != nil {
		call.Progress = func(report gate.Progress) {
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: token, Progress: report.Progress, Total: report.Total, Message: report.Message,
			})
		}
	}
	return answer(s.gate.Do(ctx, call), modern)
}
