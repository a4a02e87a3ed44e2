package review

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// ParseDestination reads HOST or HOST:PORT, and spells the host as a sandbox's gateway does.
func ParseDestination(text string) (egress.Destination, error) {
	entry, err := parseHost(text)
	if err != nil {
		return egress.Destination{}, err
	}
	if strings.Contains(entry, "*") {
		return egress.Destination{}, fmt.Errorf("%q is not one host: write a name in place of the *", text)
	}
	return destinationOf(entry), nil
}

func destinationOf(entry string) egress.Destination {
	host, port := policy.SplitNet(entry)
	return egress.Destination{Host: host, Port: port}
}

// explainConnection decides without resolving a name, so it can check only an address that is spelled out.
func (p *Project) explainConnection(ctx context.Context, in *policy.Input) *Explanation {
	box := p.Policy.Servers[in.Server.Name].Sandboxed()
	in.Phase = policy.Call
	in.Name = egress.AsAsked(destinationOf(in.Name), listedIn(box)).String()

	var refusal *policy.Refusal
	if in.Server.Sandbox == string(sandbox.Full) {
		refusal = AddressRefusal(box, in.Name)
	}
	asked := in.AsAsked()
	return Trace(ctx, p.Policy, in, p.layered().Decide(ctx, &asked).Decision(refusal))
}

// AddressRefusal returns mcpgate's own refusal of a host:port that is plainly internal and not spelled out in net, or nil.
func AddressRefusal(box *policy.Sandbox, destination string) *policy.Refusal {
	to := destinationOf(destination)
	addresses := egress.FixedAddresses(to.Host)
	if addresses == nil || len(egress.Reachable(to, addresses, listedIn(box))) > 0 {
		return nil
	}
	return policy.Refuse(policy.EgressRefused, "it is an internal address, which no wildcard covers")
}

func listedIn(box *policy.Sandbox) func(egress.Destination) bool {
	return func(to egress.Destination) bool { return box.Lists(to.Host, to.Port) }
}
