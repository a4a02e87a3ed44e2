package host

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

// OpenFile opens the host that a settings file describes, without a log of its own.
func OpenFile(ctx context.Context, file string) (*Host, error) {
	settings, err := config.Load(file, nil)
	if err != nil {
		return nil, err
	}
	return Open(ctx, Options{Settings: settings, Log: zerolog.Nop(), Version: "embedded"})
}

// A Tool is what a model is told about one.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// Tools returns those that the settings' user may see now. Ask again for each turn: policy and servers change.
func (h *Host) Tools(ctx context.Context) (tools []Tool, err error) {
	entries, err := h.List(ctx, h.User, gate.ListTools)
	for _, entry := range entries {
		var tool Tool
		if entry.Allow && json.Unmarshal(entry.Definition, &tool) == nil {
			tools = append(tools, tool)
		}
	}
	return tools, err
}

// A Result is what a model is told about a call, a refused one too.
type Result struct {
	Text    string // what is not text is only named, as in [image]
	IsError bool
	Reply   gate.Reply // with images and the like, the outcome, and the audit records' id
}

// Call takes what a model asked for through the gate, as the settings' user.
func (h *Host) Call(ctx context.Context, name string, arguments []byte) Result {
	reply := h.Do(ctx, &gate.Request{Method: gate.CallTool, User: h.User, Name: name, Args: arguments})
	if reply.Err != nil {
		return Result{Text: reply.Err.Message, IsError: true, Reply: reply}
	}
	var result untrusted.ToolResult
	_ = json.Unmarshal(reply.Result, &result) // the gate has just written it
	var texts []string
	for _, block := range result.Content {
		texts = append(texts, *cmp.Or(block.Body(), new("["+block.Type+"]")))
	}
	if texts == nil {
		texts = []string{string(result.Structured)}
	}
	return Result{Text: strings.Join(texts, "\n"), IsError: result.Failed(), Reply: reply}
}
