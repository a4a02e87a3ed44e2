package test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// A limit on the size of files fails a write halfway, as a full disk does.
func TestFaultAFullAuditDisk(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get", numbered)
	c := p.Start()
	c.Call("s__get", `{"n":0}`).OK()
	info, err := os.Stat(p.AuditFiles()[0])
	Must(t, err)
	limitFiles := func(size uint64) {
		Must(t, unix.Prlimit(c.Host.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limitFiles(uint64(info.Size()) + 100)
	for n := range scale(50, 10_000) {
		c.Call("s__get", fmt.Sprintf(`{"n":%d}`, n+2)).Refused("host_denied: audit_unavailable")
	}
	Equal(t, "tools", c.Tools(), nil)
	limitFiles(unix.RLIM_INFINITY)
	c.Call("s__get", `{"n":1}`).OK()
	Equal(t, "calls forwarded", len(forwarded(p, s)), 2)
	Lacks(t, p.Run(0, "audit", "verify").Stdout, "incomplete")
}
