package launch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// dataFolder is where the host keeps its log, state and cache by default.
const dataFolder = ".mcpgate"

// Beside the files that the settings name, these hold the host's secrets or its state.
var hostFilePatterns = []string{"*.key", "*" + config.BackupSuffix + "*"}

// A project folder may have these too, and still be the host's alone.
var incidentalFiles = []string{".*", "*~", "schemas", "*.pub", "*.tar.gz", "README*"}

// shielded returns what to hide so that a server can't reach the host's files.
//
// A cover on a file ends for a moment whenever an editor replaces that file. So a folder that holds nothing but the
// host's files is hidden whole, unless the server is given a path in or above it, or needs one that is in it.
func shielded(hostFiles, given, needed []string) []string {
	byFolder := map[string][]string{}
	for _, file := range hostFiles {
		if folder := filepath.Dir(file); filepath.Base(folder) == dataFolder {
			_ = fileutil.ReserveFolder(folder) // where that fails, the server can't make it either
			file = folder
		}
		byFolder[filepath.Dir(file)] = append(byFolder[filepath.Dir(file)], file)
	}

	var hidden []string
	for folder, files := range byFolder {
		files = append(files, companions(folder, files)...)
		holds := func(path string) bool { return fileutil.Contains(folder, path) }
		overlaps := func(path string) bool { return holds(path) || fileutil.Contains(path, folder) }
		if holdsOnly(folder, files) && !slices.ContainsFunc(given, overlaps) && !slices.ContainsFunc(needed, holds) {
			hidden = append(hidden, folder)
		} else {
			reserveEnvFile(files)
		}
		hidden = append(hidden, files...) // one may be a link to somewhere else
	}
	return hidden
}

// companions returns the signing keys and backups in a folder, and the journals of a database.
func companions(folder string, files []string) []string {
	var found []string
	entries, _ := os.ReadDir(folder) // one that can't be listed is hidden file by file
	for _, entry := range entries {
		if matchesAny(hostFilePatterns, entry.Name()) {
			found = append(found, filepath.Join(folder, entry.Name()))
		}
	}
	for _, file := range files {
		found = append(found, file+"-wal", file+"-shm", file+"-journal")
	}
	return found
}

func holdsOnly(folder string, files []string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !slices.Contains(files, filepath.Join(folder, entry.Name())) && !matchesAny(incidentalFiles, entry.Name())
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, name) // the patterns are valid
		return matches
	})
}

// reserveEnvFile makes an empty .env where there is none. Only what exists can be covered,
// and a server that wrote this file could give the other servers their variables.
func reserveEnvFile(files []string) {
	for _, file := range files {
		if filepath.Base(file) == ".env" {
			_ = fileutil.ReserveFile(file) // where that fails, it exists or the server can't make it either
		}
	}
}
