package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/miekg/dns"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// standIns are the addresses that stand for names inside a sandbox. They are reserved for benchmarks, so no real host
// has one, and they are not private, so a server that guards against private addresses still connects.
var standIns = netip.MustParsePrefix("198.18.0.0/15")

const (
	maxNames  = 10_000
	httpsPort = 443
)

// A nameTable gives each name an address of its own.
type nameTable struct {
	mu        sync.Mutex
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
	last      netip.Addr
}

// addressOf reports false once the table is full.
func (t *nameTable) addressOf(name string) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.names == nil {
		t.addresses = map[string]netip.Addr{}
		t.names = map[netip.Addr]string{}
		t.last = standIns.Addr()
	}
	if address, isKnown := t.addresses[name]; isKnown || len(t.names) >= maxNames {
		return address, isKnown
	}
	t.last = t.last.Next()
	t.addresses[name] = t.last
	t.names[t.last] = name
	return t.last, true
}

func (t *nameTable) nameOf(address netip.Addr) (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, isKnown := t.names[address]
	return name, isKnown
}

// answerQueries is the sandbox's name server. It asks no other, so a query can carry nothing out.
func (g *Gateway) answerQueries(ctx context.Context) {
	packet := make([]byte, dns.DefaultMsgSize)
	for {
		length, client, err := g.network.Names.ReadFrom(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		var query dns.Msg
		if err != nil || query.Unpack(packet[:length]) != nil || len(query.Question) != 1 {
			continue
		}
		if answer, err := g.answer(ctx, &query).Pack(); err == nil {
			_, _ = g.network.Names.WriteTo(answer, client) // a client asks again
		}
	}
}

var (
	hostName = lazy.Regexp(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// A proxy may read a name such as 2130706433 or 0x7f.1 as an address, which the host has not checked.
	endsInNumber = lazy.Regexp(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
)

func isHostName(name string) bool {
	return hostName().MatchString(name) && !endsInNumber().MatchString(name)
}

func (g *Gateway) answer(ctx context.Context, query *dns.Msg) *dns.Msg {
	question := query.Question[0]
	answer := new(dns.Msg).SetReply(query)
	answer.RecursionAvailable = true
	if question.Qtype != dns.TypeA {
		return answer // a name has no other record, so a client goes by the answer for its IPv4 address
	}
	name := strings.TrimSuffix(dns.CanonicalName(question.Name), ".")
	if !isHostName(name) || !g.allowsSomePort(ctx, name) {
		return answer.SetRcode(query, dns.RcodeNameError)
	}
	address, hasRoom := g.names.addressOf(name)
	if !hasRoom {
		return answer.SetRcode(query, dns.RcodeServerFailure)
	}
	answer.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: address.AsSlice()}}
	return answer
}

// allowsSomePort decides on a name before its port is known. A refusal names the likeliest port.
func (g *Gateway) allowsSomePort(ctx context.Context, name string) bool {
	likeliest := Destination{name, httpsPort}
	if len(g.ports) == 1 {
		likeliest.Port = g.ports[0]
	}
	for _, port := range g.ports {
		to := Destination{name, port}
		if g.policy.Allows(ctx, to) {
			return true
		}
		if g.policy.Lists(to) {
			likeliest = to
		}
	}
	g.policy.Refused(likeliest, nil)
	return false
}
