package clients

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// Apply writes the file after backing it up, and returns the backup's path: "" if it is new or nothing had to change.
// The backup holds the old entries' secrets, so where git would take it, it goes to private instead.
func (p *Plan) Apply(private string) (backup string, err error) {
	current, err := fileutil.ReadText(p.file.Path)
	if p.file.IsNew && errors.Is(err, os.ErrNotExist) {
		return "", fileutil.CreateForFolderOwner(p.file.Path, p.text, 0o600)
	}
	if err != nil {
		return "", err
	}
	if !bytes.Equal(current, p.file.text) {
		return "", fmt.Errorf("%s has changed in the meantime: close the client, and try again", p.file.Path)
	}
	if p.text == nil {
		return "", nil
	}
	original, err := os.ReadFile(p.file.Path)
	if err != nil {
		return "", err
	}
	backup = config.BackupPath(p.file.Path)
	if gitWouldTake(backup) {
		backup = filepath.Join(private, filepath.Base(backup))
	}
	if err := fileutil.WriteFile(backup, original, 0o600); err != nil {
		return "", err
	}
	return backup, fileutil.WriteFile(p.file.Path, p.text, 0o600)
}

func gitWouldTake(path string) bool {
	const notIgnored = 1
	check := exec.Command("git", "check-ignore", "--quiet", path)
	check.Dir = filepath.Dir(path)
	failure, ok := errors.AsType[*exec.ExitError](check.Run())
	return ok && failure.ExitCode() == notIgnored
}
