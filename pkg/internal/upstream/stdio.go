package upstream

import (
	"context"
	"errors"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const maxFetchError = 1000

// A process is a server on stdio.
type process struct {
	*launch.Process
	link  *link
	input *wire.LineWriter
}

// stdioDialer first fetches the package that a sandboxed server runs, if it needs one. That may take minutes.
func stdioDialer(ctx context.Context, opts *Options) (func(context.Context, *link, config.Server) error, error) {
	how := launch.Options{
		Vars: opts.Vars, Account: opts.Account, Confinement: opts.Confinement, ServeNetwork: opts.ServeNetwork,
	}
	var err error
	how.Package, err = launch.Fetch(ctx, opts.Server, how)
	if err != nil {
		return nil, errors.New(untrusted.Line(untrusted.Shorten(opts.Masker.Text(err.Error()), maxFetchError)))
	}
	return func(_ context.Context, l *link, _ config.Server) error { return startStdio(l, how) }, nil
}

func startStdio(l *link, how launch.Options) error {
	started, err := launch.Start(l.opts.Server, how)
	if err != nil {
		return err
	}
	p := &process{Process: started, link: l, input: wire.NewLineWriter(l.broken, started.Stdin)}
	s := newStream(l)
	s.write = p.write
	s.shutdown = p.stop
	stderrEnd, drained := make(chan string, 1), make(chan struct{})
	l.spawn(func() { stderrEnd <- p.readStderr(p.Stderr) })
	l.spawn(func() {
		s.deliverLines(p.Stdout)
		close(drained)
		p.failUnlessExiting("it has closed its output")
	})
	l.spawn(p.writeStdin)
	l.spawn(func() { p.wait(drained, stderrEnd) })
	return nil
}

func (p *process) write(ctx context.Context, frame []byte) error {
	if err := p.input.Write(ctx, frame); err != nil {
		return notSentError{err}
	}
	return nil
}

func (p *process) writeStdin() {
	if err := p.input.Run(); err != nil {
		p.failUnlessExiting("it has closed its input")
	}
}

// failUnlessExiting gives the process a moment to exit, since its status explains more than a broken pipe.
func (p *process) failUnlessExiting(why string) {
	select {
	case <-p.Exited():
	case <-time.After(launch.ExitGrace):
		p.link.fail(errors.New(why))
	}
}

func (p *process) wait(drained <-chan struct{}, stderrEnd <-chan string) {
	reason := "it ended with " + p.Status()
	late, cancel := context.WithTimeout(context.Background(), launch.ExitGrace/2)
	defer cancel()
	select {
	case <-drained:
	case <-late.Done():
	}
	select {
	case words := <-stderrEnd:
		if words != "" && !p.link.used() {
			reason += ": " + words
		}
	case <-late.Done():
	}
	if !p.link.used() && p.link.opts.Server.Cwd == "" {
		reason += ` (it started in an empty folder; "cwd" in mcp.json names another)`
	}
	p.link.fail(errors.New(reason))
}

func (p *process) stop() {
	if err := p.Stop(); err != nil {
		p.link.opts.Log.Warn().Str("error", p.link.quote(err.Error())).Msg("can't remove its private folder")
	}
}
