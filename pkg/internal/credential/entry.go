package credential

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// A Field is one value of a server's entry, with the name that it has there, if any.
type Field struct {
	Label string
	Text  string
}

var (
	userLabel   = lazy.Regexp(`(?i)(user(_?name)?|login|db|database)$`)
	basicPair   = lazy.Regexp(`^[\w.@+-]*:([[:graph:]]+)$`)
	cookieValue = lazy.Regexp(`=([^;\s]{12,})`)
)

// Secrets returns what must be masked for an entry, given its values with the variables filled in.
func Secrets(server string, fields []Field) []Secret {
	var values []string
	names := map[string]bool{server: true}
	for _, field := range fields {
		for _, found := range Scan(field.Label, field.Text) {
			if found.Certainty == Certain {
				values = append(values, found.Value)
				values = append(values, partsOf(found.Label, found.Value)...)
			}
		}
		for _, match := range urlUserinfo().FindAllStringSubmatch(field.Text, -1) {
			names[match[1]] = true
		}
		if userLabel().MatchString(field.Label) {
			names[field.Text] = true
		}
	}
	slices.Sort(values)
	var secrets []Secret
	for _, value := range slices.Compact(values) {
		secrets = append(secrets, Secret{Server: server, Value: value, Public: names[value] && isWord(value)})
	}
	return secrets
}

// partsOf returns the credentials within a value, which a server may repeat without the rest:
// the password of a Basic header, one of several cookies, a key in an encoded configuration.
func partsOf(label, value string) []string {
	var parts []string
	readings := []string{percents.decodeString(value)}
	decoded, err := base64.RawURLEncoding.DecodeString(toURLAlphabet.Replace(strings.TrimRight(readings[0], "=")))
	if err == nil && utf8.Valid(decoded) {
		readings = append(readings, string(decoded))
	}
	for _, reading := range readings {
		if pair := basicPair().FindStringSubmatch(reading); pair != nil && classify(label) >= namesMaybeKey && classify(label) != namesPassword {
			if !strings.HasPrefix(pair[1], "//") && judge(namesPassword, pair[1]) == Certain {
				parts = append(parts, pair[1])
			}
		}
		if reading == value {
			continue
		}
		for _, found := range Scan("", reading) {
			if found.Certainty == Certain && found.Value != reading {
				parts = append(parts, found.Value)
			}
		}
	}
	if strings.Contains(strings.ToLower(label), "cookie") {
		for _, cookie := range cookieValue().FindAllStringSubmatch(value, -1) {
			if !isWord(cookie[1]) && !isPath(cookie[1]) {
				parts = append(parts, cookie[1])
			}
		}
	}
	return parts
}
