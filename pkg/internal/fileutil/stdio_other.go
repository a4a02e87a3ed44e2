//go:build !unix

package fileutil

import "os"

// NonBlocking returns the stream as it is, since only Unix has such a mode for it.
func NonBlocking(stream *os.File) (file *os.File, restore func()) { return stream, func() {} }
