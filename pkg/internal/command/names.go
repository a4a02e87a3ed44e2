package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

func addKindFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("prompt", false, "the names are prompts")
	cmd.Flags().Bool("resource", false, "the operands are a server and URIs, as in: docs --resource 'docs://pub/**'")
	cmd.MarkFlagsMutuallyExclusive("prompt", "resource")
}

// parseNames reads operands of the form SERVER.NAME. After an operand that is only a server, they are names on that server.
func parseNames(cmd *cobra.Command, args []string) (names []review.Name, err error) {
	kind := policy.KindTool
	for _, other := range []policy.Kind{policy.KindPrompt, policy.KindResource} {
		if set, _ := cmd.Flags().GetBool(string(other)); set {
			kind = other
		}
	}
	if len(args) > 1 && !strings.ContainsAny(args[0], ".:") {
		for _, name := range args[1:] {
			names = append(names, review.Name{Kind: kind, Server: config.SafeName(args[0]), Name: name})
		}
		return names, nil
	}
	for _, arg := range args {
		// At the first dot: a name may have more, but a server's has none.
		server, name, _ := strings.Cut(arg, ".")
		if kind == policy.KindResource && (name == "" || strings.Contains(server, ":")) {
			return nil, fmt.Errorf("name the server before the URI, as in: docs --resource %q", arg)
		}
		if server == "" || name == "" {
			return nil, fmt.Errorf("%q is not of the form SERVER.TOOL, as in github.get_issue", arg)
		}
		names = append(names, review.Name{Kind: kind, Server: config.SafeName(server), Name: name})
	}
	return names, nil
}

func parseName(cmd *cobra.Command, args []string) (review.Name, error) {
	names, err := parseNames(cmd, args)
	if err != nil || len(names) != 1 {
		return review.Name{}, cmp.Or(err, fmt.Errorf("usage: %s", cmd.UseLine()))
	}
	return names[0], nil
}
