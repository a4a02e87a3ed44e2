package core

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// A layer is one of the bundles that a host follows. It is the [release.Host] of its watcher.
type layer struct {
	release.Layer
	host    *Host
	watcher *release.Watcher // nil if the settings of a shadow bundle are at fault
	fault   error            // what is wrong with them
}

// watchLayers checks the settings of each bundle, and fetches nothing yet.
func (h *Host) watchLayers(vars config.Vars) error {
	watch := func(which release.Layer) *layer {
		watcher, err := release.NewWatcher(release.WatchOptions{
			Layer: which, Settings: h.Settings, Vars: vars, State: h.State, Log: h.Log, Changed: h.noteStatusChange,
		})
		return &layer{Layer: which, host: h, watcher: watcher, fault: err}
	}
	h.enforced = []*layer{watch(release.MainLayer(h.Settings))}
	for _, baseline := range h.Settings.Policy.Baselines {
		h.enforced = append(h.enforced, watch(release.BaselineLayer(baseline)))
	}
	if h.Settings.Policy.Shadow != "" {
		h.shadowLayer = watch(release.ShadowLayer(h.Settings))
	}
	for _, enforced := range h.enforced {
		if enforced.fault != nil {
			return enforced.fault
		}
	}
	return nil
}

// emptyDecider refuses everything until each of the enforced bundles is loaded.
func emptyDecider(settings *config.Settings) *policy.Decider {
	var baselines []policy.Baseline
	for _, baseline := range settings.Policy.Baselines {
		baselines = append(baselines, policy.Baseline{Name: baseline.Name})
	}
	return policy.NewDecider(nil, baselines...)
}

// followLayers loads the local bundles that are enforced, and fails if one is invalid. All else goes on in the background.
func (h *Host) followLayers(ctx context.Context) error {
	if h.shadowLayer != nil {
		h.shadowTasks.Go(h.followShadow)
	}
	for _, enforced := range h.enforced {
		if enforced.watcher.Remote() {
			continue
		}
		err := enforced.watcher.Start(ctx, enforced)
		if errors.Is(err, release.ErrExpired) {
			// A new one may yet be put in its place.
			h.Log.Error().Str(zerolog.ErrorFieldName, untrusted.Line(err.Error())).Msg(enforced.String() + " is not active")
		} else if err != nil {
			return err
		}
	}

	var fetching sync.WaitGroup
	for _, enforced := range h.enforced {
		fetching.Add(1)
		h.tasks.Go(func(ctx context.Context) {
			if enforced.watcher.Remote() {
				_ = enforced.watcher.Start(ctx, enforced) // it logs a failure, and the status has it
			}
			fetching.Done()
			enforced.watcher.Run(ctx, enforced)
		})
	}
	markLoaded := func(context.Context) {
		fetching.Wait()
		close(h.loaded)
	}
	if slices.ContainsFunc(h.enforced, func(l *layer) bool { return l.watcher.Remote() }) {
		h.tasks.Go(markLoaded)
	} else {
		markLoaded(ctx)
	}
	return nil
}

// followShadow reports whatever goes wrong, and holds nothing up.
func (h *Host) followShadow(ctx context.Context) {
	l := h.shadowLayer
	err := l.fault
	if err == nil {
		err = l.watcher.Start(ctx, l)
	}
	h.shadow.MarkLoaded()
	if err != nil && ctx.Err() == nil {
		h.Log.Warn().Str(zerolog.ErrorFieldName, untrusted.Line(err.Error())).Msg("the shadow bundle could not be loaded, which affects no call")
	}
	if l.watcher != nil {
		l.watcher.Run(ctx, l)
	}
}

// AwaitShadow returns once there has been a chance to load the shadow bundle, if there is one.
func (h *Host) AwaitShadow(ctx context.Context) {
	if h.shadow != nil {
		h.shadow.AwaitLoaded(ctx)
	}
}

// Activate takes a bundle that the watcher has verified. detail says, for the record, where it came from.
func (l *layer) Activate(p *policy.Policy, detail string) {
	h := l.host
	if l.Role == release.Shadow {
		h.shadow.Activate(p)
		h.journal.Note(h.Catalog.Active().Decider, audit.Record{Event: audit.ShadowActivatedEvent, Detail: h.journal.Loggable("revision " + p.Revision + " " + detail)})
		return
	}
	h.planning.Lock()
	defer h.planning.Unlock()
	decider := h.Catalog.Active().Decider
	if l.Role == release.Baseline {
		decider = decider.WithBaseline(policy.Baseline{Name: l.Name, Policy: p})
	} else {
		decider = decider.WithMain(p)
	}
	h.journal.Note(decider, audit.Record{Event: audit.PolicyActivatedEvent, Layer: l.Name, Detail: detail})
	h.Catalog.Activate(h.plan(decider, h.Servers()))
}

// Reject records that a bundle was refused, or that the active one has expired.
func (l *layer) Reject(why error) {
	h := l.host
	decider := h.Catalog.Active().Decider
	if l.Role == release.Shadow {
		h.journal.Note(decider, audit.Record{Event: audit.ShadowRejectedEvent, Detail: h.journal.Loggable(why.Error())})
		return
	}
	h.journal.Note(decider, audit.Record{Event: audit.PolicyRejectedEvent, Layer: l.Name, Detail: h.journal.Loggable(why.Error())})
	if decider.IsComplete() && decider.Unusable(policy.Now()) != "" {
		h.Catalog.Refresh()
	}
}

func (l *layer) status() release.Status {
	if l.watcher == nil {
		return release.Status{Role: l.Role, LastError: l.fault.Error()}
	}
	return l.watcher.Status()
}

func (h *Host) plan(decider *policy.Decider, list *config.ServerList) *fleet.Plan {
	if h.Settings.ServersInBundle() {
		list = policy.ServerList(decider.Tables(), list)
		h.Masker.Add(list.Secrets()) // before any of them can start
	}
	return fleet.NewPlan(decider, list, h.Settings, h.account)
}

// restoreBundles writes the archived copies of the enforced bundles again, if they were deleted.
func (h *Host) restoreBundles() {
	for _, enforced := range h.enforced {
		enforced.watcher.RestoreFiles()
	}
}
