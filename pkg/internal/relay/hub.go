package relay

import (
	"context"
	"sync/atomic"

	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A ClientFinder returns a user's only client, and who they are now. The client is nil if they have
// none or several. It may wait for a handshake. On stdio, the id of a shared server's user is "".
type ClientFinder func(ctx context.Context, userID string) (policy.User, *Client)

// A Hub relays what a server asks outside any call, to its only client. It is safe for concurrent use.
type Hub struct {
	journal    *journal.Journal
	masker     credential.Masker
	findClient atomic.Pointer[ClientFinder] // nil where no client is served
}

// NewHub returns a hub that refuses every request until it is told how to find clients.
func NewHub(records *journal.Journal, masker credential.Masker) *Hub {
	return &Hub{journal: records, masker: masker}
}

// FindClientsWith says how to reach clients.
func (h *Hub) FindClientsWith(find ClientFinder) { h.findClient.Store(&find) }

// Answer relays one request. It returns nil unless the server's user has exactly one client.
func (h *Hub) Answer(ctx context.Context, from fleet.Sender, request *wire.Message) *wire.Message {
	find := h.findClient.Load()
	if find == nil {
		return nil
	}
	user, client := (*find)(ctx, from.Owner)
	if client == nil || !from.Serves(user.ID) {
		return nil
	}
	return h.relay(from, user, *client).answer(ctx, request)
}

// MayListRoots reports whether the policy lets a server ask a user's client for its roots.
func (h *Hub) MayListRoots(ctx context.Context, server fleet.Sender, user policy.User) bool {
	return h.relay(server, user, Client{}).isGranted(ctx, grantFor[listRoots])
}

// relay is for what belongs to no call, and so to no row.
// The server's text is wrapped, and redacted as its table says.
func (h *Hub) relay(from fleet.Sender, user policy.User, client Client) *Relay {
	redact := detect.Default
	if table := from.Decider.Table(from.Facts.Name); table != nil {
		redact = table.Redactions()
	}
	return &Relay{
		Journal: h.journal, Decider: from.Decider, User: user, Server: from.Facts, Client: client,
		Cleaner: untrusted.Cleaner{Source: from.Facts.Name, Masker: h.masker, Redact: redact},
	}
}
