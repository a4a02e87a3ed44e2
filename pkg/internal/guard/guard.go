// Package guard enforces what must be remembered between calls: approvals, write keys, rates, flow labels,
// known targets and a person's switches.
//
// # Concurrency
//
// All of that lives in the state database, whose transactions are the only locks, so the guards also hold across
// hosts. A [Guard] has no state of its own but the goroutines that renew write keys, and each of those ends with
// its [Reservation]. [Switches] keeps a copy in memory, which it replaces whole.
package guard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Guard is safe for concurrent use.
type Guard struct {
	store   *state.Store
	journal *journal.Journal
	masker  credential.Masker
	log     zerolog.Logger
}

// New returns the guards that remember in a store.
func New(store *state.Store, records *journal.Journal, masker credential.Masker, log zerolog.Logger) *Guard {
	return &Guard{store: store, journal: records, masker: masker, log: log}
}

// A Call is what the guards need to know about a request.
type Call struct {
	ID     string // of its audit records
	User   string
	Method string
	Kind   policy.Kind
	Server string
	Name   string // the server's own name for it, or a URI
	Args   args.Object
	Row    *policy.Row
	Key    string // its write key, if it has one
}

// digest names a combination in the database, which then holds nothing that a caller chose.
func digest(parts ...string) string {
	sum := sha256.Sum256(wire.JSON(parts))
	return hex.EncodeToString(sum[:])
}

func (c Call) argsDigest() string { return digest(string(args.Encode(c.Args))) }

// binding is all that an approval, or a sealed continuation, is good for.
func (c Call) binding() string { return digest(c.User, c.Method, c.Server, c.Name, c.argsDigest()) }

// ErrCancelled is the refusal of a call that its client gave up before it was sent.
var ErrCancelled = policy.Refuse(policy.Cancelled, "the call was cancelled before it was sent")

// refusalFor turns an error of the database into the refusal of a call. Without an error it returns nil.
func (g *Guard) refusalFor(ctx context.Context, call Call, err error) *policy.Refusal {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ErrCancelled
	}
	g.logFailure(call, err)
	return policy.Refuse(policy.StateUnavailable, "this call needs mcpgate's database, which is failing")
}

func (g *Guard) logFailure(call Call, err error) {
	g.log.Error().Str("call", call.ID).Str(zerolog.ErrorFieldName, g.journal.Loggable(err.Error())).Msg("the state database failed")
}

// History returns the labels that the caller's calls have touched lately, and the targets that are known for them.
func (g *Guard) History(ctx context.Context, call Call) (policy.History, *policy.Refusal) {
	history, err := g.store.History(ctx, call.User, call.Server)
	return policy.History{Labels: history.Labels, Targets: history.Targets}, g.refusalFor(ctx, call, err)
}

// Touch notes labels for text that reaches the caller without a reservation of its own.
func (g *Guard) Touch(ctx context.Context, call Call, labels []string) *policy.Refusal {
	if len(labels) == 0 {
		return nil
	}
	_, _, err := g.store.Reserve(ctx, state.Reservation{User: call.User, Labels: labels})
	return g.refusalFor(ctx, call, err)
}
