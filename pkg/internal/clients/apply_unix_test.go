//go:build unix

package clients

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// As under sudo: were the file root's, its mode would shut the client out.
func TestANewFileBelongsToTheOwnerOfItsFolder(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	const user, group = 1234, 5678
	home := t.TempDir()
	if err := os.Chown(home, user, group); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(home, ".config", "client", "mcp.json")
	plan := Plan{file: &File{Path: file, IsNew: true}, text: []byte("{}")}
	if _, err := plan.Apply(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for path := file; path != home; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != user || owner.Gid != group {
			t.Errorf("%s belongs to %d:%d", path, owner.Uid, owner.Gid)
		}
	}
}
