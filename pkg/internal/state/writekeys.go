package state

import (
	"context"
	"database/sql"
	"time"
)

const (
	// KeyLifetime is how long a write key is remembered.
	KeyLifetime = 24 * time.Hour
	// KeyLease is how long a first try counts as running without [Store.RenewKey].
	KeyLease = 4 * time.Second
)

// A WriteKey is one user's key for one tool, with the arguments that it came with.
type WriteKey struct{ ID, Arguments string }

// droppedReply is stored in place of a reply that is over the quota.
const droppedReply = ""

// A FirstTry is what is known of the call that first used a key.
// If it is not running and was not answered, nobody knows how it ended.
type FirstTry struct {
	Call      string
	Arguments string
	Running   bool
	Answered  bool
	Reply     string // empty if the answer was over the quota
}

func (t *tx) firstTry(id string) *FirstTry {
	var first FirstTry
	var runningUntil int64
	var reply sql.NullString
	isUsed := t.queryRow([]any{&first.Call, &first.Arguments, &runningUntil, &reply},
		"SELECT first_call, arguments, running_until, reply FROM write_keys WHERE id = $1 AND expires > $2", id, t.now())
	if !isUsed {
		return nil
	}
	first.Answered = reply.Valid
	first.Reply = reply.String
	first.Running = !first.Answered && runningUntil > t.now()
	return &first
}

// takeKey needs the key's user locked, and the key to be unused. It may have expired.
func (t *tx) takeKey(key WriteKey, call string) {
	t.exec(`INSERT INTO write_keys VALUES ($1, $2, $3, $4, NULL, $5) ON CONFLICT (id) DO UPDATE SET arguments = excluded.arguments,
		first_call = excluded.first_call, running_until = excluded.running_until, reply = NULL, expires = excluded.expires`,
		key.ID, key.Arguments, call, t.after(KeyLease), t.after(KeyLifetime))
}

// FirstTry returns nil for a key that has not been used.
func (s *Store) FirstTry(ctx context.Context, id string) (first *FirstTry, err error) {
	err = s.read(ctx, func(t *tx) { first = t.firstTry(id) })
	return first, err
}

// RenewKey says that the first try is still running.
func (s *Store) RenewKey(ctx context.Context, id, call string) error {
	return s.runMigrated(ctx, unsynced, operationTimeout, func(t *tx) {
		t.exec("UPDATE write_keys SET running_until = $3 WHERE id = $1 AND first_call = $2", id, call, t.after(KeyLease))
	})
}

// FinishKey stores the first try's reply. If that is over the quota, it stores only that there was one.
func (s *Store) FinishKey(ctx context.Context, user, id, call, reply string) error {
	const store = "UPDATE write_keys SET running_until = 0, reply = $3 WHERE id = $1 AND first_call = $2"
	size := int64(len(reply))
	return s.transactFor(ctx, user, func(t *tx) {
		if t.fitsQuota(s.quota, user, size) {
			// The reply is sent before the user is locked: PostgreSQL sets no time limit on a half-sent statement.
			t.exec(store, id, call, reply)
			t.lock(user)
			if t.fitsUsersQuota(s.quota, user, size) { // another replica may have stored a reply since
				t.chargeQuota(user, size)
				return
			}
		}
		t.exec(store, id, call, droppedReply)
	})
}

// AbandonKey notes that the outcome of the first try is unknown.
func (s *Store) AbandonKey(ctx context.Context, id, call string) error {
	return s.transact(ctx, func(t *tx) {
		t.exec("UPDATE write_keys SET running_until = 0 WHERE id = $1 AND first_call = $2", id, call)
	})
}

// ReleaseKey frees a key whose first try certainly did not run.
func (s *Store) ReleaseKey(ctx context.Context, id, call string) error {
	return s.transact(ctx, func(t *tx) { t.exec("DELETE FROM write_keys WHERE id = $1 AND first_call = $2", id, call) })
}
