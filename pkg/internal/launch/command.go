package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// environment gives a server a minimal one, and its own entries: the host's may hold secrets.
func environment(server config.Server, account *Account) map[string]string {
	env := config.NetworkEnv()
	for own := range server.Env {
		// Programs differ in which of HTTPS_PROXY and https_proxy they prefer, so an entry replaces both.
		maps.DeleteFunc(env, func(name, _ string) bool { return strings.EqualFold(name, own) })
	}
	for _, name := range inheritedEnv {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	maps.Copy(env, account.env())
	for name, value := range server.Env {
		env[name] = string(value)
	}
	return env
}

func command(server config.Server, account *Account) (*exec.Cmd, error) {
	env := environment(server, account)
	path, err := lookPath(server.Command, server.Cwd, env["PATH"])
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: server.Launch(), Dir: server.Cwd, Env: []string{}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	return cmd, nil
}

// lookPath searches the PATH that the server will have, which need not be the host's.
func lookPath(name, cwd, search string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(fileutil.Resolve(cwd, name))
	}
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("its command %q is not on PATH: install it, or give its full path", name)
}

func startError(err error, folder string, account *Account) error {
	if _, statErr := os.Stat(folder); statErr != nil {
		return fmt.Errorf("its cwd: %w", statErr)
	}
	if account != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: %s must be able to run it, and to enter its folder, %s", err, account.Name, folder)
	}
	return err
}

// FindProgram returns the file that an expanded entry's command names, as [Start] would find it.
func FindProgram(server config.Server, account *Account) (string, error) {
	return lookPath(server.Command, server.Cwd, environment(server, account)["PATH"])
}
