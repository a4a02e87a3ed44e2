package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// Callers choose the names of refused calls, so there could be as many groups as records.
	maxGroups = 10_000
	otherName = "(others)"
)

// Calls counts the calls of one group.
type Calls struct {
	Count   int       `json:"calls"`
	Users   []string  `json:"users"` // in order
	Last    time.Time `json:"last"`
	Example string    `json:"example"` // the id of the last one
}

func (c *Calls) add(r *Record) {
	c.Count++
	c.Last = r.Time
	c.Example = cmp.Or(r.Call, r.ID)
	if i, isCounted := slices.BinarySearch(c.Users, r.User); !isCounted {
		c.Users = slices.Insert(c.Users, i, r.User)
	}
}

// A groupKey is what the calls of one group have in common.
type groupKey[Key any] interface {
	comparable
	withName(string) Key
	withCalls(*Calls) Key
}

// A grouping counts calls by a key. Once it is full, the calls of new keys are counted without their names.
type grouping[Key groupKey[Key]] map[Key]*Calls

func (g grouping[Key]) add(key Key, r *Record) {
	if g[key] == nil && len(g) >= maxGroups {
		key = key.withName(otherName)
	}
	if g[key] == nil {
		g[key] = new(Calls)
	}
	g[key].add(r)
}

// sorted returns each key with its calls.
func (g grouping[Key]) sorted(compare func(a, b Key) int) []Key {
	sorted := make([]Key, 0, len(g))
	for key, calls := range g {
		sorted = append(sorted, key.withCalls(calls))
	}
	slices.SortFunc(sorted, compare)
	return sorted
}

// A Difference is a group of calls on which the shadow bundle departs from the enforced policy in the same way.
type Difference struct {
	Name     string `json:"name"`
	Enforced string `json:"enforced"` // a reason
	Shadow   string `json:"shadow"`   // a reason
	Rule     string `json:"rule,omitzero"`
	Revision string `json:"revision"` // of the shadow bundle
	*Calls
}

func differenceOf(r *Record) Difference {
	said := r.Shadow
	return Difference{Name: r.Subject(), Enforced: said.EnforcedReason, Shadow: said.Reason, Rule: said.Rule, Revision: said.Revision}
}

func (d Difference) withName(name string) Difference {
	d.Name = name
	return d
}

func (d Difference) withCalls(calls *Calls) Difference {
	d.Calls = calls
	return d
}

// Label says all that sets a difference apart from the others of its name.
func (d Difference) Label() string {
	return d.Enforced + " to " + d.Shadow + " by " + cmp.Or(d.Rule, "the tables") + " in " + d.Revision
}

// Differences groups what records say about a shadow bundle.
type Differences struct {
	Calls      int                // that were looked at
	Unanswered map[Unanswered]int // those of them about which the shadow bundle has said nothing

	groups grouping[Difference]
	late   map[string]bool // the ids of the calls whose answer is still to come
}

// NewDifferences returns an empty grouping.
func NewDifferences() *Differences {
	return &Differences{Unanswered: map[Unanswered]int{}, groups: grouping[Difference]{}, late: map[string]bool{}}
}

// WithLateAnswers returns a filter that picks all that [Differences.Add] needs for this one, and perhaps more.
func (f *Filter) WithLateAnswers() Filter {
	return Filter{User: f.User, Server: f.Server, Host: f.Host, ID: f.ID, Since: f.Since, Events: true}
}

// Add takes each record of a log, in order. It counts the calls that the filter picks, with their late answers.
func (d *Differences) Add(r *Record, filter *Filter) {
	switch {
	case r.Event == ShadowLateEvent && d.late[r.Call]:
		delete(d.late, r.Call)
		d.Unanswered[ShadowLate]--
		maps.DeleteFunc(d.Unanswered, func(_ Unanswered, count int) bool { return count == 0 })
	case r.Phase != Event && filter.Match(r):
		d.Calls++
	default:
		return
	}

	switch said := r.Shadow; {
	case said == nil:
	case said.Unanswered != "":
		d.Unanswered[said.Unanswered]++
		if said.Unanswered == ShadowLate {
			d.late[r.ID] = true
		}
	case said.Differs:
		d.groups.add(differenceOf(r), r)
	}
}

// Sorted puts the largest group first.
func (d *Differences) Sorted() []Difference {
	return d.groups.sorted(func(a, b Difference) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name), a.Last.Compare(b.Last))
	})
}

// A Warning is a group of calls of one name that got the same warning.
type Warning struct {
	Name    string `json:"name"`
	Warning string `json:"warning"`
	*Calls
}

func (w Warning) withName(name string) Warning { return Warning{name, w.Warning, w.Calls} }

func (w Warning) withCalls(calls *Calls) Warning { return Warning{w.Name, w.Warning, calls} }

// Warnings groups the warnings in records.
type Warnings struct {
	Calls  int // that were looked at
	Warned int // those of them that have a warning

	groups grouping[Warning]
}

// NewWarnings returns an empty grouping.
func NewWarnings() *Warnings { return &Warnings{groups: grouping[Warning]{}} }

// Add counts a call, or an event with a warning, such as that of a connection.
func (w *Warnings) Add(r *Record) {
	if r.Phase == Event && len(r.Warnings) == 0 {
		return
	}
	w.Calls++
	if len(r.Warnings) > 0 {
		w.Warned++
	}
	for _, warning := range r.Warnings {
		w.groups.add(Warning{Name: r.Subject(), Warning: warning}, r)
	}
}

// Sorted keeps the groups of one warning together, the largest first.
func (w *Warnings) Sorted() []Warning {
	return w.groups.sorted(func(a, b Warning) int {
		return cmp.Or(cmp.Compare(a.Warning, b.Warning), b.Count-a.Count, cmp.Compare(a.Name, b.Name))
	})
}
