// Package egress is a sandbox's only way to the network.
//
// Inside, each name that the policy allows resolves to an address that stands for it. A connection to such an address
// reaches a listener of the host's, which learns the name again from it, asks the policy, resolves the name for real,
// and dials the address that it checked. So any TCP client works, without proxy variables.
//
// # Concurrency
//
// A [Gateway] owns its sockets, their goroutines and the open connections. One lock guards the set of
// connections, one each connection, and one the names. None is held while the policy is asked.
package egress

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
)

// A Destination is a host, by its name in lower case or by its address, and a port.
type Destination struct {
	Host string
	Port uint16
}

// String gives the form that the policy is asked about: host:port.
func (d Destination) String() string { return net.JoinHostPort(d.Host, strconv.Itoa(int(d.Port))) }

// A Policy decides for one sandbox. Its methods are called from many goroutines.
type Policy interface {
	// Allows asks about a destination under the policy of the moment, and records nothing.
	Allows(ctx context.Context, to Destination) bool
	// Lists reports whether the table spells out this very destination, without a wildcard.
	Lists(to Destination) bool
	// Connecting is told of a connection before it is made. With an error it is not made.
	Connecting(to Destination) error
	// Refused is told of a connection that was not made. The cause is nil if the policy refuses it.
	Refused(to Destination, cause error)
}

// maxConnections is how many one sandbox may have open, so that it can't use up the host's descriptors.
const maxConnections = 512

// A Gateway serves the network of one sandbox.
type Gateway struct {
	policy  Policy
	network *sandbox.Network
	ports   []uint16
	names   nameTable
	tasks   *tasks.Group

	mu   sync.Mutex
	open map[*connection]bool
}

// Serve takes over a sandbox's network. The caller must call Close.
func Serve(network *sandbox.Network, policy Policy) *Gateway {
	g := &Gateway{policy: policy, network: network, tasks: tasks.NewGroup(), open: map[*connection]bool{}}
	for _, listener := range network.Listeners {
		g.ports = append(g.ports, listener.Addr().(*net.TCPAddr).AddrPort().Port())
	}
	for _, listener := range network.Listeners {
		g.tasks.Go(func(context.Context) { g.accept(listener) })
	}
	g.tasks.Go(g.answerQueries)
	g.tasks.Go(func(context.Context) { network.Resets.Watch(g.reportReset) })
	return g
}

// Close ends every connection, and waits for the goroutines.
func (g *Gateway) Close() {
	g.network.Close()
	g.tasks.Close()
}

// Recheck ends the open connections that the policy no longer allows.
func (g *Gateway) Recheck(ctx context.Context) {
	g.mu.Lock()
	open := maps.Clone(g.open)
	g.mu.Unlock()
	for c := range open {
		if !g.policy.Allows(ctx, c.to) {
			g.policy.Refused(c.to, nil)
			c.abort()
		} else if _, err := g.checkAddresses(c.to, c.dialled()); err != nil {
			g.policy.Refused(c.to, err)
			c.abort()
		}
	}
}

// Flush returns once the policy has been told of each refusal that the server has seen so far.
// The gateway tells of its own refusals before it makes them, but hears of the kernel's only afterwards.
func (g *Gateway) Flush() { g.network.Resets.Flush(g.reportReset) }

// reportReset tells of a connection to a port without a listener. A reset from any other port is the gateway's own.
func (g *Gateway) reportReset(asked netip.AddrPort) {
	if !slices.Contains(g.ports, asked.Port()) {
		g.policy.Refused(g.destination(asked), nil)
	}
}

func (g *Gateway) accept(listener net.Listener) {
	for {
		accepted, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			tasks.Sleep(g.tasks.Context(), 100*time.Millisecond) // the host is short of descriptors
			continue
		}
		c := &connection{inside: accepted, to: g.destination(accepted.LocalAddr().(*net.TCPAddr).AddrPort())}
		if !g.track(c) {
			g.policy.Refused(c.to, fmt.Errorf("the limit is %d open connections", maxConnections))
			c.abort()
			continue
		}
		isStarted := g.tasks.Go(func(ctx context.Context) { g.carry(ctx, c) })
		if !isStarted {
			c.abort()
		}
	}
}

// destination says what an address inside the sandbox stands for.
func (g *Gateway) destination(asked netip.AddrPort) Destination {
	address := asked.Addr().Unmap().WithZone("")
	if name, isKnown := g.names.nameOf(address); isKnown {
		return Destination{name, asked.Port()}
	}
	return AsAsked(Destination{address.String(), asked.Port()}, g.policy.Lists)
}

func (g *Gateway) track(c *connection) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.open) >= maxConnections {
		return false
	}
	g.open[c] = true
	return true
}

func (g *Gateway) forget(c *connection) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.open, c)
}

// carry decides on one connection, and then copies its bytes until either side ends it.
func (g *Gateway) carry(ctx context.Context, c *connection) {
	defer g.forget(c)
	stopWatching := context.AfterFunc(ctx, c.abort)
	defer stopWatching()
	if !g.policy.Allows(ctx, c.to) {
		g.policy.Refused(c.to, nil)
		c.abort()
		return
	}
	outside, err := g.dial(ctx, c)
	if _, isRefused := errors.AsType[refusedError](err); isRefused {
		g.policy.Refused(c.to, err)
	}
	if err != nil {
		c.abort()
		return
	}
	c.relay(outside)
}
