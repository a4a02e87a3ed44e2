package state

import (
	"embed"
	"fmt"
	"io/fs"
)

// A file here never changes once it is released. A change is a new file.
//
//go:embed migrations
var migrations embed.FS

// migrationLock keeps replicas that start together from migrating at once. No user has this name.
const migrationLock = ""

func migrationFiles() []string {
	names, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is valid
	return names
}

// schemaVersion returns 0 for an empty database, and fails the transaction for one that is too new.
func (t *tx) schemaVersion() int {
	query := "SELECT COUNT(*) > 0 FROM sqlite_master WHERE name = 'migrations'"
	if t.isPostgres {
		query = "SELECT to_regclass('migrations') IS NOT NULL"
	}
	var hasTable bool
	t.queryRow([]any{&hasTable}, query)
	if !hasTable {
		return 0
	}
	var version int
	t.queryRow([]any{&version}, "SELECT COALESCE(MAX(version), 0) FROM migrations")
	if known := len(migrationFiles()); version > known {
		t.fail(fmt.Errorf("it has version %d, from a newer mcpgate than this one, which knows up to %d: upgrade", version, known))
	}
	return version
}

func migrate(t *tx) {
	names := migrationFiles()
	if t.schemaVersion() == len(names) {
		return
	}
	t.lock(migrationLock)
	t.exec("CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)")
	for version := t.schemaVersion(); version < len(names); version++ {
		statements, _ := migrations.ReadFile(names[version]) // it is embedded
		t.execScript(string(statements))
		t.exec("INSERT INTO migrations VALUES ($1)", version+1)
	}
}
