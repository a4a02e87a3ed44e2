package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The values of servers_from.
const (
	FromFile   = "file"
	FromBundle = "bundle"
)

// ServersInBundle reports whether the bundle's tables say how to reach the servers, in place of mcp.json.
func (s *Settings) ServersInBundle() bool { return s.ServersFrom == FromBundle }

// LocalServers reads what this machine contributes to the server list: mcp.json and .env,
// or only .env if the servers are in the bundle.
func (s *Settings) LocalServers() (*ServerList, error) {
	if !s.ServersInBundle() {
		return LoadServers(s.ServersFile)
	}
	if len(s.Policy.Keys) == 0 {
		return nil, fmt.Errorf("%s: servers_from: bundle needs policy.keys, or whoever can write the bundle could start any program here", s.File)
	}
	reserved, err := s.reserved()
	if err != nil {
		return nil, err
	}
	vars, err := LoadVars(s.ServersFile)
	return &ServerList{File: "the bundle", Vars: vars, Reserved: reserved}, err
}

// CheckRemote says what is wrong with the type, the headers or the oauth of an entry that has a URL.
func (s Server) CheckRemote() error { return s.normalize("") }

// Variables lists, in order, those that the host reads for an entry from its environment or from .env.
func (s Server) Variables() []string {
	names := map[string]bool{}
	ready := s.readyToExpand(Vars{})
	ready.Env = s.Env // the optional ones too, whether or not they are set here
	ready.Headers = s.Headers
	for _, reference := range ready.references() {
		if reference[0] != Dollar {
			names[reference[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// WithoutSecrets returns a copy of the entry that may be committed: a reference to a variable stands in place of each
// credential, and of each header that could be one. isSecret knows further credentials.
func (s Server) WithoutSecrets(isSecret func(name, value string) bool) Server {
	withoutDefaults := func(text string) string {
		return Reference.ReplaceAllStringFunc(text, func(reference string) string {
			return strings.Replace(reference, Reference.FindStringSubmatch(reference)[2], "", 1)
		})
	}
	s = s.MapCredentials(func(found Credential) string {
		if Reference.MatchString(found.Value) {
			return withoutDefaults(found.Value)
		}
		return "${" + VariableName(s.Name, found.Label) + "}"
	})
	for name, value := range s.Headers {
		if spelled := string(value); isSecret(name, spelled) {
			s.Headers[name] = Scalar("${" + VariableName(s.Name, name) + "}")
		}
	}
	return s
}
