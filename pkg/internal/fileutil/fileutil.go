// Package fileutil reads and writes the files that people edit, and resolves the paths in them.
//
// It has no state. Callers that write the same file must take turns themselves.
package fileutil

import (
	"errors"
	"io/fs"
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
	old, err := os.Stat(path)
	if err != nil {
		return replace(path, content, mode, nil)
	}
	return replace(path, content, old.Mode().Perm(), old)
}

// WritePrivate is [WriteFile] that makes a new file, and any new folders above it, readable only by their owner.
func WritePrivate(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFile(path, content, 0o600)
}

// CreateForFolderOwner writes a new file in one step. It and the folders that are made for it belong to
// the owner of the folder that they are made in, so that what root makes in a person's home is that person's.
func CreateForFolderOwner(path string, content []byte, mode os.FileMode) error {
	path = RealPath(path)
	folder, err := ensureFolder(filepath.Dir(path), 0o755)
	if err != nil {
		return err
	}
	return replace(path, content, mode, folder)
}

// ReserveFile makes an empty private file for the owner of its folder. It fails if the name is taken.
func ReserveFile(path string) error {
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	copyOwner(file, folder)
	return file.Close()
}

// ReserveFolder makes a private folder, if there is none, for the owner of the one above it.
func ReserveFolder(path string) error {
	_, err := ensureFolder(path, 0o700)
	return err
}

// ensureFolder describes a folder. If that is missing, it is first made for the owner of the one above it.
func ensureFolder(path string, mode os.FileMode) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return info, err
	}
	above, err := ensureFolder(filepath.Dir(path), mode)
	if err != nil {
		return nil, err
	}
	err = os.Mkdir(path, mode)
	if errors.Is(err, fs.ErrExist) {
		return os.Stat(path) // it was made meanwhile
	} else if err != nil {
		return nil, err
	}
	made, err := os.OpenInRoot(filepath.Dir(path), filepath.Base(path)) // a link put in its place can't lead elsewhere
	if err != nil {
		return nil, err
	}
	defer made.Close()
	copyOwner(made, above)
	return made.Stat()
}

// replace puts a finished draft in a file's place. The file gets the owner of model, unless that is nil.
func replace(path string, content []byte, mode os.FileMode, model fs.FileInfo) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if model != nil {
		copyOwner(draft, model)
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
