package state

import (
	"context"
	"fmt"
)

// Prune deletes what has expired. A process also does that when it first needs the database for a call.
func (s *Store) Prune(ctx context.Context) error {
	if !s.db.exists() {
		return nil
	}
	return s.runMigrated(ctx, cleanUp, briefLockWait, prune)
}

func prune(t *tx) {
	for _, table := range []string{"write_keys", "reply_usage", "rate_hits", "approvals", "tickets", "labels", "oauth_clients", "sessions"} {
		t.deleteExpired(table)
	}
}

// deleteExpired leaves out the rows that another transaction has locked, so it never waits while it holds locks.
func (t *tx) deleteExpired(table string) {
	query := "DELETE FROM %[1]s WHERE expires <= $1"
	if t.isPostgres {
		query = "DELETE FROM %[1]s WHERE ctid IN (SELECT ctid FROM %[1]s WHERE expires <= $1 FOR UPDATE SKIP LOCKED)"
	}
	t.exec(fmt.Sprintf(query, table), t.now())
	t.flush()
}
