package launch

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

var schemePorts = map[string]string{"http": "80", "https": "443"}

// A registryPolicy lets a download reach its registries, and the hosts that the server's table spells out:
// some registries keep their files on another host.
type registryPolicy struct {
	allowed      policy.Sandbox
	registries   policy.Sandbox
	firstRefused atomic.Pointer[egress.Destination]
}

func newRegistryPolicy(urls []string, table *policy.Sandbox) *registryPolicy {
	p := new(registryPolicy)
	for _, text := range urls {
		if parsed, err := url.Parse(text); err == nil && schemePorts[parsed.Scheme] != "" {
			p.registries.Net = append(p.registries.Net, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), schemePorts[parsed.Scheme])))
		}
	}
	p.allowed.Net = slices.Concat(p.registries.Net, table.Net)
	return p
}

func (p *registryPolicy) serve(network *sandbox.Network) (stop func()) {
	return egress.Serve(network, p).Close
}

func (p *registryPolicy) Allows(_ context.Context, to egress.Destination) bool {
	return p.allowed.Lists(to.Host, to.Port)
}

// Lists also lets an allowed name lead to a private address, where a company's registry usually is.
func (p *registryPolicy) Lists(to egress.Destination) bool {
	address, err := netip.ParseAddr(to.Host)
	isRegistryAddress := err == nil && address.IsPrivate() && slices.Contains(p.registries.Ports(), to.Port)
	return isRegistryAddress || p.allowed.Lists(to.Host, to.Port)
}

func (*registryPolicy) Connecting(egress.Destination) error { return nil }

func (p *registryPolicy) Refused(to egress.Destination, _ error) {
	p.firstRefused.CompareAndSwap(nil, &to)
}

func hostNames(urls []string) []string {
	var names []string
	for _, text := range urls {
		if parsed, err := url.Parse(text); err == nil {
			names = append(names, parsed.Hostname())
		}
	}
	return names
}
