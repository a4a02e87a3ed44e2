package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"time"

	"github.com/mcpgate/mcpgate/pkg/state"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// digest names a combination in the database, which then holds nothing that a caller chose.
func digest(parts ...string) string {
	sum := sha256.Sum256(wire.JSON(parts))
	return hex.EncodeToString(sum[:])
}

func (c *call) rate() state.Rate {
	if c.row.Rate.Calls == 0 || c.prepaid {
		return state.Rate{}
	}
	row := c.name
	if c.row.URI != "" {
		row = c.row.URI
	}
	return state.Rate{Bucket: digest(c.User.ID, c.kind, c.server, row), Calls: c.row.Rate.Calls, Period: c.row.Rate.Period}
}

// reserve takes a call's place in its rate, its write key and its labels. The labels
// are noted before it is forwarded, so they count for calls that run beside it.
func (c *call) reserve(ctx context.Context) error {
	if c.reserved || c.Method == Complete || c.key == nil && c.row.Rate.Calls == 0 && len(c.row.Labels) == 0 {
		return nil
	}
	wanted := state.Reservation{Call: c.id, User: c.User.ID, Key: c.key, Rate: c.rate(), Labels: c.row.Labels, Timeout: time.Duration(c.row.Timeout)}
	for {
		keyTaken, wait, err := c.gate.opts.State.Reserve(ctx, wanted)
		switch {
		case err != nil:
			return c.stateFailed(err)
		case wait > 0:
			return c.rateLimited(wait)
		case !keyTaken:
			c.reserved = true
			return nil
		}
		// Another try took the key just now.
		if err := c.replay(ctx); err != nil || c.answer != nil {
			return err
		}
	}
}

func (c *call) rateLimited(wait time.Duration) error {
	return c.overrule(RateLimited, "the limit is %d in %v: try again in %.0fs", c.row.Rate.Calls, c.row.Rate.Period, math.Ceil(wait.Seconds()))
}
