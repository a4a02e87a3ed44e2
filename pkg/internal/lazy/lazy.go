// Package lazy puts work off from the start of the program until its result is needed. It is safe for concurrent use.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is [regexp.MustCompile] for a package-level variable. The first call of the result compiles the pattern.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
