package fleet

import (
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// serverChanged tells the logs and the clients that a server came up, went down or altered its catalog.
func (f *Fleet) serverChanged(running *instance, before, after *upstream.Offer) {
	if f.tasks.Context().Err() != nil || errors.Is(before.Err, upstream.ErrStopped) {
		return
	}
	if oauth.IsNotConnected(after.Err) {
		f.serverAwaitsAccount(running, before)
		return
	}
	record := audit.Record{User: running.owner.user, Server: running.owner.server}
	log := f.opts.Log.With().Str("server", record.Server).Logger()
	switch {
	case errors.Is(after.Err, upstream.ErrStopped):
		record.Event = audit.ServerStoppedEvent
		log.Info().Msg("stopped")
	case after.Err != nil:
		record.Event = audit.ServerDownEvent
		record.Detail = f.opts.Journal.Loggable(after.Err.Error())
		log.Warn().Str(zerolog.ErrorFieldName, record.Detail).Msg("unavailable")
	case before.Err != nil:
		record.Event = audit.ServerUpEvent
		log.Info().Int("tools", len(after.Tools)).Msg("up")
	default:
		changes := drift(before.Catalog, after.Catalog)
		if len(changes) == 0 {
			f.opts.ListsChanged(record.User) // resources come and go, and are decided by their URIs alone
			return
		}
		record.Event = audit.CatalogDriftEvent
		record.Detail = f.opts.Journal.Loggable(strings.Join(changes, ", "))
		log.Warn().Str("changes", record.Detail).Msg("its catalog changed")
	}
	f.opts.Journal.Note(f.Plan().Decider, record)
	f.opts.StatusChanged()

	// No list_changed is needed after the first start: requests wait for it.
	wasListed := before.Err == nil || oauth.IsNotConnected(before.Err)
	cameBack := after.Err == nil && !errors.Is(before.Err, upstream.ErrStarting)
	if (wasListed || cameBack || running.differsFromListed(before, after)) && !running.idle.Load() {
		f.opts.ListsChanged(record.User)
	}
}

// drift lists the tools and prompts that were added, changed or removed.
func drift(before, after upstream.Catalog) []string {
	changes := slices.Concat(compare("", before.Tools, after.Tools), compare("prompt ", before.Prompts, after.Prompts))
	slices.Sort(changes)
	return changes
}

func compare(noun string, before, after map[string]upstream.Definition) (changes []string) {
	for name, definition := range after {
		old, existed := before[name]
		if !existed {
			changes = append(changes, "added "+noun+name)
		} else if old.Pin != definition.Pin {
			changes = append(changes, "changed "+noun+name)
		}
	}
	for name := range before {
		if _, exists := after[name]; !exists {
			changes = append(changes, "removed "+noun+name)
		}
	}
	return changes
}
