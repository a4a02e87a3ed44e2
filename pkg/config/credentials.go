package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i:token|secret|passw(or)?d|credential|authorization|cookie)` +
		`|(?i:keys?|auth|(^|[_-])(pat|pass|pwd))($|[^A-Za-z])|[kK]ey[A-Z]`)
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey) +`)
	urlInText  = regexp.MustCompile(`[A-Za-z][A-Za-z0-9+.-]*://(?:([^/?#\s]*)@)?[^?#\s]*(?:\?([^#\s]*))?`)
	jsonMember = regexp.MustCompile(`"([^"]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`)
	wellKnown  = regexp.MustCompile(`\b(gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-)[\w-]{20,}`)
	namedValue = regexp.MustCompile(`^([\w.-]+)(?:=|: *)([^/].*)$`)
)

// A Credential is a secret value in a server's entry.
type Credential struct {
	Label string // the variable, header, flag or parameter that holds it
	Value string
}

// Named reports whether the label alone says that the value is a secret.
func (c Credential) Named() bool { return secretName.MatchString(c.Label) }

// Credentials finds the secrets in an entry: the values of auth headers, of a
// URL's userinfo and query, and of variables and flags that are named like one.
func (s Server) Credentials() []Credential {
	found := namedCredentials("", s.URL)
	for _, values := range []map[string]Scalar{s.Env, s.Headers} {
		for name, value := range values {
			found = append(found, namedCredentials(name, string(value))...)
		}
	}
	flag := ""
	for _, arg := range s.Args {
		if strings.HasPrefix(string(arg), "-") {
			flag = ""
		}
		found = append(found, namedCredentials(flag, string(arg))...)
		flag = ""
		if strings.HasPrefix(string(arg), "-") && !strings.Contains(string(arg), "=") {
			flag = string(arg)
		}
	}
	found = slices.DeleteFunc(found, func(c Credential) bool { return c.Value == "" })
	slices.SortFunc(found, func(a, b Credential) int { return strings.Compare(a.Label+a.Value, b.Label+b.Value) })
	return found
}

// namedCredentials also looks inside a value, as in --header "X-Api-Key: ...", -e TOKEN=... or a JSON text.
func namedCredentials(name, value string) []Credential {
	if secretName.MatchString(name) {
		return append(urlCredentials(value), Credential{name, authScheme.ReplaceAllString(value, "")})
	}
	if parts := namedValue.FindStringSubmatch(value); parts != nil {
		return namedCredentials(parts[1], parts[2])
	}
	found := urlCredentials(value)
	for _, member := range jsonMember.FindAllStringSubmatch(value, -1) {
		found = append(found, namedCredentials(member[1], member[2])...)
	}
	for _, token := range wellKnown.FindAllString(value, -1) {
		found = append(found, Credential{"token", token})
	}
	return found
}

func urlCredentials(text string) []Credential {
	var found []Credential
	for _, parts := range urlInText.FindAllStringSubmatch(text, -1) {
		secret := parts[1]
		if _, password, ok := strings.Cut(secret, ":"); ok && password != "" {
			secret = password
		}
		found = append(found, Credential{"password", strings.TrimSuffix(secret, ":")})
		for parameter := range strings.SplitSeq(parts[2], "&") {
			name, value, ok := strings.Cut(parameter, "=")
			if !ok {
				name, value = "query", parameter
			}
			found = append(found, Credential{name, value})
		}
	}
	return found
}

// Secrets lists the credential values of all entries, admitted or not.
func (l *ServerList) Secrets() []string {
	var secrets []string
	for _, spelled := range l.Servers {
		expanded, _ := spelled.Expand(l.Vars) // what is set is secret, whatever else is missing
		for _, credential := range expanded.Credentials() {
			secrets = append(secrets, credential.Value)
			if decoded, err := url.PathUnescape(credential.Value); err == nil {
				secrets = append(secrets, decoded)
			}
		}
		spelled.Map(func(text string) string {
			for _, reference := range Reference.FindAllStringSubmatch(text, -1) {
				if value, _ := l.Vars.expand(reference[0]); secretName.MatchString(reference[1]) {
					secrets = append(secrets, value)
				}
			}
			return text
		})
	}
	return secrets
}
