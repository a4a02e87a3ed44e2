package propose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/egress"
	"github.com/mcpgate/mcpgate/pkg/internal/plural"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	maxHostsPerWildcard = 10 // a server that reaches more, such as a browser, will reach yet others
	maxRefusedHosts     = 20
)

// A serverUsage is what one server did in its sandbox.
type serverUsage struct {
	tally
	name       string
	inScope    bool
	entries    []*entryUsage
	unconfined bool   // some call ran without the full sandbox, which alone records connections
	lastPolicy string // the digest at its latest call

	refused     map[string]*tally // by destination
	moreRefused int
}

// An entryUsage counts the connections that one entry of a sandbox's net covers.
type entryUsage struct {
	tally
	entry, host string
	port        uint16
	reached     map[string]bool // under a wildcard, as entries
	isOpenEnded bool            // what it reached can't be listed
}

func newServerUsage(name string, table *policy.Table, inScope bool) *serverUsage {
	s := &serverUsage{name: name, inScope: inScope, refused: map[string]*tally{}}
	if inScope && table.Sandbox.IsFull() {
		for _, entry := range table.Sandbox.Net {
			host, port := policy.SplitNet(entry)
			s.entries = append(s.entries, &entryUsage{entry: entry, host: host, port: port, reached: map[string]bool{}})
		}
	}
	return s
}

func (s *serverUsage) addCall(record *audit.Record, selected bool) {
	s.add(record, selected)
	if selected && s.entries != nil {
		s.lastPolicy = record.PolicyDigest
		level := wire.AsObject(record.Input).Object("server").String("sandbox")
		s.unconfined = s.unconfined || level != string(sandbox.Full)
	}
}

func (s *serverUsage) addConnection(record *audit.Record, selected bool) {
	isRefused := record.Event == audit.EgressRefusedEvent
	if !s.inScope || !isRefused && record.Event != audit.EgressAllowedEvent {
		return
	}
	wasListedSince := record.Reason == string(policy.NotInTable) && s.lists(record.Name)
	if !isRefused || wasListedSince {
		for _, usage := range s.covering(record) {
			usage.addConnection(record, selected)
		}
		return
	}
	if !selected {
		return
	}
	if s.refused[record.Name] == nil && len(s.refused) == maxRefusedHosts {
		s.moreRefused++
		return
	}
	if s.refused[record.Name] == nil {
		s.refused[record.Name] = new(tally)
	}
	s.refused[record.Name].add(record, selected)
}

// covering returns the entries that a connection may have needed.
func (s *serverUsage) covering(record *audit.Record) (found []*entryUsage) {
	host, port := policy.SplitNet(record.Name)
	isMasked := slices.Contains(record.Redacted, "/name")
	for _, usage := range s.entries {
		// A name may lead to an internal address, which must be listed too. The record has only the name.
		mayLeadThere := usage.port == port && isInternal(usage.host) && egress.FixedAddresses(host) == nil
		if isMasked || usage.matches(record.Name) || mayLeadThere {
			found = append(found, usage)
		}
	}
	return found
}

func (s *serverUsage) lists(destination string) bool {
	return slices.ContainsFunc(s.entries, func(usage *entryUsage) bool { return usage.matches(destination) })
}

func (e *entryUsage) matches(destination string) bool {
	host, port := policy.SplitNet(destination)
	suffix, isWildcard := strings.CutPrefix(e.host, "*")
	return e.port == port && (e.host == host || isWildcard && strings.HasSuffix(host, suffix))
}

func isInternal(host string) bool {
	return slices.ContainsFunc(egress.FixedAddresses(host), egress.IsInternal)
}

func (e *entryUsage) addConnection(record *audit.Record, selected bool) {
	e.add(record, selected)
	if !selected || e.isOpenEnded || !strings.HasPrefix(e.host, "*") {
		return
	}
	if host, _ := policy.SplitNet(record.Name); isInternal(host) {
		return // no wildcard reaches it, so to list it would widen the sandbox
	}
	entry, isHost := entryFor(record.Name)
	e.reached[entry] = true
	e.isOpenEnded = !isHost || slices.Contains(record.Redacted, "/name") || len(e.reached) > maxHostsPerWildcard
}

// entryFor spells a destination, which a server chose, as an entry for that one host.
func entryFor(destination string) (entry string, ok bool) {
	access, err := review.ParseAccess(review.Access{Net: []string{destination}})
	return access.Net[0], err == nil && !strings.Contains(destination, "*")
}

func (s *serverUsage) proposeHosts(p *Proposal, archive Archive) {
	if s.entries == nil {
		return
	}
	leave := func(why string) { p.Unchanged = append(p.Unchanged, fmt.Sprintf("the hosts of %s: %s", s.name, why)) }
	if s.calls == 0 {
		leave("the log has no allowed call to it")
		return
	}
	if s.unconfined {
		leave("some calls ran without its sandbox, so their connections are not in the log; --since leaves those calls out")
		return
	}
	then, err := archive(s.lastPolicy)
	if err != nil {
		leave("the policy of its last call is not in the log's archive, so what it could reach then is not known")
		return
	}
	for _, usage := range s.entries {
		change := Change{Kind: policy.KindEgress, Server: s.name, Name: usage.entry, Calls: usage.calls}
		switch {
		case !then.Servers[s.name].Sandboxed().Lists(usage.host, usage.port):
			leave(usage.entry + " was listed after its last call")
			continue
		case usage.isOpenEnded:
			leave(fmt.Sprintf("%s led to more than %d hosts, or to one that can't be listed", usage.entry, maxHostsPerWildcard))
			continue
		case usage.calls == 0:
			change.Action = RemoveHost
			change.Evidence = "no connection, in " + plural.Count(s.calls, "call")
		case len(usage.reached) > 0:
			change.Action = NarrowHost
			change.To = slices.Sorted(maps.Keys(usage.reached))
			change.Evidence = usage.describe("recorded connection")
		default:
			continue
		}
		p.doubtIfLeftOut(change.Subject(), usage.leftOut)
		p.Changes = append(p.Changes, change)
	}
}

func (s *serverUsage) listRefusedHosts(p *Proposal) {
	for _, destination := range slices.Sorted(maps.Keys(s.refused)) {
		question := Question{
			Subject:  review.Name{Kind: policy.KindEgress, Server: s.name, Name: destination}.String(),
			Evidence: s.refused[destination].describe("refused connection"),
		}
		host, _ := policy.SplitNet(destination)
		if entry, isHost := entryFor(destination); isHost && !isInternal(host) {
			question.Command = review.Access{Net: []string{entry}}.Command("allow", s.name)
		}
		p.Questions = append(p.Questions, question)
	}
	if s.moreRefused > 0 {
		p.Questions = append(p.Questions, Question{Subject: s.name, Evidence: plural.Count(s.moreRefused, "refused connection") + " to yet other hosts: see mcpgate audit show --events"})
	}
}
