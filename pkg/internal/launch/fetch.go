package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

const (
	fetchTimeout = 10 * time.Minute
	lockRetry    = 100 * time.Millisecond
)

// A Package is what npx or uvx would fetch, installed for one server. It lies beside the private folders,
// where the shield hides it from the other servers, and its own server can only read it.
type Package struct {
	Folder      string `json:"folder"`
	Program     string `json:"program"`
	Interpreter string `json:"interpreter"`

	args []string
}

// A fetch installs the packages of one command line.
type fetch struct {
	pinnedRun
	server config.Server // expanded
	opts   Options
	env    map[string]string // that the server would have outside a sandbox
	folder string
}

// Fetch installs the pinned package of an npx or uvx entry that has a full sandbox, unless an earlier start did.
// For any other entry it returns nil. Many processes may call it at once: one fetches, and the others wait.
func Fetch(ctx context.Context, entry config.Server, opts Options) (*Package, error) {
	if opts.Confinement.Level != sandbox.Full {
		return nil, nil
	}
	server, err := entry.Expand(opts.Vars)
	if err != nil {
		return nil, err
	}
	run, isPinned := parsePinnedRun(server.Launch())
	if !isPinned {
		return nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it took more than %v", fetchTimeout))
	defer cancel()
	f := &fetch{pinnedRun: run, server: server, opts: opts, env: environment(server, opts.Account)}
	installed, err := f.once(ctx)
	if err != nil {
		return nil, fmt.Errorf("can't fetch %s for its sandbox: %w", strings.Join(run.packages, " and "), err)
	}
	installed.args = run.args
	return installed, nil
}

// once installs in place, since a Python environment can't be moved. The receipt, written last, marks a whole one.
func (f *fetch) once(ctx context.Context) (*Package, error) {
	if err := f.chooseFolder(); err != nil {
		return nil, err
	}
	receipt := f.folder + ".json"
	lock := flock.New(f.folder + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, fmt.Errorf("waiting for another start that fetches it: %w", err)
	}
	defer lock.Close()
	if installed := readReceipt(receipt); installed != nil {
		return installed, nil
	}

	if err := errors.Join(os.RemoveAll(receipt), os.RemoveAll(f.folder), os.Mkdir(f.folder, 0o700)); err != nil {
		return nil, err
	}
	if err := (privateFolder{path: f.folder}).prepare(f.opts.Account); err != nil {
		return nil, err
	}
	install := f.installWithNPM
	if f.runner == uvx {
		install = f.installWithUV
	}
	installed, err := install(ctx)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(f.folder))
	}
	text, err := json.Marshal(installed)
	if err != nil {
		return nil, err
	}
	return installed, fileutil.WriteFile(receipt, text, 0o600)
}

// chooseFolder names the folder after all that decides what is installed there, and for whom.
func (f *fetch) chooseFolder() error {
	runner, err := FindProgram(f.server, f.opts.Account)
	if err != nil {
		return err
	}
	runner, err = filepath.EvalSymlinks(runner)
	if err != nil {
		return err
	}
	neighbour, err := makePrivateFolder(f.opts.Vars.Dir, f.opts.Account, false)
	if err != nil {
		return err
	}
	key := fmt.Appendf(nil, "%q %q %q %q %q %q %q", f.server.Name, f.opts.Account.env(), runner, f.packages, f.flags, f.command, f.settings())
	f.folder = filepath.Join(filepath.Dir(neighbour.path), fmt.Sprintf("package-%.12x", sha256.Sum256(key)))
	return os.Remove(neighbour.path)
}

// readReceipt returns nil unless the package is there, and can still run.
func readReceipt(path string) *Package {
	var installed Package
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &installed) != nil || !exists(installed.Program) || !exists(installed.Interpreter) {
		return nil
	}
	return &installed
}

// settings returns those of the entry's variables that configure the installer. The others may be its credentials.
func (f *fetch) settings() map[string]string {
	settings := map[string]string{}
	for name, value := range f.server.Env {
		if f.runner.variables().MatchString(name) {
			settings[name] = string(value)
		}
	}
	return settings
}

// sibling finds the installer that belongs to the entry's runner.
func (f *fetch) sibling(name string) (string, error) {
	runner, err := FindProgram(f.server, f.opts.Account)
	if err != nil {
		return "", err
	}
	return lookPath(name, "", filepath.Dir(runner)+string(filepath.ListSeparator)+f.env["PATH"])
}

// query runs the installer to learn its settings. It runs no package's code, and so needs no sandbox.
func (f *fetch) query(ctx context.Context, env map[string]string, words ...string) ([]byte, error) {
	env = maps.Clone(env)
	env["HOME"] = f.env["HOME"]
	return f.runStep(ctx, Options{Vars: f.opts.Vars, Account: f.opts.Account}, env, words)
}

// confined returns the options of a step that may write the package's folder, read these paths and use these hosts' ports.
func (f *fetch) confined(read, hosts []string) Options {
	opts := f.opts
	opts.Confinement.wanted = &policy.Sandbox{Read: read, Write: []string{f.folder}, Net: hosts}
	opts.Confinement.installed = &Package{Folder: f.folder}
	return opts
}

// download runs a step in a sandbox whose network is the registries.
func (f *fetch) download(ctx context.Context, urls, read []string, env map[string]string, words ...string) error {
	registries := newRegistryPolicy(urls, f.opts.Confinement.wanted)
	opts := f.confined(read, registries.allowed.Net)
	opts.ServeNetwork = registries.serve
	_, err := f.runStep(ctx, opts, env, words)
	if refused := registries.firstRefused.Load(); err != nil && refused != nil {
		return fmt.Errorf("it was refused %s, which is not its registry; if the registry keeps files there, run mcpgate allow %s --host %[1]s: %[3]w",
			*refused, f.server.Name, err)
	}
	return err
}

// runStep runs a command with these variables in place of the entry's.
func (f *fetch) runStep(ctx context.Context, opts Options, env map[string]string, words []string) ([]byte, error) {
	step := config.Server{Name: f.server.Name, Command: words[0], Args: scalars(words[1:]), Env: map[string]config.Scalar{}}
	for name, value := range f.server.Env {
		if _, isNetworkSetting := config.NetworkEnv()[name]; name == "PATH" || isNetworkSetting && filepath.IsAbs(string(value)) {
			step.Env[name] = value
		}
	}
	for name, value := range env {
		step.Env[name] = config.Scalar(value)
	}
	p, err := startExpanded(step, step, opts)
	if err != nil {
		return nil, err
	}
	output, stderr, err := p.finish(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w: %s", filepath.Base(words[0]), words[1], err, stderr)
	}
	return output, nil
}

// inPlaceOf returns an expanded entry that runs the package's program as its runner would.
func (p *Package) inPlaceOf(server config.Server) config.Server {
	search := slices.Concat([]string{filepath.Dir(p.Program)}, filepath.SplitList(environment(server, nil)["PATH"]))
	env := map[string]config.Scalar{}
	maps.Copy(env, server.Env)
	env["PATH"] = config.Scalar(strings.Join(search, string(filepath.ListSeparator)))
	server.Command = p.Program
	server.Args = scalars(p.args)
	server.Env = env
	return server
}

func scalars(words []string) []config.Scalar {
	var converted []config.Scalar
	for _, word := range words {
		converted = append(converted, config.Scalar(word))
	}
	return converted
}
