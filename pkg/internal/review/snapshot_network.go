package review

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// A RefusedHost is one that a server's sandbox did not let it reach.
type RefusedHost struct {
	Destination string `json:"destination"`
	Why         string `json:"why"`
	Unlisted    string `json:"unlisted,omitzero"` // what the table's net lacks for it
}

// Missing returns the hosts that were refused only because the table lacks them.
func (r Recording) Missing() Access {
	var missing Access
	for _, refused := range r.Refused {
		if entry, err := parseHost(refused.Unlisted); err == nil && !slices.Contains(missing.Net, entry) {
			missing.Net = append(missing.Net, entry)
		}
	}
	return missing
}

const maxRefusedHosts = 20

// A recordingNetwork decides on the connections of a server whose catalog is being read. It is safe for concurrent use.
type recordingNetwork struct {
	policy *policy.Policy
	server string
	user   policy.User

	mu      sync.Mutex
	refused map[egress.Destination]error // the cause, as in [egress.Policy]
}

func (p *Project) networkFor(server string, user policy.User) *recordingNetwork {
	return &recordingNetwork{policy: p.Policy, server: server, user: user, refused: map[egress.Destination]error{}}
}

func (n *recordingNetwork) serve(network *sandbox.Network) (stop func()) {
	gateway := egress.Serve(network, n)
	return func() {
		gateway.Flush() // a server may end at its first refusal, before the gateway has heard of it
		gateway.Close()
	}
}

// decide lets the server connect where it may for the person who records it, or for any persona: a catalog is for them all.
func (n *recordingNetwork) decide(ctx context.Context, to egress.Destination) policy.Verdict {
	table := n.policy.Servers[n.server]
	in := &policy.Input{Phase: policy.Call, Kind: policy.KindEgress, Server: table.AsPinned(n.server), Name: to.String(), Time: policy.Now()}
	in.Server.Sandbox = string(sandbox.Full)
	in.User = n.user
	in.User.Groups = slices.Concat(n.user.Groups, table.Groups)
	own := n.policy.Decider().Decide(ctx, in)
	if own.Allowed() || own.Decision(nil).Reason == policy.NotInTable {
		return own
	}
	for _, persona := range suite.Personas(ctx, n.policy) {
		in.User = persona.User
		if verdict := n.policy.Decider().Decide(ctx, in); verdict.Allowed() {
			return verdict
		}
	}
	return own
}

func (n *recordingNetwork) Allows(ctx context.Context, to egress.Destination) bool {
	return n.decide(ctx, to).Allowed()
}

func (n *recordingNetwork) Lists(to egress.Destination) bool {
	return n.policy.Servers[n.server].Sandboxed().Lists(to.Host, to.Port)
}

func (*recordingNetwork) Connecting(egress.Destination) error { return nil }

func (n *recordingNetwork) Refused(to egress.Destination, cause error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.refused) < maxRefusedHosts {
		n.refused[to] = cause
	}
}

// refusals returns what has been refused, in order of name.
func (n *recordingNetwork) refusals(ctx context.Context) (hosts []RefusedHost) {
	n.mu.Lock()
	refused := maps.Clone(n.refused)
	n.mu.Unlock()
	for to, cause := range refused {
		decision := n.decide(ctx, to).Decision(nil)
		host := RefusedHost{Destination: to.String(), Why: strings.Join(decision.Messages, "; ")}
		if cause != nil {
			host.Why = cause.Error()
			host.Unlisted = egress.UnlistedAddress(cause)
		} else if decision.Reason == policy.NotInTable {
			host.Unlisted = host.Destination
		}
		hosts = append(hosts, host)
	}
	slices.SortFunc(hosts, func(a, b RefusedHost) int { return strings.Compare(a.Destination, b.Destination) })
	return hosts
}
