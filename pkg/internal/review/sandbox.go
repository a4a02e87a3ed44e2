package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// A SandboxAttempt is what came of running a server in a sandbox that was drafted for it.
type SandboxAttempt struct {
	Server  string
	Sandbox Access   // all that it was given
	Notes   []string // what its launch names, but the draft leaves out
	Refused []RefusedHost
	// Missing is what it seems to lack: the unlisted hosts that it asked for, and the paths that its error names.
	Missing Access
	Err     error // why the sandbox was not staged
}

// ErrFailsInside is in the error of an attempt if the server works, but not in the sandbox.
var ErrFailsInside = errors.New("it does not work in this sandbox")

// Sandbox drafts a sandbox from a server's launch, adds it and extra to what the table has, and runs the server in it.
// It stages the result only if the server offers the same there as it does now.
func (p *Project) Sandbox(ctx context.Context, r Recorder, server config.Server, extra Access) SandboxAttempt {
	attempt := SandboxAttempt{Server: server.Name}
	attempt.Err = p.trySandbox(ctx, r, server, extra, &attempt)
	return attempt
}

func (p *Project) trySandbox(ctx context.Context, r Recorder, server config.Server, extra Access, attempt *SandboxAttempt) error {
	if server.Command == "" {
		return errors.New("it has a url, and only a server that runs here can have a sandbox")
	}
	candidate := *p
	candidate.files = maps.Clone(p.files)
	candidate.edits = map[string]*yamledit.Document{}
	table, err := candidate.table(server.Name)
	if err != nil {
		return err
	}
	old := p.Policy.Servers[server.Name]
	draft, err := draftSandbox(r, server, old)
	if err != nil {
		return err
	}
	attempt.Notes = draft.notes
	addAccess(table, old.Sandbox, draft.With(extra))
	if err := candidate.compile(ctx); err != nil {
		return err
	}
	wanted := candidate.Policy.Servers[server.Name].Sandbox
	attempt.Sandbox = accessOf(wanted)
	if confinement := launch.Confine(server, wanted, r.HostFiles); confinement.Level != sandbox.Full {
		return fmt.Errorf("no sandbox can be tried: %w", confinement.Shortfall)
	}

	inside := candidate.Record(ctx, r, []config.Server{server})[0]
	attempt.Refused = inside.Refused
	attempt.Missing = inside.Missing()
	if err := p.compareWithOutside(ctx, r, server, inside); err != nil {
		attempt.Missing = attempt.Missing.With(pathsInError(inside.Err, attempt.Sandbox, r.HostFiles))
		return err
	}
	p.files = candidate.files
	p.Policy = candidate.Policy
	return nil
}

// compareWithOutside starts the server again, as its table has it now, if it did not give the recorded catalog.
// That tells what the sandbox did from a change in the server.
func (p *Project) compareWithOutside(ctx context.Context, r Recorder, server config.Server, inside Recording) error {
	if recorded := p.Catalogs[server.Name]; inside.Err == nil && recorded != nil && sameOffer(recorded, inside.Catalog) {
		return nil
	}
	outside := p.Record(ctx, r, []config.Server{server})[0]
	hasSandbox := p.Policy.Servers[server.Name].Sandbox.IsFull()
	switch {
	case inside.Err != nil && outside.Err != nil && !hasSandbox:
		return fmt.Errorf("it does not work without a sandbox either: %w", outside.Err)
	case inside.Err != nil:
		return fmt.Errorf("%w: %w", ErrFailsInside, inside.Err)
	case outside.Err != nil:
		return errors.New("its catalog is not the recorded one: run mcpgate snapshot and mcpgate diff first")
	case !sameOffer(outside.Catalog, inside.Catalog):
		return fmt.Errorf("%w: it offers something else there (%s)", ErrFailsInside, describeDrift(outside.Catalog, inside.Catalog))
	}
	return nil
}

// sameOffer reports whether two catalogs have the same names with the same definitions.
func sameOffer(known, live *Catalog) bool {
	samePin := func(a, b Entry) bool { return a.Pin == b.Pin || a.Pin == b.exactPin }
	return !slices.ContainsFunc(offeredKinds, func(kind policy.Kind) bool {
		return !maps.EqualFunc(known.entries(kind), live.entries(kind), samePin)
	})
}

// Widen adds to a server's sandbox, and writes its table. It returns all that the sandbox then gives.
func (p *Project) Widen(ctx context.Context, server string, more Access) (Access, error) {
	table, err := p.table(server)
	if err != nil {
		return Access{}, err
	}
	old := p.Policy.Servers[server]
	if old.URL != "" {
		return Access{}, fmt.Errorf("%s has a url, and only a server that runs here can have a sandbox", server)
	}
	if !old.Sandbox.IsFull() {
		return Access{}, fmt.Errorf("%s has no sandbox to widen; this gives it one: %s", server, more.Command("sandbox", server))
	}
	addAccess(table, old.Sandbox, more)
	if err := p.Commit(ctx); err != nil {
		return Access{}, err
	}
	return accessOf(p.Policy.Servers[server].Sandbox), nil
}

// addAccess stages what a table's sandbox lacks of more. It gives a sandbox to a table that has none.
func addAccess(table *yamledit.Document, old *policy.Sandbox, more Access) {
	more = more.without(accessOf(old))
	if !old.IsFull() {
		table.Set(yamledit.Block(more), "sandbox")
		return
	}
	add := func(key string, entries []string) {
		for _, entry := range entries {
			table.Append(yamledit.Text(entry), "sandbox", key)
		}
	}
	add("read", more.Read)
	add("write", more.Write)
	add("net", more.Net)
}
