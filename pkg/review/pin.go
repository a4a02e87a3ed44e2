package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/policy"
)

const lookupTimeout = time.Minute

var (
	npmSpec    = regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)(@[\w.^~<>=* -]*)?$`)
	pythonSpec = regexp.MustCompile(`^(\w[\w.-]*(?:\[[\w,-]*\])?)(@latest|[<>=~!][\w.,<>=~!*]*)?$`)
	// In what npm view, uv pip compile and pip index print.
	npmVersion    = regexp.MustCompile(`"(\d+\.\d+\.\d+[\w.+-]*)"\s*\]?\s*$`)
	pythonVersion = regexp.MustCompile(`(?m)^[\w.\[\],-]+(?:==| \()(\d[\w.+!-]*)`)
)

// pinLaunch gives each floating package the version that its package manager would fetch today.
func (p *Project) pinLaunch(ctx context.Context, server *config.Server, dir string, say func(string)) error {
	floats, err := p.Policy.Floating(ctx, server.Launch())
	if err != nil {
		return err
	}
	for _, float := range floats {
		exact, err := resolve(ctx, float, server.Command, dir, func(command string) { say(server.Name + ": " + command) })
		if err != nil {
			return fmt.Errorf("%s floats, and %w: in mcp.json write an exact version, as in %s", float.Target, err, float.Example)
		}
		word := regexp.MustCompile(`(^|[\s=])` + regexp.QuoteMeta(float.Target) + `($|\s)`)
		for i, arg := range server.Args {
			if server.Args[i] = config.Scalar(word.ReplaceAllString(string(arg), "${1}"+exact+"${2}")); server.Args[i] != arg {
				break // a later one is the server's own argument
			}
		}
		say(server.Name + ": pinned " + float.Target + " to " + exact)
	}
	return nil
}

func resolve(ctx context.Context, float policy.Float, runner, dir string, say func(string)) (string, error) {
	ask := func(version *regexp.Regexp, prefix, input string, command ...string) (string, error) {
		say(commandLine(command))
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Dir, cmd.Stdin, cmd.WaitDelay = dir, strings.NewReader(input), time.Second
		out, err := cmd.Output()
		if found := version.FindSubmatch(bytes.TrimSpace(out)); err == nil && found != nil {
			return prefix + string(found[1]), nil
		}
		return "", fmt.Errorf("%s could not say which version that is", command[0])
	}
	npm, python := npmSpec.FindStringSubmatch(float.Target), pythonSpec.FindStringSubmatch(strings.TrimSuffix(float.Target, "@latest"))
	isPython := python != nil && (float.Family == "python" || float.Family == "uv_run")
	switch {
	case npm != nil && float.Family == "npm":
		return ask(npmVersion, npm[1]+"@", "", "npm", "view", float.Target, "version", "--json")
	case isPython && !strings.Contains(runner, "pipx"):
		// Wheels only: resolving a source package would run its code.
		return ask(pythonVersion, python[1]+"==", python[0], "uv", "pip", "compile", "--quiet", "--no-deps", "--only-binary", ":all:", "-")
	case isPython && python[2] == "":
		return ask(pythonVersion, python[1]+"==", "", "pip", "index", "versions", python[1])
	}
	return "", errors.New("no package manager can say which version that is")
}
