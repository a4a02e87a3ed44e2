package review

import (
	"context"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

// input returns the question whether a name is listed, or whether a server may start, with the facts that were recorded.
func (p *Project) input(name Name, user policy.User) *policy.Input {
	in := &policy.Input{Phase: policy.List, Kind: name.Kind, User: user, Time: policy.Now()}
	in.Server.Name = name.Server
	catalog := p.Catalogs[name.Server]
	if catalog != nil {
		in.Server = policy.Server{
			Name: name.Server, Launch: catalog.Launch, URL: catalog.URL, Cwd: catalog.Cwd,
			Env: catalog.Env, EnvValues: catalog.EnvValues, Version: catalog.Version,
		}
	}
	in.Server.Sandbox = string(p.Policy.Servers[name.Server].SandboxLevel())
	switch name.Kind {
	case policy.KindServer:
		in.Phase = policy.Connect
	case policy.KindResource:
		in.URI = name.Name
	case policy.KindEgress:
		in.Name = name.Name
	default:
		in.Name = name.Name
		in.Pin = catalog.entry(name).Pin
	}
	return in
}

// inputOrPinned is like input, but takes a server that has no catalog to be as its table says.
func (p *Project) inputOrPinned(name Name, user policy.User) *policy.Input {
	in := p.input(name, user)
	table := p.Policy.Servers[name.Server]
	if table == nil || p.Catalogs[name.Server] != nil {
		return in
	}
	in.Server = table.AsPinned(name.Server)
	if row := table.Rows(name.Kind)[name.Name]; row != nil {
		in.Pin = row.Pin
	}
	return in
}

// Sees returns the names that policy lists for a user at a time, of those that are offered or have a row.
func (p *Project) Sees(ctx context.Context, persona suite.Persona) map[string]bool {
	names := p.rowNames()
	for server, catalog := range p.Catalogs {
		for _, kind := range offeredKinds {
			for key := range catalog.entries(kind) {
				names = append(names, Name{kind, server, key})
			}
		}
	}
	seen := map[string]bool{}
	for _, name := range names {
		in := p.inputOrPinned(name, persona.User)
		in.Time = persona.Time
		if p.Policy.Decider().Decide(ctx, in).Allowed() {
			seen[name.label()] = true
		}
	}
	return seen
}
