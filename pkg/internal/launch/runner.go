package launch

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// A runner is a program that fetches a package and runs it.
type runner struct {
	// Each of these matches a whole flag, without its value.
	ignored  func() *regexp.Regexp // switches that mean nothing once the package is fetched
	switches func() *regexp.Regexp // that the installer takes too
	options  func() *regexp.Regexp // likewise, with a value
	instead  func() *regexp.Regexp // names a package, so that the operand is a command

	// pinned matches a package of a registry at one version. Its group is the name.
	pinned func() *regexp.Regexp
	// variables matches the names of those that configure the installer.
	variables func() *regexp.Regexp
}

var npx = &runner{
	ignored:   lazy.Regexp(`^(-[yqs]+|--(yes|quiet|silent|prefer-(offline|online)|no-(audit|fund|update-notifier)))$`),
	switches:  lazy.Regexp(`^--(ignore-scripts|legacy-peer-deps|force)$`),
	options:   lazy.Regexp(`^--((@[\w.-]+:)?registry|userconfig|globalconfig|before|cafile|loglevel)$`),
	instead:   lazy.Regexp(`^(-p|--package)$`),
	pinned:    lazy.Regexp(`^((?:@[\w.-]+/)?\w[\w.-]*)@=?v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`),
	variables: lazy.Regexp(`^(?i:npm_config_)`),
}

var uvx = &runner{
	ignored:  lazy.Regexp(`^(-[qn]+|--(quiet|isolated|no-cache|no-progress))$`),
	switches: lazy.Regexp(`^--(no-index|no-config|no-build|native-tls|system-certs)$`),
	options: lazy.Regexp(`^(-[wifpc]|--(with|index|default-index|(extra-)?index-url|find-links|index-strategy|allow-insecure-host` +
		`|resolution|prerelease|exclude-newer|constraints?|overrides?|python|config-file))$`),
	instead:   lazy.Regexp(`^--from$`),
	pinned:    lazy.Regexp(`^(\w[\w.-]*)(?:\[[\w,. -]*\])? *(?:===?|@) *v?\d[\w.+!-]*$`),
	variables: lazy.Regexp(`^(UV_|XDG_CONFIG_HOME$)`),
}

// A pinnedRun is a command line on which a runner is given packages at exact versions.
type pinnedRun struct {
	runner   *runner
	packages []string
	flags    []string // for the installer, each in one word
	command  string   // "" for the first package's own
	args     []string // for the command
}

// parsePinnedRun reports false for any other command line, and for one with a flag whose effect it doesn't know.
func parsePinnedRun(launch []string) (pinnedRun, bool) {
	var run pinnedRun
	words := launch[1:]
	switch program := filepath.Base(launch[0]); {
	case program == "npx":
		run.runner = npx
	case program == "uvx":
		run.runner = uvx
	case program == "uv" && len(words) > 1 && words[0] == "tool" && words[1] == "run":
		run.runner = uvx
		words = words[2:]
	default:
		return run, false
	}

	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		word := words[0]
		words = words[1:]
		if word == "--" {
			break
		}
		flag, value, hasValue := strings.Cut(word, "=")
		takesValue := run.runner.options().MatchString(flag) || run.runner.instead().MatchString(flag)
		if takesValue && !hasValue && len(words) > 0 {
			value = words[0]
			words = words[1:]
		}
		switch {
		case run.runner.instead().MatchString(flag):
			run.packages = append(run.packages, value)
		case takesValue:
			run.flags = append(run.flags, flag+"="+value)
		case run.runner.switches().MatchString(flag):
			run.flags = append(run.flags, word)
		case !run.runner.ignored().MatchString(flag):
			return run, false
		}
	}
	if len(words) == 0 {
		return run, false
	}
	if len(run.packages) == 0 {
		run.packages = words[:1]
	} else {
		run.command = words[0]
	}
	run.args = words[1:]
	floats := slices.ContainsFunc(run.packages, func(spec string) bool { return !run.runner.pinned().MatchString(spec) })
	return run, !floats && !strings.Contains(run.command, "/")
}

// name returns the first package's.
func (r pinnedRun) name() string { return r.runner.pinned().FindStringSubmatch(r.packages[0])[1] }

// option returns the last value of a flag that has several spellings, or "".
func (r pinnedRun) option(spellings ...string) string {
	for _, word := range slices.Backward(r.flags) {
		if flag, value, _ := strings.Cut(word, "="); slices.Contains(spellings, flag) {
			return value
		}
	}
	return ""
}
