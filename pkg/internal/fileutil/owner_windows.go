package fileutil

import (
	"io/fs"
	"os"
)

// keepOwner does nothing on Windows, where a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
