// Package launch starts and ends the processes of stdio servers.
//
// [Start] gives a server all that it runs with: a minimal environment, the
// [Account] that it runs as, its folder, its [Confinement], and a process group that holds whatever
// it starts. [Process.Stop] takes all of that away again. The package knows
// nothing of MCP: its caller owns what passes over the pipes.
//
// [Fetch] installs what npx or uvx would download, so that a full sandbox needs no registry.
// A lock on a file keeps two starts from installing the same package.
package launch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// ExitGrace is how long a process has to end after its input is closed, and again after SIGTERM.
const ExitGrace = 500 * time.Millisecond

// A Process is a running server. Its owner must call [Process.Stop] once, even if it has exited.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser
	Stderr io.ReadCloser

	cmd         *exec.Cmd
	group       *group
	private     privateFolder
	stopNetwork func()
	exited      chan struct{}
}

// Options say how a server is run. The zero value runs it unconfined, under the host's own account.
type Options struct {
	Vars        config.Vars
	Account     *Account
	Confinement Confinement
	// Package, from [Fetch], runs in place of the entry's npx or uvx.
	Package *Package
	// ServeNetwork takes over the network of a full sandbox, until stop is called. Without it nothing leads out.
	ServeNetwork func(*sandbox.Network) (stop func())
}

// Start runs an entry of the server list, given as spelled.
// An entry without a cwd starts in an empty private folder, which lasts until Stop.
func Start(entry config.Server, opts Options) (*Process, error) {
	if refusal := opts.Confinement.Refusal(); refusal != nil {
		return nil, refusal
	}
	server, err := entry.Expand(opts.Vars)
	if err != nil {
		return nil, err
	}
	if entry.Cwd == "" {
		if err := checkRelativePaths(server, opts.Vars.Dir); err != nil {
			return nil, err
		}
	}
	if opts.Package != nil {
		server = opts.Package.inPlaceOf(server)
		opts.Confinement.installed = opts.Package
	}
	return startExpanded(entry, server, opts)
}

// startExpanded is given an entry both as spelled and as it is to run.
func startExpanded(entry, server config.Server, opts Options) (*Process, error) {
	cmd, err := command(server, opts.Account)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, exited: make(chan struct{}), stopNetwork: func() {}}
	p.private, err = makePrivateFolder(opts.Vars.Dir, opts.Account, opts.Confinement.Level == sandbox.Full)
	if err != nil {
		return nil, err
	}
	if entry.Cwd == "" {
		cmd.Dir = p.private.work()
	}
	folder := cmd.Dir
	if err := p.start(entry, opts); err != nil {
		return nil, errors.Join(startError(err, folder, opts.Account), p.release())
	}
	go func() {
		_ = cmd.Wait() // Status says how it ended
		close(p.exited)
	}()
	return p, nil
}

func (p *Process) start(entry config.Server, opts Options) error {
	// These pipes are the host's own, so that Wait doesn't depend on grandchildren that hold them.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childStdout.Close()
	p.Stdout = stdout
	p.cmd.Stdout = childStdout

	stderr, childStderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childStderr.Close()
	p.Stderr = stderr
	p.cmd.Stderr = childStderr

	p.Stdin, err = p.cmd.StdinPipe()
	if err != nil {
		return err
	}
	p.group, err = newGroup(p.cmd, opts.Account, p.private.path)
	if err != nil {
		return err
	}
	if err := p.startConfined(entry, opts); err != nil {
		p.group.kill()
		return err
	}
	return nil
}

// startConfined starts the command in its sandbox, if it has one. A sandbox that can't be set up fails the start.
func (p *Process) startConfined(entry config.Server, opts Options) error {
	if level := opts.Confinement.Level; level != sandbox.Shield && level != sandbox.Full {
		return p.group.start(p.cmd)
	}
	box, err := sandbox.Prepare(p.cmd, opts.Confinement.spec(p.cmd, entry, opts.Vars, p.private))
	if err != nil {
		return err
	}
	defer box.Close()
	if err := p.group.startHelper(p.cmd); err != nil {
		return err
	}
	network, err := box.Enter()
	switch {
	case err != nil:
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
	case network != nil && opts.ServeNetwork != nil:
		p.stopNetwork = opts.ServeNetwork(network)
	case network != nil:
		network.Close()
	}
	return err
}

// Exited is closed once the process has ended. What it started may still run.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Status waits for the process to end, and says how it did, as in "exit status 1".
func (p *Process) Status() string {
	<-p.exited
	return p.cmd.ProcessState.String()
}

// Stop closes the process's input, then sends SIGTERM, and then kills whatever is left
// of its group. An error means only that its private folder could not be removed.
func (p *Process) Stop() error {
	_ = p.Stdin.Close()
	if !p.exitsWithin(ExitGrace) {
		p.group.terminate()
		p.exitsWithin(ExitGrace)
	}
	p.group.kill()
	_ = p.cmd.Process.Kill() // in case it has left the group
	<-p.exited
	return p.release()
}

func (p *Process) exitsWithin(wait time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

// release closes the host's ends of the pipes, and removes the private folder.
func (p *Process) release() error {
	for _, pipe := range []io.Closer{p.Stdin, p.Stdout, p.Stderr} {
		if pipe != nil {
			_ = pipe.Close()
		}
	}
	p.stopNetwork()
	return os.RemoveAll(p.private.path)
}
