package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

// journalSuffixes name the files that SQLite keeps beside a database in WAL mode.
var journalSuffixes = []string{"-wal", "-shm"}

// A sqliteFile is one connection to a database file. It stays open until Close, since it is the only way to the
// data once the file has been deleted: see restore.go.
type sqliteFile struct {
	path      string
	clock     func() time.Time
	wasOpened atomic.Bool

	turn       chan struct{}     // a lock on the fields below, which a caller can stop waiting for
	db         *sqliteConnection // nil until it is needed
	files      map[string]os.FileInfo
	isWAL      bool
	rescueCopy string // the path of a lost database's copy, until that is merged
	closed     bool
}

func newSQLite(path string, clock func() time.Time) *sqliteFile {
	return &sqliteFile{path: path, clock: clock, turn: make(chan struct{}, 1)}
}

func (f *sqliteFile) exists() bool {
	if f.wasOpened.Load() {
		return true
	}
	info, err := os.Stat(f.path)
	return err == nil && info.Size() > 0
}

func (f *sqliteFile) run(ctx context.Context, mode accessMode, steps func(*tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := f.connect()
	if err == nil {
		err = f.transact(mode, steps)
	}
	if err == nil && f.hasLostFiles() {
		// What was written meanwhile must reach the new file before anyone relies on it.
		err = f.connect()
		if err != nil {
			return errors.New(err.Error()) // never ErrBusy, since the steps must not run again
		}
	}
	const primaryCode = 0xff
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&primaryCode == sqlitecodes.SQLITE_BUSY {
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
	return err
}

func (f *sqliteFile) transact(mode accessMode, steps func(*tx)) error {
	defer f.noteJournals()
	t := &tx{connection: f.db, time: f.clock()}
	if mode == readOnly {
		return t.runAtomically([]string{"BEGIN"}, steps)
	}
	if !f.isWAL {
		_ = f.db.exec("PRAGMA journal_mode = WAL") // if another process is in the way, the next write tries again
	}
	// Outside WAL mode, a power cut after a commit without a sync could damage the file.
	if err := f.db.setSynced(mode == readWrite || !f.isWAL); err != nil {
		return err
	}
	return t.runAtomically([]string{"BEGIN IMMEDIATE"}, steps)
}

// connect makes sure that the connection leads to the file which is at the path now, and that this has the data.
func (f *sqliteFile) connect() error {
	if f.closed {
		return errors.New("it is closed")
	}
	if f.hasLostFiles() {
		if err := f.rescue(); err != nil {
			return fmt.Errorf("%s was deleted or moved, and can't be restored: %w", f.path, err)
		}
	}
	if f.db == nil {
		if err := f.open(); err != nil {
			return err
		}
	}
	if f.rescueCopy != "" {
		if err := f.mergeRescueCopy(); err != nil {
			return fmt.Errorf("%s was deleted or moved, and can't be restored from %s: %w", f.path, f.rescueCopy, err)
		}
	}
	return nil
}

func (f *sqliteFile) open() error {
	if err := f.create(); err != nil {
		return err
	}
	info, err := os.Stat(f.path)
	if err != nil {
		return err
	}
	db, err := connectToSQLite(f.path)
	if err != nil {
		return err
	}
	// This fails for a file that is no database. Such a file has nothing to rescue, so it is not kept open.
	if err := db.exec("SELECT COUNT(*) FROM sqlite_master"); err != nil {
		return errors.Join(err, db.close())
	}
	f.db = db
	f.files = map[string]os.FileInfo{f.path: info}
	f.isWAL = false
	f.wasOpened.Store(true)
	f.noteJournals()
	return nil
}

// create makes an empty database with mode 0600, which SQLite also gives to its journals.
// It does not open one that exists, since closing a file drops this process's locks on it.
func (f *sqliteFile) create() error {
	if _, err := os.Stat(f.path); err == nil {
		return nil
	}
	return f.withFolderLock(func() error {
		if _, err := os.Stat(f.path); err == nil {
			return nil
		}
		// Journals without a database belong to a lost one, which another process may still have open.
		for _, suffix := range journalSuffixes {
			if err := os.Remove(f.path + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		file, err := os.OpenFile(f.path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	})
}

// withFolderLock keeps two processes from deleting and creating the database's files at once.
func (f *sqliteFile) withFolderLock(change func() error) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path + "-lock")
	defer lock.Close()
	isLocked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !isLocked {
		return ErrBusy
	}
	return change()
}

func (f *sqliteFile) close() error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	var err error
	if !f.closed && (f.hasLostFiles() || f.rescueCopy != "") {
		err = f.connect() // the last chance to restore the data
	}
	f.closed = true
	if f.db != nil {
		err = errors.Join(err, f.db.close())
		f.db = nil
	}
	return err
}
