package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

const lookupTimeout = time.Minute

var (
	npmSpec    = regexp.MustCompile(`^((?:@[\w.-]+/)?\w[\w.-]*)(@[\w.^~<>=* -]*)?$`)
	pythonSpec = regexp.MustCompile(`^(\w[\w.-]*(?:\[[\w,-]*\])?)([<>=~!][\w.,<>=~!*]*)?$`)

	// In what npm view, uv pip compile and pip index print.
	npmVersion    = regexp.MustCompile(`"(\d+\.\d+\.\d+[\w.+-]*)"\s*\]?\s*$`)
	pythonVersion = regexp.MustCompile(`(?m)^[\w.\[\],-]+(?:==| \()(\d[\w.+!-]*)`)

	// The flags of a runner that choose its registry, or a version there. Its lookup takes the same ones.
	npmFlags = regexp.MustCompile(`^--((@[\w.-]+:)?registry|userconfig|globalconfig|prefix|tag|before|cafile|(https-)?proxy|noproxy)$`)
	uvFlags  = regexp.MustCompile(`^(-[cifp]|--(index|default-index|(extra-)?index-url|find-links|no-index|index-strategy|keyring-provider` +
		`|allow-insecure-host|native-tls|system-certs|offline|resolution|(prerelease|exclude-newer)(-package)?|constraints?|overrides?` +
		`|python|python-platform|directory|config-file|no-config))$`)
	pipFlags = regexp.MustCompile(`^(-i|--index-url)$`)

	// What may come before a runner without changing its settings, or the machine that it runs on.
	transparentWord = regexp.MustCompile(`(?i)^((.*[/\\])?((ba|z|da)?sh|cmd|env|exec)(\.exe)?|-c|/[cds])$`)
)

// A lookup is a command that prints the version which a runner would fetch.
type lookup struct {
	command []string
	input   string
	version *regexp.Regexp // finds it in the output
	prefix  string         // with the version, makes the exact target
}

// exactVersion asks a float's registry. It does so with the server's own variables, folder
// and account, since each of those can name another registry.
func (r Recorder) exactVersion(ctx context.Context, server config.Server, float suite.Float) (string, error) {
	l, err := lookupFor(float)
	if err != nil {
		return "", err
	}
	r.Say(server.Name + ": " + commandLine(l.command))
	server.Command = l.command[0]
	server.Args = nil
	for _, arg := range l.command[1:] {
		server.Args = append(server.Args, config.Scalar(arg))
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	output, err := launch.Output(ctx, server, launch.Options{Vars: r.Vars, Account: r.Account}, l.input)
	if err != nil {
		return "", fmt.Errorf("%s could not say which version that is: %w", server.Command, err)
	}
	found := l.version.FindSubmatch(bytes.TrimSpace(output))
	if found == nil {
		return "", fmt.Errorf("%s named no version", server.Command)
	}
	return l.prefix + string(found[1]), nil
}

func lookupFor(float suite.Float) (lookup, error) {
	if slices.ContainsFunc(float.Before, func(word string) bool { return !transparentWord.MatchString(word) }) {
		return lookup{}, fmt.Errorf("what comes before %s may give it another registry", float.Runner)
	}
	npm := npmSpec.FindStringSubmatch(float.Target)
	python := pythonSpec.FindStringSubmatch(strings.TrimSuffix(float.Target, "@latest"))
	hasPipArgs := slices.ContainsFunc(float.Options, func(option suite.RunnerOption) bool { return option.Flag == "--pip-args" })
	switch {
	case npm != nil && float.Family == "npm" && float.Runner != "yarn": // Yarn reads none of npm's settings
		command := append([]string{"npm", "view", float.Target, "version", "--json"}, flagsOf(float, npmFlags)...)
		return lookup{command: command, version: npmVersion, prefix: npm[1] + "@"}, nil
	case python != nil && (float.Runner == "uv" || float.Runner == "uvx"):
		// Wheels only: resolving a source package would run its code.
		command := append([]string{"uv", "pip", "compile", "--quiet", "--no-deps", "--only-binary", ":all:", "-"}, flagsOf(float, uvFlags)...)
		return lookup{command: command, input: python[0], version: pythonVersion, prefix: python[1] + "=="}, nil
	case python != nil && float.Runner == "pipx" && python[2] == "" && !hasPipArgs:
		command := append([]string{"pip", "index", "versions", python[1]}, flagsOf(float, pipFlags)...)
		return lookup{command: command, version: pythonVersion, prefix: python[1] + "=="}, nil
	}
	return lookup{}, errors.New("it pins only packages that npm, uv or pip can look up")
}

// flagsOf returns the runner's flags that match, with their values.
func flagsOf(float suite.Float, wanted *regexp.Regexp) (words []string) {
	for _, option := range float.Options {
		if !wanted.MatchString(option.Flag) {
			continue
		}
		words = append(words, option.Flag)
		if option.Value != "" {
			words = append(words, option.Value)
		}
	}
	return words
}
