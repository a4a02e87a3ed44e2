package fileutil

import (
	"io/fs"
	"os"
)

// copyOwner does nothing on Windows, where a new file takes its rights from its folder.
func copyOwner(*os.File, fs.FileInfo) {}
