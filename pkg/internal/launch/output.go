package launch

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

const (
	maxOutput = 16 << 20
	maxStderr = 2 << 10
)

// Output runs a short command just as [Start] runs a server, gives it an input, and returns what it prints.
func Output(ctx context.Context, entry config.Server, opts Options, input string) ([]byte, error) {
	p, err := Start(entry, opts)
	if err != nil {
		return nil, err
	}
	output, _, err := p.finish(ctx, input)
	return output, err
}

// finish gives a process its input, waits for its end, and stops it. Of its stderr it returns the start, on one line.
func (p *Process) finish(ctx context.Context, input string) (output []byte, stderr string, err error) {
	var start []byte
	stderrEnded := make(chan struct{})
	go func() {
		defer close(stderrEnded)
		start, _ = io.ReadAll(io.LimitReader(p.Stderr, maxStderr)) // an error means that it was stopped
		_, _ = io.Copy(io.Discard, p.Stderr)
	}()
	printed := make(chan []byte, 1)
	go func() {
		_, _ = io.WriteString(p.Stdin, input) // it need not read any
		_ = p.Stdin.Close()
		output, _ := io.ReadAll(io.LimitReader(p.Stdout, maxOutput))
		<-p.exited
		printed <- output
	}()
	select {
	case <-ctx.Done():
		err = context.Cause(ctx)
	case output = <-printed:
		if !p.cmd.ProcessState.Success() {
			err = errors.New("it ended with " + p.Status())
			select {
			case <-stderrEnded:
			case <-time.After(ExitGrace): // something that it started holds the pipe
			}
		}
	}
	err = errors.Join(err, p.Stop())
	<-stderrEnded
	return output, strings.Join(strings.Fields(string(start)), " "), err
}
