// Package config reads mcpgate.yaml, which says how the host runs, and the
// server list, which says how to reach servers. Whether a server may be reached
// is not its business: that is the policy's.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadText reads a file that a person edits, whichever byte-order mark their editor adds.
func ReadText(path string) ([]byte, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// WriteFile replaces a file in one step, so that a crash leaves the old one or the
// new. An existing file keeps its mode, and a link stays a link.
func WriteFile(path string, content []byte, mode os.FileMode) error {
	path = realPath(path)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// Suggest returns a hint at the known word nearest to a mistyped one, or "" if none is near.
func Suggest(word string, known []string) string {
	nearest, least := "", max(3, len(word)/2+1)
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(word, candidate); distance < least {
			nearest, least = candidate, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}

// syntaxHint names a cause of a syntax error that is hard to see, or gives "".
func syntaxHint(text []byte) string {
	for _, cause := range []struct{ sign, hint string }{
		{"```", "remove the ``` lines that came with it"},
		{"\u00a0", "it has no-break spaces, as text copied from a web page does: retype them"},
		{"\u201c", "it has curly quotes: retype them"},
	} {
		if bytes.Contains(text, []byte(cause.sign)) {
			return cause.hint
		}
	}
	return ""
}
