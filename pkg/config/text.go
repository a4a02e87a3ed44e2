// Package config reads mcpgate.yaml, which says how the host runs, and the
// server list, which says how to reach servers. Whether a server may be reached
// is not its business: that is the policy's.
package config

import (
	"fmt"
	"os"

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
