package test

import (
	"bufio"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func isNonBlocking(t *testing.T, file *os.File) bool {
	t.Helper()
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	Must(t, err)
	return flags&unix.O_NONBLOCK != 0
}

func socketPair(t *testing.T) (ours, theirs *os.File) {
	t.Helper()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	Must(t, err)
	ours = os.NewFile(uintptr(ends[0]), "ours")
	theirs = os.NewFile(uintptr(ends[1]), "theirs")
	t.Cleanup(func() {
		_ = ours.Close()
		_ = theirs.Close()
	})
	return ours, theirs
}

// Node gives a child one socket for each stream, and socat gives it one for both.
func TestStdioWorksOnSocketsAndLeavesTheirModeAsItWas(t *testing.T) {
	for _, isShared := range []bool{false, true} {
		t.Run(fmt.Sprint("shared=", isShared), func(t *testing.T) {
			p := project(t)
			p.Server("s", "get").Allow("get")
			requests, stdin := socketPair(t)
			replies, stdout := requests, stdin
			if !isShared {
				replies, stdout = socketPair(t)
			}
			host := p.Command("mcpgate", "run")
			host.Stdin = stdin
			host.Stdout = stdout
			Must(t, host.Start())

			const size = 2_000_000 // more than a socket holds
			fmt.Fprintln(requests, ModernCall("s__get", fmt.Sprintf(`{"size":%d}`, size)))
			reply, err := bufio.NewReader(replies).ReadString('\n')
			if err != nil || len(reply) < size {
				t.Errorf("the reply is %.200s, with the error %v", reply, err)
			}
			Equal(t, "non-blocking while it runs", isNonBlocking(t, stdin), !isShared)

			_ = unix.Shutdown(int(requests.Fd()), unix.SHUT_WR)
			Must(t, host.Wait())
			Equal(t, "non-blocking afterwards", isNonBlocking(t, stdin) || isNonBlocking(t, stdout), false)
		})
	}
}
