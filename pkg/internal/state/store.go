// Package state keeps what must outlive a process, or be shared between several:
// in a SQLite file by default, or in PostgreSQL, with the same SQL.
//
// A [Store] connects when it is first needed, and again after a failure, so a
// broken database affects only the calls that need it.
//
// # Concurrency
//
// Each operation is one transaction. One that meets another's lock gives up its connection, and is tried again
// from the start, so waiting holds up nobody else. Within a process, the transactions that lock one user take turns
// (turns.go), and so do all those on a SQLite file (sqlite.go). The package starts no goroutine of its own.
package state

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

const (
	operationTimeout = 10 * time.Second // includes every wait for a lock
	briefLockWait    = 300 * time.Millisecond
)

// ErrBusy is for an operation that ran out of time while it waited for a lock.
var ErrBusy = errors.New("another process holds a lock")

// An accessMode says what a transaction may do.
type accessMode int

const (
	readOnly  accessMode = iota // holds off no writer
	readWrite                   // all of its statements take effect, or none, and they outlive a power cut
	unsynced                    // the same, but they only outlive a crash of mcpgate: it does not wait for the disk
	cleanUp                     // what each flush sends may take effect by itself, and may be lost
)

// A database is SQLite or PostgreSQL.
type database interface {
	// run makes one try of a transaction. It fails with ErrBusy if that met a lock, and may be repeated.
	run(ctx context.Context, mode accessMode, steps func(*tx)) error
	exists() bool
	close() error
}

// A Store is safe for concurrent use, by several processes too.
type Store struct {
	location string
	db       database
	now      func() time.Time
	quota    quota
	users    turns
	migrated atomic.Bool
	sealKey  atomic.Pointer[string]

	syncedLabels *lru.Cache[userLabel, time.Time] // until when the disk is known to have each
}

// Open returns the store at a path or a postgres:// URL, without touching it yet.
func Open(location string) (*Store, error) {
	s := &Store{location: location, now: time.Now, quota: defaultQuota}
	s.syncedLabels, _ = lru.New[userLabel, time.Time](maxSyncedLabels) // it fails only without a size
	clock := func() time.Time { return s.now() }
	if !fileutil.IsURL(location) {
		s.db = newSQLite(location, clock)
		return s, nil
	}
	db, err := newPostgres(location, clock)
	if err != nil {
		return nil, err
	}
	s.db = db
	return s, nil
}

// Close ends all connections.
func (s *Store) Close() error { return s.db.close() }

// transact runs steps that write, in one transaction. The steps may run more than once.
func (s *Store) transact(ctx context.Context, steps func(*tx)) error {
	return s.runMigrated(ctx, readWrite, operationTimeout, steps)
}

// transactFor is transact for steps that lock a user. However many of them wait, they use one connection.
func (s *Store) transactFor(ctx context.Context, user string, steps func(*tx)) error {
	return s.runFor(ctx, user, readWrite, steps)
}

func (s *Store) runFor(ctx context.Context, user string, mode accessMode, steps func(*tx)) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	done, err := s.users.take(ctx, user)
	if err != nil {
		return fmt.Errorf("the state database: %w", err)
	}
	defer done()
	return s.runMigrated(ctx, mode, operationTimeout, steps)
}

// read runs steps that only read. They may run more than once.
func (s *Store) read(ctx context.Context, steps func(*tx)) error {
	return s.runMigrated(ctx, readOnly, operationTimeout, steps)
}

// peek is read for the tables that every version of the schema has. It neither creates nor migrates the database,
// so it needs no write lock. If nothing was ever stored, the steps don't run.
func (s *Store) peek(ctx context.Context, steps func(*tx)) error {
	if !s.db.exists() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	return s.retry(ctx, readOnly, operationTimeout, func(t *tx) {
		if s.migrated.Load() || t.schemaVersion() > 0 {
			steps(t)
		}
	})
}

func (s *Store) runMigrated(ctx context.Context, mode accessMode, lockWait time.Duration, steps func(*tx)) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	if !s.migrated.Load() {
		if err := s.retry(ctx, readWrite, lockWait, migrate); err != nil {
			return err
		}
		s.migrated.Store(true)
		_ = s.db.run(ctx, cleanUp, prune) // the steps don't depend on it
	}
	return s.retry(ctx, mode, lockWait, steps)
}

// retry repeats a transaction while it meets locks, for up to lockWait.
func (s *Store) retry(ctx context.Context, mode accessMode, lockWait time.Duration, steps func(*tx)) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 2 * time.Millisecond
	pauses.MaxInterval = 200 * time.Millisecond
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := s.db.run(ctx, mode, steps)
		if err != nil && !errors.Is(err, ErrBusy) {
			return struct{}{}, backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(lockWait))
	if err != nil {
		return fmt.Errorf("the state database: %w", err)
	}
	return nil
}
