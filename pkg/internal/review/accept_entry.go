package review

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// acceptRemote stages what a host without mcp.json needs to reach a remote server: its type, headers and oauth.
// They hold references to variables, and never a credential.
func acceptRemote(table *yamledit.Document, old *policy.Table, entry config.Server, masker credential.Masker, done *Acceptance) {
	entry = entry.WithoutSecrets(func(name, value string) bool { return maySpellSecret(masker, name, value) })
	if entry.URL == "" {
		entry = config.Server{}
	}
	if entry.Type == config.HTTP && old.Type == "" {
		entry.Type = "" // a host tries HTTP first anyway
	}
	remove := func(key string) {
		if table.Has(key) {
			table.Delete(key)
			done.Warnings = append(done.Warnings, "its table's "+key+" was removed, since mcp.json has none")
		}
	}
	if entry.Type == "" {
		remove("type")
	} else if entry.Type != old.Type {
		table.Set(yamledit.Text(entry.Type), "type")
		done.Values = append(done.Values, "type="+entry.Type)
	}
	if len(entry.Headers) == 0 {
		remove("headers")
	} else if !maps.Equal(entry.Headers, old.Headers) {
		table.Set(yamledit.Block(entry.Headers), "headers")
		done.Values = append(done.Values, "headers="+string(wire.JSON(entry.Headers)))
	}
	if entry.OAuth == nil {
		remove("oauth")
	} else if oauth := string(wire.JSON(entry.OAuth)); oauth != string(wire.JSON(old.OAuth)) {
		table.Set(yamledit.Value(entry.OAuth), "oauth")
		done.Values = append(done.Values, "oauth="+oauth)
	}
}

// checkCredentials finds those in a table's headers, which would go to git and to every host.
// The table's schema keeps one out of oauth.
func (p *Project) checkCredentials() (failures []Failure) {
	for _, server := range slices.Sorted(maps.Keys(p.Policy.Servers)) {
		entry := p.Policy.Servers[server].Entry(server)
		clean := entry.WithoutSecrets(func(name, value string) bool { return maySpellSecret(credential.Masker{}, name, value) })
		for _, name := range slices.Sorted(maps.Keys(entry.Headers)) {
			if entry.Headers[name] != clean.Headers[name] {
				failures = append(failures, Failure{
					Place:   p.Policy.Locate("servers", server, "headers", name),
					Message: fmt.Sprintf("%s: headers.%s spells out a credential: revoke it, write ${NAME} in its place, and put the new one in .env", server, name),
				})
			}
		}
	}
	return failures
}

// maySpellSecret reports whether a named value could hold a credential outside its references to variables.
func maySpellSecret(masker credential.Masker, name, value string) bool {
	spelled := config.Reference.ReplaceAllString(value, "")
	isFlagged := spelled == value && len(credential.Scan(name, value)) > 0
	return isFlagged || masker.ExceptWords().Find(spelled) != nil
}

// PinEnv stages, before [Project.Accept], each value of a server's variables that spells out no secret.
// An enrolled host then needs only the secrets.
func (p *Project) PinEnv(list *config.ServerList, server string) error {
	catalog, err := p.catalog(server)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(list.Servers, func(s config.Server) bool { return s.Name == server })
	if at < 0 {
		return fmt.Errorf("--pin-env takes the values from mcp.json, which has no server %s", server)
	}
	masker := credential.NewMasker(list.Secrets())
	values := list.Servers[at].PinnableEnv()
	maps.DeleteFunc(values, func(name, value string) bool {
		return !slices.Contains(catalog.Env, name) || value == policy.AnyValue || maySpellSecret(masker, name, value)
	})
	if old := p.Policy.Servers[server]; old != nil && old.Env.Pinned != nil {
		table, err := p.table(server)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			table.Set(quoted(values[name]), "env", name) // Accept would leave an open one open
		}
	}
	catalog.EnvValues = maps.Collect(maps.All(catalog.EnvValues))
	maps.Copy(catalog.EnvValues, values)
	p.files["catalogs/"+server+"/data.json"] = catalog.encode()
	return nil
}

// AcceptEntry adds, after [Project.Accept], what only the server list knows. It does nothing if the list lacks the recorded server.
func (p *Project) AcceptEntry(list *config.ServerList, done *Acceptance) error {
	at := slices.IndexFunc(list.Servers, func(s config.Server) bool { return s.Name == done.Server })
	if at < 0 || (list.Servers[at].URL == "") != (p.Catalogs[done.Server].URL == "") {
		return nil
	}
	table, old, err := p.tableOrNew(done.Server)
	if err != nil {
		return err
	}
	acceptRemote(table, old, list.Servers[at], credential.NewMasker(list.Secrets()), done)
	return nil
}

// EntryNotes names the servers that a host with servers_from: bundle would not start.
func (p *Project) EntryNotes() (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Policy.Servers)) {
		if fault := p.Policy.Servers[name].Entry(name).Fault; fault != nil {
			notes = append(notes, fmt.Sprintf("with servers_from: bundle, mcpgate will not start %s: %v", name, fault))
		}
	}
	return notes
}
