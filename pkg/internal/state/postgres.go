package state

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 16
	lockNotAvailable    = "55P03" // the SQLSTATE of lock_timeout

	// At a stricter level, which a database may have as its default, a transaction would not see
	// what was committed while it waited for a lock. Two replicas could then take the same place in a rate.
	beginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED"

	// These are set in each transaction, since a pooler keeps no settings for a session.
	longestLockWait = "'50ms'"
	limitLockWait   = "SET LOCAL lock_timeout = " + longestLockWait
	// The server then ends the transaction of a replica that has gone silent, which frees its locks.
	limitSilence = "SET LOCAL idle_in_transaction_session_timeout = '5s'"
	skipSync     = "SET LOCAL synchronous_commit = off"
)

// postgres keeps nothing in a session, so it also works through a pooler in transaction mode.
type postgres struct {
	pool  *sql.DB
	clock func() time.Time
}

func newPostgres(location string, clock func() time.Time) (*postgres, error) {
	address, err := url.Parse(location)
	if err != nil || address.Scheme != "postgres" && address.Scheme != "postgresql" {
		return nil, errors.New("state must be a file's path or a postgres:// URL")
	}
	// The driver's default is to prepare named statements, which belong to a session.
	if !address.Query().Has("default_query_exec_mode") {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&default_query_exec_mode=exec", "&")
	}
	pool, err := sql.Open("pgx", address.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	return &postgres{pool: pool, clock: clock}, nil
}

func (p *postgres) exists() bool { return true }

func (p *postgres) close() error { return p.pool.Close() }

func (p *postgres) run(ctx context.Context, mode accessMode, steps func(*tx)) error {
	pooled, err := p.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer pooled.Close()
	err = pooled.Raw(func(driver any) error {
		connection := postgresConnection{ctx: ctx, conn: driver.(*stdlib.Conn).Conn()}
		defer connection.closeIfUnfinished()
		return connection.transact(mode, p.clock(), steps)
	})
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == lockNotAvailable {
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
	return err
}

// A postgresConnection serves one try of a transaction. Each send is one round trip.
type postgresConnection struct {
	ctx  context.Context
	conn *pgx.Conn
}

func (c postgresConnection) transact(mode accessMode, now time.Time, steps func(*tx)) error {
	t := &tx{connection: c, isPostgres: true, time: now}
	switch mode {
	case readWrite:
		return t.runAtomically([]string{beginWrite, limitLockWait, limitSilence}, steps)
	case unsynced:
		return t.runAtomically([]string{beginWrite, limitLockWait, limitSilence, skipSync}, steps)
	case readOnly:
		t.connection = postgresReader{c}
	case cleanUp:
	}
	steps(t)
	t.flush()
	return t.err
}

// closeIfUnfinished frees the locks of a transaction that was cancelled, and so could not be rolled back.
func (c postgresConnection) closeIfUnfinished() {
	const idle = 'I'
	if c.conn.PgConn().TxStatus() != idle {
		_ = c.conn.Close(c.ctx) // the pool then drops it
	}
}

func (c postgresConnection) send(statements []statement) error {
	var batch pgx.Batch
	for _, s := range statements {
		queued := batch.Queue(s.query, s.args...)
		switch {
		case s.into != nil:
			queued.Query(func(result pgx.Rows) error { return s.scan(result) })
		case s.changed != nil:
			queued.Exec(func(tag pgconn.CommandTag) error {
				*s.changed = tag.RowsAffected()
				return nil
			})
		}
	}
	return c.conn.SendBatch(c.ctx, &batch).Close()
}

func (c postgresConnection) runScript(script string) error {
	_, err := c.conn.Exec(c.ctx, script)
	return err
}

// A postgresReader spares a read the round trip of its commit: what is sent together is a transaction by itself.
// That changes no result, since in a longer one each statement would also see all that is committed when it starts.
type postgresReader struct{ postgresConnection }

func (r postgresReader) send(statements []statement) error {
	limit := statement{query: "SELECT set_config('lock_timeout', " + longestLockWait + ", TRUE)"} // SET LOCAL needs a BEGIN
	return r.postgresConnection.send(append([]statement{limit}, statements...))
}
