package state

import (
	"context"
	"time"
)

// A Reservation is all that one call takes before it is forwarded.
type Reservation struct {
	Call    string
	User    string
	Key     *WriteKey
	Rate    Rate
	Labels  []string
	Timeout time.Duration // of the call; its labels count from its latest end
}

// Reserve takes all of a reservation or none. It takes none if the key is taken, or if the rate says to wait.
// It waits for the disk only for a key or a new label, and not for a place in a rate.
func (s *Store) Reserve(ctx context.Context, r Reservation) (keyTaken bool, wait time.Duration, err error) {
	labelsUntil := s.now().Add(r.Timeout + LabelLifetime).Round(0) // by the wall clock, which also runs while a laptop sleeps
	mode := unsynced
	if r.Key != nil || s.labelsNeedSync(r.User, r.Labels, labelsUntil) {
		mode = readWrite
	}
	var hits int64
	isLimited := func() bool { return r.Rate.Calls > 0 && hits == 0 }
	err = s.runFor(ctx, r.User, mode, func(t *tx) {
		t.lock(r.User)
		keyTaken = r.Key != nil && t.firstTry(r.Key.ID) != nil
		if keyTaken {
			return
		}
		if r.Rate.Calls > 0 {
			t.takeHit(r.Rate, &hits)
			if r.Key == nil && len(r.Labels) == 0 {
				return // nothing depends on the result, so the commit is sent with it
			}
			t.flush()
		}
		if isLimited() {
			return
		}
		if r.Key != nil {
			t.takeKey(*r.Key, r.Call)
		}
		t.touchLabels(r.User, r.Labels, labelsUntil)
	})
	switch {
	case err != nil || keyTaken:
		return keyTaken, 0, err
	case isLimited():
		wait, err = s.Wait(ctx, r.Rate)
		return false, max(wait, time.Millisecond), err // a place may have come free since
	case mode == readWrite:
		s.noteSyncedLabels(r.User, r.Labels, labelsUntil)
	}
	return false, 0, nil
}
