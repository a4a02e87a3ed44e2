//go:build unix

package fileutil

import (
	"os"

	"golang.org/x/sys/unix"
)

// NonBlocking returns stdin or stdout in the form in which Go opens its own pipes: no thread has to wait in a read or
// a write. That spares each message the waking of another thread. The caller must call restore before the process ends.
//
// The mode belongs to all who share the file, so only a pipe or a socket that is just one of the three streams gets it.
func NonBlocking(stream *os.File) (file *os.File, restore func()) {
	unchanged := func() {}
	if !isOwnPipe(stream) {
		return stream, unchanged
	}
	descriptor, err := unix.FcntlInt(stream.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return stream, unchanged
	}
	flags, _ := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0) // neither fails for a descriptor that is open
	_ = unix.SetNonblock(descriptor, true)
	file = os.NewFile(uintptr(descriptor), stream.Name())
	return file, func() {
		_ = file.Close()
		_, _ = unix.FcntlInt(stream.Fd(), unix.F_SETFL, flags)
	}
}

func isOwnPipe(stream *os.File) bool {
	info, err := stream.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return false
	}
	for _, other := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if otherInfo, err := other.Stat(); err == nil && other != stream && os.SameFile(info, otherInfo) {
			return false
		}
	}
	return true
}
