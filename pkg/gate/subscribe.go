package gate

import (
	"context"
	"time"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
)

// A Subscription is where a resource's updates go, and for how long.
type Subscription struct {
	Lifetime context.Context
	Updated  func(uri string)
	// User, if set, says who the subscriber is now, and whether that is still proven.
	User func() (policy.User, bool)
}

// reidentify reports whether the subscriber may be served now.
func (r *Request) reidentify() (proven bool) {
	if r.Subscription.User == nil {
		return true
	}
	r.User, proven = r.Subscription.User()
	return proven
}

func (c *call) subscribe(ctx context.Context) error {
	held, err := c.offer.Subscribe(ctx, c.name)
	if err == nil {
		go c.gate.follow(c.Request, c.subject, held)
	}
	return err
}

// follow passes on the updates that the policy of the moment allows. When the
// server's side is lost, it subscribes again, through the pipeline like the first time.
func (g *Gate) follow(request Request, s subject, held *upstream.Subscription) {
	defer held.Cancel()
	defer g.visit(request.User)()
	ctx := request.Subscription.Lifetime
	for {
		select {
		case uri := <-held.Updates:
			if !request.reidentify() {
				continue
			}
			rev := g.active.Load()
			now := g.subject(rev, request.User, s.target, s.offer)
			if _, decision := g.about(ctx, rev, now, uri, policy.Call); (decision.Allow || decision.Reason == policy.ApprovalRequired) && g.masker.Text(uri) == uri {
				request.Subscription.Updated(uri)
			}
		case <-held.Lost:
			g.renew(ctx, request, s.server)
			return
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gate) renew(ctx context.Context, request Request, server string) {
	request.Client, request.RequestState = Client{}, "" // the request that brought these is over
	for {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return
		case <-g.running.Done():
			return
		}
		if offer := g.lastOffer(request.User, server); request.reidentify() && (offer.Err == nil || offer == notAdmitted) {
			if g.Do(ctx, &request).Outcome == audit.OK {
				request.Subscription.Updated(request.Name) // it may have changed in the gap
			}
			return
		}
	}
}
