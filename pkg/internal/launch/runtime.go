package launch

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// A runtimeFinder works out what a command must read in order to run. It looks at files, and runs nothing.
type runtimeFinder struct {
	env     []string // the command's, with the real home folder
	cwd     string
	guarded []string // no folder that holds one of these is given
	// untrusted has the folders that the server's code can write. A link or a #! line there could name any file.
	untrusted []string

	read      []string
	variables []string // that lead a runtime to its files once HOME is another folder
	depth     int
}

func newRuntimeFinder(env []string, cwd string, hostFiles, untrusted []string) *runtimeFinder {
	guarded := append([]string{os.TempDir()}, hostFiles...)
	hostHome, _ := os.UserHomeDir() // there may be none
	for _, home := range slices.Compact([]string{hostHome, lookUpEnv(env, "HOME")}) {
		for _, personal := range personalFolders {
			guarded = append(guarded, filepath.Join(home, personal))
		}
	}
	return &runtimeFinder{env: env, cwd: cwd, guarded: resolveEach(guarded), untrusted: resolveEach(untrusted)}
}

// runtimeOf returns what a command reads without its table listing it. It adds the variables that go with that.
func (c Confinement) runtimeOf(cmd *exec.Cmd, writable []string) []string {
	finder := newRuntimeFinder(cmd.Env, cmd.Dir, c.hostFiles, writable)
	if c.installed != nil && c.installed.Program != "" {
		// Its install scripts wrote the package's folder, so nothing in there is followed.
		finder.addCommand(c.installed.Interpreter, nil)
		finder.read = append(finder.read, c.installed.Folder)
	} else {
		finder.addCommand(cmd.Path, cmd.Args[1:])
	}
	for _, variable := range slices.Compact(finder.variables) {
		if name, _, _ := strings.Cut(variable, "="); lookUpEnv(cmd.Env, name) == "" {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return finder.read
}

const (
	// maxInterpreters ends a chain of scripts that name each other.
	maxInterpreters = 8
	maxHeadBytes    = 16 << 10
)

// installationParts are what a runtime needs of the folder that holds its bin. The rest may be settings with tokens.
var installationParts = []string{"bin", "lib", "lib64", "libexec", "share", "include", "ssl", "conf", "pyvenv.cfg"}

// Folders that hold the files of many programs, or of a person. None is ever given whole.
var (
	commonFolders   = []string{"/home", "/home/*", "/root", "/tmp", "/var", "/var/lib", "/var/tmp", "/run", "/srv", "/opt", "/mnt", "/media"}
	personalFolders = []string{".", ".local/share", ".config", ".cache", "Desktop", "Documents", "Downloads"}
)

// addCommand adds a program, its installation, its interpreter, and the script or module that its arguments name.
func (f *runtimeFinder) addCommand(program string, args []string) {
	target, isFound := f.follow(program)
	if !isFound || f.depth == maxInterpreters {
		return
	}
	f.depth++
	defer func() { f.depth-- }()

	f.read = append(f.read, target)
	f.addInstallation(program)
	if target != program {
		f.addInstallation(target)
	}
	if interpreter := interpreterOf(target); len(interpreter) > 0 {
		f.addNamedCommand(slices.Concat(interpreter, []string{target}))
	}
	switch name := filepath.Base(program); {
	case name == "env":
		f.addNamedCommand(withoutEnvOptions(args))
	case pythonName().MatchString(name):
		f.addPython(program, args)
	case slices.Contains(nodeNames, name):
		f.addNode(args)
	case slices.Contains(shellNames, name) && len(args) > 0:
		f.addFile(args[0])
	}
}

func (f *runtimeFinder) addNamedCommand(words []string) {
	if len(words) == 0 {
		return
	}
	if program, err := lookPath(words[0], f.cwd, lookUpEnv(f.env, "PATH")); err == nil {
		f.addCommand(program, words[1:])
	}
}

func withoutEnvOptions(args []string) []string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
		args = args[1:]
	}
	return args
}

// addInstallation adds what surrounds a program that is in a bin folder, or that a version manager stands in for.
func (f *runtimeFinder) addInstallation(program string) {
	folder := filepath.Dir(program)
	root := filepath.Dir(folder)
	switch {
	case f.isTooWide(root):
	case filepath.Base(folder) == "shims" && exists(root, "versions"): // pyenv, nodenv and rbenv
		f.addFolder(root)
	case filepath.Base(folder) != "bin":
	case exists(folder, "volta-shim"):
		f.addFolder(root)
		f.variables = append(f.variables, "VOLTA_HOME="+root)
	case exists(root, "lib") || exists(root, "pyvenv.cfg"):
		for _, part := range installationParts {
			f.addFolder(filepath.Join(root, part))
		}
	}
}

// addFile adds a regular file, and returns where it really is.
func (f *runtimeFinder) addFile(path string) (string, bool) {
	target, isFound := f.follow(fileutil.Resolve(f.cwd, path))
	if info, err := os.Stat(target); !isFound || err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	f.read = append(f.read, target)
	return target, true
}

// addFolder adds a folder or a file, unless it is missing or too wide.
func (f *runtimeFinder) addFolder(path string) bool {
	target, isFound := f.follow(path)
	if !isFound || f.isTooWide(target) {
		return false
	}
	f.read = append(f.read, target)
	return true
}

// follow returns where a path really is, unless it is missing or the server's code could have redirected it.
func (f *runtimeFinder) follow(path string) (string, bool) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || f.passesUntrusted(path) {
		return "", false
	}
	return target, true
}

// passesUntrusted reports whether the way to a path, with each of its links, enters an untrusted folder.
func (f *runtimeFinder) passesUntrusted(path string) bool {
	target, way := sandbox.Resolve(path)
	return slices.ContainsFunc(append(way, target), func(step string) bool {
		return slices.ContainsFunc(f.untrusted, func(folder string) bool { return fileutil.ContainsResolved(folder, step) })
	})
}

// isTooWide reports whether a folder is or holds a home folder, one that many programs share, or a file of the host's.
func (f *runtimeFinder) isTooWide(folder string) bool {
	folder = fileutil.RealPath(folder)
	return matchesAny(commonFolders, folder) || slices.ContainsFunc(f.guarded, func(path string) bool { return fileutil.ContainsResolved(folder, path) })
}

func resolveEach(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		resolved = append(resolved, fileutil.RealPath(path))
	}
	return resolved
}

// pip and uv start a script with these two lines where the interpreter's path is too long for a #! line, or has a space.
var shellTrampoline = lazy.Regexp(`^#!/bin/sh\n'''exec' (?:"(/[^"]+)"|'(/[^']+)'|(/\S+))`)

// interpreterOf returns the words of a script's #! line, or nothing for another kind of program.
func interpreterOf(program string) []string {
	text := head(program)
	if found := shellTrampoline().FindStringSubmatch(text); found != nil {
		return []string{found[1] + found[2] + found[3]}
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	if words, isScript := strings.CutPrefix(firstLine, "#!"); isScript {
		return strings.Fields(words)
	}
	return nil
}

// head returns the start of a regular file, or "".
func head(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxHeadBytes)) // what was read will do
	return string(text)
}

// foldersAbove lists those that hold a path, the nearest first.
func foldersAbove(path string) []string {
	var folders []string
	for filepath.Dir(path) != path {
		path = filepath.Dir(path)
		folders = append(folders, path)
	}
	return folders
}

// exists takes a path whole, or in parts.
func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}
