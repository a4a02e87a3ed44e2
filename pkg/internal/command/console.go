package command

import (
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/console"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func (a *app) consoleCommand() *cobra.Command {
	var port uint16
	var other policy.User
	cmd := &cobra.Command{
		Use:     "console [FOLDER]",
		Short:   "See servers, catalog, approvals and the audit log in a local web page",
		Example: "  mcpgate console\n  mcpgate console ./collected",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkUserFlags(other); err != nil {
				return err
			}
			h, err := a.openHost(cmd, "warn", func(opts *core.Options) { opts.AllResources = true })
			if err != nil {
				return err
			}
			defer a.closeHost(h)
			searched := h.Settings
			if len(args) > 0 { // the host goes on writing to its own log
				searched, err = a.auditSettings(cmd, args)
				if err != nil {
					return err
				}
			}
			if other.ID != "" {
				h.User = other
			}
			return console.Serve(cmd.Context(), h, core.OpenAudit(searched), port, func(link string) {
				a.say("Open this link, and keep it to yourself: it can approve calls. Ctrl-C ends the console.")
				a.printf("%s", link)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default a free one)")
	cmd.Flags().StringVar(&other.ID, "user", "", "show the switches and catalog of this user of a shared service")
	cmd.Flags().StringSliceVar(&other.Groups, "group", nil, "that user's groups")
	return cmd
}
