package fleet

import (
	"context"
	"sync/atomic"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// An instance is one supervised process or connection of a server.
type instance struct {
	owner  slot
	server *Server // as it was started

	firstUser policy.User // for whom it was started
	egress    *instanceEgress
	listed    *upstream.Offer // what its user's lists came from before it started; nil if they had none

	started    chan struct{} // closed once supervisor is set
	supervisor *upstream.Server

	listsResources atomic.Bool
	idle           atomic.Bool                    // it was stopped for lack of use, which changes no list
	refusedBy      atomic.Pointer[policy.Decider] // the policy that refused its version, if one has

	// These belong to the roster, under its lock.
	leases   map[slot]bool
	requests int // that hold it
}

func newInstance(owner slot, server *Server, user policy.User) *instance {
	return &instance{owner: owner, server: server, firstUser: user, started: make(chan struct{}), leases: map[slot]bool{}}
}

// upstream returns the supervisor. Whoever made the instance is about to set it, so the wait is short.
func (i *instance) upstream() *upstream.Server {
	<-i.started
	return i.supervisor
}

func (i *instance) setListsResources(wanted bool) {
	before := i.listsResources.Swap(wanted)
	if before != wanted {
		i.upstream().InvalidateCatalog()
	}
}

// retire stops instances once their calls in flight are over.
func retire(instances []*instance) {
	for _, running := range instances {
		running.upstream().Retire()
	}
}

// start runs a new instance in the background. After Close, it stops before it has started anything.
func (f *Fleet) start(running *instance) {
	running.listsResources.Store(f.listsResources(running.server))
	running.egress = newInstanceEgress(f, running)
	supervise := func(ctx context.Context) {
		running.supervisor = upstream.Start(ctx, f.upstreamOptions(running))
		close(running.started)
		<-running.supervisor.Done()
	}
	isRunning := f.tasks.Go(supervise)
	if !isRunning {
		supervise(f.tasks.Context())
	}
}

func (f *Fleet) upstreamOptions(running *instance) upstream.Options {
	settings, owner := f.opts.Settings, running.owner
	var users *oauth.Users // the one user of stdio has their logins instead
	if f.isService() {
		users = f.opts.Users
	}
	return upstream.Options{
		Server:    running.server.Entry,
		Vars:      running.server.Vars,
		Account:   f.opts.Account,
		Connect:   f.opts.Connect,
		Users:     users,
		User:      owner.user,
		Logins:    settings.Logins(),
		Shared:    f.isService() && owner.user == Everyone,
		Grants:    running.server.Table.Granted(),
		Version:   f.opts.Version,
		Refresh:   settings.CatalogRefresh,
		Log:       f.opts.Log.With().Str("server", owner.server).Logger(),
		Masker:    f.opts.Masker,
		Resources: running.listsResources.Load,

		Confinement:  running.server.Confinement,
		ServeNetwork: running.egress.serve,

		Admit: func(version string) error {
			if f.tasks.Context().Err() != nil {
				return upstream.ErrStopped
			}
			return f.admitStart(running, version)
		},
		Changed: func(before, after *upstream.Offer) { f.serverChanged(running, before, after) },
		Late:    func() { f.opts.ListsChanged(owner.user) },
		Unprompted: func(ctx context.Context, offer *upstream.Offer, request *wire.Message) *wire.Message {
			return f.opts.Unprompted(ctx, f.sender(running, offer), request)
		},
		Stray: func(method string) {
			f.opts.Journal.Note(f.Plan().Decider, audit.Record{
				Event: audit.ServerRequestEvent, User: owner.user, Server: owner.server,
				Method: f.opts.Journal.Loggable(method), Decision: audit.Verdict(false), Reason: string(policy.NotGranted),
			})
		},
	}
}

// A Sender is an instance that has something to say outside any call.
type Sender struct {
	Decider *policy.Decider
	Facts   policy.Server // with the version that it reported
	Owner   string        // a user, or [Everyone]
	// Serves reports whether a user holds a lease on it.
	Serves func(user string) bool
}

func (f *Fleet) sender(running *instance, offer *upstream.Offer) Sender {
	decider := f.Plan().Decider
	facts := running.server.Facts.Under(decider.Table(running.owner.server))
	facts.Version = offer.Version
	return Sender{Decider: decider, Facts: facts, Owner: running.owner.user, Serves: func(user string) bool {
		held, _ := f.roster.leaseOf(slot{running.owner.server, user})
		return held.instance == running
	}}
}
