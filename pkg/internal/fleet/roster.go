package fleet

import (
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A slot is one server for one user, or for [Everyone].
type slot struct{ server, user string }

// A lease is a user's admission to an instance.
type lease struct {
	instance *instance
	user     policy.User // as they were when they were admitted
}

// fits reports whether a lease still stands for this server, this user and this purpose.
func (l lease) fits(server *Server, user policy.User, wanted purpose) bool {
	serves := l.instance.owner == server.owner(user.ID) || wanted == forLists && l.instance.owner == server.listOwner(user.ID)
	return serves && l.instance.server.launch == server.launch &&
		l.user.Client == user.Client && slices.Equal(l.user.Groups, user.Groups) && reflect.DeepEqual(l.user.Claims, user.Claims)
}

// An admission is the last decision that was recorded on one server for one user.
type admission struct {
	policyDigest string
	launch       [sha256.Size]byte // of the entry that was decided on
	decision     policy.Decision
}

// activity says whether a user of the service still needs their servers.
type activity struct {
	user     policy.User // as of the latest request
	requests int         // in flight
	last     time.Time
}

// A roster is the fleet's bookkeeping. Its methods take the lock and wait for nothing else. So they stop no
// instance themselves, but return those that the caller must then retire.
type roster struct {
	plan  atomic.Pointer[Plan] // written under mu, so that no lease is granted under a plan that has gone
	limit int                  // of instances; 0 for none

	mu         sync.Mutex
	instances  map[slot]*instance // by owner
	leases     map[slot]lease     // by user
	admissions map[slot]admission // by user
	users      map[string]*activity
}

func newRoster(plan *Plan) *roster {
	r := &roster{
		instances: map[slot]*instance{}, leases: map[slot]lease{},
		admissions: map[slot]admission{}, users: map[string]*activity{},
	}
	r.plan.Store(plan)
	return r
}

func (r *roster) currentPlan() *Plan { return r.plan.Load() }

func (r *roster) setPlan(plan *Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plan.Store(plan)
}

func (r *roster) leaseOf(key slot) (lease, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held, found := r.leases[key]
	return held, found
}

func (r *roster) allLeases() map[slot]lease {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.leases)
}

// usersOf returns those who hold a lease on an instance.
func (r *roster) usersOf(running *instance) []policy.User {
	r.mu.Lock()
	defer r.mu.Unlock()
	var users []policy.User
	for key := range running.leases {
		users = append(users, r.leases[key].user)
	}
	return users
}

// A grant is the answer to a request for a lease.
type grant struct {
	planChanged bool
	instance    *instance // nil if there is no room for one
	isNew       bool      // the caller must start it
	replaced    []*instance
}

// grant gives a user a lease on the instance that a plan wants for them.
func (r *roster) grant(plan *Plan, server *Server, user policy.User, wanted purpose) grant {
	r.mu.Lock()
	defer r.mu.Unlock()
	if plan != r.plan.Load() {
		return grant{planChanged: true}
	}

	var granted grant
	key, owner := slot{server.Entry.Name, user.ID}, server.owner(user.ID)
	if own := r.instances[owner]; wanted == forLists && (own == nil || own.server.launch != server.launch) {
		owner = server.listOwner(user.ID)
	}
	if outdated := r.instances[owner]; outdated != nil && outdated.server.launch != server.launch {
		for holder := range outdated.leases {
			granted.replaced = append(granted.replaced, r.dropLease(holder)...)
		}
	}
	if held, found := r.leases[key]; found && held.instance != r.instances[owner] {
		granted.replaced = append(granted.replaced, r.dropLease(key)...)
		if held.instance.onlyLists() && len(held.instance.leases) == 0 {
			held.instance.idle.Store(true)
		}
	}
	if r.instances[owner] == nil {
		if r.isFull() {
			return granted
		}
		r.instances[owner] = newInstance(owner, server, user)
		granted.isNew = true
	}
	granted.instance = r.instances[owner]
	granted.instance.leases[key] = true
	r.leases[key] = lease{granted.instance, user}
	return granted
}

// revoke ends a user's lease, unless they have one on another instance by now.
func (r *roster) revoke(key slot, running *instance) []*instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.leases[key].instance != running {
		return nil
	}
	return r.dropLease(key)
}

// keepOnly forgets all users but one, and brings that one's leases up to date.
func (r *roster) keepOnly(user policy.User) (unused []*instance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, held := range r.leases {
		if key.user != user.ID {
			unused = append(unused, r.dropLease(key)...)
			continue
		}
		user.Client = held.user.Client
		r.leases[key] = lease{held.instance, user}
	}
	maps.DeleteFunc(r.admissions, func(key slot, _ admission) bool { return key.user != user.ID })
	return unused
}

// dropLease needs the lock. An instance that a request is still about to call is retired when that request ends.
func (r *roster) dropLease(key slot) []*instance {
	running := r.leases[key].instance
	delete(r.leases, key)
	delete(running.leases, key)
	if len(running.leases) > 0 {
		return nil
	}
	delete(r.instances, running.owner)
	if running.requests > 0 {
		return nil
	}
	return []*instance{running}
}

// isFull needs the lock.
func (r *roster) isFull() bool { return r.limit > 0 && len(r.instances) >= r.limit }

// hold keeps an instance running for one request. It reports false if the instance has been given up already.
func (r *roster) hold(running *instance) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(running.leases) == 0 {
		return false
	}
	running.requests++
	return true
}

// release is the end of hold.
func (r *roster) release(held []*instance) (unused []*instance) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, running := range held {
		running.requests--
		if running.requests == 0 && len(running.leases) == 0 {
			unused = append(unused, running)
		}
	}
	return unused
}

func (r *roster) lastAdmission(key slot) admission {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.admissions[key]
}

func (r *roster) noteAdmission(key slot, recorded admission) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.admissions[key] = recorded
}

func (r *roster) forgetRemovedServers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	servers := r.plan.Load().servers
	maps.DeleteFunc(r.admissions, func(key slot, _ admission) bool { return servers[key.server] == nil })
}

func (r *roster) beginRequest(user policy.User) {
	r.mu.Lock()
	defer r.mu.Unlock()
	active := r.users[user.ID]
	if active == nil {
		active = new(activity)
		r.users[user.ID] = active
	}
	active.user = user
	active.requests++
}

func (r *roster) endRequest(user string) {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	active := r.users[user]
	active.requests--
	active.last = now
}

func (r *roster) activeUser(id string) (policy.User, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if active := r.users[id]; active != nil {
		return active.user, true
	}
	return policy.User{}, false
}

// expire forgets the users who have made no request for a while.
func (r *roster) expire(idle time.Duration) (unused []*instance) {
	since := time.Now().Add(-idle)
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.users, func(_ string, active *activity) bool { return active.requests == 0 && active.last.Before(since) })
	maps.DeleteFunc(r.admissions, func(key slot, _ admission) bool { return r.users[key.user] == nil })
	for key := range r.leases {
		if r.users[key.user] == nil {
			unused = append(unused, r.dropLease(key)...)
		}
	}
	for _, running := range unused {
		running.idle.Store(true)
	}
	return unused
}

// snapshot returns a copy of what a status report needs.
func (r *roster) snapshot() (admissions map[slot]admission, leases map[slot]lease, isFull bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.admissions), maps.Clone(r.leases), r.isFull()
}
