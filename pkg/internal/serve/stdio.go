package serve

import (
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	drainTimeout = 5 * time.Second // how long calls may still take once the client has closed its end
	flushTimeout = time.Second     // and how long it then has to read their answers
	maxUnread    = 16              // answers; past them, the host too stops reading

	// A client's next request often comes before the worker that answered its last one is idle again.
	standingWorkers = 2
)

// StdioOptions say where [Stdio] serves.
type StdioOptions struct {
	In      io.Reader
	Out     io.Writer
	Version string // of the host

	// Closer, if set, interrupts In and Out. [Stdio] closes it, and waits for its reader and writer.
	// A process's own stdin and stdout can't be interrupted, so without it those two may last until the exit.
	Closer io.Closer
}

// A pipe is a session on stdio.
type pipe struct {
	*session
	StdioOptions
	end    context.CancelFunc
	lines  *wire.LineWriter
	closed context.Context // ends when nothing more is written

	jobs       chan func()   // to workers that wait
	unanswered chan struct{} // one for each call whose answer the client has not taken

	memory  memoryBudget
	stalled bool // the last large request found no room; only the reader uses this

	starting sync.Mutex // so that no request starts once they are waited for
	requests sync.WaitGroup
	calls    sync.WaitGroup // those requests that end by themselves
}

// Stdio serves one client until its input or ctx ends. By then every call has its end record.
func Stdio(ctx context.Context, h *core.Host, opts StdioOptions) {
	closed, stopWriting := context.WithCancel(context.Background())
	defer stopWriting()
	p := &pipe{StdioOptions: opts, lines: wire.NewLineWriter(closed, opts.Out), closed: closed, jobs: make(chan func()), unanswered: make(chan struct{}, maxInFlight+maxUnread)}
	p.memory = newMemoryBudget()
	ctx, p.end = context.WithCancel(ctx)
	p.session = newSession(ctx, h, opts.Version, p.lines.Write)
	p.rootsChanged = func() { p.announceRoots(h.CurrentUser()) }
	h.Hub.FindClientsWith(p.onlyClient)
	h.Catalog.Warm(h.CurrentUser())
	var streams sync.WaitGroup
	streams.Go(func() {
		_ = p.lines.Run() // it fails only if the client is gone
		stopWriting()
		p.end()
	})
	streams.Go(p.read)
	var workers sync.WaitGroup
	for range standingWorkers {
		workers.Go(p.work)
	}

	<-ctx.Done()
	defer time.AfterFunc(flushTimeout, stopWriting).Stop()
	p.starting.Lock()
	p.requests.Wait()
	workers.Wait()
	p.starting.Unlock()
	p.lines.Flush()
	stopWriting()
	if opts.Closer != nil {
		_ = opts.Closer.Close() // nothing more is read or written
		streams.Wait()
	}
}

func (p *pipe) read() {
	defer p.end()
	for lines := wire.NewLines(p.In, func() int { return gate.MaxRequestBytes }); ; {
		frame, err := lines.Next()
		if err != nil {
			// A script may pipe in requests, and still wants their answers.
			defer time.AfterFunc(drainTimeout, p.end).Stop()
			p.calls.Wait()
			return
		}
		if len(bytes.TrimSpace(frame.Data)) > 0 || frame.TooLarge {
			p.receive(frame)
		}
	}
}

// reserve waits for room for a frame, and reports whether it got any. Nothing is read meanwhile, not even a
// cancellation, so once a wait has failed there is no other until a large request has found room again.
func (p *pipe) reserve(frame wire.Frame) (*reservation, bool) {
	memory := &reservation{budget: p.memory, user: p.host.User.ID}
	if !p.stalled {
		memory.timeout = memoryTimeout
	}
	hasRoom := frame.TooLarge || memory.reserveFrame(p.ctx, len(frame.Data)) && memory.reserveParsed(p.ctx, frame)
	if !hasRoom || len(memory.releases) > 0 {
		p.stalled = !hasRoom
	}
	return memory, hasRoom
}

func (p *pipe) receive(frame wire.Frame) {
	memory, hasRoom := p.reserve(frame)
	if !hasRoom {
		frame = outlineOf(frame)
	}
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.ctx.Err() != nil {
		memory.release()
		return
	}
	if batch := parseBatch(frame); batch != nil {
		defer memory.release()
		if answer := p.refuseBatch(p.host.CurrentUser(), batch); answer != nil {
			_ = p.lines.Write(p.closed, answer)
		}
		return
	}
	r := parse(frame)
	r.user = p.host.CurrentUser()
	r.send = p.lines.Write
	if !hasRoom {
		r.fault = memoryFull
	}
	work := p.accept(p.ctx, r)
	if work == nil {
		memory.release()
		return
	}
	answer := func() {
		defer memory.release()
		if message := work(); message != nil {
			_ = p.lines.Write(p.closed, message.Encode())
		}
	}
	switch {
	case r.message.Method == "initialize" || r.fault.kind == faultBusy || r.fault.kind == faultReusedID:
		answer() // before the next read, so that later requests find the session, and a flood is held back
	case r.message.Method == "subscriptions/listen":
		p.requests.Go(answer)
	default:
		p.unanswered <- struct{}{}
		p.calls.Add(1)
		p.requests.Add(1)
		p.start(func() {
			defer p.requests.Done()
			defer p.calls.Done()
			answer()
			<-p.unanswered
		})
	}
}

// start runs a job on a worker if one is idle, since the policy's evaluator has grown its stack already.
func (p *pipe) start(job func()) {
	select {
	case p.jobs <- job:
	default:
		go job() // it is counted among the requests
	}
}

func (p *pipe) work() {
	for {
		select {
		case job := <-p.jobs:
			job()
		case <-p.ctx.Done():
			return
		}
	}
}
