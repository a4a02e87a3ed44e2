package propose

import (
	"fmt"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/plural"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const maxUsers = 20 // that one tally tells apart

var kindOfMethod = map[string]policy.Kind{wire.CallTool: policy.KindTool, wire.GetPrompt: policy.KindPrompt}

// A Usage is what a log says about the rows and sandboxes of one policy.
type Usage struct {
	filter        audit.Filter
	all           tally
	lastTrialCall time.Time
	rows          map[review.Name]*rowUsage
	servers       map[string]*serverUsage
}

type rowUsage struct {
	*policy.Row
	tally
	refused int
	values  map[string]*valueUsage // by argument
}

// NewUsage starts a count. The filter's server and name say what may change, and the rest of it which records are evidence.
func NewUsage(p *policy.Policy, filter audit.Filter) *Usage {
	filter.Events = true // connections are recorded as events
	u := &Usage{filter: filter, rows: map[review.Name]*rowUsage{}, servers: map[string]*serverUsage{}}
	scope := audit.Filter{Server: filter.Server, Name: filter.Name}
	for server, table := range p.Servers {
		u.servers[server] = newServerUsage(server, table, scope.Match(&audit.Record{Server: server}))
		for _, kind := range kindOfMethod {
			for name, row := range table.Rows(kind) {
				if scope.Match(&audit.Record{Server: server, Name: name}) {
					u.rows[review.Name{Kind: kind, Server: server, Name: name}] = &rowUsage{Row: row, values: narrowableArguments(row)}
				}
			}
		}
	}
	return u
}

// Add counts one record.
func (u *Usage) Add(record *audit.Record) {
	server := u.servers[record.Server]
	if server == nil {
		return
	}
	selected := u.filter.Match(record)
	if record.Phase == audit.Event {
		server.addConnection(record, selected)
		return
	}
	row := u.rows[review.Name{Kind: kindOfMethod[record.Method], Server: record.Server, Name: record.Name}]
	if record.Decision != audit.Verdict(true) {
		if row != nil && selected {
			row.refused++
		}
		return
	}
	u.all.add(record, selected)
	server.addCall(record, selected)
	if row == nil || record.Time.Before(row.Trial) { // an earlier call had another row, such as an exception
		return
	}
	row.add(record, selected)
	if selected {
		row.addValues(record)
	}
	if selected && row.IsOnTrial() {
		u.lastTrialCall = later(u.lastTrialCall, record.Time)
	}
}

// A tally counts the records about one thing.
type tally struct {
	calls       int
	leftOut     int // by the filter
	users       map[string]bool
	first, last time.Time
}

func (t *tally) add(record *audit.Record, selected bool) {
	if !selected {
		t.leftOut++
		return
	}
	if t.calls == 0 {
		t.first = record.Time
		t.users = map[string]bool{}
	}
	t.calls++
	t.first = earlier(t.first, record.Time)
	t.last = later(t.last, record.Time)
	if len(t.users) < maxUsers {
		t.users[record.User] = true
	}
}

func (t *tally) describe(noun string) string {
	users := plural.Count(len(t.users), "user")
	if len(t.users) == maxUsers {
		users += " or more"
	}
	return fmt.Sprintf("%s by %s, the last on %s", plural.Count(t.calls, noun), users, t.last.UTC().Format(time.DateOnly))
}
