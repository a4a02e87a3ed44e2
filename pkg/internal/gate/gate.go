// Package gate is the one path from a client's request to a server. Start reading at [Gate.run], in pipeline.go.
//
// The policy decides, and the gate's own checks can only refuse further. The gate knows nothing of transports,
// protocol revisions or error codes, so stdio, HTTP and the command line all get the same treatment.
//
// # Concurrency
//
// A request runs on its caller's goroutine, and shares nothing with another: each step takes values and returns
// values. The [Gate] owns only the goroutines that follow subscriptions, and its count of the requests in flight.
package gate

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/guard"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/shadow"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

// Options are what a gate is made of.
type Options struct {
	Catalog *catalog.Catalog
	Fleet   *fleet.Fleet
	Guard   *guard.Guard
	Journal *journal.Journal
	Masker  credential.Masker
	Log     zerolog.Logger

	Settings *config.Settings
	Observer Observer       // may be nil
	Shadow   *shadow.Runner // may be nil
}

// An Observer measures requests.
type Observer interface {
	// Begin returns the id of the request's trace, if it has one, and what to call with its end record.
	Begin(request *Request) (traceID string, end func(*audit.Record))
}

// A Gate enforces a policy. It is safe for concurrent use.
type Gate struct {
	Options
	inFlight      sync.RWMutex // each request holds it for reading
	subscriptions *tasks.Group
}

// New returns a gate. The caller must call Close.
func New(opts Options) *Gate {
	return &Gate{Options: opts, subscriptions: tasks.NewGroup()}
}

// Close ends the subscriptions, and returns when each request in flight has its end record.
// Close the fleet first, so that no request still waits for a server.
func (g *Gate) Close() {
	g.subscriptions.Close()
	g.inFlight.Lock()
	defer g.inFlight.Unlock()
}

// A call is a request with its place in the log and in the fleet.
type call struct {
	*Request
	id       string
	traceID  string
	began    time.Time
	visit    *fleet.Visit
	question *shadow.Question // nil if no shadow bundle is asked
	replaced detect.Tally     // what was masked and redacted in all that the server said
}

// asked returns the name as the client gave it.
func (c *call) asked() catalog.Name {
	return catalog.Name{Kind: c.Kind(), Server: c.Server, Name: c.Name}
}

// Do takes a request through the pipeline. Whatever becomes of it, it leaves one end record.
func (g *Gate) Do(ctx context.Context, request *Request) Reply {
	g.inFlight.RLock()
	defer g.inFlight.RUnlock()

	c := &call{Request: request, id: audit.NewID(), began: time.Now(), visit: g.Fleet.Visit(request.User)}
	defer c.visit.End()
	observe := func(*audit.Record) {}
	if g.Observer != nil {
		c.traceID, observe = g.Observer.Begin(request)
	}

	reply, record := g.recordEnd(g.runSafely(ctx, c))
	observe(record)
	return reply
}

// runSafely keeps a bug in one request from ending the host, or from leaving the request without its record.
func (g *Gate) runSafely(ctx context.Context, c *call) (end *ending) {
	defer func() {
		fault := recover()
		if fault == nil {
			return
		}
		g.Log.Error().Str("call", c.id).Str("panic", fmt.Sprint(fault)).Bytes("stack", debug.Stack()).Msg("a bug in mcpgate")
		target := g.Catalog.Describe(g.Catalog.Active(), c.User, c.asked(), fleet.NotAdmitted)
		end = g.fail(&ruling{call: c, target: target, input: target.Listing}, audit.Unknown, "mcpgate failed; the server may have acted")
	}()
	return g.run(ctx, c)
}
