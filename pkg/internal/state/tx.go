package state

import (
	"cmp"
	"time"
)

// A statement is one of SQL, with what to do with its result.
type statement struct {
	query string
	args  []any

	into    []any  // where each row is scanned to; nil if it returns none
	found   func() // called after each row
	changed *int64 // if it is not nil, gets the number of rows that were changed
}

// rows is what the results of both drivers have in common.
type rows interface {
	Next() bool
	Scan(into ...any) error
	Err() error
}

func (s statement) scan(result rows) error {
	for result.Next() {
		if err := result.Scan(s.into...); err != nil {
			return err
		}
		s.found()
	}
	return result.Err()
}

// A connection runs SQL on one of the two databases.
type connection interface {
	// send runs statements in order, and stops at the first that fails.
	send(statements []statement) error
	// runScript runs any number of statements, which have no arguments.
	runScript(script string) error
}

// A tx is one try of a transaction. It queues statements until a step needs a result, and then sends them together.
// It keeps its first error and then does nothing more, so its steps need not check for errors.
type tx struct {
	connection connection
	isPostgres bool
	time       time.Time // that the statements take for now

	queued []statement
	err    error
}

// runAtomically runs steps between the statements that begin a transaction, and its commit.
func (t *tx) runAtomically(begin []string, steps func(*tx)) error {
	for _, query := range begin {
		t.exec(query)
	}
	steps(t)
	t.exec("COMMIT")
	t.flush()
	if t.err != nil {
		_ = t.connection.runScript("ROLLBACK") // the first error says more
	}
	return t.err
}

// fail keeps an error, unless there is one already.
func (t *tx) fail(err error) { t.err = cmp.Or(t.err, err) }

// flush sends what is queued.
func (t *tx) flush() {
	if t.err == nil && len(t.queued) > 0 {
		t.fail(t.connection.send(t.queued))
	}
	t.queued = t.queued[:0]
}

// exec queues a statement.
func (t *tx) exec(query string, args ...any) {
	t.queued = append(t.queued, statement{query: query, args: args})
}

// execCounting queues a statement. The next flush sets changed to the number of rows that it changed.
func (t *tx) execCounting(changed *int64, query string, args ...any) {
	t.queued = append(t.queued, statement{query: query, args: args, changed: changed})
}

// execScript runs any number of statements at once.
func (t *tx) execScript(script string) {
	t.flush()
	if t.err == nil {
		t.fail(t.connection.runScript(script))
	}
}

// queryRows scans every row into the destinations, and calls found after each.
func (t *tx) queryRows(into []any, found func(), query string, args ...any) {
	t.queued = append(t.queued, statement{query: query, args: args, into: into, found: found})
	t.flush()
}

// queryRow reports whether there was a row.
func (t *tx) queryRow(into []any, query string, args ...any) (found bool) {
	t.queryRows(into, func() { found = true }, query, args...)
	return found
}

// now returns the time as the tables hold it.
func (t *tx) now() int64 { return t.time.UnixMilli() }

// after returns the time after a duration, as the tables hold it.
func (t *tx) after(duration time.Duration) int64 { return t.time.Add(duration).UnixMilli() }

// lock holds off other transactions that lock the same name. In SQLite a writer holds off all others anyway.
func (t *tx) lock(name string) {
	if t.isPostgres {
		t.exec("SELECT pg_advisory_xact_lock(hashtext($1))", "mcpgate "+name)
	}
}
