//go:build unix

package fileutil

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives a file the owner and group of another, as far as this account may.
func copyOwner(file *os.File, model fs.FileInfo) {
	if stat, ok := model.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // only root can give a file away
	}
}
