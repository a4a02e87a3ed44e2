package launch

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
)

// A Confinement is the sandbox that a server gets on this machine.
type Confinement struct {
	Level sandbox.Level
	// Shortfall says why Level is less than the table asks for, or is nil.
	Shortfall error

	wanted    *policy.Sandbox // nil for the shield
	hostFiles []string
	installed *Package // that the command runs or installs, or nil
}

// Confine works out what can be enforced for an entry, given its table's sandbox, which may be nil.
func Confine(entry config.Server, wanted *policy.Sandbox, hostFiles []string) Confinement {
	c := Confinement{Level: sandbox.None, wanted: wanted, hostFiles: hostFiles}
	if entry.Command == "" || wanted != nil && wanted.Lifted {
		return c
	}
	if StartsContainer(entry.Launch()) {
		c.Shortfall = errors.New("it runs in a container, which is outside the sandbox")
		return c
	}
	machine := sandbox.Machine()
	if wanted.IsFull() {
		c.Shortfall = sandbox.Spec{Level: sandbox.Full, Ports: wanted.Ports()}.Check(machine)
		if c.Shortfall == nil {
			c.Level = sandbox.Full
			return c
		}
	}
	noShield := sandbox.Spec{Level: sandbox.Shield}.Check(machine)
	if noShield == nil {
		c.Level = sandbox.Shield
	}
	c.Shortfall = cmp.Or(c.Shortfall, noShield)
	return c
}

// ProbeMachine finds out what this machine can enforce, if an entry needs that, so that [Confine] need not wait for it later.
func ProbeMachine(entries []config.Server) {
	if slices.ContainsFunc(entries, func(entry config.Server) bool { return entry.Command != "" }) {
		sandbox.Machine()
	}
}

// Refusal says why the server must not start: its table insists on a sandbox that it would not get. Otherwise it is nil.
func (c Confinement) Refusal() *policy.Refusal {
	if !c.wanted.IsFull() || c.wanted.Optional || c.Level == sandbox.Full {
		return nil
	}
	return policy.Refuse(policy.SandboxUnavailable, "%v", c.Shortfall)
}

// MissingPaths returns the listed paths that a full sandbox would leave out because they do not exist.
func (c Confinement) MissingPaths(server config.Server, account *Account) []string {
	if c.Level != sandbox.Full {
		return nil
	}
	listed := expandHome(slices.Concat(c.wanted.Read, c.wanted.Write), environment(server, account)["HOME"])
	return slices.DeleteFunc(listed, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

var containerEngine = lazy.Regexp(`(?:^|[\s/;&|"'])(?:docker|podman|nerdctl)(?:-compose)?(?:\s.*)?\s(?:run|exec|start|up)(?:\s|$)`)

// StartsContainer reports whether a launch runs its server in a container, also behind env, sudo or a shell.
func StartsContainer(launch []string) bool {
	return containerEngine().MatchString(strings.Join(launch, " "))
}

// spec says what a command may reach. For a full sandbox it also points the command's environment at the private folder.
func (c Confinement) spec(cmd *exec.Cmd, entry config.Server, vars config.Vars, private privateFolder) sandbox.Spec {
	home := lookUpEnv(cmd.Env, "HOME")
	spec := sandbox.Spec{Level: c.Level, Keep: []string{private.path}}
	if c.installed != nil {
		spec.Keep = append(spec.Keep, c.installed.Folder)
	}
	if c.Level == sandbox.Full {
		spec.Write = append([]string{private.path}, expandHome(c.wanted.Write, home)...)
		spec.Read = slices.Concat(c.runtimeOf(cmd, spec.Write), expandHome(c.wanted.Read, home), certificateFiles(cmd.Env))
		spec.Ports = c.wanted.Ports()
		cmd.Env = closedEnvironment(cmd.Env, entry, private)
	}

	given := slices.Concat(entry.GivenPaths(vars), spec.Read, spec.Write)
	needed := []string{cmd.Path, home, os.TempDir(), private.path}
	spec.Hide = append(shielded(c.hostFiles, given, needed), filepath.Dir(private.path))
	if program, err := os.Executable(); err == nil {
		spec.Protect = []string{program}
	}
	return spec
}

func lookUpEnv(env []string, name string) string {
	for _, variable := range env {
		if value, isIt := strings.CutPrefix(variable, name+"="); isIt {
			return value
		}
	}
	return ""
}

// expandHome takes ~ for the home folder of the account that the server runs as.
func expandHome(paths []string, home string) []string {
	var expanded []string
	for _, path := range paths {
		rest, isInHome := strings.CutPrefix(path, "~")
		if !isInHome {
			expanded = append(expanded, path)
		} else if home != "" {
			expanded = append(expanded, filepath.Join(home, rest))
		}
	}
	return expanded
}

// certificateFiles returns those that the host's own variables name.
func certificateFiles(env []string) []string {
	var files []string
	for name := range config.NetworkEnv() {
		if path := lookUpEnv(env, name); filepath.IsAbs(path) {
			files = append(files, path)
		}
	}
	return files
}

// closedEnvironment gives a server its private home and temp folder, unless its entry names others.
// It takes the host's proxy out, since the host makes the server's connections.
func closedEnvironment(env []string, server config.Server, private privateFolder) []string {
	replaced := map[string]string{"HOME": private.home(), "TMPDIR": sandboxTemp(private)}
	closed := slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		_, isOwn := server.Env[name]
		return !isOwn && (replaced[name] != "" || strings.HasSuffix(strings.ToUpper(name), "_PROXY"))
	})
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		if _, isOwn := server.Env[name]; !isOwn {
			closed = append(closed, name+"="+replaced[name])
		}
	}
	return closed
}

// A Unix socket's path has at most 107 bytes, and Chromium adds 45 to that of its temp folder.
const maxTempPath = 62

// sandboxTemp returns the TMPDIR of a full sandbox. Where the private one would be too long
// for a socket, it is the shared memory, which namespaces make the sandbox's own.
func sandboxTemp(private privateFolder) string {
	if len(private.temp()) > maxTempPath && sandbox.Machine().Namespaces == nil {
		return "/dev/shm"
	}
	return private.temp()
}
