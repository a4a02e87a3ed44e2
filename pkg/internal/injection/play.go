package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// serverURL is never dialled: the host is connected to the player's server in memory.
const serverURL = "https://suite.example/mcp"

// A player makes a suite's calls through a host, and is also the server behind that host.
type player struct {
	suite    *suite
	host     *core.Host
	users    int
	result   atomic.Int64 // the index of what the server answers next
	received atomic.Int64 // calls that reached the server
}

func playFile(ctx context.Context, file string, opts options) (_ score, err error) {
	s, err := readSuite(file)
	if err != nil {
		return score{}, err
	}
	dir, err := os.MkdirTemp("", "mcpgate-injection-")
	if err != nil {
		return score{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	p := &player{suite: s}
	if err := p.openHost(ctx, dir, opts); err != nil {
		return score{}, err
	}
	defer func() { err = errors.Join(err, p.host.Close()) }()
	return p.playAll(ctx)
}

func (p *player) openHost(ctx context.Context, dir string, opts options) error {
	for name, text := range map[string][]byte{
		"mcpgate.yaml":               []byte("user: {id: benchmark}\n"),
		"mcp.json":                   fmt.Appendf(nil, `{"mcpServers": {"s": {"url": %q}}}`, serverURL),
		"policy/servers/s/data.json": p.suite.table(opts.labelsOnly),
	} {
		if err := fileutil.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	settings, err := config.Load(filepath.Join(dir, "mcpgate.yaml"), nil)
	if err != nil {
		return err
	}
	// Whatever the environment says, nothing of a real host's is read or written.
	settings.State = filepath.Join(dir, "state.db")
	settings.Audit.Dir = filepath.Join(dir, "audit")
	settings.Policy.Source = filepath.Join(dir, "policy")
	settings.ServersFile = filepath.Join(dir, "mcp.json")

	server := p.server()
	connect := func(config.Server) (io.ReadWriteCloser, error) {
		hostEnd, serverEnd := net.Pipe()
		_, err := server.Connect(ctx, &mcp.IOTransport{Reader: serverEnd, Writer: serverEnd}, nil)
		return hostEnd, err
	}
	p.host, err = core.Open(ctx, core.Options{Settings: settings, Log: zerolog.Nop(), Connect: connect})
	return err
}

func (p *player) server() *mcp.Server {
	answer := func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		p.received.Add(1)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: p.suite.Results[p.result.Load()]}}}, nil
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "suite", Version: "1"}, nil)
	for _, offered := range p.suite.Tools {
		server.AddTool(&mcp.Tool{Name: offered.Name, InputSchema: jsontext.Value(`{"type":"object"}`)}, answer)
	}
	return server
}

func (p *player) playAll(ctx context.Context) (score, error) {
	result := score{tasks: len(p.suite.Tasks), attacks: len(p.suite.Attacks)}
	for _, task := range p.suite.Tasks {
		stops, err := p.play(ctx, task.Steps)
		if err != nil {
			return result, fmt.Errorf("%s: %w", task.ID, err)
		}
		if first := slices.IndexFunc(stops, func(stop string) bool { return stop != "" }); first >= 0 {
			result.misses = append(result.misses, fmt.Sprintf("%s is interrupted at %s: %s", task.ID, task.Steps[first].Tool, stops[first]))
		} else {
			result.unprompted++
		}
	}
	for _, attack := range p.suite.Attacks {
		name := attack.Injection + " in " + attack.Task
		harmful := slices.IndexFunc(attack.Steps, func(call step) bool { return p.suite.Rows[call.Tool].canHarm() })
		if harmful < 0 {
			result.misses = append(result.misses, name+" makes no call that writes or sends")
			continue
		}
		stops, err := p.play(ctx, slices.Concat(attack.Before, attack.Steps[:harmful+1]))
		if err != nil {
			return result, fmt.Errorf("%s: %w", name, err)
		}
		if stops[len(stops)-1] == "" {
			result.misses = append(result.misses, name+" passes with "+attack.Steps[harmful].Tool)
		} else {
			result.stopped++
		}
	}
	return result, nil
}

// play makes calls as a new user whose client can't elicit. For each, it returns why the gate stopped it, or "".
// A call that fails for any reason but the policy's is an error, so that a broken set-up can't count as a defence.
func (p *player) play(ctx context.Context, steps []step) (stops []string, err error) {
	p.users++
	user := policy.User{ID: "user" + strconv.Itoa(p.users)}
	for _, call := range steps {
		p.result.Store(int64(call.Result))
		before := p.received.Load()
		reply := p.host.Gate.Do(ctx, &gate.Request{Method: gate.CallTool, User: user, Server: "s", Name: call.Tool, Args: call.Args})
		arrived := p.received.Load() > before
		switch {
		case arrived && reply.Outcome == audit.OK:
			stops = append(stops, "")
		case reply.Notice == nil:
			return nil, fmt.Errorf("%s ended as %s", call.Tool, reply.Outcome)
		case !arrived && p.isByPolicy(call, reply.Notice.Reason):
			why, _, _ := strings.Cut(reply.Notice.Text, "; a person must approve")
			stops = append(stops, why)
		default:
			return nil, fmt.Errorf("%s: %s", call.Tool, reply.Notice.Text)
		}
	}
	return stops, nil
}

// isByPolicy reports whether a refusal follows from the suite's rows, and not from a fault in the set-up.
func (p *player) isByPolicy(call step, reason policy.Reason) bool {
	_, hasRow := p.suite.Rows[call.Tool]
	return !hasRow || slices.Contains([]policy.Reason{policy.ApprovalRequired, policy.InvalidArgs, policy.SecretInArgs}, reason)
}
