package credential

import (
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

var (
	// What switches are set to, how schemes are called, and the passwords that products are shipped with.
	noSecrets = wordSet(`
		true false yes no on off 0 1 none null nil auto enabled disabled optional unused dummy empty not-needed
		basic bearer oauth oauth2 oidc token apikey api_key api-key pat jwt
		postgres postgresql mysql mariadb mongo mongodb redis neo4j elastic clickhouse rabbitmq minioadmin ollama root admin guest`)

	// Words that code and manuals are full of. To mask one everywhere would spoil
	// all output, and the gaps would give the password away.
	everydayWords = wordSet(`
		password passwd secret example default testing sample public private system server client master localhost database
		development production staging service manager administrator username account access welcome docker oracle
		require required string number object boolean integer properties description function return import export
		message content resource request response result status`)

	words       = lazy.Regexp(`^(?:\pL\p{Ll}*(?:\p{Lu}\p{Ll}{2,})*|\p{Lu}+)(?:[ _-](?:\pL\p{Ll}*|\p{Lu}+))*$`)
	number      = lazy.Regexp(`^\d{1,12}$`)
	placeholder = lazy.Regexp(`^(?:\$\{[^{}:]*\}|\$[A-Z]+(?:_[A-Z]+)*|%[A-Z_]{3,}%|<[A-Za-z _-]+>)$`)
	tokenShape  = lazy.Regexp(`^[\w+/.~-]+=*$`)
	uuid        = lazy.Regexp(`(?i)^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	hexadecimal = lazy.Regexp(`(?i)^(?:0x)?[0-9a-f]+$`)
	keyPrefix   = lazy.Regexp(`(?i)(?:^|[_-])(?:sk|key|apikey|token|tok|secret|pat)[_-]`)
	alphanumRun = lazy.Regexp(`[A-Za-z0-9]+`)

	// A key in base64 may begin with a slash too, but hardly with a folder's name.
	pathStart = lazy.Regexp(`^(?:(?:~|\.\.?|\$\{\w+\}|%\w+%|[A-Za-z]:)[/\\]|\\\\\w+\\|/(?:[a-z][a-z_.-]+|Users|Volumes|Library|Applications)(?:/|$)|file:/)`)
	fileName  = lazy.Regexp(`^[\w ./\\@-]+\.(?:json|ya?ml|toml|pem|key|crt|p8|p12|pfx|txt|env|ini|conf|db|sqlite|[cm]?js|ts|py|sh|jar|exe)$`)
)

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || isCapital(c) }

func isCapital(c byte) bool { return 'A' <= c && c <= 'Z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isWord reports whether a value could be a word, a phrase or a name in a program.
func isWord(value string) bool { return len(value) <= 20 && words().MatchString(value) }

func isNumber(value string) bool { return number().MatchString(value) }

func isPath(value string) bool {
	return pathStart().MatchString(value) || fileName().MatchString(value)
}

// judge says whether the value of a name is a credential.
func judge(class nameClass, value string) Certainty {
	switch {
	case value == "" || noSecrets[strings.ToLower(value)] || placeholder().MatchString(value):
		return notSecret
	case class == namesSetting || isPath(value) && (class != namesPassword || strings.ContainsAny(value, `/\`)):
		return notSecret
	case class >= namesToken:
		return Certain
	case class == namesNothing:
		return judgeShape(value)
	case isNumber(value) || strings.Contains(value, "://"):
		return notSecret
	case isWord(value) && (len(value) < 12 || strings.Contains(value, "_") || value == strings.ToUpper(value)):
		return Possible
	}
	return Certain
}

// judgeShape tells a generated key from a name by how often it changes between digits, small letters
// and capitals: a random text does at nearly every other character.
func judgeShape(value string) Certainty {
	if !tokenShape().MatchString(value) || isPath(value) {
		return notSecret
	}
	length, changes, longest := 0, 0, ""
	for _, run := range alphanumRun().FindAllString(value, -1) {
		length += len(run)
		changes += caseChanges(run)
		if len(run) > len(longest) {
			longest = run
		}
	}
	hasDigit := strings.ContainsAny(value, "0123456789")
	saysKey := hasDigit && keyPrefix().MatchString(value)
	isHex := uuid().MatchString(value) || len(longest) >= shortestKey && hexadecimal().MatchString(longest)
	isRandom := 4*changes >= length
	switch {
	case isHex && !saysKey:
		return Possible // keys, ids and commits look alike
	case isHex, isRandom && hasDigit && length >= 20 && len(longest) >= 12:
		return Certain
	case isWord(value), strings.Contains(value, "/") && !isRandom:
		return notSecret
	case saysKey && length >= 8, len(longest) >= 24:
		return Possible
	case length >= shortestKey && changes >= 3 && len(longest) >= 8 && (hasDigit || isRandom):
		return Possible
	}
	return notSecret
}

func caseChanges(run string) int {
	changes := 0
	for i := 1; i < len(run); i++ {
		if isDigit(run[i]) != isDigit(run[i-1]) || isCapital(run[i]) && !isCapital(run[i-1]) {
			changes++
		}
	}
	return changes
}
