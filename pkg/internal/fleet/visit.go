package fleet

import (
	"context"
	"errors"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// A Visit is one request's use of the fleet. While it lasts, the user counts as active, and the servers that it
// was offered keep running, even if a new plan replaces them. It is for one goroutine.
type Visit struct {
	fleet *Fleet
	user  policy.User
	held  []*instance

	isRequest bool
}

// Visit begins one. The caller must call [Visit.End].
func (f *Fleet) Visit(user policy.User) *Visit {
	f.roster.beginRequest(user)
	return &Visit{fleet: f, user: user, isRequest: true}
}

// Inspect begins a visit that the host makes by itself, which does not count as the user's activity.
func (f *Fleet) Inspect(user policy.User) *Visit { return &Visit{fleet: f, user: user} }

// User returns whose visit it is.
func (v *Visit) User() policy.User { return v.user }

// OfferForList returns the state of the instance that answers the user's lists. No call may be sent to it.
func (v *Visit) OfferForList(ctx context.Context, server *Server) *upstream.Offer {
	return v.offer(ctx, server, v.fleet.listPurpose())
}

// offer returns the state of a server as a plan has it. It starts the server if the policy admits it,
// and waits a while for one that is starting.
func (v *Visit) offer(ctx context.Context, server *Server, wanted purpose) *upstream.Offer {
	for {
		running, instead := v.fleet.lease(v.user, server.Entry.Name, wanted)
		if running == nil {
			return instead
		}
		if running.server.launch != server.launch {
			return Replaced // the policy would be asked about one launch, and another would get the call
		}
		if v.fleet.roster.hold(running) {
			v.held = append(v.held, running)
			return running.upstream().Offer(ctx)
		}
	}
}

// lastHeld returns the instance that made the visit's latest offer, or nil if it holds none.
func (v *Visit) lastHeld() *instance {
	if len(v.held) == 0 {
		return nil
	}
	return v.held[len(v.held)-1]
}

// Replaced is the offer of a server whose entry has changed since the plan that asks for it.
var Replaced = &upstream.Offer{Err: errors.New("its entry has just changed")}

// Release lets go of the servers that were offered so far, as before a long wait.
func (v *Visit) Release() {
	if len(v.held) > 0 {
		retire(v.fleet.roster.release(v.held))
		v.held = nil
	}
}

// End ends the visit.
func (v *Visit) End() {
	v.Release()
	if v.isRequest {
		v.fleet.roster.endRequest(v.user.ID)
	}
}

// Active returns a user as of their latest request, and whether their servers should run.
// On the service, an open stream alone keeps no server running.
func (f *Fleet) Active(user policy.User) (policy.User, bool) {
	if f.opts.SignedIn != nil {
		return f.opts.SignedIn(), true
	}
	if !f.isService() {
		return user, true
	}
	return f.roster.activeUser(user.ID)
}
