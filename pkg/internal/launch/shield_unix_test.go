//go:build unix

package launch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// As when a container runs snapshot --check on a person's checkout: were these root's, their modes would shut that person out.
func TestWhatRootMakesForTheShieldBelongsToTheProjectsOwner(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const user, group = 1234, 5678
	project := t.TempDir()
	// A file that is not the host's keeps the shield from hiding the folder whole.
	if err := errors.Join(os.WriteFile(filepath.Join(project, "notes.txt"), nil, 0o644), os.Chown(project, user, group)); err != nil {
		t.Fatal(err)
	}

	shielded([]string{filepath.Join(project, ".env"), filepath.Join(project, dataFolder, "audit")}, nil, nil)

	for name, mode := range map[string]fs.FileMode{".env": 0o600, dataFolder: fs.ModeDir | 0o700} {
		info, err := os.Stat(filepath.Join(project, name))
		if err != nil {
			t.Fatal(err)
		}
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != user || owner.Gid != group || info.Mode() != mode {
			t.Errorf("%s belongs to %d:%d, with the mode %v", name, owner.Uid, owner.Gid, info.Mode())
		}
	}
}
