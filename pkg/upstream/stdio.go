package upstream

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

const (
	exitGrace     = 500 * time.Millisecond // after its input is closed, and again after SIGTERM
	maxStderrLine = 16 << 10
	stderrTail    = 4
)

// A process is a server on stdio.
type process struct {
	link   *link
	cmd    *exec.Cmd
	group  *group
	stdin  io.WriteCloser
	outbox chan []byte
	exited chan struct{}
}

func dialStdio(_ context.Context, l *link, server config.Server) error {
	cmd, err := command(server, l.opts.Account)
	if err != nil {
		return err
	}
	p := &process{link: l, cmd: cmd, outbox: make(chan []byte), exited: make(chan struct{})}
	// These pipes are the host's own, so that Wait doesn't depend on grandchildren that hold them.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer childStdout.Close()
	stderr, childStderr, err := os.Pipe()
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	defer childStderr.Close()
	cmd.Stdout, cmd.Stderr = childStdout, childStderr
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		p.group, err = startInGroup(cmd, l.opts.Account)
	}
	if err != nil {
		return errors.Join(startError(err, server, l.opts.Account), stdout.Close(), stderr.Close())
	}

	s := newStream(l)
	s.write = p.write
	s.shutdown = func() {
		p.stop()
		_, _ = stdout.Close(), stderr.Close()
	}
	lastWords, drained := make(chan string, 1), make(chan struct{})
	go func() { lastWords <- p.readStderr(stderr) }()
	go func() {
		defer close(drained)
		p.readStdout(stdout, s)
	}()
	go p.writeStdin()
	go p.wait(drained, lastWords)
	return nil
}

// write hands a frame to one goroutine, so that a server which stops reading
// holds up no caller past their deadline, and no frame is ever half written.
func (p *process) write(ctx context.Context, frame []byte) error {
	if ctx.Err() == nil && p.link.broken.Err() == nil {
		select {
		case p.outbox <- append(frame, '\n'):
			return nil
		case <-ctx.Done():
		case <-p.link.broken.Done():
		}
	}
	if cause := context.Cause(p.link.broken); cause != nil {
		return notSentError{cause}
	}
	return notSentError{ctx.Err()}
}

func (p *process) writeStdin() {
	for {
		select {
		case frame := <-p.outbox:
			if _, err := p.stdin.Write(frame); err != nil {
				p.failUnlessExiting("it has closed its input")
				return
			}
		case <-p.link.broken.Done():
			return
		}
	}
}

func (p *process) readStdout(stdout io.Reader, s *stream) {
	for lines := wire.NewLines(stdout, s.limit); ; {
		frame, err := lines.Next()
		if err != nil {
			go p.failUnlessExiting("it has closed its output")
			return
		}
		s.deliver(frame)
	}
}

// An exit says more than the broken pipe that comes just before it.
func (p *process) failUnlessExiting(why string) {
	select {
	case <-p.exited:
	case <-time.After(exitGrace):
		p.link.fail(errors.New(why))
	}
}

// readStderr returns the last lines. They are logged only for debugging, since
// servers print arguments and results there.
func (p *process) readStderr(stderr io.Reader) string {
	var tail []string
	for lines := wire.NewLines(stderr, func() int { return maxStderrLine }); ; {
		frame, err := lines.Next()
		if err != nil {
			return strings.Join(tail, " | ")
		}
		if line := strings.TrimSpace(string(frame.Data)); line != "" && !frame.TooLarge {
			line = p.link.quote(line)
			p.link.opts.Log.Debug().Msg("stderr: " + line)
			tail = append(tail[max(0, len(tail)-stderrTail+1):], line)
		}
	}
}

func (p *process) wait(drained <-chan struct{}, lastWords <-chan string) {
	_ = p.cmd.Wait() // ProcessState says how it ended
	close(p.exited)
	reason := "it ended with " + p.cmd.ProcessState.String()
	late, cancel := context.WithTimeout(context.Background(), exitGrace/2)
	defer cancel()
	select {
	case <-drained:
	case <-late.Done():
	}
	select {
	case words := <-lastWords:
		if words != "" && !p.link.used() {
			reason += ": " + words
		}
	case <-late.Done():
	}
	p.link.fail(errors.New(reason))
}

// stop asks, insists, and then kills whatever is left of the process group.
func (p *process) stop() {
	_ = p.stdin.Close()
	for _, next := range []func(){p.group.terminate, func() {}} {
		select {
		case <-p.exited:
		case <-time.After(exitGrace):
			next()
		}
	}
	p.group.kill()
	_ = p.cmd.Process.Kill() // in case it has left the group
	<-p.exited
}
