package fleet

import (
	"context"
	"errors"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// relaunchWait is how long after a change of launch calls wait for the new process.
// It covers the time that a server has for its handshake, in which npx downloads it, and for its catalog.
const relaunchWait = 2 * time.Minute

// noteRelaunches remembers when each server that had a table got another launch.
func (f *Fleet) noteRelaunches(before, after *Plan) {
	for name, old := range before.servers {
		if now := after.Server(name); now != nil && old.Table != nil && now.launch != old.launch {
			f.relaunches.Store(name, time.Now())
		}
	}
}

// OfferForCall returns the state of the instance that gets the user's calls, and starts it if need be.
// It waits longer for a process that replaces another, so that an upgrade of the server fails no call.
func (v *Visit) OfferForCall(ctx context.Context, server *Server) *upstream.Offer {
	offer := v.offer(ctx, server, forCalls)
	if !errors.Is(offer.Err, upstream.ErrStarting) {
		return offer
	}
	changedAt, wasChanged := v.fleet.relaunches.Load(server.Entry.Name)
	if !wasChanged {
		return offer
	}
	return v.lastHeld().upstream().OfferBy(ctx, changedAt.(time.Time).Add(relaunchWait))
}
