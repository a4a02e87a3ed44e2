package upstream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

const listenPatience = 2 * time.Second

type subscriptions struct {
	Tools     bool     `json:"toolsListChanged,omitzero"`
	Prompts   bool     `json:"promptsListChanged,omitzero"`
	Resources bool     `json:"resourcesListChanged,omitzero"`
	URIs      []string `json:"resourceSubscriptions,omitzero"`
}

func (p peer) announces(kind string) bool {
	return string(p.capabilities.Object(kind)["listChanged"]) == "true"
}

// listen opens the channel on which the server announces changes, where that takes
// a request, and keeps it open. It returns once no change can be missed.
func (l *link) listen(ctx context.Context) {
	wanted := subscriptions{Tools: l.peer.announces("tools"), Prompts: l.peer.announces("prompts"), Resources: l.peer.announces("resources")}
	open := func(ctx context.Context, accepted func()) error { return l.subscribe(ctx, wanted, accepted) }
	if remote, ok := l.carrier.(*httpCarrier); ok && !l.peer.modern() {
		open = remote.watch
	} else if !l.peer.modern() || !wanted.Tools && !wanted.Prompts && !wanted.Resources {
		return
	}
	ready := make(chan struct{})
	go func() {
		settle := sync.OnceFunc(func() { close(ready) })
		defer settle()
		accepted := settle
		for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
			err := open(l.broken, accepted)
			settle()
			if _, refused := errors.AsType[*wire.Error](err); refused || errors.Is(err, ErrRejected) || !sleep(l.broken, backoff) {
				return
			}
			accepted = l.doubt // something may have changed in the gap
		}
	}()
	select {
	case <-ready:
	case <-ctx.Done():
	case <-time.After(listenPatience):
	}
}

func (l *link) subscribe(ctx context.Context, wanted subscriptions, accepted func()) error {
	e := l.newExchange(&Call{Method: "subscriptions/listen", Params: Params{Notifications: &wanted}, Limit: smallReply})
	e.accepted = accepted
	_, err := l.run(ctx, e)
	return err
}

// askForLogs turns on all levels where that is set for a session. The host then filters for each caller.
func (l *link) askForLogs(ctx context.Context) {
	if !l.peer.modern() && l.peer.capabilities["logging"] != nil && slices.Contains(l.opts.Grants, "logging") {
		ctx, cancel := context.WithTimeout(ctx, listenPatience)
		defer cancel()
		_, _ = l.run(ctx, l.newExchange(&Call{Method: "logging/setLevel", Params: Params{Level: "debug"}, Limit: smallReply})) // it works without
	}
}
