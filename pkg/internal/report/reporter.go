// Package report sends a host's status and its audit records to a collector, through OPA's Status and Decision Log APIs.
//
// Records are read back from the audit folder, so no call waits for a collector, and what one host leaves unsent
// the next one sends. A position is saved only after the collector has said yes, so delivery is at least once.
//
// # Concurrency
//
// A started [Reporter] has one goroutine for records and one for the status, until it is closed.
// A file lock lets one sender at a time, of any process, read and move a folder's positions.
package report

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

const (
	// longPause, in intervals, is about the longest between two statuses, and between two attempts that fail.
	longPause = 30
	// exitGrace is how long a host that is ending waits for the collector.
	exitGrace = time.Second
)

// Options are what a [Reporter] is made of. [Reporter.Backlog] needs only the first two.
type Options struct {
	Settings *config.Settings
	Vars     config.Vars
	Host     string // as in records
	Version  string
	Log      zerolog.Logger
	// Record writes an event to the audit log.
	Record func(audit.Record) error
	// Snapshot returns nil until the host has had its chance to load a policy.
	Snapshot func() *Snapshot
}

// A Reporter keeps a collector up to date.
type Reporter struct {
	opts      Options
	collector *collector
	ledger    ledger
	labels    format.Labels

	tasks *tasks.Group
	// requests outlasts the tasks' own context by the exit's grace, so that closing does not cut a delivery short.
	requests context.Context
	abort    context.CancelFunc

	// Only the goroutine of the status uses these.
	lastStatus string // the fingerprint of the one that was last delivered
	statusDue  time.Time
}

// New checks the settings, and sends nothing yet.
func New(opts Options) (*Reporter, error) {
	collector, err := newCollector(opts.Settings, opts.Vars)
	if err != nil {
		return nil, err
	}
	r := &Reporter{opts: opts, collector: collector, ledger: ledgerOf(opts.Settings.Audit.Dir, collector.name())}
	r.labels = format.Labels(opts.Settings.Report.Labels).WithHost(opts.Host)
	r.labels[format.VersionLabel] = opts.Version
	r.labels[format.AppLabel] = "mcpgate"
	return r, nil
}

// Start reports in the background, until [Reporter.Close].
func (r *Reporter) Start() {
	r.tasks = tasks.NewGroup()
	r.requests, r.abort = context.WithCancel(context.Background())
	r.tasks.Go(func(ctx context.Context) { r.repeat(ctx, r.SendLogs) })
	r.tasks.Go(func(ctx context.Context) { r.repeat(ctx, r.sendStatus) })
}

// Close makes a last attempt of at most a second. What it can't send stays for the next host.
func (r *Reporter) Close() {
	defer r.abort()
	grace := time.AfterFunc(exitGrace, r.abort)
	defer grace.Stop()
	r.tasks.Close()
}

// repeat sends about once in each interval, less often while that fails, and once more when ctx ends.
func (r *Reporter) repeat(ctx context.Context, send func(context.Context) error) {
	interval := r.opts.Settings.Report.Interval
	pauses := backoff.NewExponentialBackOff() // each pause is between half and one and a half of its mean
	pauses.InitialInterval = interval
	pauses.MaxInterval = longPause * interval
	pauses.Multiplier = 2
	pause := pauses.NextBackOff() / 10 // the first comes soon, for the backlog and for hosts that don't live long
	for tasks.Sleep(ctx, pause) {
		err := send(r.requests)
		if err == nil {
			pauses.Reset()
		}
		pause = pauses.NextBackOff()
		if failure, ok := errors.AsType[httpError](err); ok {
			pause += min(failure.retryAfter, pauses.MaxInterval)
		}
	}
	if r.requests.Err() == nil {
		_ = send(r.requests) // it notes a failure
	}
}

// noteAttempt keeps the result for status and doctor, and logs a failure unless it is the same as the last.
func (r *Reporter) noteAttempt(file, what string, err error) {
	attempt := load[Attempt](r.ledger, file)
	before := attempt.LastError
	attempt.LastAttempt = time.Now().UTC()
	switch {
	case err == nil:
		attempt.LastSuccess = attempt.LastAttempt
		attempt.LastError = ""
	case errors.Is(err, context.Canceled):
		attempt.LastError = "mcpgate ended before the collector had answered"
	default:
		attempt.LastError = untrusted.Line(untrusted.Shorten(err.Error(), 1000))
	}
	if err != nil && attempt.LastError != before {
		r.opts.Log.Warn().Str(zerolog.ErrorFieldName, attempt.LastError).Str("url", r.collector.name()).Msg("can't report the " + what + " for now")
	}
	_ = save(r.ledger, file, attempt) // a full disk shows in the audit log's errors
}
