package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/credential"
)

// A Credential is a secret value in a server's entry.
type Credential = credential.Finding

// mapFields returns a copy of the entry with change applied to each value that can hold a credential.
// place names the value for a person.
func (s Server) mapFields(change func(place string, field credential.Field) string) Server {
	s = s.Map(strings.Clone)
	s.Command = change("its command", credential.Field{Text: s.Command})
	s.URL = change("its url", credential.Field{Text: s.URL})
	if s.OAuth != nil {
		s.OAuth.ClientSecret = change("its clientSecret", credential.Field{Label: "client_secret", Text: s.OAuth.ClientSecret})
	}
	for _, values := range []map[string]Scalar{s.Env, s.Headers} {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			values[name] = Scalar(change(name, credential.Field{Label: name, Text: string(values[name])}))
		}
	}
	flag := ""
	line := s.Launch()
	for i, arg := range s.Args {
		field := credential.Field{Label: flag, Text: string(arg)}
		flag = ""
		if strings.HasPrefix(field.Text, "-") {
			field.Label = ""
			if !strings.Contains(field.Text, "=") {
				flag = field.Text
			}
		}
		prefix := ""
		if start, isPassword := credential.ShortPassword(line, len(line)-len(s.Args)+i); isPassword {
			prefix = field.Text[:start]
			field = credential.Field{Label: "password", Text: field.Text[start:]}
			flag = ""
		}
		s.Args[i] = Scalar(prefix + change(fmt.Sprint("argument ", i+1), field))
	}
	return s
}

// MapCredentials returns a copy of the entry with each certain credential replaced, where it stands.
func (s Server) MapCredentials(replace func(Credential) string) Server {
	return s.mapFields(func(_ string, field credential.Field) string {
		var changed strings.Builder
		copied := 0
		for _, found := range credential.Scan(field.Label, field.Text) {
			if found.Certainty == credential.Certain && found.Start >= copied {
				changed.WriteString(field.Text[copied:found.Start])
				changed.WriteString(replace(found))
				copied = found.End()
			}
		}
		return changed.String() + field.Text[copied:]
	})
}

// Secrets lists the credentials of all entries, admitted or not. Those of a stdio server include the password of the host's proxy.
func (l *ServerList) Secrets() []credential.Secret {
	var secrets []credential.Secret
	for _, spelled := range l.Servers {
		var fields []credential.Field
		if spelled.Command != "" {
			fields = proxyFields()
		}
		expanded, _ := spelled.Expand(l.Vars) // what is set is secret, whatever else is missing
		expanded.mapFields(func(_ string, field credential.Field) string {
			fields = append(fields, field)
			return field.Text
		})
		// A variable's name may say what its place does not, as for a bare argument.
		for _, reference := range spelled.references() {
			value, _ := l.Vars.Expand(reference[0]) // empty if it is not set
			fields = append(fields, credential.Field{Label: reference[1], Text: value})
		}
		secrets = append(secrets, credential.Secrets(spelled.Name, fields)...)
	}
	return secrets
}

// PossibleSecrets returns a warning for each value that the entries spell out, and that may or may not be a key.
func (l *ServerList) PossibleSecrets() []string {
	var warnings []string
	for _, server := range l.Servers {
		withoutCertain := server.MapCredentials(func(Credential) string { return "${}" })
		withoutCertain.mapFields(func(place string, field credential.Field) string {
			for _, found := range credential.Scan(field.Label, field.Text) {
				if found.Certainty == credential.Possible {
					warnings = append(warnings, fmt.Sprintf("%s: %s has a value that may be a key (%.3s…), and that stays in mcp.json and is not masked: "+
						"if it is one, move it to .env and write ${%s} in its place",
						server.Name, place, found.Value, VariableName(server.Name, "token")))
				}
			}
			return field.Text
		})
	}
	return slices.Compact(warnings)
}
