//go:build unix

package fileutil

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a draft the owner and group of the file that it replaces, as far as this account may.
func keepOwner(draft *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = draft.Chown(int(stat.Uid), int(stat.Gid)) // only root can give a file away
	}
}
