package state

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the driver "sqlite"
)

// A sqliteConnection compiles each statement once. Nothing on it can be cancelled, because the driver would then
// drop the connection. It waits for no lock for long.
type sqliteConnection struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt // by their text, which never holds a value
	isSynced bool                 // a commit waits for the disk
}

func connectToSQLite(path string) (*sqliteConnection, error) {
	options := url.Values{"mode": {"rw"}, "_pragma": {"busy_timeout(20)", "synchronous(FULL)"}}
	db, err := sql.Open("sqlite", fileURI(path, options))
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &sqliteConnection{db: db, conn: conn, prepared: map[string]*sql.Stmt{}, isSynced: true}, nil
}

func fileURI(path string, options url.Values) string {
	return "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + "?" + options.Encode()
}

func (c *sqliteConnection) send(statements []statement) error {
	for _, s := range statements {
		if err := c.run(s); err != nil {
			return err
		}
	}
	return nil
}

func (c *sqliteConnection) run(s statement) error {
	prepared, err := c.prepare(s.query)
	if err != nil {
		return err
	}
	if s.into != nil {
		result, err := prepared.Query(s.args...)
		if err != nil {
			return err
		}
		defer result.Close()
		return s.scan(result)
	}
	result, err := prepared.Exec(s.args...)
	if err == nil && s.changed != nil {
		*s.changed, err = result.RowsAffected()
	}
	return err
}

func (c *sqliteConnection) prepare(query string) (*sql.Stmt, error) {
	if prepared := c.prepared[query]; prepared != nil {
		return prepared, nil
	}
	prepared, err := c.conn.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = prepared
	}
	return prepared, err
}

func (c *sqliteConnection) runScript(script string) error { return c.exec(script) }

// exec runs SQL that is too rare to keep compiled.
func (c *sqliteConnection) exec(query string, args ...any) error {
	_, err := c.conn.ExecContext(context.Background(), query, args...)
	return err
}

// isWAL reports false if it can't tell.
func (c *sqliteConnection) isWAL() bool {
	var mode string
	_ = c.conn.QueryRowContext(context.Background(), "PRAGMA journal_mode").Scan(&mode)
	return mode == "wal"
}

// setSynced says whether the next commits wait for the disk.
func (c *sqliteConnection) setSynced(isSynced bool) error {
	if isSynced == c.isSynced {
		return nil
	}
	level := "NORMAL"
	if isSynced {
		level = "FULL"
	}
	if err := c.exec("PRAGMA synchronous = " + level); err != nil {
		return err
	}
	c.isSynced = isSynced
	return nil
}

func (c *sqliteConnection) close() (err error) {
	for _, prepared := range c.prepared {
		err = errors.Join(err, prepared.Close())
	}
	return errors.Join(err, c.conn.Close(), c.db.Close())
}
