package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A fleet is the servers that are running.
type fleet struct {
	mu        sync.Mutex
	instances map[slot]*instance
	verdicts  map[slot]verdict // the last one recorded
}

type verdict struct {
	digest string
	policy.Decision
}

// A slot is one server for one user.
type slot struct{ server, owner string }

type instance struct {
	*upstream.Server
	server *server
	user   policy.User
}

// notAdmitted is the state of a server that policy has not let start.
var notAdmitted = &upstream.Offer{Err: errors.New("policy has not admitted it")}

// offer returns a server's state for a user. It starts the server if policy admits it.
func (g *Gate) offer(ctx context.Context, rev *revision, user policy.User, server *server) *upstream.Offer {
	if running := g.instance(rev, user, server); running != nil {
		return running.Offer(ctx)
	}
	return notAdmitted
}

func (g *Gate) instance(rev *revision, user policy.User, server *server) *instance {
	key := slot{server.entry.Name, user.ID}
	g.fleet.mu.Lock()
	running := g.fleet.instances[key]
	g.fleet.mu.Unlock()
	if running != nil || !g.admission(rev, user, server, "").Allow {
		return running
	}

	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	if running := g.fleet.instances[key]; running != nil || g.running.Err() != nil {
		return running
	}
	running = &instance{server: server, user: user, Server: upstream.Start(g.running, g.upstreamOptions(user, server))}
	g.fleet.instances[key] = running
	g.tasks.Go(func() { <-running.Done() })
	return running
}

func (g *Gate) upstreamOptions(user policy.User, server *server) upstream.Options {
	name := server.entry.Name
	strays := rate.NewLimiter(rate.Every(time.Minute), 20) // or one server could fill the audit disk for all
	return upstream.Options{
		Server: server.entry, Vars: g.opts.Servers.Vars, Account: g.account,
		Version: g.opts.Version, Refresh: g.opts.Settings.CatalogRefresh,
		Log: g.opts.Log.With().Str("server", name).Logger(), Masker: g.masker,
		Admit: func(version string) error {
			if decision := g.admission(g.active.Load(), user, server, version); !decision.Allow {
				return errors.New(explain(decision))
			}
			return nil
		},
		Changed: func(before, after *upstream.Offer) { g.serverChanged(user, name, before, after) },
		Late:    func() { g.notify(user.ID) },
		Stray: func(method string) {
			if !strays.Allow() {
				return
			}
			_ = g.event(g.active.Load(), audit.Record{
				Event: "server_request", User: user.ID, Server: name,
				Method: g.loggable(method), Decision: audit.Verdict(false), Reason: string(NotGranted),
			})
		},
	}
}

// admission asks whether a server may run, and records the answer when it is a new one.
// A server whose admission can't be recorded is not admitted.
func (g *Gate) admission(rev *revision, user policy.User, server *server, version string) policy.Decision {
	in := &policy.Input{Phase: policy.Connect, Kind: policy.KindServer, User: user, Server: server.facts, Time: policy.Now()}
	in.Server.Version = version
	decision := rev.decide(g.running, in)
	if rev.policy == nil {
		return decision
	}

	key := slot{server.entry.Name, user.ID}
	_, digest := rev.stamp()
	g.fleet.mu.Lock()
	last := g.fleet.verdicts[key]
	g.fleet.mu.Unlock()
	if last.digest == digest && last.Reason == decision.Reason {
		return decision
	}
	record := audit.Record{Event: "server_admitted"}
	if !decision.Allow {
		record.Event = "server_refused"
		g.opts.Log.Warn().Str("server", key.server).Msg("not started: " + g.loggable(explain(decision)))
	}
	g.describe(&record, in, decision, nil)
	if g.event(rev, record) != nil {
		return auditUnavailable
	}
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	g.fleet.verdicts[key] = verdict{digest, decision}
	g.changed()
	return decision
}

// reconcile retires the servers that the active policy no longer admits.
func (g *Gate) reconcile() {
	g.fleet.mu.Lock()
	instances := maps.Clone(g.fleet.instances)
	g.fleet.mu.Unlock()
	for key, running := range instances {
		if decision := g.admission(g.active.Load(), running.user, running.server, running.Last().Version); !decision.Allow {
			g.retire(key, running)
		}
	}
}

func (g *Gate) retire(key slot, running *instance) {
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	if g.fleet.instances[key] == running {
		delete(g.fleet.instances, key)
	}
	running.Retire()
}

func (g *Gate) serverChanged(user policy.User, name string, before, after *upstream.Offer) {
	if g.running.Err() != nil {
		return
	}
	record := audit.Record{User: user.ID, Server: name}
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
	default:
		record.Event, record.Detail = "catalog_drift", g.loggable(drift(before.Catalog, after.Catalog))
		log.Warn().Msg("its catalog changed: " + record.Detail)
	}
	_ = g.event(g.active.Load(), record)
	g.changed()
	// Whoever asks during the first start is made to wait, and so has nothing to learn.
	if before.Err == nil || after.Err == nil && !errors.Is(before.Err, upstream.ErrStarting) {
		g.notify(user.ID)
	}
}

func drift(before, after upstream.Catalog) string {
	var changes []string
	for name, definition := range after.Tools {
		if old, ok := before.Tools[name]; !ok {
			changes = append(changes, "added "+name)
		} else if old.Pin != definition.Pin {
			changes = append(changes, "changed "+name)
		}
	}
	for name := range before.Tools {
		if _, ok := after.Tools[name]; !ok {
			changes = append(changes, "removed "+name)
		}
	}
	slices.Sort(changes)
	return strings.Join(changes, ", ")
}

// loggable makes text from a client or a server fit for the logs.
func (g *Gate) loggable(text string) string {
	return untrusted.Line(untrusted.Shorten(g.masker.Text(text), 1000))
}

func explain(decision policy.Decision) string {
	if len(decision.Messages) == 0 {
		return string(decision.Reason)
	}
	return fmt.Sprintf("%s: %s", decision.Reason, strings.Join(decision.Messages, "; "))
}
