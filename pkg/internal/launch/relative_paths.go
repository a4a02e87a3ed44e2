package launch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

// checkRelativePaths refuses an entry that names a file from dir, where mcp.json is.
// In a private folder it would not find that file, or would make one that is deleted afterwards.
func checkRelativePaths(server config.Server, dir string) error {
	refuse := func(place, path string) error {
		return fmt.Errorf("%s has the relative path %s, but a server without a cwd starts in an empty folder: "+
			`in mcp.json write %s in its place, or give it a "cwd"; then run mcpgate snapshot and mcpgate accept %s`,
			place, path, filepath.Join(dir, path), server.Name)
	}
	if filepath.Base(server.Command) != server.Command && isRelative(server.Command) {
		return refuse("its command", server.Command)
	}
	for _, arg := range server.Args {
		if path := relativePathIn(string(arg), dir); path != "" {
			return refuse("an argument", path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		if path := relativePathIn(string(server.Env[name]), dir); path != "" {
			return refuse("its variable "+name, path)
		}
	}
	return nil
}

// relativePathIn returns the part of a value that is a path from dir, or "".
func relativePathIn(value, dir string) string {
	exists := func(path string) bool {
		_, err := os.Lstat(filepath.Join(dir, path))
		return err == nil
	}
	if flag, flagValue, found := strings.Cut(value, "="); found && strings.HasPrefix(flag, "-") {
		value = flagValue
	}
	if isRelative(value) && (startsWithDots(value) || exists(value)) {
		return value
	}
	// A list, a mount or a script holds other words too, so a part must also look like a path.
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("=,:;'\" \t\n", r) }) {
		if isRelative(part) && strings.ContainsAny(part, `./\`) && (startsWithDots(part) || exists(part)) {
			return part
		}
	}
	return ""
}

func isRelative(path string) bool {
	return path != "" && !filepath.IsAbs(path) && !os.IsPathSeparator(path[0]) && path[0] != '~'
}

func startsWithDots(path string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return first == "." || first == ".."
}
