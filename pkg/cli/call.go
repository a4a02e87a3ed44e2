package cli

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

func (a *app) callCommand() *cobra.Command {
	var arguments string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "call SERVER.TOOL",
		Short:   "Make one real call through the gate",
		Example: `  mcpgate call github.get_issue --args '{"repo": "acme/web", "number": 7}'`,
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, name, err := splitName(args[0])
			if err != nil {
				return err
			}
			if err := checkJSON("--args", arguments); err != nil {
				return err
			}
			h, err := a.openHost(cmd, "warn")
			if err != nil {
				return err
			}
			defer a.closeHost(h)
			reply := h.Do(cmd.Context(), &gate.Request{Method: gate.CallTool, User: h.User, Server: server, Name: name, Args: jsontext.Value(arguments)})
			if err := a.printReply(reply, asJSON); err != nil {
				return err
			}
			if reply.Outcome != audit.OK {
				return errReported
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&arguments, "args", "{}", "the arguments, as a `JSON` object")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as a client gets it")
	return cmd
}

// splitName cuts at the first dot: a tool's name may have more, a server's has none.
func splitName(dotted string) (server, name string, err error) {
	server, name, _ = strings.Cut(dotted, ".")
	if server == "" || name == "" {
		return "", "", fmt.Errorf("%q is not of the form SERVER.TOOL, as in github.get_issue", dotted)
	}
	return config.SafeName(server), name, nil
}

func checkJSON(flag, text string) error {
	if !jsontext.Value(text).IsValid(wire.Lenient) {
		return fmt.Errorf(`%s is not valid JSON: write it as in %[1]s '{"name": "value"}'`, flag)
	}
	return nil
}

func (a *app) printReply(reply gate.Reply, asJSON bool) error {
	switch {
	case asJSON && reply.Err != nil:
		return printJSON(a.out, map[string]*wire.Error{"error": reply.Err})
	case asJSON && reply.Meta != nil:
		return printJSON(a.out, wire.Extend(reply.Result, wire.Object{"_meta": wire.JSON(reply.Meta)}))
	case asJSON:
		return printJSON(a.out, reply.Result)
	case reply.Err != nil:
		fmt.Fprintln(a.out, untrusted.Reveal(reply.Err.Message))
		if reply.Outcome == audit.Denied {
			fmt.Fprintln(a.err, "mcpgate list --all shows the hidden names, and why.")
		}
		return nil
	}
	var result untrusted.ToolResult
	if err := json.Unmarshal(reply.Result, &result); err != nil {
		return err
	}
	for _, block := range result.Content {
		if block.Resource != nil && block.Resource.Text != nil {
			block.Text = block.Resource.Text
		}
		if block.Text == nil {
			block.Text = new(fmt.Sprintf("[%s; --json prints it]", block.Type))
		}
		fmt.Fprintln(a.out, untrusted.Reveal(*block.Text))
	}
	if result.Structured != nil && len(result.Content) == 0 {
		return printJSON(a.out, result.Structured)
	}
	return nil
}
