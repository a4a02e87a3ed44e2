//go:build unix

package fileutil

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// As under sudo: were the file root's afterwards, its mode would shut its user out.
func TestAFileThatRootRewritesKeepsItsOwner(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const user, group = 1234, 5678
	path := filepath.Join(t.TempDir(), "settings.json")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Chown(path, user, group), WriteFile(path, []byte("new"), 0o644)); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid != user || owner.Gid != group || info.Mode() != 0o600 {
		t.Errorf("it belongs to %d:%d, with the mode %v", owner.Uid, owner.Gid, info.Mode())
	}
}
