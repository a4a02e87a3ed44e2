package console

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

const maxBars = 200

// logPages answers the audit and rollout pages from one log, which need not be the host's own.
type logPages struct {
	host *core.Host
	log  *search.Log
	// folder names the log in a command. It is "" for the host's own, which commands find by themselves.
	folder string
}

func (p logPages) register(mux *http.ServeMux) {
	mux.HandleFunc("GET /api/audit/records", searching(p.log, listRecords))
	mux.HandleFunc("GET /api/audit/chart", searching(p.log, chartCalls))
	mux.HandleFunc("GET /api/audit/story", searching(p.log, p.tellStory))
	mux.HandleFunc("GET /api/audit/export", p.export)
	mux.HandleFunc("GET /api/rollout/findings", searching(p.log, groupFindings))
	mux.HandleFunc("GET /api/rollout/hosts", searching(p.log, listHosts))
	mux.HandleFunc("GET /api/rollout/expiries", p.expiries)
}

// An inquiry is a request's parameters, and the log as it was when the request came.
type inquiry struct {
	*http.Request
	params url.Values
	filter audit.Filter
	view   *search.View
}

// A badParameter is an error in the request, and not in the log.
type badParameter struct{ error }

func newInquiry(r *http.Request, log *search.Log) (q inquiry, err error) {
	q = inquiry{Request: r, params: r.URL.Query()}
	q.filter, err = parseFilter(q.params)
	if err != nil {
		return q, badParameter{err}
	}
	q.view, err = log.View(r.Context())
	return q, err
}

// searching makes a handler that sends what answer finds in the log.
func searching[View any](log *search.Log, answer func(inquiry) (View, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		q, err := newInquiry(r, log)
		if err != nil {
			failSearch(w, err)
			return
		}
		view, err := answer(q)
		if err != nil {
			failSearch(w, err)
			return
		}
		_ = web.Send(w, view)
	}
}

func failSearch(w http.ResponseWriter, err error) {
	switch {
	case errors.As(err, new(badParameter)), errors.Is(err, search.ErrBadCursor):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, search.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	default:
		http.Error(w, "the audit log can't be read: "+err.Error(), http.StatusInternalServerError)
	}
}

// parseFilter reads parameters that are named like the flags of audit show.
func parseFilter(params url.Values) (audit.Filter, error) {
	arguments, argumentsErr := audit.ParseArguments(params["arg"])
	since, sinceErr := parseTime(params, "since")
	until, untilErr := parseTime(params, "until")
	filter := audit.Filter{
		User: params.Get("user"), Server: params.Get("server"), Name: params.Get("name"), Host: params.Get("host"),
		Decision: params.Get("decision"), Outcome: params.Get("outcome"), Revision: params.Get("revision"), ID: params.Get("id"),
		Warning: params.Get("warning"), Difference: params.Get("difference"),
		Args: arguments, Since: since, Until: until, Events: params.Get("events") != "",
	}
	return filter, errors.Join(argumentsErr, sinceErr, untilErr, filter.Check())
}

func parseTime(params url.Values, name string) (time.Time, error) {
	text := params.Get(name)
	moment, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return moment, fmt.Errorf("%s is %q, but must be a time such as 2027-01-02T15:04:05Z", name, text)
	}
	return moment, nil
}

func chartCalls(q inquiry) (search.Chart, error) {
	bars, err := strconv.Atoi(q.params.Get("bars"))
	if err != nil || bars < 1 || bars > maxBars {
		return search.Chart{}, badParameter{fmt.Errorf("bars must be a number from 1 to %d", maxBars)}
	}
	return q.view.Chart(q.Context(), q.filter, bars)
}
