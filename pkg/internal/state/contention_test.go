package state

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

func TestReadsDoNotWaitForAnotherProcessesWriteLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	f := openAt(t, path)
	_, err := f.RaiseSerial(t.Context(), "source", 2)
	f.want(true, err, "a database")
	other, err := sql.Open("sqlite", "file:"+path+"?_txlock=immediate")
	f.want(true, err, "another connection")
	defer other.Close()
	writing, err := other.Begin()
	f.want(true, err, "the write lock")

	starting := openAt(t, path)
	written := make(chan error)
	go func() { written <- starting.Set(context.Background(), Switch{"ada", "s"}, false) }()
	off, err := starting.Off(t.Context())
	f.want(len(off) == 0, err, "the switches")
	highest, err := starting.HighestSerial(t.Context(), "source")
	f.want(highest != nil && *highest == 2, err, "the serial")
	f.want(true, writing.Rollback(), "the lock to be freed")
	f.want(true, <-written, "the write to follow")
}

func TestASilentReplicaHoldsUpOnlyItsUserAndNotForLong(t *testing.T) {
	silent, f := open(t), open(t)
	if _, isPostgres := f.db.(*postgres); !isPostgres {
		t.Skip("needs PostgreSQL in MCPGATE_TEST_STATE")
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	locked := make(chan struct{})
	woken := make(chan struct{})
	calls.Go(func() {
		_ = silent.db.run(context.Background(), readWrite, func(transaction *tx) {
			transaction.lock(f.name)
			transaction.flush()
			close(locked)
			<-woken
		})
	})
	defer close(woken)
	<-locked

	const tries = 3 * postgresConnections
	results := make(chan error, tries)
	for range tries {
		calls.Go(func() {
			_, _, err := f.Reserve(t.Context(), Reservation{User: f.name, Labels: []string{"private"}})
			results <- err
		})
	}
	for range 20 {
		_, _, err := f.Reserve(t.Context(), Reservation{User: f.name + "-other", Labels: []string{"private"}})
		f.want(len(results) == 0, err, "another user to pass while the first is locked")
	}
	for range tries {
		f.want(true, <-results, "the user to be free again")
	}
}

func TestACancelledTransactionLeavesNoLock(t *testing.T) {
	cancelled := open(t)
	f := openAt(t, cancelled.location)
	ctx, cancel := context.WithCancel(t.Context())
	_ = cancelled.transact(ctx, func(transaction *tx) {
		transaction.lock(f.name)
		transaction.flush()
		cancel()
	})
	// PostgreSQL would end an abandoned transaction by itself, but only after this time.
	ctx, cancel = context.WithTimeout(t.Context(), 4*time.Second)
	defer cancel()
	_, _, err := f.Reserve(ctx, Reservation{User: f.name, Labels: []string{"private"}})
	f.want(true, err, "the user to be free")
}
