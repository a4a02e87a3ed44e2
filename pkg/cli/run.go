package cli

import (
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/serve"
)

func (a *app) runCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "run",
		Short: "Serve the filtered catalog to an MCP client",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := a.openHost(cmd, "info")
			if err != nil {
				return err
			}
			defer a.closeHost(h)
			if err := h.Publish(); err != nil {
				h.Log.Warn().Msg("mcpgate status will not see this host: " + err.Error())
			}
			serve.Stdio(cmd.Context(), h.Gate, serve.StdioOptions{In: a.in, Out: a.out, User: h.User, Version: version()})
			return nil
		},
	}
}
