// Package propose works out, from the audit log, the least policy that covers what people did.
//
// A [Usage] counts the records, in memory that depends on the policy and not on the log's length.
// Its [Proposal] changes nothing by itself, and never allows a call that the policy refuses at that moment.
//
// Nothing here is safe for concurrent use.
package propose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/plural"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
)

// An Action is a kind of change.
type Action string

// The actions.
const (
	Keep         Action = "keep"
	Deny         Action = "deny"
	RemoveHost   Action = "remove_host"
	NarrowHost   Action = "narrow_host"
	NarrowValues Action = "narrow_values"
)

// A Change is one edit of a table, with the reason for it.
type Change struct {
	Action   Action      `json:"action"`
	Kind     policy.Kind `json:"kind"`
	Server   string      `json:"server"`
	Name     string      `json:"name"` // of a tool or prompt, or an entry of the sandbox's net
	Argument string      `json:"argument,omitzero"`
	To       []string    `json:"to,omitempty"` // the hosts or values that remain
	Calls    int         `json:"calls"`
	Evidence string      `json:"evidence"`
}

// Subject is what the change is about.
func (c Change) Subject() review.Name {
	return review.Name{Kind: c.Kind, Server: c.Server, Name: c.Name}
}

// A Question is something that would widen the policy, and so is left to a person.
type Question struct {
	Subject  string `json:"subject"`
	Evidence string `json:"evidence"`
	Command  string `json:"command,omitzero"` // what would allow it
}

// A Proposal is what the log supports.
type Proposal struct {
	Calls     int        `json:"calls"` // allowed, and selected by the filter
	First     time.Time  `json:"first,omitzero"`
	Last      time.Time  `json:"last,omitzero"`
	Changes   []Change   `json:"changes"`
	Questions []Question `json:"questions"`
	Unchanged []string   `json:"unchanged"` // what the log has too little evidence for
	Warnings  []string   `json:"warnings"`
	Doubts    []string   `json:"doubts"` // reasons to think that the changes would break real use
}

// errNoCalls is returned for a log that says nothing about what people use.
var errNoCalls = errors.New("the audit log has no allowed call to go by, so nothing is proposed: check the folder and the filters, or wait for traffic")

// An Archive returns the policy that had a digest.
type Archive func(digest string) (*policy.Policy, error)

// Propose gives the changes that the records so far support.
func (u *Usage) Propose(now time.Time, archive Archive) (*Proposal, error) {
	if u.all.calls == 0 {
		return nil, errNoCalls
	}
	p := &Proposal{Calls: u.all.calls, First: u.all.first, Last: u.all.last}
	names := slices.SortedFunc(maps.Keys(u.rows), func(a, b review.Name) int {
		return cmp.Or(cmp.Compare(a.String(), b.String()), cmp.Compare(a.Kind, b.Kind))
	})
	for _, name := range names {
		if row := u.rows[name]; row.IsOnTrial() {
			u.proposeForTrial(p, name, row, now)
		}
	}
	for _, name := range names {
		u.rows[name].proposeValues(p, name)
	}
	for _, server := range slices.Sorted(maps.Keys(u.servers)) {
		u.servers[server].proposeHosts(p, archive)
		u.servers[server].listRefusedHosts(p)
	}
	return p, nil
}

func (u *Usage) proposeForTrial(p *Proposal, name review.Name, row *rowUsage, now time.Time) {
	change := Change{Kind: name.Kind, Server: name.Server, Name: name.Name, Calls: row.calls}
	switch {
	case row.calls > 0 && row.Expires.HasPassed(now):
		p.Questions = append(p.Questions, Question{
			Subject: name.String(), Evidence: fmt.Sprintf("%s, but its trial ended at %s", row.describe("call"), row.Expires), Command: name.Command("allow") + " --until never",
		})
		return
	case row.calls > 0:
		change.Action = Keep
		change.Evidence = fmt.Sprintf("%s; its risk is %s", row.describe("call"), row.Risk)
	case u.lastTrialCall.Before(row.Trial) && !row.Expires.HasPassed(now):
		p.Unchanged = append(p.Unchanged, fmt.Sprintf("%s: the log has no call of any name on trial since its own trial began", name))
		return
	default:
		change.Action = Deny
		change.Evidence = "no allowed call"
		if row.refused > 0 {
			change.Evidence += fmt.Sprintf(", and %d refused", row.refused)
		}
		p.doubtIfLeftOut(name, row.leftOut)
		u.warnOfThinEvidence(p, name.Server, row.Row)
	}
	p.Changes = append(p.Changes, change)
}

func (u *Usage) warnOfThinEvidence(p *Proposal, server string, row *policy.Row) {
	warn := func(format string, values ...any) {
		if warning := fmt.Sprintf(format, values...); !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	if u.servers[server].calls == 0 {
		warn("the log has no allowed call to %s, so all of its trial is denied: if other hosts run it, give a folder that has their logs too", server)
	}
	end := row.Expires.Time()
	covered := earlier(u.all.last, end).Sub(later(u.all.first, row.Trial))
	if planned := end.Sub(row.Trial); covered < planned/2 {
		warn("the log is short: its calls span %s of a trial of %s, so a name that is needed now and then may look unused", roughly(covered), roughly(planned))
	}
}

func (p *Proposal) doubtIfLeftOut(name review.Name, leftOut int) {
	doubt := fmt.Sprintf("%s is used in %s that the filters leave out", name, plural.Count(leftOut, "record"))
	if leftOut > 0 && !slices.Contains(p.Doubts, doubt) {
		p.Doubts = append(p.Doubts, doubt)
	}
}

// Edits returns the changes as a project writes them.
func (p *Proposal) Edits() (edits review.Narrowing) {
	for _, change := range p.Changes {
		switch change.Action {
		case Keep:
			edits.Keep = append(edits.Keep, change.Subject())
		case Deny:
			edits.Deny = append(edits.Deny, change.Subject())
		case RemoveHost, NarrowHost:
			edits.Hosts = append(edits.Hosts, review.HostChange{Server: change.Server, Entry: change.Name, With: change.To})
		case NarrowValues:
			edits.Values = append(edits.Values, review.ValueChange{Name: change.Subject(), Argument: change.Argument, Values: change.To})
		}
	}
	return edits
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func roughly(span time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case span >= day:
		return plural.Count(int(span.Round(day)/day), "day")
	case span >= time.Hour:
		return plural.Count(int(span.Round(time.Hour)/time.Hour), "hour")
	}
	return "less than an hour"
}
