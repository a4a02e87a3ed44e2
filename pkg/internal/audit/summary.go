package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Tally counts calls.
type Tally struct {
	Name    string    `json:"name,omitzero"`
	Allowed int       `json:"allowed"`
	Denied  int       `json:"denied"`
	Unknown int       `json:"unknown"` // of the allowed ones
	Last    time.Time `json:"last,omitzero"`
}

// Add counts one call.
func (t *Tally) Add(r *Record) {
	if r.Decision == Verdict(true) {
		t.Allowed++
	} else {
		t.Denied++
	}
	t.Last = r.Time
	if r.Outcome == Unknown {
		t.Unknown++
	}
}

// A Summary counts calls by name and by user.
type Summary struct {
	Total        Tally
	Names, Users Tallies
}

// Tallies are by name.
type Tallies map[string]*Tally

// NewSummary returns an empty summary.
func NewSummary() *Summary { return &Summary{Names: Tallies{}, Users: Tallies{}} }

// Add counts a record, if it is of a call.
func (s *Summary) Add(r *Record) {
	if r.Phase == Event {
		return
	}
	name, hasRow := r.Subject(), r.Risk != "" && r.Subject() != r.Name
	if s.Names[name] == nil && len(s.Names) >= maxGroups && !hasRow {
		name = otherName
	}
	s.Total.Add(r)
	s.Names.of(name).Add(r)
	s.Users.of(r.User).Add(r)
}

func (t Tallies) of(name string) *Tally {
	if t[name] == nil {
		t[name] = &Tally{Name: name}
	}
	return t[name]
}

// Sorted puts the busiest first.
func (t Tallies) Sorted() []*Tally {
	return slices.SortedFunc(maps.Values(t), func(a, b *Tally) int {
		return cmp.Or(b.Allowed+b.Denied-a.Allowed-a.Denied, cmp.Compare(a.Name, b.Name))
	})
}
