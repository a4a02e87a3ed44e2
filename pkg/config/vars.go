package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/subosito/gotenv"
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
	text, err := ReadText(EnvFile(serversFile))
	if errors.Is(err, fs.ErrNotExist) {
		return vars, nil
	} else if err != nil {
		return vars, err
	}
	if vars.DotEnv, err = gotenv.StrictParse(bytes.NewReader(text)); err == nil {
		return vars, nil
	}
	// The parser's message quotes the line, secret and all.
	number := 1 + slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		_, err := gotenv.Unmarshal(line)
		return err != nil
	})
	return vars, fmt.Errorf("%s:%d: expected NAME=value or NAME='value'", EnvFile(serversFile), number)
}

// Reference matches ${VAR}, ${env:VAR} and ${VAR:-default}, with the name and the default as groups.
var Reference = regexp.MustCompile(`\$\{(?:env:)?([^{}]*?)(:-[^{}]*)?\}`)

// expand also returns the names that have no value.
func (v Vars) expand(text string) (expanded string, unset []string) {
	return Reference.ReplaceAllStringFunc(text, func(reference string) string {
		parts := Reference.FindStringSubmatch(reference)
		value, ok := v.lookup(parts[1])
		if parts[2] != "" {
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		}
		if !ok {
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
	if slices.Sort(unset); unset == nil {
		return nil
	}
	return fmt.Errorf("${%s} is not set: export it, or add it to %s", strings.Join(slices.Compact(unset), "}, ${"), filepath.Join(v.Dir, ".env"))
}

// Expand returns the entry with its variables filled in and Cwd absolute.
// With an error it still fills in those that are set.
func (s Server) Expand(vars Vars) (Server, error) {
	var unset []string
	expanded := s.Map(func(text string) string {
		text, missing := vars.expand(text)
		unset = append(unset, missing...)
		return text
	})
	expanded.Cwd = Resolve(vars.Dir, expanded.Cwd)
	return expanded, vars.unsetError(unset)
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
	s.Command, s.Cwd, s.URL = change(s.Command), change(s.Cwd), change(s.URL)
	s.Env, s.Headers, s.Args = each(s.Env), each(s.Headers), slices.Clone(s.Args)
	for i, arg := range s.Args {
		s.Args[i] = Scalar(change(string(arg)))
	}
	if s.OAuth != nil {
		oauth := *s.OAuth
		oauth.ClientID, oauth.ClientSecret, oauth.Issuer = change(oauth.ClientID), change(oauth.ClientSecret), change(oauth.Issuer)
		s.OAuth = &oauth
	}
	return s
}

// OnlyInEnvironment lists the variables that enabled entries take from the environment, and that .env lacks.
func (l *ServerList) OnlyInEnvironment() (names []string) {
	for _, server := range l.Enabled() {
		server.Map(func(text string) string {
			for _, reference := range Reference.FindAllStringSubmatch(text, -1) {
				_, inFile := l.Vars.DotEnv[reference[1]]
				if _, set := os.LookupEnv(reference[1]); set && !inFile && !slices.Contains([]string{"HOME", "PATH", "USER"}, reference[1]) {
					names = append(names, reference[1])
				}
			}
			return text
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}
