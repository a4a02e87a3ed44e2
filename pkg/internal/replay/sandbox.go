package replay

import (
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

const levelPointer = "/server/sandbox"

// table returns the server's table of that time, or nil if it is not known.
func (then *past) table(server string) *policy.Table {
	if then.Analysis == nil {
		return nil
	}
	return then.Servers[server]
}

// assumeSandbox gives the server the level that it would get under a table, since the recorded one followed from another.
// The machine counts as able to enforce it, unless the record shows that it fell short.
// It reports whether that leaves open if the server could start at all.
func (c *call) assumeSandbox(table, old *policy.Table) (mayNotStart bool) {
	server := &c.input.Server
	recorded, wanted := sandbox.Level(server.Sandbox), table.SandboxLevel()
	fellShort := recorded != "" && old != nil && recorded != old.SandboxLevel()
	switch {
	case wanted == sandbox.None || len(server.Launch) == 0 || c.startsContainer:
		server.Sandbox = string(sandbox.None)
	case !fellShort:
		server.Sandbox = string(wanted)
		if recorded == "" { // the first release recorded none
			c.assumed = append(c.assumed, levelPointer)
		}
	case wanted == sandbox.Full && recorded == sandbox.None && len(table.Sandbox.Net) == 0 && !isFullWithoutNet(old):
		// It lacked namespaces, but Landlock alone may be enough for this one.
		server.Sandbox = string(sandbox.Full)
		c.assumed = append(c.assumed, levelPointer)
		return !table.Sandbox.Optional
	}
	return false
}

func isFullWithoutNet(table *policy.Table) bool {
	return table.Sandbox.IsFull() && len(table.Sandbox.Net) == 0
}

// allowedConnection gives the verdict on a connection that the policy allows. The host then checks its address,
// which a record does not have.
func (c *call) allowedConnection(box, old *policy.Sandbox) Verdict {
	host, port := policy.SplitNet(c.Name)
	before, now := internalEntries(old, port), internalEntries(box, port)
	unsure := Verdict{Undetermined, "the table lists other internal addresses, and where the name led was not logged"}
	switch {
	case review.AddressRefusal(box, c.Name) != nil:
		return c.denied(policy.EgressRefused)
	case egress.FixedAddresses(host) != nil && review.AddressRefusal(old, c.Name) != nil:
		return c.allowed()
	case egress.FixedAddresses(host) != nil:
		// Its address passes both tables, so a refusal by the host was for a limit.
	case c.wasAllowed() && !containsAll(now, before), c.had(policy.EgressRefused) && !containsAll(before, now):
		return unsure
	}
	if c.had(policy.EgressRefused) {
		return c.denied(policy.EgressRefused)
	}
	return c.allowed()
}

// internalEntries returns the internal addresses that a sandbox lists on a port. The sandbox may be nil.
func internalEntries(box *policy.Sandbox, port uint16) []string {
	if box == nil {
		return nil
	}
	var hosts []string
	for _, entry := range box.Net {
		host, listedPort := policy.SplitNet(entry)
		if listedPort == port && slices.ContainsFunc(egress.FixedAddresses(host), egress.IsInternal) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}
