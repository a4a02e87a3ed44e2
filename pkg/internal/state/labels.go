package state

import (
	"context"
	"time"
)

const (
	// LabelLifetime is how long a user's calls are remembered to have touched a label.
	LabelLifetime = time.Hour

	// A label that is renewed again and again is synced only this often. So a power cut never loses a label,
	// but may end it this much early.
	labelSyncInterval = time.Minute
	maxSyncedLabels   = 10_000
)

type userLabel struct{ user, label string }

// labelsNeedSync reports whether a power cut would cost too much of labels that last until a time.
func (s *Store) labelsNeedSync(user string, labels []string, until time.Time) bool {
	for _, label := range labels {
		syncedUntil, isSynced := s.syncedLabels.Get(userLabel{user, label})
		if !isSynced || until.Sub(syncedUntil) > labelSyncInterval {
			return true
		}
	}
	return false
}

func (s *Store) noteSyncedLabels(user string, labels []string, until time.Time) {
	for _, label := range labels {
		s.syncedLabels.Add(userLabel{user, label}, until)
	}
}

// touchLabels makes a user's labels last at least until a time.
func (t *tx) touchLabels(user string, labels []string, until time.Time) {
	for _, label := range labels {
		t.exec(`INSERT INTO labels VALUES ($1, $2, $3)
			ON CONFLICT (user_id, label) DO UPDATE SET expires = excluded.expires WHERE labels.expires < excluded.expires`,
			user, label, until.UnixMilli())
	}
}

// A History is what is remembered about a user that bears on a call to one server.
type History struct {
	Labels  []string // that their calls have touched lately, on any server
	Targets []string // that are known for them on this server
}

// History returns both lists in order.
func (s *Store) History(ctx context.Context, user, server string) (history History, err error) {
	var isLabel bool
	var text string
	add := func() {
		if isLabel {
			history.Labels = append(history.Labels, text)
		} else {
			history.Targets = append(history.Targets, text)
		}
	}
	err = s.read(ctx, func(t *tx) {
		history = History{}
		t.queryRows([]any{&isLabel, &text}, add, `SELECT TRUE, label FROM labels WHERE user_id = $1 AND expires > $2
			UNION ALL SELECT FALSE, target FROM targets WHERE user_id = $1 AND server = $3 ORDER BY 2`, user, t.now(), server)
	})
	return history, err
}
