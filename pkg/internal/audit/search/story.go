package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
)

const (
	callsBefore = 10
	// lookBack bounds the search for earlier calls, and is longer than an approval lasts.
	lookBack = time.Hour
)

// ErrNotFound is for an id that no record has.
var ErrNotFound = errors.New("no record has this id")

// A Story is what the log says about one call or event. Its lists are oldest first.
type Story struct {
	// Match is the call's end, its start if it has none, or the event.
	Match `json:",embed"`
	Start *audit.Record `json:"start,omitzero"` // if the call was forwarded
	// Events are those that name the call, and the approval that it used, which may name an earlier try.
	Events []*audit.Record `json:"events"`
	// Connections are those that its server tried while it ran. Another call to that server may have caused them.
	Connections []*audit.Record `json:"connections"`
	// Before are the user's last calls in the hour before it.
	Before []*audit.Record `json:"before"`
}

// Story returns that of the record with an id, or [ErrNotFound].
func (v *View) Story(ctx context.Context, id string) (*Story, error) {
	if id == "" {
		return nil, ErrNotFound
	}
	story := new(Story)
	err := v.Walk(ctx, Query{Filter: audit.Filter{ID: id}}, func(match Match) error {
		if match.Record.ID == id {
			story.Match = match
		} else {
			story.Events = append(story.Events, match.Record)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if story.Record == nil {
		return nil, ErrNotFound
	}
	for _, add := range []func(context.Context, *Story) error{v.addStart, v.addApproval, v.addConnections, v.addCallsBefore} {
		if err := add(ctx, story); err != nil && !errors.Is(err, errEnough) {
			return nil, err
		}
	}
	return story, nil
}

func (v *View) addStart(ctx context.Context, s *Story) error {
	starts := merge{view: v, filter: audit.Filter{ID: s.Record.ID}, withStarts: true}
	return starts.run(ctx, func(record *audit.Record, _ *fileIndex) error {
		if record.Phase == audit.Start {
			s.Start = record
		}
		return nil
	})
}

func (s *Story) began() time.Time {
	if s.Start != nil {
		return s.Start.Time
	}
	return s.Record.Time
}

// addApproval finds the yes that a repeated call used: the last one that its approver gave for that user and name.
func (v *View) addApproval(ctx context.Context, s *Story) error {
	call := s.Record
	isApproval := func(r *audit.Record) bool {
		return r.Event == audit.ApprovalEvent && r.By == call.By && r.Decision == audit.Verdict(true)
	}
	if call.Phase == audit.Event || call.By == "" || slices.ContainsFunc(s.Events, isApproval) {
		return nil
	}
	filter := audit.Filter{User: call.User, Server: call.Server, Name: call.Name, Since: s.began().Add(-lookBack), Until: s.began(), Events: true}
	return v.Walk(ctx, Query{Filter: filter, NewestFirst: true}, func(match Match) error {
		if !isApproval(match.Record) {
			return nil
		}
		s.Events = slices.Insert(s.Events, 0, match.Record)
		return errEnough
	})
}

func (v *View) addConnections(ctx context.Context, s *Story) error {
	if s.Start == nil {
		return nil
	}
	filter := audit.Filter{Server: s.Start.Server, Host: s.Start.Host, Since: s.Start.Time, Until: s.Record.Time.Add(time.Microsecond), Events: true}
	switch {
	case s.Running:
		filter.Until = time.Time{}
	case s.Record.Phase == audit.Start:
		filter.Until = s.Start.Time.Add(signOfLife)
	}
	return v.Each(ctx, filter, func(record *audit.Record) error {
		if record.IsConnection() {
			s.Connections = append(s.Connections, record)
		}
		return nil
	})
}

func (v *View) addCallsBefore(ctx context.Context, s *Story) error {
	if s.Record.User == "" {
		return nil
	}
	filter := audit.Filter{User: s.Record.User, Since: s.began().Add(-lookBack), Until: s.began()}
	page, err := v.Page(ctx, Query{Filter: filter, NewestFirst: true}, callsBefore)
	for _, match := range slices.Backward(page.Matches) {
		s.Before = append(s.Before, match.Record)
	}
	return err
}
