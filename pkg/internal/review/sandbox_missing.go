package review

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

var (
	fileRefusal = regexp.MustCompile(`(?i)denied|EACCES|EPERM|EROFS|not permitted|read-only|cannot (find|open)`)
	pathInText  = regexp.MustCompile(`(?:^|[\s'"(=])(/[\w./@+-]*\w)`)
)

// pathsInError guesses from the error of a server which paths it lacked. The kernel tells only the server what it refuses.
func pathsInError(failure error, given Access, hostFiles []string) Access {
	var missing Access
	if failure == nil || !fileRefusal.MatchString(failure.Error()) {
		return missing
	}
	for _, match := range pathInText.FindAllStringSubmatch(failure.Error(), -1) {
		path := filepath.Clean(match[1])
		_, err := os.Stat(path)
		isNew := err != nil
		if isNew {
			path = filepath.Dir(path)
		}
		_, err = os.Stat(path)
		switch {
		case err != nil || isTooWide(path) || isUnder(path, sandbox.SystemFolders, given.Write, hostFiles):
		case isNew:
			missing.Write = append(missing.Write, path)
		case !isUnder(path, given.Read):
			missing.Read = append(missing.Read, path)
		}
	}
	return missing
}
