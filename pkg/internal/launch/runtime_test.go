//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// makeHome writes executable files under a new home folder. In their text ~ is that folder, and "-> " makes a link.
func makeHome(t *testing.T, files map[string]string) string {
	t.Helper()
	home := fileutil.RealPath(t.TempDir())
	for name, text := range files {
		path := filepath.Join(home, name)
		text = strings.ReplaceAll(text, "~", home)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(text), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestACommandGetsItsRuntimeAndNoMore(t *testing.T) {
	t.Parallel()
	home := makeHome(t, map[string]string{
		".ssh/key": "", "package.json": "", "lib/notes": "", "loose.js": "", "bin/tool": "", "bin/other": "", "bin/loop": "#!~/bin/loop",
		".cargo/bin/tool": "", ".cargo/credentials.toml": "",

		".nvm/v22/bin/node": "", ".nvm/v22/etc/npmrc": "", ".nvm/v22/lib/node_modules/s/cli.js": "#!/usr/bin/env -S node --no-warnings\r\n",
		".nvm/v22/bin/s": "-> ../lib/node_modules/s/cli.js", ".local/state/fnm/1": "-> ~/.nvm/v22",
		".volta/bin/volta-shim": "", ".volta/bin/node": "-> volta-shim", ".volta/tools/node": "",
		".pyenv/shims/python": "#!/bin/sh", ".pyenv/versions/3/bin/python": "",
		"conda/bin/python3": "", "conda/lib/os.py": "", "conda/.condarc": "",
		".local/lib/python3/site-packages/m.py": "", ".local/bin/user": "#!~/conda/bin/python3", ".local/share/keyring": "",

		".local/share/uv/3/bin/python3": "", ".local/share/uv/3/lib/os.py": "",
		"venv/pyvenv.cfg": "home = ~/.local/share/uv/3/bin\n", "venv/bin/python": "", "venv/lib/python3/site-packages/e.pth": "~/editable\n~\n",
		"venv/bin/long": "#!/bin/sh\n'''exec' '~/venv/bin/python' \"$0\"", "editable/e.py": "",

		"repo/node_modules/d/index.js": "", "repo/secret": "", "repo/s/package.json": "", "repo/s/dist/main.js": "", "repo/s/data": "",
		"py/pyproject.toml": "", "py/src/main.py": "", "Downloads/s.py": "", "Downloads/tax": "",
		"host/mcp.json": "", "host/package.json": "", "host/s.js": "", "host/node_modules/d/index.js": "",
		"out/s.js": "-> ~/.ssh/key", "relay.js": "-> out/s.js", "out/tool": "#!~/bin/other",
	})
	for _, c := range []struct{ command, gets, lacks, variable string }{
		{command: "~/bin/tool", gets: "bin/tool", lacks: "bin/other lib/notes"},
		{command: "~/bin/loop", gets: "bin/loop"},
		{command: "~/.cargo/bin/tool", gets: ".cargo/bin/tool", lacks: ".cargo/credentials.toml"},
		{command: "~/.nvm/v22/bin/s", gets: ".nvm/v22/bin/node .nvm/v22/lib/node_modules/s/cli.js", lacks: ".nvm/v22/etc/npmrc"},
		{command: "~/.local/state/fnm/1/bin/node", gets: ".nvm/v22/lib/node_modules", lacks: ".local/share/keyring"},
		{command: "~/.volta/bin/node", gets: ".volta/tools/node", variable: "VOLTA_HOME=~/.volta"},
		{command: "~/.pyenv/shims/python", gets: ".pyenv/versions/3/bin/python"},
		{
			command: "~/.local/bin/user", gets: "conda/lib/os.py .local/lib/python3/site-packages/m.py",
			lacks: "conda/.condarc .local/share/keyring", variable: "PYTHONUSERBASE=~/.local",
		},
		{command: "~/venv/bin/long", gets: ".local/share/uv/3/lib/os.py editable/e.py", lacks: ".local/share/keyring .local/lib/python3"},
		{command: "~/venv/bin/python -u -m src.main", gets: "py/src/main.py"},
		{command: "~/venv/bin/python -m installed", lacks: "py/src/main.py"},
		{command: "~/venv/bin/python -X dev src/main.py", gets: "py/pyproject.toml"},
		{command: "~/venv/bin/python ~/Downloads/s.py", gets: "Downloads/s.py", lacks: "Downloads/tax"},
		{command: "/usr/bin/env A=b node -r x ~/repo/s/dist/main.js ~/.ssh/key", gets: "repo/s/data repo/node_modules/d", lacks: "repo/secret"},
		{command: "~/.nvm/v22/bin/node ~/loose.js", gets: "loose.js"},
		{command: "~/.nvm/v22/bin/node ~/host/s.js", gets: "host/s.js host/package.json host/node_modules/d"},
		{command: "~/.nvm/v22/bin/node ~/out/s.js"},
		{command: "~/.nvm/v22/bin/node ~/relay.js"},
		{command: "~/out/tool", lacks: "bin/other"},
	} {
		t.Run(c.command, func(t *testing.T) {
			t.Parallel()
			inHome := strings.NewReplacer("~", home).Replace
			env := []string{"HOME=" + home, inHome("PATH=~/.nvm/v22/bin")}
			finder := newRuntimeFinder(env, inHome("~/py"), []string{inHome("~/host/mcp.json")}, []string{inHome("~/out")})
			words := strings.Fields(inHome(c.command))
			finder.addCommand(words[0], words[1:])

			isGiven := func(name string) bool {
				return slices.ContainsFunc(finder.read, func(path string) bool { return fileutil.ContainsResolved(path, filepath.Join(home, name)) })
			}
			for name := range strings.FieldsSeq(c.gets) {
				if !isGiven(name) {
					t.Errorf("it lacks %s: %q", name, finder.read)
				}
			}
			for name := range strings.FieldsSeq(c.lacks + " .ssh/key host/mcp.json") {
				if isGiven(name) {
					t.Errorf("it gets %s: %q", name, finder.read)
				}
			}
			if c.variable != "" && !slices.Contains(finder.variables, inHome(c.variable)) {
				t.Errorf("its variables are %q", finder.variables)
			}
		})
	}
}

// The way enters the untrusted folder, though the link's text no longer shows that once it is cleaned.
func TestAPathIsNotFollowedThroughAnUntrustedFolderThatItLeavesAgain(t *testing.T) {
	t.Parallel()
	home := makeHome(t, map[string]string{
		"bin/tool": "-> ~/writable/hop/../../key", "writable/hop": "-> ~/private/a/b", "private/a/b/file": "", "private/key": "",
	})
	finder := newRuntimeFinder(nil, home, nil, []string{filepath.Join(home, "writable")})
	if target, isFound := finder.follow(filepath.Join(home, "bin/tool")); isFound {
		t.Errorf("it was followed to %s", target)
	}
}
