package state

import (
	"context"
	"time"
)

// A Rate allows so many calls from one bucket in any one period. The zero value is no limit.
type Rate struct {
	Bucket string
	Calls  int
	Period time.Duration
}

// The hits of a bucket are numbered in order. A rate of N calls allows another once the Nth hit from the end is a
// period old, so a call costs the same however many hits there are. These parts of SQL take [tx.rateArgs].
const (
	nextHit     = "(COALESCE((SELECT number FROM rate_hits WHERE bucket = $1 ORDER BY number DESC LIMIT 1), 0) + 1)"
	blockingHit = "SELECT taken, expires FROM rate_hits WHERE bucket = $1 AND number = " + nextHit + " - $2 AND expires > $3 AND taken > $4"
)

func (t *tx) rateArgs(rate Rate) []any {
	return []any{rate.Bucket, rate.Calls, t.now(), t.after(-rate.Period)}
}

// Wait says how long until a rate allows another call, and takes nothing.
func (s *Store) Wait(ctx context.Context, rate Rate) (wait time.Duration, err error) {
	if rate.Calls == 0 {
		return 0, nil
	}
	err = s.read(ctx, func(t *tx) {
		var taken, expires int64
		if t.queryRow([]any{&taken, &expires}, blockingHit, t.rateArgs(rate)...) {
			free := min(expires, taken+rate.Period.Milliseconds()) // they differ if the period was changed
			wait = time.Duration(free-t.now()) * time.Millisecond
		}
	})
	return wait, err
}

// takeHit takes a place in a rate, if there is one. The next flush sets taken to 1 or 0. The bucket's user must be locked.
func (t *tx) takeHit(rate Rate, taken *int64) {
	t.execCounting(taken,
		"INSERT INTO rate_hits SELECT CAST($1 AS TEXT), CAST($5 AS BIGINT), CAST($3 AS BIGINT), "+nextHit+" WHERE NOT EXISTS ("+blockingHit+")",
		append(t.rateArgs(rate), t.after(rate.Period))...)
}
