package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/subosito/gotenv"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
)

// Vars gives ${...} in a server list its values: the environment's, or else those of .env.
type Vars struct {
	Dir    string // of the server list
	DotEnv map[string]string
}

// EnvFile is the .env that belongs to a server list.
func EnvFile(serversFile string) string { return filepath.Join(filepath.Dir(serversFile), ".env") }

// LoadVars reads the .env beside a server list, if there is one.
func LoadVars(serversFile string) (Vars, error) {
	vars := Vars{Dir: filepath.Dir(serversFile)}
	text, err := fileutil.ReadText(EnvFile(serversFile))
	if errors.Is(err, fs.ErrNotExist) {
		return vars, nil
	} else if err != nil {
		return vars, err
	}
	vars.DotEnv, err = gotenv.StrictParse(bytes.NewReader(text))
	if err == nil {
		return vars, nil
	}
	// The parser's message quotes the line, secret and all.
	number := 1 + slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		_, err := gotenv.Unmarshal(line)
		return err != nil
	})
	return vars, fmt.Errorf("%s:%d: expected NAME=value or NAME='value'", EnvFile(serversFile), number)
}

// Reference matches ${VAR}, ${env:VAR}, ${?VAR} and ${VAR:-default}, with the name and the default as groups.
var Reference = regexp.MustCompile(`\$\{(?:env:|\?)?([^{}]*?)(:-[^{}]*)?\}`)

// Dollar is a reference that stands for a dollar sign, so that a server can be given ${ as it is.
const Dollar = "${$}"

// optionalPrefix begins a reference that may be unset. A variable or header that holds one is then left out.
const optionalPrefix = "${?"

// Optional returns a reference to a variable that may be unset.
func Optional(name string) string { return optionalPrefix + name + "}" }

// HasOptional reports whether a text refers to a variable that may be unset.
func HasOptional(text string) bool { return strings.Contains(text, optionalPrefix) }

// expand also returns the names that have no value.
func (v Vars) expand(text string) (expanded string, unset []string) {
	return Reference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == Dollar {
			return "$"
		}
		parts := Reference.FindStringSubmatch(reference)
		value, ok := v.lookup(parts[1])
		if parts[2] != "" {
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		}
		if !ok && !strings.HasPrefix(reference, optionalPrefix) {
			unset = append(unset, parts[1])
		}
		return value
	}), unset
}

func (v Vars) lookup(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok {
		return value, true
	}
	value, ok := v.DotEnv[name]
	return value, ok
}

// Expand fills in the variables of a text.
func (v Vars) Expand(text string) (string, error) {
	expanded, unset := v.expand(text)
	return expanded, v.unsetError(unset)
}

func (v Vars) unsetError(unset []string) error {
	if unset == nil {
		return nil
	}
	slices.Sort(unset)
	return fmt.Errorf("${%s} is not set: export it, or add it to %s", strings.Join(slices.Compact(unset), "}, ${"), filepath.Join(v.Dir, ".env"))
}

// Expand returns the entry with its variables filled in and Cwd absolute.
// With an error it still fills in those that are set.
func (s Server) Expand(vars Vars) (Server, error) {
	expanded, unset := s.expand(vars)
	return expanded, cmp.Or(s.Fault, vars.unsetError(unset))
}

// Unset lists, in order, the variables that an entry needs and that have no value.
func (s Server) Unset(vars Vars) []string {
	_, unset := s.expand(vars)
	slices.Sort(unset)
	return slices.Compact(unset)
}

func (s Server) expand(vars Vars) (expanded Server, unset []string) {
	expanded = s.readyToExpand(vars).Map(func(text string) string {
		text, missing := vars.expand(text)
		unset = append(unset, missing...)
		return text
	})
	expanded.Cwd = fileutil.Resolve(vars.Dir, expanded.Cwd)
	return expanded, unset
}

// readyToExpand returns a copy of the entry in which each reference that is left is the host's to fill in.
func (s Server) readyToExpand(vars Vars) Server {
	ready := s.Map(strings.Clone)
	for i, arg := range s.Args {
		isHeader := i > 0 && s.Args[i-1] == "--header"
		ready.Args[i] = Scalar(Reference.ReplaceAllStringFunc(string(arg), func(reference string) string {
			if s.expandsItself(reference, isHeader) {
				return Dollar + strings.TrimPrefix(reference, "$")
			}
			return reference
		}))
	}
	maps.DeleteFunc(ready.Env, vars.lacksOptional)
	maps.DeleteFunc(ready.Headers, vars.lacksOptional)
	return ready
}

// expandsItself reports whether a reference in an argument means a variable of the entry's own env.
// Programs such as mcp-remote fill those in, which keeps a token out of the list of processes.
func (s Server) expandsItself(reference string, inHeader bool) bool {
	name := Reference.FindStringSubmatch(reference)[1]
	value, isOwn := s.Env[name]
	if !isOwn || reference != "${"+name+"}" {
		return false
	}
	// Where env only passes the host's variable on, nothing says that the program expands its arguments.
	inValue := Reference.FindStringSubmatch(string(value))
	passesOn := inValue != nil && inValue[0] == string(value) && inValue[1] == name
	return inHeader || !passesOn
}

// lacksOptional reports whether a value refers to an optional variable that is not set.
func (v Vars) lacksOptional(_ string, value Scalar) bool {
	return slices.ContainsFunc(Reference.FindAllStringSubmatch(string(value), -1), func(reference []string) bool {
		_, set := v.lookup(reference[1])
		return !set && strings.HasPrefix(reference[0], optionalPrefix)
	})
}

// Map returns a copy of the entry with change applied to each value.
func (s Server) Map(change func(string) string) Server {
	each := func(values map[string]Scalar) map[string]Scalar {
		changed := make(map[string]Scalar, len(values))
		for name, value := range values {
			changed[name] = Scalar(change(string(value)))
		}
		return changed
	}
	s.Command = change(s.Command)
	s.Cwd = change(s.Cwd)
	s.URL = change(s.URL)
	s.Env = each(s.Env)
	s.Headers = each(s.Headers)
	s.Args = slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = Scalar(change(string(arg)))
	}
	if s.OAuth != nil {
		oauth := *s.OAuth
		oauth.ClientID = change(oauth.ClientID)
		oauth.ClientSecret = change(oauth.ClientSecret)
		oauth.Issuer = change(oauth.Issuer)
		oauth.Audience = change(oauth.Audience)
		oauth.RedirectURI = change(oauth.RedirectURI)
		s.OAuth = &oauth
	}
	return s
}

// references returns each match of [Reference] in the entry's values, with its groups.
func (s Server) references() (found [][]string) {
	s.Map(func(text string) string {
		found = append(found, Reference.FindAllStringSubmatch(text, -1)...)
		return text
	})
	return found
}

// OnlyInEnvironment lists the variables that enabled entries take from the environment, and that .env lacks.
func (l *ServerList) OnlyInEnvironment() (names []string) {
	for _, server := range l.Enabled() {
		for _, reference := range server.readyToExpand(l.Vars).references() {
			name := reference[1]
			_, inFile := l.Vars.DotEnv[name]
			_, inEnvironment := os.LookupEnv(name)
			if inEnvironment && !inFile && !slices.Contains([]string{"HOME", "PATH", "USER"}, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
