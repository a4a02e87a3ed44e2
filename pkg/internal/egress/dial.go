package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const (
	localhost   = "localhost"
	dialTimeout = 30 * time.Second
)

// A refusedError is why the host does not make a connection that the policy allows.
type refusedError struct {
	why      string
	internal netip.AddrPort // the address that the table does not list, if that is why
}

func (e refusedError) Error() string { return e.why }

func internalAddressError(at netip.AddrPort) error {
	return refusedError{why: fmt.Sprintf("it is at %s, an internal address that the table does not list", at), internal: at}
}

// UnlistedAddress returns the entry of net that would lift a refusal with this cause, or "" if there is none to suggest.
// It never suggests a link-local address: that is where clouds hand out the machine's credentials.
func UnlistedAddress(cause error) string {
	refusal, _ := errors.AsType[refusedError](cause)
	if !refusal.internal.IsValid() || refusal.internal.Addr().IsLinkLocalUnicast() {
		return ""
	}
	return refusal.internal.String()
}

func isLocalhost(address netip.Addr) bool {
	return address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// Ranges that are not on the internet, beside those that package netip knows: this network, carrier NAT (where some
// clouds have their metadata), protocol assignments, benchmarks, the reserved class, site-local addresses, and those
// that lead to an IPv4 address in a way that can't be checked.
var internalRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	standIns, netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("fec0::/10"),
	netip.MustParsePrefix("::/96"), netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("2001::/32"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// IsInternal reports whether an address is loopback, private, link-local or otherwise not on the internet.
func IsInternal(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc(internalRanges, func(internal netip.Prefix) bool { return internal.Contains(address) })
}

// Reachable returns those of a destination's addresses that may be dialled. An internal one must be listed itself:
// whoever controls a name can point it anywhere. Listing localhost lists its two addresses for that name.
func Reachable(to Destination, addresses []netip.Addr, lists func(Destination) bool) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(addresses), func(address netip.Addr) bool {
		address = address.Unmap()
		isListed := lists(Destination{address.String(), to.Port}) || to.Host == localhost && isLocalhost(address) && lists(to)
		return IsInternal(address) && !isListed
	})
}

// checkAddresses is [Reachable] under the policy of the moment. It fails if that leaves none of the addresses.
func (g *Gateway) checkAddresses(to Destination, addresses []netip.Addr) ([]netip.Addr, error) {
	reachable := Reachable(to, addresses, g.policy.Lists)
	if len(addresses) > 0 && len(reachable) == 0 {
		return nil, internalAddressError(netip.AddrPortFrom(addresses[0].Unmap(), to.Port))
	}
	return reachable, nil
}

// dial connects to an address that it has checked. Only a proxy resolves the name a second time.
func (g *Gateway) dial(ctx context.Context, c *connection) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	proxy, err := httpproxy.FromEnvironment().ProxyFunc()(&url.URL{Scheme: "https", Host: c.to.String()})
	if err != nil {
		return nil, err
	}
	addresses, err := resolve(ctx, c.to.Host)
	if err != nil && proxy == nil { // behind a proxy, outside names often don't resolve at all
		return nil, err
	}
	reachable, err := g.checkAddresses(c.to, addresses)
	if err != nil {
		return nil, err
	}
	if err := g.policy.Connecting(c.to); err != nil {
		return nil, err
	}
	if proxy != nil {
		c.setDialled(reachable...)
		return tunnel(ctx, proxy, c.to)
	}
	return dialAny(ctx, c, reachable)
}

func resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// dialAny tries the addresses in turn, and gives each a share of the time.
func dialAny(ctx context.Context, c *connection, addresses []netip.Addr) (net.Conn, error) {
	const leastTime = 3 * time.Second
	failures := errors.New("no address answered")
	for _, address := range addresses {
		c.setDialled(address)
		dialer := net.Dialer{Timeout: max(leastTime, dialTimeout/time.Duration(2*len(addresses)))}
		outside, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address.Unmap(), c.to.Port).String())
		if err == nil {
			return outside, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}
