package serve

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// How many resources one client may subscribe to.
const maxSubscriptions = 1000

// A subscriptionFilter is what a modern client asks to be told about.
type subscriptionFilter struct {
	Tools     bool     `json:"toolsListChanged,omitzero"`
	Prompts   bool     `json:"promptsListChanged,omitzero"`
	Resources bool     `json:"resourcesListChanged,omitzero"`
	URIs      []string `json:"resourceSubscriptions,omitempty"`
}

func (f subscriptionFilter) announcements() (methods []string) {
	for list, wanted := range map[string]bool{"tools": f.Tools, "prompts": f.Prompts, "resources": f.Resources} {
		if wanted {
			methods = append(methods, "notifications/"+list+"/list_changed")
		}
	}
	return methods
}

// listen holds a modern client's subscription open. Its acknowledgement leaves out the URIs that are refused.
func (r *request) listen(ctx context.Context) Answer {
	if r.params.Notifications == nil || len(r.params.Notifications.URIs) > maxSubscriptions {
		return failure(jsonrpc.CodeInvalidParams, "params needs notifications, and "+tooManySubscriptions.refusal.Message)
	}
	wanted, meta := *r.params.Notifications, wire.Object{mcp.MetaKeySubscriptionID: r.message.ID}
	acknowledged := make(chan struct{})
	tell := func(method string, params wire.Object) {
		select {
		case <-acknowledged:
			params["_meta"] = wire.JSON(meta)
			r.notify(ctx, method, wire.JSON(params))
		case <-ctx.Done():
		}
	}
	announcements := wanted.announcements() // the watcher must not read wanted, which changes below
	r.host.Catalog.Watch(ctx, r.user, func() {
		for _, method := range announcements {
			tell(method, wire.Object{})
		}
	})
	updated := func(uri string) { tell("notifications/resources/updated", wire.Object{"uri": wire.JSON(uri)}) }
	wanted.URIs = slices.DeleteFunc(wanted.URIs, func(uri string) bool {
		request := &gate.Request{Method: gate.Subscribe, User: r.user, Name: uri, Subscription: &gate.Subscription{Lifetime: ctx, Updated: updated, User: r.subscriber()}}
		return r.do(ctx, request).Err != nil
	})
	r.notify(ctx, "notifications/subscriptions/acknowledged", wire.JSON(wire.Object{"_meta": wire.JSON(meta), "notifications": wire.JSON(wanted)}))
	close(acknowledged)
	<-ctx.Done()
	return Answer{Result: wire.JSON(struct{}{}), Meta: meta}
}

func (r *request) subscribe(ctx context.Context) Answer {
	s := r.session
	lifetime, cancel := context.WithCancel(s.ctx)
	s.mu.Lock()
	if replaced := s.subscribed[r.params.URI]; replaced != nil {
		defer replaced() // after the new one is in place, so that the server's side stays
	} else if len(s.subscribed) >= maxSubscriptions {
		r.refuse(tooManySubscriptions)
	}
	s.subscribed[r.params.URI] = cancel
	s.mu.Unlock()

	request := r.forGate(ctx)
	request.Subscription = &gate.Subscription{Lifetime: lifetime, Updated: func(uri string) {
		_ = s.push(lifetime, wire.Message{Method: "notifications/resources/updated", Params: wire.JSON(map[string]string{"uri": uri})}.Encode())
	}}
	request.Subscription.User = r.subscriber()
	reply := r.do(ctx, request)
	if reply.Err != nil {
		r.unsubscribe(ctx)
	}
	return reply
}

// subscriber returns the function that says who the request's user is by now, and whether a token still proves it.
// It returns nil where that can't change while a subscription lasts.
func (r *request) subscriber() func() (policy.User, bool) {
	s, id, client := r.session, r.user.ID, r.client.name
	switch {
	case s.caller.Load() != nil:
		return func() (policy.User, bool) {
			caller := s.caller.Load()
			user := caller.User
			user.Client = client
			user.Session = s.digest
			return user, caller.Valid()
		}
	case s.host.Settings.User.Login:
		return func() (policy.User, bool) {
			user := s.host.CurrentUser()
			user.Client = client
			return user, user.ID == id
		}
	}
	return nil
}

func (r *request) unsubscribe(context.Context) Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.subscribed[r.params.URI]; cancel != nil {
		cancel()
		delete(r.subscribed, r.params.URI)
	}
	return result(struct{}{})
}
