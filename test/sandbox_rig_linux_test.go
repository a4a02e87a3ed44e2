package test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/kernel"
)

const (
	canaryText = "the-canary-sings"
	// canaryAddress is reserved for documentation, so the host takes it for a public one. It exists only in a test's own network.
	canaryAddress = "203.0.113.7"
)

// needSandbox skips a test unless it runs as root on a machine that can enforce all of a sandbox.
func needSandbox(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can set up the accounts and the network of this test")
	}
	if version, _ := landlock.LandlockGetABIVersion(); version < 6 {
		t.Skip("this test needs Linux 6.12 with Landlock")
	}
	probe := exec.Command("true")
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET}
	if err := probe.Run(); err != nil {
		kernel.NoSandbox(t, "root can't make namespaces: "+err.Error())
	}
}

// isolate gives the test's goroutine, and all that it starts, names and a network of their own, from which nothing leads out.
func isolate(p *Project) {
	t := p.T
	needSandbox(t)
	runtime.LockOSThread() // and never unlocked, so the thread ends with the test
	Must(t, unix.Unshare(unix.CLONE_NEWNET|unix.CLONE_NEWNS))
	Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	for name, text := range map[string]string{
		"hosts":         "127.0.0.1 localhost loopback.test\n" + canaryAddress + " listed.test unlisted.test\n",
		"resolv.conf":   "nameserver 127.0.0.1\n",
		"nsswitch.conf": "hosts: files\npasswd: files\ngroup: files\n",
	} {
		own := filepath.Join(p.Scratch, name)
		Must(t, os.WriteFile(own, []byte(text), 0o644))
		if err := unix.Mount(own, "/etc/"+name, "", unix.MS_BIND, ""); !os.IsNotExist(err) {
			Must(t, err)
		}
	}

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	Must(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	alias, err := unix.NewIfreq("lo:1")
	Must(t, err)
	Must(t, alias.SetInet4Addr(net.ParseIP(canaryAddress).To4()))
	Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias))
}

// denyNamespaces does what a container's default filter does, to the isolated thread and all that it starts.
func denyNamespaces(t testing.TB) {
	newNamespace := seccomp.Condition{Argument: 0, Operation: seccomp.BitsSet, Value: unix.CLONE_NEWUSER | unix.CLONE_NEWNS}
	Must(t, seccomp.LoadFilter(seccomp.Filter{Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionAllow,
		Syscalls: []seccomp.SyscallGroup{{
			Action:             seccomp.ActionErrno,
			NamesWithCondtions: []seccomp.NameWithConditions{{Name: "clone", Conditions: []seccomp.Condition{newNamespace}}},
		}},
	}}))
}

// The accounts are the ways in which a server comes to run as nobody. Each is called once the project has its files.
var accounts = map[string]func(p *Project){
	"root with run_as": func(p *Project) {
		p.Settings("run_as: nobody")
		p.GiveToNobody()
	},
	"an ordinary account": (*Project).RunAsNobody,
}

func needUserNamespaces(t testing.TB) {
	t.Helper()
	probe := exec.Command(Need(t, "unshare"), "--map-root-user", "--mount", "true")
	AsNobody(probe)
	if err := probe.Run(); err != nil {
		t.Skip("an ordinary account can't make namespaces here: ", err)
	}
}

// canaryServer adds the server s, which is test/mock/canary. Its sandbox is the table's value, or nil for the shield.
func canaryServer(p *Project, sandbox any) *Server {
	s := p.Server("s", "try")
	s.Entry = Map{"command": "canary"}
	s.Table["launch"] = []string{"canary"}
	if sandbox != nil {
		s.Table["sandbox"] = sandbox
	}
	return s.Allow("try")
}

const (
	itWorked = "it worked: "
	itFailed = "it failed: "
)

func canaryWords(words ...string) string { return JSON(Map{"words": words}) }

func try(c *Client, words ...string) Reply { return c.Call("s__try", canaryWords(words...)) }

// learn returns what a try gave.
func learn(c *Client, words ...string) string {
	_, rest, _ := strings.Cut(try(c, words...).OK(itWorked).Text(), itWorked+"[")
	value, _, _ := strings.Cut(rest, "]")
	return value
}

// listenAsCanary answers a line with the canary's text, and counts the connections.
func listenAsCanary(t testing.TB, network, address string) *atomic.Int64 {
	return listenWith(t, network, address, func(connection net.Conn) { sing(bufio.NewReader(connection), connection) })
}

func sing(in *bufio.Reader, out io.Writer) {
	if _, err := in.ReadString('\n'); err == nil {
		_, _ = io.WriteString(out, canaryText+"\n")
	}
}

func listenWith(t testing.TB, network, address string, serve func(net.Conn)) *atomic.Int64 {
	listener, err := net.Listen(network, address)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	connections := new(atomic.Int64)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			go func() {
				defer connection.Close()
				serve(connection)
			}()
		}
	}()
	return connections
}

// listenForDatagram answers one datagram with the canary's text, and counts it.
func listenForDatagram(t testing.TB, address string) *atomic.Int64 {
	socket, err := net.ListenPacket("udp4", address)
	Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	datagrams := new(atomic.Int64)
	go func() {
		if _, sender, err := socket.ReadFrom(make([]byte, 64)); err == nil {
			datagrams.Add(1)
			_, _ = socket.WriteTo([]byte(canaryText+"\n"), sender)
		}
	}()
	return datagrams
}
