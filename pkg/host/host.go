// Package host puts a gate together: its policy source, audit log and state.
//
// A Go program that wants the gate in its own process needs only [OpenFile],
// [Host.Tools], [Host.Call], [Host.Status] and [Host.Close]. docs/examples/agent shows a loop.
package host

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/release"
	"github.com/mcpgate/mcpgate/pkg/state"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
)

// Options are what a host is made of. Only Settings is required.
type Options struct {
	Settings     *config.Settings
	Servers      *config.ServerList // read from the settings' file if nil
	Log          zerolog.Logger
	Version      string
	AllResources bool // as in [gate.Options]
	Observer     gate.Observer
	AuditCopy    io.Writer // as in [audit.Options]
}

// A Host is a gate that follows its policy source. It is safe for concurrent use.
type Host struct {
	*gate.Gate
	Options
	User  policy.User // whom the settings name
	State *state.Store

	audit   *audit.Log
	watcher *release.Watcher
	changed chan struct{}
	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

// Open fails if a local bundle is invalid. A remote one is fetched in the background:
// the first requests wait for it, and without one everything is refused.
func Open(ctx context.Context, opts Options) (_ *Host, err error) {
	settings := opts.Settings
	if opts.Servers == nil {
		if opts.Servers, err = config.LoadServers(settings.ServersFile); err != nil {
			return nil, err
		}
	}
	h := &Host{Options: opts, User: policy.UserOf(settings), changed: make(chan struct{}, 1)}
	logging, err := AuditOptions(settings)
	if err != nil {
		return nil, err
	}
	if h.State, err = state.Open(settings.State); err != nil {
		return nil, err
	}
	logging.Copy = opts.AuditCopy
	h.audit = audit.New(logging)
	loaded := make(chan struct{})
	h.watcher, err = release.NewWatcher(release.WatchOptions{Settings: settings, Vars: opts.Servers.Vars, State: h.State, Log: opts.Log, Changed: h.touch})
	if err == nil {
		h.Gate, err = gate.New(gate.Options{
			Settings: settings, Servers: opts.Servers, Audit: h.audit, State: h.State, AllResources: opts.AllResources,
			Log: opts.Log, Version: opts.Version, Loaded: loaded, Changed: h.touch, Observer: opts.Observer,
		})
	}
	if err != nil {
		return nil, errors.Join(err, h.State.Close())
	}
	h.running, h.stop = context.WithCancel(context.WithoutCancel(ctx))

	if !h.watcher.Remote() {
		err := h.watcher.Start(ctx, h.Gate)
		if errors.Is(err, release.ErrExpired) {
			opts.Log.Error().Msg("policy: " + untrusted.Line(err.Error())) // a new one may yet be put in its place
		} else if err != nil {
			return nil, errors.Join(err, h.Close())
		}
		close(loaded)
	}
	h.tasks.Go(func() {
		if h.watcher.Remote() {
			_ = h.watcher.Start(h.running, h.Gate) // it logs, and the status has it
			close(loaded)
		}
		h.watcher.Run(h.running, h.Gate)
	})
	return h, nil
}

// AuditOptions are those of the log that the settings describe.
func AuditOptions(settings *config.Settings) (audit.Options, error) {
	const century = 36500 // more days would overflow
	s := settings.Audit
	key, err := audit.ReadKey(s.KeyFile)
	return audit.Options{Dir: s.Dir, Key: key, FileBytes: int64(s.FileMB) << 20, Retention: time.Duration(min(s.KeepDays, century)) * 24 * time.Hour}, err
}

// Close stops the servers, and with them the calls in flight. Then it closes the audit log and the state,
// so any later call is refused.
func (h *Host) Close() error {
	h.stop()
	h.tasks.Wait()
	h.Gate.Close()
	return errors.Join(h.audit.Close(), h.State.Close())
}

func (h *Host) touch() {
	select {
	case h.changed <- struct{}{}:
	default:
	}
}
