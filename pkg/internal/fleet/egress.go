package fleet

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// An instanceEgress decides on the connections of one instance's sandbox, and remembers those that were refused.
type instanceEgress struct {
	fleet    *Fleet
	instance *instance
	gateway  atomic.Pointer[egress.Gateway] // of the process that runs now

	// pace keeps one server from filling the audit log.
	pace *rate.Limiter

	mu       sync.Mutex
	refusals []RefusedConnection // the latest
	recorded map[recordedEgress]time.Time
}

// A RefusedConnection is one that a sandbox did not let out.
type RefusedConnection struct {
	Destination string
	Why         string
	Unlisted    string // what the table's net lacks for it, or ""
	Time        time.Time
}

type recordedEgress struct {
	event       audit.EventName
	destination egress.Destination
}

const (
	maxRefusals = 20
	// A client that retries, or keeps connecting, leaves one record in this time.
	egressRecordGap = time.Minute
)

func newInstanceEgress(f *Fleet, running *instance) *instanceEgress {
	return &instanceEgress{fleet: f, instance: running, pace: rate.NewLimiter(rate.Every(time.Second), 100), recorded: map[recordedEgress]time.Time{}}
}

// serve takes over the network of a process that has just started.
func (e *instanceEgress) serve(network *sandbox.Network) (stop func()) {
	gateway := egress.Serve(network, e)
	e.gateway.Store(gateway)
	e.fleet.gateways.Store(gateway, nil)
	return func() {
		e.fleet.gateways.Delete(gateway)
		gateway.Close()
	}
}

// recheckConnections applies the policy of the moment to every open connection,
// also to those of an instance that has lost its leases and is finishing its last calls.
func (f *Fleet) recheckConnections() {
	for gateway := range f.gateways.Range {
		gateway.(*egress.Gateway).Recheck(f.tasks.Context())
	}
}

// decide asks the policy of the moment. A shared server may connect where any of its users lets it.
func (e *instanceEgress) decide(ctx context.Context, to egress.Destination) (*policy.Decider, *policy.Input, policy.Verdict) {
	sender := e.fleet.sender(e.instance, e.instance.upstream().Last())
	if table := sender.Decider.Table(sender.Facts.Name); table != nil && sender.Facts.Version == "" {
		sender.Facts.Version = table.Version // it may connect before it has reported one
	}
	in := &policy.Input{Phase: policy.Call, Kind: policy.KindEgress, Server: sender.Facts, Name: to.String(), Args: args.Object{}, Time: policy.Now()}
	users := e.fleet.roster.usersOf(e.instance)
	if len(users) == 0 {
		users = []policy.User{e.instance.firstUser} // it is finishing its last calls
	}
	var verdict policy.Verdict
	for _, user := range users {
		in.User = user
		verdict = sender.Decider.Decide(ctx, in)
		if verdict.Allowed() {
			break
		}
	}
	return sender.Decider, in, verdict
}

func (e *instanceEgress) Allows(ctx context.Context, to egress.Destination) bool {
	_, _, verdict := e.decide(ctx, to)
	return verdict.Allowed()
}

func (e *instanceEgress) Lists(to egress.Destination) bool {
	return e.fleet.Plan().Decider.Table(e.instance.owner.server).Sandboxed().Lists(to.Host, to.Port)
}

func (e *instanceEgress) Connecting(to egress.Destination) error {
	key := recordedEgress{audit.EgressAllowedEvent, to}
	if !e.isDue(key) {
		return nil
	}
	decider, in, verdict := e.decide(e.fleet.tasks.Context(), to)
	if !verdict.Allowed() {
		return errors.New(verdict.Decision(nil).String())
	}
	if unrecorded := e.record(key, decider, in, verdict, nil); unrecorded != nil {
		return unrecorded
	}
	return nil
}

func (e *instanceEgress) Refused(to egress.Destination, cause error) {
	decider, in, verdict := e.decide(e.fleet.tasks.Context(), to)
	var refusal *policy.Refusal
	if verdict.Allowed() {
		refusal = policy.Refuse(policy.EgressRefused, "%v", cmp.Or(cause, errors.New("the sandbox was started without this port")))
	}
	decision := verdict.Decision(refusal)
	unlisted := egress.UnlistedAddress(cause)
	if decision.Reason == policy.NotInTable {
		unlisted = to.String()
	}
	loggable := e.fleet.opts.Journal.Loggable
	e.remember(RefusedConnection{
		Destination: loggable(to.String()), Why: loggable(strings.Join(decision.Messages, "; ")), Unlisted: loggable(unlisted), Time: time.Now(),
	})
	key := recordedEgress{audit.EgressRefusedEvent, to}
	if e.isDue(key) && e.pace.Allow() {
		_ = e.record(key, decider, in, verdict, refusal) // the connection is refused either way
		e.fleet.opts.StatusChanged()
	}
}

func (e *instanceEgress) record(key recordedEgress, decider *policy.Decider, in *policy.Input, verdict policy.Verdict, refusal *policy.Refusal) *policy.Refusal {
	record := e.fleet.opts.Journal.Describe(in, nil)
	journal.Conclude(&record, verdict, refusal)
	record.Event = key.event
	record.Args = nil
	if refusal != nil {
		record.Detail = e.fleet.opts.Journal.Loggable(refusal.Message)
	}
	if unrecorded := e.fleet.opts.Journal.Event(decider, record); unrecorded != nil {
		return unrecorded
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.recorded, func(_ recordedEgress, at time.Time) bool { return time.Since(at) >= egressRecordGap })
	e.recorded[key] = time.Now()
	return nil
}

func (e *instanceEgress) isDue(key recordedEgress) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.recorded[key]) >= egressRecordGap
}

func (e *instanceEgress) remember(refused RefusedConnection) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refusals = slices.DeleteFunc(e.refusals, func(earlier RefusedConnection) bool { return earlier.Destination == refused.Destination })
	e.refusals = append(e.refusals[max(0, len(e.refusals)-maxRefusals+1):], refused)
}

func (e *instanceEgress) refusedSince(moment time.Time) []RefusedConnection {
	if gateway := e.gateway.Load(); gateway != nil {
		gateway.Flush()
	}
	return slices.DeleteFunc(e.latestRefusals(), func(refused RefusedConnection) bool { return refused.Time.Before(moment) })
}

func (e *instanceEgress) latestRefusals() []RefusedConnection {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.refusals)
}

// RefusedConnections returns those that the sandbox of the visit's latest server has refused since a moment.
// A shared server's may be the doing of another user's call, so none of them is returned on the service.
func (v *Visit) RefusedConnections(since time.Time) []RefusedConnection {
	running := v.lastHeld()
	if running == nil || running.server.Confinement.Level != sandbox.Full || v.fleet.isService() && running.owner.user == Everyone {
		return nil
	}
	return running.egress.refusedSince(since)
}
