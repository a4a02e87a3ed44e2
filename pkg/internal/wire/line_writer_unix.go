//go:build unix

package wire

import (
	"os"
	"syscall"
)

// writeWithoutWaiting returns how much of the data a non-blocking file took. It leaves any error to the next write.
func writeWithoutWaiting(file *os.File, data []byte) (written int) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Write(func(descriptor uintptr) (isDone bool) {
		written, _ = syscall.Write(int(descriptor), data)
		return true
	})
	return max(written, 0)
}
