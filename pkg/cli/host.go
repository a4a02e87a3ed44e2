package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

// A host is a gate with its policy active.
type host struct {
	*gate.Gate
	settings *config.Settings
	servers  *config.ServerList
	user     policy.User
	log      zerolog.Logger
	audit    *audit.Log
}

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
func (a *app) openHost(cmd *cobra.Command, level string) (*host, error) {
	settings, err := a.settings(cmd)
	if err != nil {
		return nil, err
	}
	servers, err := a.servers(settings)
	if err != nil {
		return nil, err
	}
	files, err := policy.ReadFiles(settings.Policy.Source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; set policy.source in %s", err, settings.File)
	} else if err != nil {
		return nil, err
	}
	active, err := policy.Compile(cmd.Context(), settings.Policy.Source, files)
	if err != nil {
		return nil, err
	}
	h := &host{
		settings: settings, servers: servers, user: policy.User{ID: settings.User.ID, Groups: settings.User.Groups},
		log: a.logger(cmp.Or(settings.LogLevel, level)), audit: audit.New(settings.Audit.Dir),
	}
	if h.Gate, err = gate.New(gate.Options{Settings: settings, Servers: servers, Audit: h.audit, Log: h.log, Version: version()}); err != nil {
		return nil, err
	}
	h.Activate(active)
	return h, nil
}

func (h *host) close() {
	h.Close()
	if err := h.audit.Close(); err != nil {
		h.log.Error().Msg("closing the audit log: " + err.Error())
	}
}
