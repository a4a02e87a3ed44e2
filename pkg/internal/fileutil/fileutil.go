// Package fileutil reads and writes the files that people edit, and resolves the paths in them.
//
// It has no state. Callers that write the same file must take turns themselves.
package fileutil

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file that a person edits, whichever byte-order mark their editor adds.
func ReadText(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return DecodeText(saved)
}

// DecodeText is [ReadText] for what a file holds.
func DecodeText(saved []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// WriteFile replaces a file in one step, so that a crash leaves the old one or the
// new. An existing file keeps its mode and its owner, and a link stays a link.
func WriteFile(path string, content []byte, mode os.FileMode) error {
	path = RealPath(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
		keepOwner(draft, old)
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// IsURL reports whether a location is a URL, and not a path.
func IsURL(location string) bool { return strings.Contains(location, "://") }

// Resolve makes a path absolute, starting at dir, or at the home folder for ~.
func Resolve(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Contains reports whether a path is a folder or lies inside it, once links are followed.
func Contains(folder, path string) bool { return ContainsResolved(RealPath(folder), RealPath(path)) }

// ContainsResolved is [Contains] for paths that are taken as they are, with no link followed.
func ContainsResolved(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// RealPath follows links as far as the path exists.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(RealPath(parent), filepath.Base(path))
	}
	return path
}
