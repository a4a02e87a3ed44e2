package state

import (
	"context"
	"time"
)

// StartSession keeps a sign-in at the service's pages, for all replicas.
func (s *Store) StartSession(ctx context.Context, id, sealed string, lifetime time.Duration) error {
	return s.transact(ctx, func(t *tx) {
		t.exec("INSERT INTO sessions VALUES ($1, $2, $3)", id, sealed, t.after(lifetime))
	})
}

// Session returns what was kept of a sign-in: "" if it has ended.
func (s *Store) Session(ctx context.Context, id string) (sealed string, err error) {
	err = s.read(ctx, func(t *tx) {
		t.queryRow([]any{&sealed}, "SELECT sealed FROM sessions WHERE id = $1 AND expires > $2", id, t.now())
	})
	return sealed, err
}

// EndSession forgets a sign-in.
func (s *Store) EndSession(ctx context.Context, id string) error {
	return s.transact(ctx, func(t *tx) { t.exec("DELETE FROM sessions WHERE id = $1", id) })
}
