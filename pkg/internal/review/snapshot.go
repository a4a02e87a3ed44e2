package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

const (
	maxParallelRecordings = 8
	slowStartNotice       = 10 * time.Second
)

// A Recorder starts servers that policy has not admitted, to read their catalogs.
type Recorder struct {
	Vars      config.Vars
	Account   *launch.Account
	AllowRoot bool
	User      policy.User // for whom the policy is asked about a sandbox's connections
	HostFiles []string    // that the shield hides
	Logins    string      // as in [upstream.Options]
	Version   string      // of the host
	Masker    credential.Masker
	Log       zerolog.Logger
	Say       func(line string) // is told each command before it runs; must be safe for concurrent use
}

// A Recording is one server's catalog, or why there is none.
type Recording struct {
	Server  string
	Catalog *Catalog
	Refused []RefusedHost // by its sandbox
	Err     error

	entryMismatch error // how its type, headers or oauth in mcp.json differ from its table's
}

// errRoot is for a server that would run as root without permission.
var errRoot = errors.New("it would run as root: set run_as to an unprivileged account, or pass --allow-root")

// Record reads the servers' catalogs, connecting as the host would. Each runs in the sandbox of its table, if it has one.
func (p *Project) Record(ctx context.Context, r Recorder, servers []config.Server) []Recording {
	recordings := make([]Recording, len(servers))
	slots := make(chan struct{}, maxParallelRecordings)
	var running sync.WaitGroup
	for i, server := range servers {
		running.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			recordings[i].Server = server.Name
			recordings[i].entryMismatch = p.Policy.Servers[server.Name].CheckEntry(server)
			network := p.networkFor(server.Name, r.User)
			recordings[i].Catalog, recordings[i].Err = p.record(ctx, r, server, network)
			recordings[i].Refused = network.refusals(ctx)
		})
	}
	running.Wait()
	return recordings
}

func (p *Project) record(ctx context.Context, r Recorder, server config.Server, network *recordingNetwork) (*Catalog, error) {
	table := p.Policy.Servers[server.Name]
	if server.Command != "" && r.Account.IsRoot() && !r.AllowRoot && (table == nil || !table.AllowRoot) {
		return nil, errRoot
	}
	catalog := launchOf(server, table, r.Masker)
	calls, err := p.snapshotCalls(server.Name)
	if err != nil {
		return nil, err
	}
	r.Say(server.Name + ": " + catalog.command())
	for _, call := range calls {
		r.Say(fmt.Sprintf("%s: then a call of %s with %s", server.Name, call.Name, call.Arguments))
	}
	reminder := time.AfterFunc(slowStartNotice, func() { r.Say(server.Name + ": still waiting; a first start may download it") })
	defer reminder.Stop()
	offer := upstream.Inspect(ctx, upstream.Options{
		Server: server, Vars: r.Vars, Account: r.Account, Version: r.Version, Masker: r.Masker, Logins: r.Logins,
		Log:    r.Log.With().Str("server", server.Name).Logger(),
		Grants: table.Granted(), Resources: func() bool { return true },
		Confinement:  launch.Confine(server, table.Sandboxed(), r.HostFiles),
		ServeNetwork: network.serve,
		Admit:        func(string) error { return nil },
		Stray:        func(string) {},
	}, calls...)
	if offer.Err != nil {
		return nil, offer.Err
	}
	catalog.Version = r.Masker.For(server.Name).Text(offer.Version)
	catalog.Tools = r.entries(server.Name, offer.Tools)
	catalog.Prompts = r.entries(server.Name, offer.Prompts)
	catalog.Resources = r.resourceEntries(server.Name, offer.Resources)
	catalog.Templates = r.resourceEntries(server.Name, offer.Templates)
	return catalog, nil
}

// launchOf puts * where mcp.json spells out a credential, since catalogs and tables are committed.
func launchOf(server config.Server, table *policy.Table, masker credential.Masker) *Catalog {
	facts := policy.ServerOf(server).Under(table)
	catalog := &Catalog{Cwd: facts.Cwd, Env: facts.Env, EnvValues: facts.EnvValues}
	catalog.Launch, catalog.URL = withoutCredentials(server, masker)
	return catalog
}

// Store stages a recording's catalog. It says how the server differs from what the bundle has on record: "" if it doesn't.
func (p *Project) Store(recording Recording) (drift string) {
	drift = p.storeCatalog(recording.Server, recording.Catalog)
	switch {
	case recording.entryMismatch == nil:
		return drift
	case drift == "":
		return recording.entryMismatch.Error()
	}
	return drift + "; " + recording.entryMismatch.Error()
}

func (p *Project) storeCatalog(server string, catalog *Catalog) (drift string) {
	p.keepUnchanged(server, catalog)
	old := p.Catalogs[server]
	if old != nil && bytes.Equal(old.encode(), catalog.encode()) {
		return ""
	}
	p.Catalogs[server] = catalog
	p.files["catalogs/"+server+"/data.json"] = catalog.encode()
	if old == nil {
		return "a new server"
	}
	if p.onlyGainsValues(server, old, catalog) {
		return ""
	}
	return describeDrift(old, catalog)
}

// onlyGainsValues reports whether a catalog that held no values is the same but for them, and its table pins none.
// Every catalog of the first release holds none, and its server has not changed for that.
func (p *Project) onlyGainsValues(server string, old, now *Catalog) bool {
	if table := p.Policy.Servers[server]; table != nil && len(table.Env.Pinned) > 0 {
		return false
	}
	withoutValues := *now
	withoutValues.EnvValues = nil
	return bytes.Equal(old.encode(), withoutValues.encode())
}

func describeDrift(old, now *Catalog) string {
	var added, removed, parts []string
	changed := 0
	for _, kind := range offeredKinds {
		was, is := old.entries(kind), now.entries(kind)
		for _, name := range compare.Keys(was, is) {
			before, after := was[name].Pin, is[name].Pin
			switch {
			case before == "":
				added = append(added, name)
			case after == "":
				removed = append(removed, name)
			case before != after:
				changed++
			}
		}
	}
	note := func(holds bool, text string) {
		if holds {
			parts = append(parts, text)
		}
	}
	note(added != nil, "new: "+strings.Join(added, ", "))
	note(removed != nil, "gone: "+strings.Join(removed, ", "))
	note(changed > 0, fmt.Sprintf("%d changed", changed))
	note(old.command() != now.command() || !slices.Equal(old.Env, now.Env), "another launch")
	note(old.Cwd != now.Cwd, "another cwd")
	note(!maps.Equal(old.EnvValues, now.EnvValues), "other values of its variables")
	note(old.Version != now.Version, "version "+now.Version)
	note(parts == nil, "the recorded file was edited")
	return strings.Join(parts, "; ")
}

// Forget stages the removal of the catalogs of servers that have no table and are not among those given.
func (p *Project) Forget(servers []config.Server) (forgotten []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Catalogs)) {
		if p.Policy.Servers[name] == nil && !slices.ContainsFunc(servers, func(s config.Server) bool { return s.Name == name }) {
			delete(p.Catalogs, name)
			delete(p.files, "catalogs/"+name+"/data.json")
			forgotten = append(forgotten, name)
		}
	}
	return forgotten
}
