// Package harness runs the real mcpgate command against mock servers, as a user would.
//
// A test makes a [Project], adds servers and rows to it, and then runs commands
// in it or connects a [Client].
//
// A Project belongs to its test's goroutine. A Client may send from several at once.
package harness

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpgate/mcpgate/pkg/cli"
)

// Patience bounds each wait. It is only ever used up by a test that fails.
const Patience = 45 * time.Second

// Root is the repository's folder.
var Root = func() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}()

// Main is a TestMain. It puts on PATH mcpgate (this test binary, so the race
// detector covers the host), the mock and demo servers, and the tools in bin.
func Main(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){"mcpgate": func() { os.Exit(cli.Main()) }})
}

type suite struct{ *testing.M }

func (s suite) Run() int {
	bin, err := os.MkdirTemp("", "mcpgate-test-")
	check(err)
	defer os.RemoveAll(bin)
	check(os.Chmod(bin, 0o755)) // for servers that run as another user
	for name, source := range map[string]string{"mock": "./test/mock/stdio", "canary": "./test/mock/canary", "demo-server": "./test/demo/server"} {
		build := exec.Command("go", "build", "-o", filepath.Join(bin, name), source)
		build.Dir = Root
		build.Stderr = os.Stderr
		check(build.Run())
	}
	first, rest, _ := strings.Cut(os.Getenv("PATH"), string(os.PathListSeparator))
	check(os.Setenv("PATH", strings.Join([]string{first, bin, filepath.Join(Root, "bin"), rest}, string(os.PathListSeparator))))
	check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	return s.M.Run()
}

func check(err error) {
	if err != nil {
		panic(fmt.Sprint("setting up the tests: ", err))
	}
}

// Need returns a program's path. Without it a test is skipped, but in CI it fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Contains fails the test unless text has each part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

// Lacks fails the test if text has any of the parts.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%.3000s", part, text)
		}
	}
}

// Equal fails the test unless two values are the same. A nil slice or map is the same as an empty one.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%.4000s", what, difference)
	}
}

// Alive reports whether a process exists, other than as a zombie.
func Alive(pid string) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", strings.TrimSpace(pid)).Output()
	if errors.Is(err, exec.ErrNotFound) {
		panic(err) // or every process would seem to be gone
	}
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

// FreeAddress returns a loopback address on which nothing listens.
//
// It leaves a connection to the port in TIME_WAIT. For a minute, the kernel then gives the port to no other test
// that asks for any free one, while a program that names it can listen on it with SO_REUSEADDR, as servers do.
func FreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	Must(t, err)
	defer client.Close()
	accepted, err := listener.Accept()
	Must(t, err)
	Must(t, accepted.Close()) // the end that closes first is the one that waits
	return listener.Addr().String()
}

// Listening reports whether something accepts connections at an address.
func Listening(address string) bool {
	connection, err := net.Dial("tcp", address)
	return err == nil && connection.Close() == nil
}
