package review

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

//go:embed scaffold
var scaffold embed.FS

// Schemas are the JSON Schemas that editors and opa check use, by name.
var Schemas = map[string]jsontext.Value{"table": policy.TableSchema, "settings": config.SettingsSchema, "input": policy.InputSchema}

// InitOptions say what [Init] starts from.
type InitOptions struct {
	Settings *config.Settings // the defaults, with any flags
	Servers  []config.Server  // from a client's file; nil to use the mcp.json that is there
	By       string
	Recorder Recorder

	Variables map[string]string        // what Servers refer to, for .env
	Timeouts  map[string]time.Duration // for the tables, by server
}

// Init makes a project in which each server that answers is admitted and every tool is denied.
// It writes nothing over what is there.
func Init(ctx context.Context, opts InitOptions) ([]Recording, error) {
	settings := opts.Settings
	if err := checkNothingToOverwrite(opts); err != nil {
		return nil, err
	}
	files := policy.Library()
	files[policy.ManifestFile] = []byte("{}\n")
	files["rules/rules.rego"] = template("rules.rego")
	p, err := Load(ctx, settings.Policy.Source, files)
	if err != nil {
		return nil, err
	}
	p.saved = nil

	list, secrets, err := serverList(opts)
	if err != nil {
		return nil, err
	}
	for _, warning := range list.PossibleSecrets() {
		opts.Recorder.Say("warning: " + warning)
	}
	recorder := opts.Recorder
	recorder.Vars = list.Vars
	recorder.Masker = credential.NewMasker(list.Secrets())
	recorder.Say = func(line string) { opts.Recorder.Say(recorder.Masker.Text(line)) }
	recordings, err := p.admitAll(ctx, opts, recorder, list)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := p.addPersona(policy.UserOf(settings)); err != nil {
		return nil, err
	}
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	// .gitignore comes first, so that no secret is ever in a file that git would take.
	if err := ignore(settings.Dir(), ".env", ".mcpgate/", "*.key", "bundle.tar.gz", "*"+config.BackupSuffix+"*"); err != nil {
		return nil, err
	}
	envErr := config.AppendEnv(config.EnvFile(list.File), secrets)
	scaffoldErr := writeScaffold(opts, list)
	policyErr := p.write()
	return recordings, errors.Join(envErr, scaffoldErr, policyErr)
}

// checkNothingToOverwrite fails if init would have to replace a file.
func checkNothingToOverwrite(opts InitOptions) error {
	wanted := []string{opts.Settings.File, opts.Settings.Policy.Source}
	if opts.Servers != nil {
		wanted = append(wanted, opts.Settings.ServersFile)
	}
	for _, path := range wanted {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is there already, and init overwrites nothing: run it in an empty folder; "+
				"to add a server to a project, put it in mcp.json and run mcpgate snapshot", path)
		}
	}
	return nil
}

// serverList also returns the secrets that it took out of imported entries.
func serverList(opts InitOptions) (*config.ServerList, map[string]string, error) {
	file := opts.Settings.ServersFile
	if _, err := os.Stat(file); err == nil {
		list, err := config.LoadServers(file)
		if err == nil && len(list.ExtractSecrets(false)) > 0 {
			opts.Recorder.Say("warning: mcp.json spells out credentials: before you commit it, move them to .env and write ${NAME}")
		}
		return list, nil, err
	}
	vars, err := config.LoadVars(file)
	if err != nil {
		return nil, nil, err
	}
	vars.DotEnv = maps.Collect(maps.All(vars.DotEnv))
	maps.Copy(vars.DotEnv, opts.Variables)
	list := &config.ServerList{File: file, Servers: slices.Clone(opts.Servers), Vars: vars}
	secrets := list.ExtractSecrets(true)
	maps.Copy(secrets, opts.Variables)
	return list, secrets, nil
}

func (p *Project) admitAll(ctx context.Context, opts InitOptions, recorder Recorder, list *config.ServerList) (recordings []Recording, err error) {
	if slices.ContainsFunc(list.Enabled(), func(s config.Server) bool { return s.Command != "" }) && recorder.Account.IsRoot() && !recorder.AllowRoot {
		return nil, errors.New("the servers would run as root: pass --run-as with an unprivileged account, or --allow-root")
	}
	var ready []config.Server
	for i := range list.Servers {
		server := &list.Servers[i]
		if server.Disabled {
			continue
		}
		if opts.Servers == nil {
			err = p.checkExact(ctx, server.Name, server.Launch()) // the file is the user's, and stays as it is
		} else {
			err = p.pinLaunch(ctx, recorder, server)
		}
		if err != nil {
			recordings = append(recordings, Recording{Server: server.Name, Err: errors.New(recorder.Masker.Text(err.Error()))})
		} else {
			ready = append(ready, *server)
		}
	}
	for i, recording := range p.Record(ctx, recorder, ready) {
		if recording.Err == nil && slices.Contains(recording.Catalog.Launch, "*") {
			// The * in place of a credential may leave the package, or a bridge's URL, open.
			recording.Err = p.checkExact(ctx, recording.Server, recording.Catalog.Launch)
		}
		if recording.Err == nil {
			p.Store(recording)
			done, err := p.Accept(ctx, recording.Server, opts.By, recorder.AllowRoot)
			if err != nil {
				return nil, err
			}
			if err := p.AcceptEntry(list, done); err != nil {
				return nil, err
			}
			if err := p.setTimeout(recording.Server, opts.Timeouts[recording.Server]); err != nil {
				return nil, err
			}
			for _, warning := range done.Warnings {
				recorder.Say("warning: " + recording.Server + ": " + warning)
			}
			if ready[i].Reaches(list.Vars, opts.Settings.HostFiles()) {
				recorder.Say(fmt.Sprintf("warning: %s is given a folder that holds this project, so mcpgate will not start it: "+
					"move the project, narrow the folder, or set allow_host_files: true in its table", recording.Server))
			}
		} else {
			recording.Err = errors.New(recorder.Masker.Text(recording.Err.Error()))
		}
		recordings = append(recordings, recording)
	}
	slices.SortFunc(recordings, func(a, b Recording) int { return strings.Compare(a.Server, b.Server) })
	return recordings, nil
}

// setTimeout stages a limit for all of a server's calls, unless it is 0.
func (p *Project) setTimeout(server string, timeout time.Duration) error {
	if timeout == 0 {
		return nil
	}
	table, err := p.document("servers/"+server, "")
	if err != nil {
		return err
	}
	table.Set(yamledit.Text(timeout.String()), "timeout")
	return nil
}

func template(name string) []byte {
	text, err := scaffold.ReadFile("scaffold/" + name + ".txt")
	if err != nil {
		panic(err) // it is embedded
	}
	return text
}

func writeScaffold(opts InitOptions, list *config.ServerList) error {
	settings := string(template("mcpgate.yaml"))
	if opts.Settings.RunAs != "" {
		settings = strings.Replace(settings, "# run_as: nobody", "run_as: "+string(wire.JSON(opts.Settings.RunAs)), 1)
	}
	entries := map[string]config.Server{}
	for _, server := range list.Servers {
		entries[server.Name] = server
	}
	servers, err := json.Marshal(map[string]map[string]config.Server{"mcpServers": entries}, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	files := map[string][]byte{opts.Settings.File: []byte(settings), list.File: append(servers, '\n')}
	for name, schema := range Schemas {
		files[filepath.Join(opts.Settings.Dir(), "schemas", name+".json")] = schema
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if _, statErr := os.Lstat(path); statErr != nil {
			err = errors.Join(err, fileutil.WriteFile(path, files[path], 0o644))
		}
	}
	return err
}

// ignore adds to .gitignore the patterns that it lacks.
func ignore(dir string, patterns ...string) error {
	path := filepath.Join(dir, ".gitignore")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(text, '\n')
	}
	for _, pattern := range patterns {
		if !slices.Contains(strings.Fields(string(text)), pattern) {
			text = append(text, pattern+"\n"...)
		}
	}
	return fileutil.WriteFile(path, text, 0o644)
}
