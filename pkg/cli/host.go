package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/host"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

func (a *app) settings(cmd *cobra.Command) (*config.Settings, error) {
	return config.Load(a.configFile, cmd.Flags())
}

func (a *app) servers(settings *config.Settings) (*config.ServerList, error) {
	servers, err := config.LoadServers(settings.ServersFile)
	if err == nil {
		a.masker = untrusted.NewMasker(servers.Secrets())
	}
	return servers, err
}

// openHost logs at the given level, unless the settings name another.
func (a *app) openHost(cmd *cobra.Command, level string, adjust ...func(*host.Options)) (*host.Host, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return nil, err
	}
	servers, err := a.servers(settings)
	if err != nil {
		return nil, err
	}
	opts := host.Options{Settings: settings, Servers: servers, Log: a.logger(cmp.Or(settings.LogLevel, level)), Version: version()}
	for _, change := range adjust {
		change(&opts)
	}
	return host.Open(cmd.Context(), opts)
}

func (a *app) closeHost(h *host.Host) {
	if err := h.Close(); err != nil {
		a.say("mcpgate: " + err.Error())
	}
}
