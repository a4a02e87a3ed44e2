package launch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// npmSettings are as `npm config list --json` prints them. It leaves the tokens out.
type npmSettings map[string]any

func (s npmSettings) text(name string) string {
	text, _ := s[name].(string)
	return text
}

func (s npmSettings) registries() []string {
	var urls []string
	for name := range s {
		if name == "registry" || strings.HasSuffix(name, ":registry") {
			urls = append(urls, s.text(name))
		}
	}
	return urls
}

// installWithNPM takes two steps, so that a package's install scripts never see the registry's token.
func (f *fetch) installWithNPM(ctx context.Context) (*Package, error) {
	if cwd := f.server.Cwd; cwd != "" && cwd != f.env["HOME"] && exists(cwd, ".npmrc") && f.option("--userconfig") == "" {
		// To pass over it could fetch a public package that has the name of a private one.
		return nil, fmt.Errorf("the .npmrc in its cwd is not read: put --userconfig=%s before the package in mcp.json", filepath.Join(cwd, ".npmrc"))
	}
	npm, err := f.sibling("npm")
	if err != nil {
		return nil, err
	}
	node, err := lookPath("node", "", f.env["PATH"])
	if err != nil {
		return nil, err
	}
	common := []string{"--prefix=" + f.folder, "--no-update-notifier", "--no-audit", "--no-fund", "--loglevel=error", "--logs-max=0"}
	env := f.settings()
	printed, err := f.query(ctx, env, slices.Concat([]string{npm, "config", "list", "--json", "--logs-max=0", "--no-update-notifier"}, f.flags)...)
	if err != nil {
		return nil, err
	}
	var settings npmSettings
	if err := json.Unmarshal(printed, &settings); err != nil {
		return nil, fmt.Errorf("reading npm's settings: %w", err)
	}

	var files, fileFlags []string
	for _, name := range []string{"userconfig", "globalconfig", "cafile"} {
		if file := settings.text(name); filepath.IsAbs(file) {
			files = append(files, file)
			fileFlags = append(fileFlags, "--"+name+"="+file)
		}
	}
	npmrc := head(settings.text("userconfig"))
	for name, value := range f.server.Env {
		if strings.Contains(npmrc, "${"+name+"}") {
			env[name] = string(value)
		}
	}
	// The cache goes with the step's private folder, and the host is the one that uses the proxy.
	own := []string{"--ignore-scripts", "--cache=npm-cache", "--noproxy=" + strings.Join(hostNames(settings.registries()), ","), "--fetch-retries=1"}
	err = f.download(ctx, settings.registries(), files, env, slices.Concat([]string{npm, "install"}, f.flags, fileFlags, common, own, f.packages)...)
	if err != nil {
		return nil, err
	}
	command, err := f.npmCommand()
	if err != nil {
		return nil, err
	}

	if settings["ignore-scripts"] != true {
		build := slices.Concat([]string{npm, "rebuild"}, common)
		if headers := settings.text("nodedir"); headers != "" {
			build = append(build, "--nodedir="+headers)
		}
		if _, err := f.runStep(ctx, f.confined(nil, f.opts.Confinement.wanted.Net), nil, build); err != nil {
			return nil, fmt.Errorf("an install script failed; it can reach only the hosts in the sandbox's net: %w", err)
		}
	}
	program := filepath.Join(f.folder, "node_modules", ".bin", command)
	if !exists(program) {
		return nil, fmt.Errorf("it has no command %q", command)
	}
	return &Package{Folder: f.folder, Program: program, Interpreter: node}, nil
}

// npmCommand chooses as npx does: the package's only program, or else the one that has its name.
func (f *fetch) npmCommand() (string, error) {
	if f.command != "" {
		return f.command, nil
	}
	text, err := os.ReadFile(filepath.Join(f.folder, "node_modules", f.name(), "package.json"))
	if err != nil {
		return "", err
	}
	var manifest struct {
		Bin map[string]string `json:"bin"`
	}
	own := path.Base(f.name())
	if json.Unmarshal(text, &manifest) != nil || manifest.Bin[own] != "" {
		return own, nil //nolint:nilerr // a bin that is one string has the package's name
	}
	if programs := slices.Compact(slices.Sorted(maps.Values(manifest.Bin))); len(programs) != 1 {
		return "", errors.New("it has no command, or several: write npx --package PACKAGE COMMAND")
	}
	return path.Base(slices.Min(slices.Collect(maps.Keys(manifest.Bin)))), nil
}
