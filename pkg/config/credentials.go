package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i:token|secret|passw(or)?d|credential|authorization|cookie)` +
		`|(?i:keys?|auth|(^|[_-])(pat|pass|pwd))($|[^A-Za-z])|[kK]ey[A-Z]`)
	isSwitch   = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|[01]|)$`)
	authScheme = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey) +`)

	// Each finds a label and a value within a text. The value is in whichever later group matched.
	labelled = []*regexp.Regexp{
		regexp.MustCompile(`^(?s)([\w.-]+)(?:=|: +)(.+)$`),
		regexp.MustCompile(`(?:^|[\s;,])([\w.-]+) *= *(?:'([^']+)'|"([^"]+)"|([^\s;]+))`),
		regexp.MustCompile(`(?:^|\s)(--?[\w-]+) +(?:'([^']+)'|"([^"]+)"|([^\s;-][^\s;]*))`),
		regexp.MustCompile(`["']([\w-]+): +([^"']+)["']`),
		regexp.MustCompile(`"([^"]+)"\s*:\s*"((?:[^"\\]|\\.)+)"`),
	}
	wellKnown = regexp.MustCompile(`\b(gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-)[\w-]{20,}`)
	// People leave / and # unescaped in a password, so it runs to the last @; but host:80/a@b has none.
	userinfo  = regexp.MustCompile(`://(?:[^/?#\s:]*:([^/?#\s]+|\d*[^\d/?#\s]\S*)|([^/?#\s:]+):?)@`)
	query     = regexp.MustCompile(`://[^?#\s]*\?([^#\s'"]+)`)
	parameter = regexp.MustCompile(`(?:([^&=]*)=)?([^&]*)`)
)

// A Credential is a secret value in a server's entry.
type Credential struct {
	Label string // the variable, header, flag or parameter that holds it
	Value string

	start int // in the text that holds it
}

// Named reports whether the label alone says that the value is a secret.
func (c Credential) Named() bool { return secretName.MatchString(c.Label) }

// MapCredentials returns a copy of the entry with each credential replaced, where it stands. They are the
// values of auth headers, of a URL's userinfo and query, and of variables and flags that are named like one.
func (s Server) MapCredentials(replace func(Credential) string) Server {
	change := func(label string, text Scalar) Scalar {
		var changed strings.Builder
		copied := 0
		for _, credential := range findCredentials(label, string(text)) {
			if credential.start >= copied {
				changed.WriteString(string(text[copied:credential.start]) + replace(credential))
				copied = credential.start + len(credential.Value)
			}
		}
		return Scalar(changed.String()) + text[copied:]
	}
	s = s.Map(strings.Clone)
	s.URL = string(change("", Scalar(s.URL)))
	if s.OAuth != nil {
		s.OAuth.ClientSecret = string(change("client_secret", Scalar(s.OAuth.ClientSecret)))
	}
	for _, values := range []map[string]Scalar{s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = change(name, values[name])
		}
	}
	flag := ""
	for i, arg := range s.Args {
		if strings.HasPrefix(string(arg), "-") {
			s.Args[i], flag = change("", arg), string(arg)
		} else {
			s.Args[i], flag = change(flag, arg), ""
		}
		if strings.Contains(flag, "=") {
			flag = ""
		}
	}
	return s
}

// findCredentials returns them in order of their start, the longest first. They may overlap.
func findCredentials(label, text string) (found []Credential) {
	add := func(label string, start, end int) {
		if start += len(authScheme.FindString(text[start:end])); !isSwitch.MatchString(text[start:end]) {
			found = append(found, Credential{label, text[start:end], start})
		}
	}
	addNamed := func(label string, start, end int) {
		if secretName.MatchString(label) && !strings.HasPrefix(label, "--no-") {
			add(label, start, end)
		}
	}
	addNamed(label, 0, len(text))
	for _, pattern := range labelled {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			start, end := lastGroup(match)
			addNamed(text[match[2]:match[3]], start, end)
		}
	}
	for _, match := range userinfo.FindAllStringSubmatchIndex(text, -1) {
		start, end := lastGroup(match)
		add("password", start, end)
	}
	for _, match := range query.FindAllStringSubmatchIndex(text, -1) {
		pairs := text[match[2]:match[3]]
		for _, pair := range parameter.FindAllStringSubmatchIndex(pairs, -1) {
			add(cmp.Or(pairs[max(0, pair[2]):max(0, pair[3])], "query"), match[2]+pair[4], match[2]+pair[5])
		}
	}
	for _, match := range wellKnown.FindAllStringIndex(text, -1) {
		add("token", match[0], match[1])
	}
	slices.SortStableFunc(found, func(a, b Credential) int { return cmp.Or(a.start-b.start, len(b.Value)-len(a.Value)) })
	return found
}

func lastGroup(match []int) (start, end int) {
	for match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return match[len(match)-2], match[len(match)-1]
}

// Secrets lists the credential values of all entries, admitted or not.
func (l *ServerList) Secrets() []string {
	var secrets []string
	collect := func(credential Credential) string {
		secrets = append(secrets, credential.Value)
		if decoded, err := url.PathUnescape(credential.Value); err == nil {
			secrets = append(secrets, decoded)
		}
		// A secret that is a whole URL or cookie has a part that is one too.
		for _, inner := range findCredentials("", credential.Value) {
			secrets = append(secrets, inner.Value)
		}
		return ""
	}
	for _, spelled := range l.Servers {
		expanded, _ := spelled.Expand(l.Vars) // what is set is secret, whatever else is missing
		expanded.MapCredentials(collect)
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
