package gate

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// serverChanged tells the logs and the clients.
func (g *Gate) serverChanged(running *instance, before, after *upstream.Offer) {
	if g.running.Err() != nil || errors.Is(before.Err, upstream.ErrStopped) {
		return
	}
	user, name := running.user, running.server
	record := audit.Record{User: user, Server: name}
	log := g.opts.Log.With().Str("server", name).Logger()
	switch {
	case errors.Is(after.Err, upstream.ErrStopped):
		record.Event = "server_stopped"
		log.Info().Msg("stopped")
	case after.Err != nil:
		record.Event, record.Detail = "server_down", g.loggable(after.Err.Error())
		log.Warn().Msg("unavailable: " + record.Detail)
	case before.Err != nil:
		record.Event = "server_up"
		log.Info().Msgf("up, with %d tools on offer", len(after.Tools))
	case drift(before.Catalog, after.Catalog) == "":
		g.notify(user) // resources come and go, and are decided by their URIs alone
		return
	default:
		record.Event, record.Detail = "catalog_drift", g.loggable(drift(before.Catalog, after.Catalog))
		log.Warn().Msg("its catalog changed: " + record.Detail)
	}
	_ = g.event(g.active.Load(), record)
	g.changed()
	// Whoever asks during the first start is made to wait, and so has nothing to learn.
	if !running.idle.Load() && (before.Err == nil || after.Err == nil && !errors.Is(before.Err, upstream.ErrStarting)) {
		g.notify(user)
	}
}

func drift(before, after upstream.Catalog) string {
	var changes []string
	compare := func(noun string, before, after map[string]upstream.Definition) {
		for name, definition := range after {
			if old, ok := before[name]; !ok {
				changes = append(changes, "added "+noun+name)
			} else if old.Pin != definition.Pin {
				changes = append(changes, "changed "+noun+name)
			}
		}
		for name := range before {
			if _, ok := after[name]; !ok {
				changes = append(changes, "removed "+noun+name)
			}
		}
	}
	compare("", before.Tools, after.Tools)
	compare("prompt ", before.Prompts, after.Prompts)
	slices.Sort(changes)
	return strings.Join(changes, ", ")
}
