package gate

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A ServerStatus is the state of one server for one user.
type ServerStatus struct {
	Name   string `json:"name"`
	User   string `json:"user,omitzero"`
	State  string `json:"state"` // up, starting, down, refused or idle
	Tools  int    `json:"tools"` // on offer
	Detail string `json:"detail,omitzero"`
}

// ServerStates returns the state of each server, without waiting for any.
func (g *Gate) ServerStates() (states []ServerStatus) {
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	asked := map[string]bool{}
	for key, last := range g.fleet.verdicts {
		state := ServerStatus{Name: key.server, User: key.user, State: "idle"}
		offer := notAdmitted
		if taken, ok := g.fleet.seats[key]; ok {
			offer = taken.Last()
		}
		switch {
		case !last.Allow:
			state.State, state.Detail = "refused", g.loggable(explain(last.Decision))
		case offer == notAdmitted && g.shared() && len(g.fleet.instances) >= g.opts.Settings.Service.MaxServers:
			state.State, state.Detail = "down", fleetFull.Err.Error()
		case offer == notAdmitted:
		case offer.Err == nil:
			state.State, state.Tools = "up", len(offer.Tools)
		case errors.Is(offer.Err, upstream.ErrStarting):
			state.State = "starting"
		default:
			state.State, state.Detail = "down", g.loggable(offer.Err.Error())
		}
		states, asked[key.server] = append(states, state), true
	}
	for name := range g.servers {
		if !asked[name] {
			states = append(states, ServerStatus{Name: name, State: "idle"})
		}
	}
	slices.SortFunc(states, func(a, b ServerStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.User, b.User)) })
	return states
}

func (g *Gate) changed() {
	if g.opts.Changed != nil {
		g.opts.Changed()
	}
}

// Ready says why the gate would refuse every request, if it would.
func (g *Gate) Ready() error {
	rev := g.active.Load()
	if rev.policy == nil || rev.policy.Expired() {
		return errors.New("no_policy: no valid bundle is active")
	}
	// A host that is out of rotation gets no calls, so it has to find out by itself that it can write again.
	if !g.opts.Audit.Healthy() && g.event(rev, audit.Record{Event: "audit_recovered"}) != nil {
		return ErrAudit
	}
	return nil
}
