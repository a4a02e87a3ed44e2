package launch

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

var (
	pythonName = lazy.Regexp(`^(python|pypy)[\d.]*t?$`)
	nodeNames  = []string{"node", "nodejs", "bun", "tsx"}
	shellNames = []string{"sh", "bash", "dash", "zsh"}

	// These take the next word, which is therefore not the script.
	nodeValueFlags   = []string{"-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file", "-C", "--conditions"}
	pythonValueFlags = []string{"-W", "-X", "--check-hash-based-pycs"}

	venvBase = lazy.Regexp(`(?m)^home *= *(/.*?)\s*$`)
)

// addNode adds a script's package, and each node_modules in which Node looks for its imports.
func (f *runtimeFinder) addNode(args []string) {
	args = skipFlags(args, nodeValueFlags, "-e", "--eval", "-p", "--print")
	if len(args) == 0 {
		return
	}
	script, isFound := f.addFile(args[0])
	if !isFound {
		script, isFound = f.addFile(args[0] + ".js")
	}
	if !isFound {
		script, isFound = f.addFile(filepath.Join(args[0], "package.json"))
	}
	if !isFound {
		return
	}
	f.addPackageOf(script, "package.json")
	for _, folder := range foldersAbove(script) {
		f.addFolder(filepath.Join(folder, "node_modules"))
		f.addFile(filepath.Join(folder, "package.json")) // it says which kind of module a file is
	}
}

// addPython adds the places from which an interpreter imports, and the script or module that it is to run.
func (f *runtimeFinder) addPython(program string, args []string) {
	root := filepath.Dir(filepath.Dir(program))
	home := lookUpEnv(f.env, "HOME")
	if base := venvBase().FindStringSubmatch(head(filepath.Join(root, "pyvenv.cfg"))); base != nil {
		f.addInstallation(filepath.Join(base[1], "python"))
		f.addSitePackages(root)
	} else if userBase := filepath.Join(home, ".local"); f.addSitePackages(userBase) { // from pip install --user
		f.variables = append(f.variables, "PYTHONUSERBASE="+userBase)
	}
	for _, folder := range filepath.SplitList(lookUpEnv(f.env, "PYTHONPATH")) {
		f.addFolder(fileutil.Resolve(f.cwd, folder))
	}

	args = skipFlags(args, pythonValueFlags, "-m", "-c")
	switch {
	case len(args) > 1 && args[0] == "-m":
		module, _, _ := strings.Cut(args[1], ".")
		if exists(f.cwd, module) || exists(f.cwd, module+".py") {
			f.addFolder(f.cwd)
		}
	case len(args) > 0:
		script, isFound := f.addFile(args[0])
		if isFound {
			f.addPackageOf(script, "pyproject.toml", "setup.py")
		}
	}
}

// addSitePackages adds the packages under a prefix, and the source folders of those that are installed as editable.
func (f *runtimeFinder) addSitePackages(prefix string) (isFound bool) {
	sites, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*", "site-packages")) // an odd prefix has none
	for _, site := range sites {
		isAdded := f.addFolder(site)
		if !isAdded {
			continue
		}
		isFound = true
		lists, _ := filepath.Glob(filepath.Join(site, "*.pth"))
		for _, list := range lists {
			for line := range strings.Lines(head(list)) {
				if filepath.IsAbs(line) {
					f.addFolder(strings.TrimSpace(line))
				}
			}
		}
	}
	return isFound
}

// addPackageOf adds the nearest folder above a script that has a manifest, or else the script's own.
// A folder of unrelated commands is no package.
func (f *runtimeFinder) addPackageOf(script string, manifests ...string) {
	for _, folder := range foldersAbove(script) {
		hasManifest := slices.ContainsFunc(manifests, func(name string) bool { return exists(folder, name) })
		if hasManifest && f.addFolder(folder) {
			return
		}
	}
	if folder := filepath.Dir(script); filepath.Base(folder) != "bin" {
		f.addFolder(folder)
	}
}

// skipFlags returns the arguments from the first operand on, or from a flag that stands in for one.
func skipFlags(args, valueFlags []string, lastFlags ...string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && !slices.Contains(lastFlags, args[0]) {
		if slices.Contains(valueFlags, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
