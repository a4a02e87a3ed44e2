package state

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
)

// mergeRescued adds a lost database's rows to the one that has taken its place. Several hosts may each do so, and
// the new database may be in use already, so this only adds what makes the guards stricter. Approvals and tickets
// stay behind, or one that was spent could come back.
const mergeRescued = `
	INSERT INTO main.serials SELECT * FROM rescued.serials WHERE TRUE
		ON CONFLICT (source) DO UPDATE SET serial = MAX(serial, excluded.serial);
	INSERT INTO main.labels SELECT * FROM rescued.labels WHERE TRUE
		ON CONFLICT (user_id, label) DO UPDATE SET expires = MAX(expires, excluded.expires);
	INSERT INTO main.write_keys SELECT * FROM rescued.write_keys WHERE TRUE
		ON CONFLICT (id) DO UPDATE SET reply = excluded.reply WHERE reply IS NULL AND first_call = excluded.first_call;
	INSERT OR IGNORE INTO main.switched_off SELECT * FROM rescued.switched_off;
	INSERT OR IGNORE INTO main.secrets SELECT * FROM rescued.secrets;
	CREATE TABLE main.all_hits AS SELECT bucket, taken, expires FROM main.rate_hits
		UNION ALL SELECT bucket, expires, expires FROM rescued.rate_hits
		WHERE (bucket, expires) IN (SELECT bucket, expires FROM rescued.rate_hits EXCEPT SELECT bucket, expires FROM main.rate_hits);
	DELETE FROM main.rate_hits;
	INSERT INTO main.rate_hits SELECT bucket, expires, taken, ROW_NUMBER() OVER (PARTITION BY bucket ORDER BY expires) FROM main.all_hits;
	DROP TABLE main.all_hits`

// mergeRescuedUsage is apart, since a database of the first version lacks its table.
const mergeRescuedUsage = `
	INSERT INTO main.reply_usage SELECT * FROM rescued.reply_usage WHERE TRUE
		ON CONFLICT (user_id, expires) DO UPDATE SET bytes = MAX(bytes, excluded.bytes)`

// noteJournals remembers which journal files the connection uses, once it is in WAL mode.
func (f *sqliteFile) noteJournals() {
	if f.isWAL {
		return
	}
	f.isWAL = f.db.isWAL()
	for _, suffix := range journalSuffixes {
		if info, err := os.Stat(f.path + suffix); err == nil && f.isWAL {
			f.files[f.path+suffix] = info
		}
	}
}

func (f *sqliteFile) isInPlace(path string) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, f.files[path])
}

// hasLostFiles reports whether a file that the connection uses was deleted, moved or replaced.
// SQLite would go on using it, unseen by other processes.
func (f *sqliteFile) hasLostFiles() bool {
	for path := range f.files {
		if !f.isInPlace(path) {
			return true
		}
	}
	return false
}

// rescue copies the data out of a connection that has lost files, and closes it. After a failure it can be repeated.
func (f *sqliteFile) rescue() error {
	return f.withFolderLock(func() error {
		// If an earlier copy still waits to be merged, nothing has used this connection.
		if f.rescueCopy == "" {
			if err := f.writeRescueCopy(); err != nil {
				return err
			}
		}
		_ = f.db.exec("PRAGMA wal_checkpoint(TRUNCATE)") // keeps the approvals too, if only a journal was lost
		// The next connection must not share a journal with this one, or with another process's old one.
		for _, suffix := range journalSuffixes {
			if f.isInPlace(f.path + suffix) {
				if err := os.Remove(f.path + suffix); err != nil {
					return err
				}
			}
		}
		_ = f.db.close() // the copy has its data
		f.db = nil
		f.files = nil
		return nil
	})
}

func (f *sqliteFile) writeRescueCopy() error {
	file, err := os.CreateTemp(filepath.Dir(f.path), filepath.Base(f.path)+"-rescue-")
	if err != nil {
		return err
	}
	err = file.Close()
	if err == nil {
		err = f.db.exec("VACUUM INTO $1", file.Name())
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	f.rescueCopy = file.Name()
	return nil
}

func (f *sqliteFile) mergeRescueCopy() error {
	if err := f.transact(readWrite, migrate); err != nil {
		return err
	}
	if err := f.db.exec("ATTACH $1 AS rescued", fileURI(f.rescueCopy, url.Values{"mode": {"ro"}})); err != nil {
		return err
	}
	err := f.transact(readWrite, func(t *tx) {
		hasTable := func(name string) bool {
			return t.queryRow([]any{&name}, "SELECT name FROM rescued.sqlite_master WHERE name = $1", name)
		}
		if hasTable("write_keys") {
			t.execScript(mergeRescued)
		}
		if hasTable("reply_usage") {
			t.execScript(mergeRescuedUsage)
		}
	})
	detachErr := f.db.exec("DETACH rescued")
	if err := errors.Join(err, detachErr); err != nil {
		return err
	}
	_ = os.Remove(f.rescueCopy) // a leftover is harmless
	f.rescueCopy = ""
	return nil
}
