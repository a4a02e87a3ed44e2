package review

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

// layered returns a decider that asks the project's baselines too.
func (p *Project) layered() *policy.Decider { return policy.NewDecider(p.Policy, p.Baselines...) }

// citeBaselines adds the rules of baselines that hold for a question.
func (e *Explanation) citeBaselines(fired []policy.FiredRule) {
	for _, rule := range fired {
		if source := RuleSource(rule.Name, rule.Place).In(rule.Layer); rule.Layer != "" && !slices.Contains(e.Sources, source) {
			e.Sources = append(e.Sources, source)
		}
	}
}

// In says whose rule a source is, unless it is the main bundle's.
func (s Source) In(layer string) Source {
	s.What = policy.InLayer(layer, s.What)
	return s
}

// checkBaselines finds what the team's bundle gives a persona and a baseline takes away.
func (p *Project) checkBaselines(ctx context.Context) (failures []Failure) {
	decider := p.layered().IgnoringExpiry()
	personas := suite.Personas(ctx, p.Policy)
	for _, who := range slices.Sorted(maps.Keys(personas)) {
		refusedServers := map[string]bool{}
		for _, name := range p.namesToTry() {
			in := p.input(name, personas[who].User)
			in.Time = personas[who].Time
			decision := decider.Decide(ctx, in).Decision(nil)
			if decision.Layer == "" || refusedServers[name.Server] {
				continue
			}
			place := p.Policy.Locate("golden", who)
			if name.Kind == policy.KindServer {
				refusedServers[name.Server] = true // so its names are not reported one by one
				place = p.Policy.Locate("servers", name.Server)
			}
			failures = append(failures, Failure{Place: place, Message: fmt.Sprintf("%s: %s would lose it (%s)", name, who, decision)})
		}
	}
	return append(failures, p.checkFixturesUnderBaselines(ctx, personas)...)
}

// namesToTry lists the servers, and then all that a golden list could hold.
func (p *Project) namesToTry() (names []Name) {
	servers := slices.Sorted(maps.Keys(p.Policy.Servers))
	for _, server := range servers {
		names = append(names, Name{Kind: policy.KindServer, Server: server})
	}
	names = append(names, p.rowNames()...)
	for _, server := range servers {
		if catalog := p.Catalogs[server]; catalog != nil {
			uris := slices.Concat(slices.Sorted(maps.Keys(catalog.Resources)), slices.Sorted(maps.Keys(catalog.Templates)))
			for _, uri := range uris {
				names = append(names, Name{policy.KindResource, server, uri})
			}
		}
	}
	return names
}

// checkFixturesUnderBaselines reports each accept fixture that a baseline refuses for a persona who sees its name.
func (p *Project) checkFixturesUnderBaselines(ctx context.Context, personas map[string]suite.Persona) (failures []Failure) {
	decider := p.layered().IgnoringExpiry()
	for _, fixture := range p.acceptFixtures(p.rowNames()...) {
		for _, who := range slices.Sorted(maps.Keys(personas)) {
			in := p.input(fixture.name, personas[who].User)
			in.Time = personas[who].Time
			if fixture.persona != "" && fixture.persona != who || !decider.Decide(ctx, in).Allowed() {
				continue
			}
			in.AssumeApproval()
			if decision := decider.TryCall(ctx, in, fixture.arguments); decision.Layer != "" {
				failures = append(failures, Failure{Place: p.locateFixture(fixture), Message: fmt.Sprintf("%s is refused for %s (%s)", fixture, who, decision)})
				break
			}
		}
	}
	return failures
}
