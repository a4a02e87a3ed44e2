package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/mcpgate/mcpgate/pkg/internal/sandbox/confine"
)

const setupTimeout = 30 * time.Second

// A Box is the sandbox of one process. The order is [Prepare], the command's Start, [Box.Enter], and [Box.Close].
type Box struct {
	plan      confine.Plan
	control   *net.UnixConn
	helperEnd *os.File // of control
}

// Prepare changes a command so that it starts the helper in place of the server. Call it last, once the command has
// its folder, environment, account and process group. The process ends when the server does, with its exit code.
func Prepare(cmd *exec.Cmd, spec Spec) (*Box, error) {
	machine := Machine()
	if err := spec.Check(machine); err != nil {
		return nil, err
	}
	if err := spec.checkLinks(); err != nil {
		return nil, err
	}
	return prepare(cmd, spec.plan(machine))
}

func prepare(cmd *exec.Cmd, plan confine.Plan) (*Box, error) {
	plan.Program = cmd.Path
	plan.Args = cmd.Args
	plan.Env = cmd.Env
	plan.Dir = cmp.Or(cmd.Dir, "/")
	attributes := cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	if plan.Namespaces {
		// The helper needs the host's rights to set the namespaces up, so it changes to the account afterwards.
		if account := attributes.Credential; account != nil {
			plan.Account = &confine.Account{UID: account.Uid, GID: account.Gid, Groups: account.Groups}
			attributes.Credential = nil
		}
		enterNamespaces(attributes, plan.Closed)
	}

	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	own := os.NewFile(uintptr(ends[0]), "control")
	defer own.Close()
	box := &Box{plan: plan, helperEnd: os.NewFile(uintptr(ends[1]), "control")}
	control, err := net.FileConn(own)
	if err != nil {
		return nil, errors.Join(err, box.helperEnd.Close())
	}
	box.control = control.(*net.UnixConn)

	cmd.Path = "/proc/self/exe"
	cmd.Args = []string{confine.HelperName}
	cmd.Env = []string{"GOMAXPROCS=1"} // the server's own could change how the helper is loaded
	cmd.Dir = "/"
	cmd.ExtraFiles = []*os.File{box.helperEnd}
	cmd.SysProcAttr = attributes
	return box, nil
}

// enterNamespaces asks for a user namespace too, unless the host is root and can do without. In it the helper keeps
// the host's ids, and has the capabilities that it needs there.
func enterNamespaces(attributes *syscall.SysProcAttr, isClosed bool) {
	attributes.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID
	if isClosed {
		attributes.Cloneflags |= unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	}
	if os.Geteuid() == 0 {
		return
	}
	attributes.Cloneflags |= unix.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_DAC_OVERRIDE, unix.CAP_SETPCAP,
		unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE,
	}
}

// Enter has the helper confine itself and start the server. It returns the network of a full sandbox, or nil where
// there is none to serve. With an error the server does not run.
func (b *Box) Enter() (*Network, error) {
	_ = b.helperEnd.Close() // so that a helper which dies is noticed
	if err := b.control.SetDeadline(time.Now().Add(setupTimeout)); err != nil {
		return nil, err
	}
	if err := errors.Join(json.MarshalWrite(b.control, b.plan), b.control.CloseWrite()); err != nil {
		return nil, fmt.Errorf("the sandbox's helper did not take its plan: %w", err)
	}

	const otherSockets, descriptorBytes = 2, 4
	answer := make([]byte, 16<<10)
	rights := make([]byte, unix.CmsgSpace((otherSockets+len(b.plan.Ports))*descriptorBytes))
	answerLength, rightsLength, _, _, err := b.control.ReadMsgUnix(answer, rights)
	if err != nil || answerLength == 0 {
		return nil, fmt.Errorf("the sandbox's helper did not answer: %w", cmp.Or(err, io.EOF))
	}
	if message := string(answer[:answerLength]); message != confine.Ready {
		return nil, errors.New(message)
	}
	if rightsLength == 0 {
		return nil, nil
	}
	return adoptNetwork(rights[:rightsLength])
}

func adoptNetwork(rights []byte) (*Network, error) {
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	network := new(Network)
	var failures error
	for i, descriptor := range descriptors {
		socket := os.NewFile(uintptr(descriptor), "sandbox")
		switch i {
		case 0:
			network.Names, err = net.FilePacketConn(socket)
		case 1:
			network.Resets, err = adoptResets(socket)
		default:
			var listener net.Listener
			listener, err = net.FileListener(socket)
			if err == nil {
				network.Listeners = append(network.Listeners, listener)
			}
		}
		failures = errors.Join(failures, err, socket.Close())
	}
	if failures != nil {
		network.Close()
		return nil, failures
	}
	return network, nil
}

// Close frees what the start needed. It does not end the server.
func (b *Box) Close() {
	_ = b.helperEnd.Close()
	_ = b.control.Close()
}
