package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	server         *server
	user           policy.User
	grants         []string // that it was told of at its start
	listsResources atomic.Bool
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
	running = &instance{server: server, user: user, grants: rev.table(key.server).Granted()}
	running.listsResources.Store(g.wantsResources(rev, key.server))
	running.Server = upstream.Start(g.running, g.upstreamOptions(running))
	g.fleet.instances[key] = running
	g.tasks.Go(func() { <-running.Done() })
	return running
}

func (g *Gate) wantsResources(rev *revision, server string) bool {
	return g.opts.AllResources || rev.table(server) != nil && len(rev.table(server).Resources) > 0
}

func (g *Gate) lastOffer(user policy.User, server string) *upstream.Offer {
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	if running := g.fleet.instances[slot{server, user.ID}]; running != nil {
		return running.Last()
	}
	return notAdmitted
}

func (g *Gate) upstreamOptions(running *instance) upstream.Options {
	user, server, name := running.user, running.server, running.server.entry.Name
	strays := rate.NewLimiter(rate.Every(time.Minute), 20) // or one server could fill the audit disk for all
	return upstream.Options{
		Server: server.entry, Vars: g.opts.Servers.Vars, Account: g.account,
		Grants: running.grants, Resources: running.listsResources.Load,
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
				Method: g.loggable(method), Decision: audit.Verdict(false), Reason: string(policy.NotGranted),
			})
		},
	}
}

func connectInput(user policy.User, server *server, version string) *policy.Input {
	in := &policy.Input{Phase: policy.Connect, Kind: policy.KindServer, User: user, Server: server.facts, Time: policy.Now()}
	in.Server.Version = version
	return in
}

// admission asks whether a server may run, and records the answer when it is a new one.
// A server whose admission can't be recorded is not admitted.
func (g *Gate) admission(rev *revision, user policy.User, server *server, version string) policy.Decision {
	in := connectInput(user, server, version)
	decision := rev.decide(g.running, in)
	if decision.Allow && g.switchedOff(user, server.entry.Name) {
		decision = turnedOff
	}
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

// reconcile retires the servers that are no longer admitted, or that must be told of other grants.
func (g *Gate) reconcile() {
	g.fleet.mu.Lock()
	instances := maps.Clone(g.fleet.instances)
	g.fleet.mu.Unlock()
	for key, running := range instances {
		rev := g.active.Load()
		admitted := g.admission(rev, running.user, running.server, running.Last().Version).Allow
		if wanted := g.wantsResources(rev, key.server); !admitted || !slices.Equal(running.grants, rev.table(key.server).Granted()) {
			g.retire(key, running)
		} else if running.listsResources.Swap(wanted) != wanted {
			running.Doubt()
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
