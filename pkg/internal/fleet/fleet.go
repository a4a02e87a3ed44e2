// Package fleet decides which servers run, and for whom.
//
// A [Plan] says what may run: one policy and one server list. A user whom the policy admits to a server holds a
// lease on an instance of it, which is their own or, for a shared server, everyone's. An instance that nobody
// holds a lease on is stopped. So is one whose launch, folder, sandbox or grants the plan has changed, and the next request
// starts it anew.
//
// On the service, users who have only listed a server hold their leases on one instance that gets no calls.
// A user's first call moves their lease to an instance of their own, which from then on answers their lists too.
//
// # Concurrency
//
// The [Fleet] owns the instances, the leases, the recorded admissions and the users' activity. One lock in
// roster.go guards them all. Nothing is called while it is held: not the policy, the audit log, a server or a
// callback. Plans never change, so they need no lock.
package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Options are what a fleet is made of.
type Options struct {
	Settings *config.Settings
	Account  *launch.Account // that stdio servers run as; nil for the host's own
	Journal  *journal.Journal
	Users    *oauth.Users // whose tokens the service sends
	Masker   credential.Masker
	Log      zerolog.Logger
	Version  string // of the host

	// AllResources reads even the lists of resources that no row could allow, for a person to review.
	AllResources bool
	// Connect, if set, takes the place of starting a process. See [upstream.Options].
	Connect upstream.Connector

	// SwitchedOff reports whether a user has turned a server off.
	SwitchedOff func(user, server string) bool
	// SignedIn, if set, returns the only user, who may change while the host runs.
	SignedIn func() policy.User
	// ListsChanged is told when the lists of a user, or of [Everyone], may have changed.
	ListsChanged func(user string)
	// StatusChanged is told when [Fleet.Status] may give another answer. It must not block.
	StatusChanged func()
	// Unprompted answers a server's request that no call has caused. It returns nil to refuse it.
	Unprompted func(ctx context.Context, from Sender, request *wire.Message) *wire.Message
}

// Everyone stands for all users. No user has an empty id.
const Everyone = ""

// A Fleet runs the servers of one host. It is safe for concurrent use.
type Fleet struct {
	opts        Options
	roster      *roster
	tasks       *tasks.Group
	fullWarning rate.Sometimes
	gateways    sync.Map // its keys are the *egress.Gateway of each full sandbox that runs
	relaunches  sync.Map // the time.Time at which each server, by name, last got another launch
}

// New returns a fleet that starts a server when a user first needs it. The caller must call Close.
func New(opts Options, plan *Plan) *Fleet {
	f := &Fleet{opts: opts, roster: newRoster(plan), tasks: tasks.NewGroup()}
	f.fullWarning.Interval = time.Minute
	if f.isService() {
		idle := opts.Settings.Service.Idle
		f.roster.limit = opts.Settings.Service.MaxServers
		f.tasks.Every(idle/4, func(context.Context) { retire(f.roster.expire(idle)) })
	}
	return f
}

func (f *Fleet) isService() bool { return f.opts.Settings.Listen != "" }

// Close stops every server at once, and returns when they are gone.
func (f *Fleet) Close() { f.tasks.Close() }

// Plan returns the plan that is in force.
func (f *Fleet) Plan() *Plan { return f.roster.currentPlan() }

// SetPlan puts a plan in force for the servers that start from now on. [Fleet.Reconcile] applies it to the others.
func (f *Fleet) SetPlan(plan *Plan) {
	f.noteRelaunches(f.Plan(), plan)
	f.roster.setPlan(plan)
}

// Warm starts the servers that answer a user's lists, if the policy admits them, without waiting for them.
func (f *Fleet) Warm(user policy.User) {
	for _, name := range f.Plan().Names() {
		_, _ = f.lease(user, name, f.listPurpose()) // a list says why a server is not running
	}
}

// LastOffer returns what a user's instance of a server last offered, without starting it or waiting for it.
func (f *Fleet) LastOffer(user, server string) *upstream.Offer {
	held, found := f.roster.leaseOf(slot{server, user})
	if !found {
		return NotAdmitted
	}
	return held.instance.upstream().Last()
}

// The offers of a server that was not started.
var (
	NotAdmitted = &upstream.Offer{Err: errors.New("policy has not admitted it")}
	Full        = &upstream.Offer{Err: errors.New("mcpgate runs as many servers as service.max_servers allows")}
)

// lease returns the user's instance of a server, and starts one if the policy admits it.
// Otherwise it returns the offer that says why there is none.
func (f *Fleet) lease(user policy.User, name string, wanted purpose) (*instance, *upstream.Offer) {
	key := slot{name, user.ID}
	for {
		plan := f.Plan()
		server := plan.Server(name)
		if server == nil {
			return nil, NotAdmitted
		}
		held, found := f.roster.leaseOf(key)
		if found && held.fits(server, user, wanted) {
			return held.instance, nil
		}
		if !f.Admit(plan, user, name, "").Allow {
			return nil, NotAdmitted
		}

		var listed *upstream.Offer
		if found && held.instance.onlyLists() {
			listed = held.instance.upstream().Last()
		}
		granted := f.roster.grant(plan, server, user, wanted)
		retire(granted.replaced)
		switch {
		case granted.planChanged:
			continue // the admission was that of the plan before
		case granted.instance == nil:
			f.fullWarning.Do(func() { f.opts.Log.Warn().Str("server", name).Err(Full.Err).Msg("not started") })
			return nil, Full
		case granted.isNew:
			granted.instance.listed = listed
			f.start(granted.instance)
		}
		return granted.instance, nil
	}
}

// Reconcile asks the policy about every lease again, and stops the servers that are no longer wanted as they run.
func (f *Fleet) Reconcile() {
	f.followSignIn()
	for key, held := range f.roster.allLeases() {
		if !f.renew(f.Plan(), held) {
			retire(f.roster.revoke(key, held.instance))
		}
	}
	f.recheckConnections()
	f.roster.forgetRemovedServers()
	f.opts.StatusChanged()
}

// StopAll ends every lease. A server starts again when a user next needs it.
func (f *Fleet) StopAll() {
	for key, held := range f.roster.allLeases() {
		retire(f.roster.revoke(key, held.instance))
	}
}

// followSignIn ends the leases of whoever is no longer signed in, and gives the others the user's latest groups and claims.
func (f *Fleet) followSignIn() {
	if f.opts.SignedIn != nil {
		retire(f.roster.keepOnly(f.opts.SignedIn()))
	}
}

// renew reports whether a lease holds under a plan.
func (f *Fleet) renew(plan *Plan, held lease) bool {
	running := held.instance
	server := plan.Server(running.owner.server)
	if server == nil || !held.fits(server, held.user, f.listPurpose()) {
		return false
	}
	decision := f.Admit(plan, held.user, server.Entry.Name, running.upstream().Last().Version)
	switch {
	case decision.Allow:
		running.upstream().TryAgain()
		running.setListsResources(f.listsResources(server))
		return true
	case decision.Reason == policy.PolicyError, decision.Reason == policy.AuditUnavailable:
		return true // that is no revocation, and each call is refused by a decision of its own
	}
	// A server that this policy refused for its version stays down. A new lease would only start it again.
	return running.refusedBy.Load() == plan.Decider
}

func (f *Fleet) listsResources(server *Server) bool {
	return f.opts.AllResources || server.Table != nil && len(server.Table.Resources) > 0
}

// RootsChanged tells those of a user's servers for which isGranted holds that their client has other roots.
func (f *Fleet) RootsChanged(user string, isGranted func(Sender) bool) {
	for key, held := range f.roster.allLeases() {
		if key.user == user && isGranted(f.sender(held.instance, held.instance.upstream().Last())) {
			held.instance.upstream().RootsChanged()
		}
	}
}
