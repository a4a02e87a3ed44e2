package launch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// uvDefaultIndex is the index that uv uses unless it is told otherwise, and the host of that index's files.
var uvDefaultIndex = []string{"https://pypi.org", "https://files.pythonhosted.org"}

var (
	urlInText   = lazy.Regexp(`https?://[^\s"',]+`)
	tomlComment = lazy.Regexp(`(?m)(^|\s)#.*$`)
	// indexCredential matches a URL with a user, or a variable that gives an index one.
	indexCredential = lazy.Regexp(`://[^/\s]*@|UV_\w+_(USERNAME|PASSWORD|TOKEN)=`)
)

// installWithUV makes the package an environment on a Python that the machine has.
func (f *fetch) installWithUV(ctx context.Context) (*Package, error) {
	uv, err := f.sibling("uv")
	if err != nil {
		return nil, err
	}
	env := f.settings()
	find := []string{uv, "python", "find", "--no-project", "--no-cache", "--system"}
	if wanted := cmp.Or(f.option("-p", "--python"), env["UV_PYTHON"]); wanted != "" {
		find = append(find, wanted)
	}
	printed, err := f.query(ctx, env, find...)
	if err != nil {
		return nil, fmt.Errorf("it needs a Python, which uv python install provides: %w", err)
	}
	python, err := filepath.EvalSymlinks(strings.TrimSpace(string(printed)))
	if err != nil {
		return nil, err
	}

	env["XDG_CONFIG_HOME"] = cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(f.env["HOME"], ".config"))
	read, settings := f.uvSettings(env)
	finder := newRuntimeFinder(nil, "", f.opts.Confinement.hostFiles, nil)
	finder.addCommand(python, nil)
	maps.Copy(env, map[string]string{
		"UV_TOOL_DIR": filepath.Join(f.folder, "tools"), "UV_TOOL_BIN_DIR": filepath.Join(f.folder, "bin"),
		"UV_CACHE_DIR": "uv-cache", "UV_LINK_MODE": "copy", "UV_PYTHON_DOWNLOADS": "never",
	})
	install := []string{uv, "tool", "install", "--quiet", "--compile-bytecode", "--python=" + python}
	for _, word := range f.flags {
		if flag, _, _ := strings.Cut(word, "="); flag != "-p" && flag != "--python" {
			install = append(install, word)
		}
	}
	if indexCredential().MatchString(settings) {
		env["UV_NO_BUILD"] = "1" // building from source runs the package's code, which could read the credential
	}
	indexes := slices.Concat(uvDefaultIndex, urlInText().FindAllString(settings, -1))
	if err := f.download(ctx, indexes, slices.Concat(read, finder.read), env, append(install, f.packages[0])...); err != nil {
		return nil, err
	}

	command := cmp.Or(f.command, f.name())
	programs, _ := filepath.Glob(filepath.Join(f.folder, "tools", "*", "bin", command)) // an odd name matches nothing
	if len(programs) != 1 {
		return nil, fmt.Errorf("it has no command %q: write uvx --from PACKAGE COMMAND", command)
	}
	return &Package{Folder: f.folder, Program: programs[0], Interpreter: python}, nil
}

// uvSettings returns the files that uv is told to read, and the text of all its settings.
// uv has no command that prints them.
func (f *fetch) uvSettings(env map[string]string) (files []string, settings string) {
	lines := slices.Clone(f.flags)
	for name, value := range env {
		lines = append(lines, name+"="+value)
	}
	configs := []string{"/etc/uv/uv.toml", filepath.Join(env["XDG_CONFIG_HOME"], "uv", "uv.toml"), env["UV_CONFIG_FILE"], f.option("--config-file")}
	for _, config := range configs {
		if filepath.IsAbs(config) {
			files = append(files, config)
			lines = append(lines, tomlComment().ReplaceAllString(head(config), ""))
		}
	}
	for _, word := range f.flags {
		if _, value, _ := strings.Cut(word, "="); filepath.IsAbs(value) {
			files = append(files, value)
		}
	}
	return files, strings.Join(lines, "\n")
}
