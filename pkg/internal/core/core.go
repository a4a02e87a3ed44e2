// Package core puts a host together: its policy source, server list, audit log and state, and the gate between them.
//
// # Concurrency
//
// A [Host] owns the goroutines that follow each bundle, the server list and the switches, and that check
// everything again at intervals. One lock keeps a new bundle and a new server list from crossing.
// [Host.Close] waits for every goroutine of every part.
package core

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/guard"
	"github.com/mcpgate/mcpgate/pkg/internal/identity"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/report"
	"github.com/mcpgate/mcpgate/pkg/internal/seal"
	"github.com/mcpgate/mcpgate/pkg/internal/shadow"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// Options are what a host is made of. Only Settings is required.
type Options struct {
	Settings *config.Settings
	Servers  *config.ServerList // read from the settings' file if nil
	Log      zerolog.Logger
	Version  string

	AllResources bool               // as in [fleet.Options]
	Connect      upstream.Connector // as in [fleet.Options]
	Observer     gate.Observer
	AuditCopy    io.Writer // as in [audit.Options]
}

// A Host is a gate that follows its policy source and its server list. It is safe for concurrent use.
type Host struct {
	Settings *config.Settings
	Log      zerolog.Logger
	Version  string
	User     policy.User // the caller when the host was opened; whatever lasts longer than a command uses [Host.CurrentUser]
	Masker   credential.Masker

	Gate    *gate.Gate
	Catalog *catalog.Catalog
	Fleet   *fleet.Fleet
	Hub     *relay.Hub
	State   *state.Store
	Users   *oauth.Users
	Keys    *seal.Keys // nil without service.secret_key_file

	Reporter     *report.Reporter                // nil without report.url
	lastSnapshot atomic.Pointer[report.Snapshot] // set by Close

	account  *launch.Account
	signIn   *identity.SignIn // nil without user.login
	audit    *audit.Log
	journal  *journal.Journal
	guard    *guard.Guard
	switches *guard.Switches
	tasks    *tasks.Group

	enforced    []*layer       // the main bundle first
	shadowLayer *layer         // nil without policy.shadow
	shadow      *shadow.Runner // likewise
	shadowTasks *tasks.Group   // they outlast the others, so that the last calls get their answers

	planning      sync.Mutex
	serversError  atomic.Pointer[string] // why the server list could not be read again
	loaded        chan struct{}
	statusChanged chan struct{}
}

// Open fails if a local bundle is invalid. A remote one is fetched in the background:
// the first requests wait for it, and without one everything is refused.
func Open(ctx context.Context, opts Options) (*Host, error) {
	h, err := assemble(ctx, opts)
	if err != nil {
		return nil, err
	}
	if h.Reporter != nil {
		h.Reporter.Start()
	}
	if err := h.followLayers(ctx); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.tasks.Go(func(ctx context.Context) { h.switches.Follow(ctx, h.Catalog.Refresh) })
	h.followSignIn()
	h.tasks.Go(func(ctx context.Context) { h.Users.Follow(ctx, h.Fleet.AccountChanged) })
	h.tasks.Every(h.Settings.Policy.Poll, h.reloadServers)
	h.tasks.Every(h.Settings.CatalogRefresh, h.patrol)
	return h, nil
}

// assemble returns a host that refuses everything until it is given a policy.
func assemble(ctx context.Context, opts Options) (_ *Host, err error) {
	settings, servers := opts.Settings, opts.Servers
	if servers == nil {
		servers, err = settings.LocalServers()
		if err != nil {
			return nil, err
		}
	}
	h := &Host{
		Settings: settings, Log: opts.Log, Version: opts.Version,
		User: policy.UserOf(settings), Masker: credential.NewMasker(servers.Secrets()),
		tasks: tasks.NewGroup(), shadowTasks: tasks.NewGroup(),
		loaded: make(chan struct{}), statusChanged: make(chan struct{}, 1),
	}
	h.tasks.Go(func(context.Context) { launch.ProbeMachine(servers.Enabled()) }) // while the policy is compiled
	var signedIn func() policy.User
	if settings.User.Login {
		h.signIn = identity.NewSignIn(settings, h.Masker, h.Log)
		h.signIn.Update(ctx)
		h.User = h.signIn.User()
		signedIn = h.signIn.User
	}
	h.account, err = launch.LookupAccount(settings.RunAs)
	if err != nil {
		return nil, err
	}
	if settings.Service.SecretKeyFile != "" {
		h.Keys, err = seal.ReadKeys(settings.Service.SecretKeyFile)
		if err != nil {
			return nil, err
		}
	}
	auditOptions, err := AuditOptions(settings)
	if err != nil {
		return nil, err
	}
	auditOptions.Host = audit.HostName(settings.Cache)
	h.Reporter, err = h.newReporter(auditOptions.Host, servers.Vars)
	if err != nil {
		return nil, err
	}
	h.State, err = state.Open(settings.State)
	if err != nil {
		return nil, err
	}
	if err := h.watchLayers(servers.Vars); err != nil {
		return nil, errors.Join(err, h.State.Close())
	}

	auditOptions.Expiring = h.noteUnsent
	auditOptions.Copy = opts.AuditCopy
	auditOptions.FileLost = h.restoreBundles
	h.audit = audit.New(auditOptions)
	h.journal = journal.New(h.audit, h.Masker, h.Log, settings.Audit.Claims...)
	h.guard = guard.New(h.State, h.journal, h.Masker, h.Log)
	h.switches = guard.NewSwitches(ctx, h.guard, settings.Cache)
	h.Hub = relay.NewHub(h.journal, h.Masker)
	h.Users = h.newUsers()
	h.Fleet = fleet.New(fleet.Options{
		Settings: settings, Account: h.account, Journal: h.journal, Masker: h.Masker, Log: h.Log, Version: h.Version,
		AllResources: opts.AllResources, Connect: opts.Connect, Users: h.Users,
		SwitchedOff:   h.switches.IsOff,
		SignedIn:      signedIn,
		ListsChanged:  h.noteListsChange,
		StatusChanged: h.noteStatusChange,
		Unprompted:    h.Hub.Answer,
	}, h.plan(emptyDecider(settings), servers))
	h.Catalog = catalog.New(catalog.Options{
		Fleet: h.Fleet, Journal: h.journal, Masker: h.Masker, Log: h.Log, Names: settings.Names,
		SwitchedOff: h.switches.IsOff, Loaded: h.loaded, OneUser: settings.User.Login,
	})
	if h.shadowLayer != nil {
		h.shadow = shadow.New(shadow.Options{Catalog: h.Catalog, Journal: h.journal, State: h.State, Log: h.Log, Plan: h.plan})
	}
	h.Gate = gate.New(gate.Options{
		Catalog: h.Catalog, Fleet: h.Fleet, Guard: h.guard, Journal: h.journal, Masker: h.Masker, Log: h.Log,
		Settings: settings, Observer: opts.Observer, Shadow: h.shadow,
	})
	return h, nil
}

// AuditOptions are those of the log that the settings describe.
func AuditOptions(settings *config.Settings) (audit.Options, error) {
	const century = 36500 // more days would overflow
	key, err := audit.ReadKey(settings.Audit.KeyFile)
	return audit.Options{
		Dir:       settings.Audit.Dir,
		Key:       key,
		FileBytes: int64(settings.Audit.FileMB) << 20,
		Retention: time.Duration(min(settings.Audit.KeepDays, century)) * 24 * time.Hour,
	}, err
}

// patrol asks about servers and lists again, since a rule may depend on the time, and deletes what has expired.
func (h *Host) patrol(ctx context.Context) {
	h.Fleet.Reconcile()
	h.Catalog.CheckLists(ctx)
	h.Users.ForgetExpired()
	_ = h.State.Prune(ctx) // following the switches reports a failing database
	if err := h.audit.Tidy(); err != nil {
		h.Log.Warn().Err(err).Msg("can't delete expired audit files")
	}
}

// Close stops the servers, and with them the calls in flight. Then it closes the audit log and the state,
// so any later call is refused.
func (h *Host) Close() error {
	if h.Reporter != nil {
		defer h.Reporter.Close() // last, so that it sends the log's end
		h.lastSnapshot.Store(h.reportedSnapshot())
	}
	if h.signIn != nil {
		h.signIn.Close() // first, since a task may be waiting for the issuer's keys
	}
	h.tasks.Close()
	h.Fleet.Close()
	h.Gate.Close()
	if h.shadow != nil {
		h.shadow.Close()
	}
	h.shadowTasks.Close()
	h.Catalog.Close()
	return errors.Join(h.audit.Close(), h.State.Close())
}

// Ready says why the host would refuse every request, if it would.
func (h *Host) Ready() error {
	decider := h.Catalog.Active().Decider
	if decider.Unusable(policy.Now()) != "" {
		return policy.Refuse(policy.NoPolicy, "no valid bundle is active")
	}
	if unrecorded := h.journal.Probe(decider); unrecorded != nil {
		return unrecorded
	}
	return nil
}
