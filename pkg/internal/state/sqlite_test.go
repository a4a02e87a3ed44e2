package state

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// firstRelease returns a store on a database of schema 1, in which the bucket b has hits that last for years.
func firstRelease(t testing.TB, hits int) *fixture {
	f := openAt(t, filepath.Join(t.TempDir(), "state.db"))
	schema, err := migrations.ReadFile("migrations/001.sql")
	f.want(true, err, "the first schema")
	db, err := sql.Open("sqlite", f.location)
	f.want(true, err, "a connection")
	_, err = db.Exec(fmt.Sprintf(`%s CREATE TABLE migrations (version INTEGER PRIMARY KEY); INSERT INTO migrations VALUES (1);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO rate_hits SELECT 'b', %d + i FROM n`, schema, hits, time.Now().AddDate(2, 0, 0).UnixMilli()))
	f.want(db.Close() == nil, err, "the hits")
	return f
}

func TestTheFirstReleasesHitsCount(t *testing.T) {
	f := firstRelease(t, 3)
	for _, isAdmitted := range []bool{true, false} {
		_, wait, err := f.Reserve(t.Context(), Reservation{User: "ada", Rate: Rate{Bucket: "b", Calls: 4, Period: time.Hour}})
		f.want((wait == 0) == isAdmitted, err, "room for one more call")
	}
}

func TestACookieIsLookedUpInADatabaseOfTheFirstRelease(t *testing.T) {
	f := firstRelease(t, 1)
	sealed, err := f.Session(t.Context(), "unknown")
	f.want(sealed == "", err, "no sign-in")
}

func TestOnlyKeysAndNewLabelsWaitForTheDisk(t *testing.T) {
	f := openAt(t, filepath.Join(t.TempDir(), "state.db"))
	isSynced := func(r Reservation) bool {
		r.User = "ada"
		r.Rate = Rate{Bucket: "b", Calls: 100, Period: time.Hour}
		_, _, err := f.Reserve(t.Context(), r)
		f.want(true, err, "a reservation")
		const full = 2
		var level int
		err = f.db.(*sqliteFile).db.conn.QueryRowContext(t.Context(), "PRAGMA synchronous").Scan(&level)
		f.want(true, err, "the level of the last commit")
		return level == full
	}
	private := Reservation{Labels: []string{"private"}}
	f.want(!isSynced(Reservation{}), nil, "no sync for a rate")
	f.want(isSynced(Reservation{Key: &WriteKey{ID: "k"}}), nil, "one for a key")
	f.want(isSynced(private), nil, "one for a new label")
	f.want(!isSynced(private), nil, "none for a label that was just synced")
	f.want(isSynced(Reservation{Labels: []string{"private", "untrusted"}}), nil, "one for another label")
	f.pass(2 * labelSyncInterval)
	f.want(isSynced(private), nil, "one for a label that now lasts much longer")
}

func BenchmarkReserve(b *testing.B) {
	for _, hits := range []int{100, 100_000} {
		b.Run(strconv.Itoa(hits), func(b *testing.B) {
			f := firstRelease(b, hits)
			reservation := Reservation{User: "ada", Rate: Rate{Bucket: "b", Calls: 1_000_000, Period: time.Hour}}
			reserve := func() {
				_, wait, err := f.Reserve(b.Context(), reservation)
				f.want(wait == 0, err, "a place in the rate")
			}
			reserve() // which migrates
			for b.Loop() {
				reserve()
			}
		})
	}
}
