package gate

import (
	"context"
	"crypto/sha256"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/policy"
)

// everyone stands for all users. No user has an empty id.
const everyone = ""

// watchers are the users whose clients want to hear when their lists change.
type watchers struct {
	mu     sync.Mutex
	byUser map[string]*watched
}

type watched struct {
	user  policy.User
	wakes map[chan struct{}]bool
	shown map[string][sha256.Size]byte // the names in the last answer to each method
}

// Watch calls changed, until ctx ends, whenever a user's lists may have changed.
// Changes that come while it runs are reported as one.
func (g *Gate) Watch(ctx context.Context, user policy.User, changed func()) {
	w, wake := &g.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byUser[user.ID] == nil {
		w.byUser[user.ID] = &watched{user: user, wakes: map[chan struct{}]bool{}, shown: map[string][sha256.Size]byte{}}
	}
	entry := w.byUser[user.ID]
	entry.wakes[wake] = true
	go func() {
		for ctx.Err() == nil {
			select {
			case <-wake:
				changed()
			case <-ctx.Done():
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if delete(entry.wakes, wake); len(entry.wakes) == 0 {
			delete(w.byUser, user.ID)
		}
	}()
}

func (g *Gate) notify(user string) {
	g.watchers.mu.Lock()
	defer g.watchers.mu.Unlock()
	for id, entry := range g.watchers.byUser {
		for wake := range entry.wakes {
			if user == everyone || user == id {
				select {
				case wake <- struct{}{}:
				default:
				}
			}
		}
	}
}

// remember notes what a user's list holds, and reports whether it held something else before.
func (w *watchers) remember(user policy.User, method string, entries []Entry) (changed bool) {
	var names []byte
	for _, entry := range entries {
		if entry.Allow {
			names = append(append(names, entry.Name...), 0)
		}
	}
	shown := sha256.Sum256(names)
	w.mu.Lock()
	defer w.mu.Unlock()
	if entry := w.byUser[user.ID]; entry != nil {
		before, known := entry.shown[method]
		changed, entry.shown[method] = known && before != shown, shown
	}
	return changed
}

func (w *watchers) users() (users []policy.User) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range w.byUser {
		users = append(users, entry.user)
	}
	return users
}

// checkLists finds the changes that no event announces, such as an hour that a rule waited for.
func (g *Gate) checkLists() {
	for _, user := range g.presentWatchers() {
		for _, list := range listings {
			if g.watchers.remember(user, list.method, g.entries(g.running, g.active.Load(), user, list.method)) {
				g.notify(user.ID)
			}
		}
	}
}
