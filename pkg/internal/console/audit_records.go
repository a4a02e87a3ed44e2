package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const recordsInPage = 50

// A recordRow is what a list says about a call or an event.
type recordRow struct {
	ID       string          `json:"id"`
	Time     time.Time       `json:"time"`
	Event    audit.EventName `json:"event,omitzero"`
	Host     string          `json:"host"`
	User     string          `json:"user"`
	Name     string          `json:"name"`
	Decision string          `json:"decision"`
	Reason   string          `json:"reason"`
	Outcome  audit.Outcome   `json:"outcome"`
	By       string          `json:"by,omitzero"`
	Running  bool            `json:"running,omitzero"`
	Warned   bool            `json:"warned,omitzero"`
	Differs  bool            `json:"differs,omitzero"` // under the shadow bundle
	Answer   *recordRow      `json:"answer,omitzero"`  // the approval event of a call that was held
}

func rowOfRecord(r *audit.Record) recordRow {
	return recordRow{
		ID: r.ID, Time: r.Time, Event: r.Event, Host: r.Host, User: r.User, Name: r.Subject(),
		Decision: r.Decision, Reason: r.Reason, Outcome: r.Outcome, By: r.By,
		Warned: len(r.Warnings) > 0, Differs: r.Shadow != nil && r.Shadow.Differs,
	}
}

func (q inquiry) rowOfMatch(match search.Match) (recordRow, error) {
	row := rowOfRecord(match.Record)
	row.Running = match.Running
	if row.Reason != string(policy.ApprovalRequired) {
		return row, nil
	}
	err := q.view.Each(q.Context(), audit.Filter{ID: row.ID}, func(r *audit.Record) error {
		if r.Event == audit.ApprovalEvent {
			row.Answer = new(rowOfRecord(r))
		}
		return nil
	})
	return row, err
}

func (q inquiry) rowsOf(records []*audit.Record) ([]recordRow, error) {
	rows := make([]recordRow, len(records))
	for i, record := range records {
		var err error
		rows[i], err = q.rowOfMatch(search.Match{Record: record})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// A recordPage is some of the matches, newest first.
type recordPage struct {
	Rows    []recordRow   `json:"rows"`
	Newer   search.Cursor `json:"newer,omitzero"` // the parameters that give the pages beside it
	Older   search.Cursor `json:"older,omitzero"`
	Running int           `json:"running"` // of all the matches
	Damage  search.Damage `json:"damage"`
	Latest  time.Time     `json:"latest,omitzero"` // of the whole log
}

func listRecords(q inquiry) (recordPage, error) {
	newer, older := search.Cursor(q.params.Get("newer")), search.Cursor(q.params.Get("older"))
	query := search.Query{Filter: q.filter, NewestFirst: newer == "", After: cmp.Or(newer, older)}
	found, err := q.view.Page(q.Context(), query, recordsInPage)
	if err != nil {
		return recordPage{}, err
	}
	var back search.Cursor // toward the page that the request came from
	if query.After != "" && len(found.Matches) > 0 {
		back = found.Matches[0].Cursor
	}
	page := recordPage{Newer: back, Older: found.Next, Damage: q.view.Damage()}
	_, page.Latest = q.view.Span()
	if !query.NewestFirst {
		slices.Reverse(found.Matches)
		page.Newer, page.Older = page.Older, page.Newer
	}
	for _, match := range found.Matches {
		row, err := q.rowOfMatch(match)
		if err != nil {
			return page, err
		}
		page.Rows = append(page.Rows, row)
	}
	running, err := q.view.Running(q.Context(), q.filter)
	page.Running = len(running)
	return page, err
}

// A recordStory is a record with those around it. Its lists are oldest first.
type recordStory struct {
	Row         recordRow     `json:"row"`
	Record      *audit.Record `json:"record"`
	Forwarded   time.Time     `json:"forwarded,omitzero"`
	Events      []recordRow   `json:"events"`
	Connections []recordRow   `json:"connections"`
	Before      []recordRow   `json:"before"`
	Shadow      *audit.Shadow `json:"shadow,omitzero"` // the late answer, if there was one

	// Folder names the log in a command, quoted for a shell. It is empty for the log of the settings.
	Folder string `json:"folder,omitzero"`

	// These are text, so that the page rounds no number.
	Args string `json:"args,omitzero"`
	JSON string `json:"json"`
}

func (p logPages) tellStory(q inquiry) (recordStory, error) {
	found, err := q.view.Story(q.Context(), q.filter.ID)
	if err != nil {
		return recordStory{}, err
	}
	story := recordStory{Record: found.Record, Shadow: found.Record.Shadow, Folder: p.folder, JSON: web.IndentedJSON(wire.JSON(found.Record))}
	if found.Record.Args != nil {
		story.Args = web.IndentedJSON(found.Record.Args)
	}
	if found.Start != nil {
		story.Forwarded = found.Start.Time
	}
	for _, event := range found.Events {
		story.Shadow = cmp.Or(event.Shadow, story.Shadow)
	}
	var failures [4]error
	story.Row, failures[0] = q.rowOfMatch(found.Match)
	story.Events, failures[1] = q.rowsOf(found.Events)
	story.Connections, failures[2] = q.rowsOf(found.Connections)
	story.Before, failures[3] = q.rowsOf(found.Before)
	return story, cmp.Or(failures[:]...)
}
