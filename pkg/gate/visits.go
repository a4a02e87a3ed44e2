package gate

import (
	"maps"
	"time"

	"github.com/mcpgate/mcpgate/pkg/policy"
)

// A visit lasts while a user of the service keeps making requests. Their servers end with it.
type visit struct {
	user     policy.User // as of the latest request
	requests int         // in flight
	last     time.Time
}

func (g *Gate) shared() bool { return g.opts.Settings.Listen != "" }

// visit notes a request's start, and returns what notes its end.
func (g *Gate) visit(user policy.User) (leave func()) {
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	v := g.fleet.visits[user.ID]
	if v == nil {
		v = new(visit)
		g.fleet.visits[user.ID] = v
	}
	v.user = user
	v.requests++
	return func() {
		g.fleet.mu.Lock()
		defer g.fleet.mu.Unlock()
		v.requests--
		v.last = time.Now()
	}
}

func (g *Gate) expireVisits() {
	idle, f := g.opts.Settings.Service.Idle, &g.fleet
	for {
		select {
		case <-time.After(idle / 4):
		case <-g.running.Done():
			return
		}
		f.mu.Lock()
		maps.DeleteFunc(f.visits, func(_ string, v *visit) bool { return v.requests == 0 && time.Since(v.last) > idle })
		maps.DeleteFunc(f.seats, func(key slot, _ seat) bool { return f.visits[key.user] == nil })
		maps.DeleteFunc(f.verdicts, func(key slot, _ verdict) bool { return f.visits[key.user] == nil })
		f.retireUnused(true)
		f.mu.Unlock()
	}
}

// presentWatchers leaves out those whose visit is over: an open stream alone starts no server.
func (g *Gate) presentWatchers() (present []policy.User) {
	users := g.watchers.users()
	if !g.shared() {
		return users
	}
	g.fleet.mu.Lock()
	defer g.fleet.mu.Unlock()
	for _, user := range users {
		if v := g.fleet.visits[user.ID]; v != nil {
			present = append(present, v.user)
		}
	}
	return present
}
