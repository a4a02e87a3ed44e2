package state

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestARateIsExactAcrossStores(t *testing.T) {
	first := open(t)
	wantExactRate(first, openAt(t, first.location))
}

// At these levels, a transaction would not see what was committed while it waited for its user's lock.
func TestARateIsExactWhateverIsolationTheDatabaseDefaultsTo(t *testing.T) {
	f := open(t)
	if _, isPostgres := f.db.(*postgres); !isPostgres {
		t.Skip("needs PostgreSQL in MCPGATE_TEST_STATE")
	}
	separator := "?"
	if strings.Contains(f.location, "?") {
		separator = "&"
	}
	for _, level := range []string{"repeatable%20read", "serializable"} {
		location := f.location + separator + "default_transaction_isolation=" + level
		wantExactRate(openAt(t, location), openAt(t, location))
	}
}

func wantExactRate(first, second *fixture) {
	t := first.t
	stores := []*fixture{first, second}
	reservation := Reservation{User: first.name, Rate: Rate{Bucket: first.name, Calls: 25, Period: time.Hour}}
	var admitted atomic.Int32
	var calls sync.WaitGroup
	for try := range 60 {
		calls.Go(func() {
			_, wait, err := stores[try%2].Reserve(t.Context(), reservation)
			if err != nil {
				t.Error(err)
			} else if wait == 0 {
				admitted.Add(1)
			}
		})
	}
	calls.Wait()
	if count := admitted.Load(); count != 25 {
		t.Errorf("%d calls were admitted, want 25", count)
	}
}

// The limit goes up and down, and the period gets shorter, as when a table is edited.
func TestARateAgreesWithCountingItsHits(t *testing.T) {
	f := open(t)
	now := time.Now().Truncate(time.Second)
	f.now = func() time.Time { return now }
	random := rand.New(rand.NewPCG(1, 2))
	rate := Rate{Bucket: f.name}
	var hits []time.Time
	for step := range 300 {
		rate.Period = []time.Duration{time.Hour, time.Minute, 10 * time.Second}[step/100]
		if step%10 == 0 {
			rate.Calls = 1 + random.IntN(8)
			f.want(true, f.Prune(t.Context()), "expired hits to be deleted")
		}
		now = now.Add(time.Duration(random.IntN(4)) * rate.Period / 10)
		hits = slices.DeleteFunc(hits, func(hit time.Time) bool { return now.Sub(hit) >= rate.Period })
		var want time.Duration
		if len(hits) >= rate.Calls {
			want = hits[len(hits)-rate.Calls].Add(rate.Period).Sub(now)
		} else {
			hits = append(hits, now)
		}
		_, wait, err := f.Reserve(t.Context(), Reservation{User: f.name, Rate: rate})
		if err != nil || wait != want {
			t.Fatalf("step %d: a wait of %v, want %v: %v", step, wait, want, err)
		}
	}
}

func TestACallThatIsOverItsRateTakesNothing(t *testing.T) {
	f, ctx := open(t), t.Context()
	reservation := Reservation{User: f.name, Rate: Rate{Bucket: f.name, Calls: 1, Period: time.Hour}}
	_, wait, err := f.Reserve(ctx, reservation)
	f.want(wait == 0, err, "the first call to pass")
	reservation.Key = &WriteKey{ID: f.name}
	reservation.Labels = []string{"private"}
	_, wait, err = f.Reserve(ctx, reservation)
	f.want(wait > 0, err, "the second to wait")
	first, err := f.FirstTry(ctx, f.name)
	f.want(first == nil, err, "a free key")
	history, err := f.History(ctx, f.name, "s")
	f.want(history.Labels == nil, err, "no labels")
}
