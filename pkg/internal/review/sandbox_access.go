package review

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// Access is the files and hosts that a sandbox gives, or a part of them, as a table spells them.
type Access struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
	Net   []string `json:"net,omitempty"`
}

func accessOf(s *policy.Sandbox) Access {
	if s == nil {
		return Access{}
	}
	return Access{Read: s.Read, Write: s.Write, Net: s.Net}
}

// IsEmpty reports whether it gives nothing.
func (a Access) IsEmpty() bool { return len(a.Read)+len(a.Write)+len(a.Net) == 0 }

// With returns what either gives.
func (a Access) With(b Access) Access {
	union := func(first, second []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second))))
	}
	return Access{Read: union(a.Read, b.Read), Write: union(a.Write, b.Write), Net: union(a.Net, b.Net)}
}

// without leaves out what is given already, and each entry that another one covers.
func (a Access) without(given Access) Access {
	a = a.With(Access{}) // a sorted copy
	var rest Access
	for _, path := range a.Write { // a folder comes before what it holds
		if !isUnder(path, given.Write, rest.Write) {
			rest.Write = append(rest.Write, path)
		}
	}
	for _, path := range a.Read {
		if !isUnder(path, given.Write, rest.Write, given.Read, rest.Read) {
			rest.Read = append(rest.Read, path)
		}
	}
	listed := &policy.Sandbox{Net: given.Net}
	rest.Net = slices.DeleteFunc(a.Net, func(entry string) bool { return listed.Lists(policy.SplitNet(entry)) })
	return rest
}

// isUnder reports whether a path is, or is in, one of the folders of the lists.
func isUnder(path string, lists ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(lists...), func(folder string) bool {
		return fileutil.Contains(fileutil.Resolve("/", folder), fileutil.Resolve("/", path))
	})
}

// Command returns the command line of mcpgate allow or mcpgate sandbox that gives a server this access.
func (a Access) Command(verb, server string) string {
	words := []string{"mcpgate", verb, server}
	add := func(flag string, values []string) {
		for _, value := range values {
			words = append(words, flag, untrusted.ShellWord(value))
		}
	}
	add("--read", a.Read)
	add("--write", a.Write)
	add("--host", a.Net)
	return strings.Join(words, " ")
}

// ParseAccess checks what a person typed, and spells it as a table does. A relative path starts at the current folder.
func ParseAccess(typed Access) (Access, error) {
	var failures error
	parseAll := func(flag string, values []string, parse func(string) (string, error)) (parsed []string) {
		for _, value := range values {
			entry, err := parse(value)
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", flag, err))
			}
			parsed = append(parsed, entry)
		}
		return parsed
	}
	access := Access{
		Read:  parseAll("--read", typed.Read, parsePath),
		Write: parseAll("--write", typed.Write, parseWritablePath),
		Net:   parseAll("--host", typed.Net, parseHost),
	}
	return access, failures
}

func parsePath(path string) (string, error) {
	switch {
	case path == "" || strings.ContainsAny(path, "*\n"):
		return "", fmt.Errorf("%q must name one file or folder; a folder gives all that it holds", path)
	case path == "~" || strings.HasPrefix(path, "~/"):
		return strings.TrimRight(path, "/"), nil
	}
	return filepath.Abs(path)
}

func parseWritablePath(path string) (string, error) {
	path, err := parsePath(path)
	switch {
	case err != nil:
		return "", err
	case slices.Contains(sandbox.SystemFolders, path) || isUnder(path, programFolders):
		return "", fmt.Errorf("with %s, a server could change the machine's programs or settings, and so leave its sandbox", path)
	case holdsHome(fileutil.Resolve("/", path)):
		return "", fmt.Errorf("with all of %s, a server could change what you run, and so leave its sandbox: name a folder inside it", path)
	}
	return path, nil
}

var programFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"}

// holdsHome reports whether a path is a home folder, or lies above one.
func holdsHome(path string) bool {
	if path == "/" || path == "/home" || filepath.Dir(path) == "/home" {
		return true
	}
	home, err := os.UserHomeDir()
	return err == nil && fileutil.Contains(path, home)
}

var hostPattern = regexp.MustCompile(`^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*)$`)

// parseHost spells HOST or HOST:PORT as an entry of a sandbox's net. Its error does not quote a URL, which may hold a password.
func parseHost(text string) (string, error) {
	if strings.ContainsAny(text, "/@") {
		hint := "api.github.com or localhost:5432"
		if named := hostsInURLs(text); len(named) > 0 {
			hint = named[0]
		}
		return "", fmt.Errorf("give a host, not a URL, as in %s", hint)
	}
	host, portText, err := net.SplitHostPort(strings.ToLower(text))
	if err != nil {
		host = strings.Trim(strings.ToLower(text), "[]")
		portText = strconv.Itoa(policy.DefaultPort)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return "", fmt.Errorf("the port of %q must be a number from 1 to 65535", text)
	}
	host = strings.TrimSuffix(host, ".")
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		host = address.Unmap().String()
	} else if !hostPattern.MatchString(host) {
		return "", fmt.Errorf("%q must be a host, *.host or *, with :port unless that is 443", text)
	}
	entry := net.JoinHostPort(host, strconv.FormatUint(port, 10))
	return strings.TrimSuffix(entry, ":"+strconv.Itoa(policy.DefaultPort)), nil
}
