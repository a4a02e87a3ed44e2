package credential

import (
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// passwordFlag is the one with which MySQL's programs, and many like them, take a password: -p PW or -pPW.
// Other programs take a port, a package, a path or a profile with it.
const passwordFlag = "-p"

var (
	loginWord = lazy.Regexp(`(?i)^(-u(\S{2,})?|--user(name)?(=.*)?)$|mysql|mariadb|mongo`)
	runner    = lazy.Regexp(`(^|[/\\])(p?npx|bunx|uvx|uv|npm|pnpm|yarn|mkdir)(\.cmd|\.exe)?$`)
	// What may stand between a runner and its own -p.
	runnerWord = lazy.Regexp(`^(-.*|exec|x|dlx|run|tool)$`)

	portsOrVersion = lazy.Regexp(`^(\d{1,5}|[\d\[\]]*[.:-][\d.:\[\]-]+)(/tcp|/udp)?$`)
	compoundName   = lazy.Regexp(`^@?[a-z][a-z0-9]*([-_./:][a-z0-9]+)+(@[\w.^~-]+)?$|^[a-z]+@(latest|\d+\.[\w.-]+)$|://`)
	// Go's programs take long flags with one dash.
	longFlag = lazy.Regexp(`^-(p(ort|ath|rofile|roject|roxy|refix|rotocol|rovider|lugin|ass|assword|retty|ool|id)([_-][a-z-]+)?$|p[a-z_-]{2,}=)`)
)

// ShortPassword reports whether a word of a command line holds a password that is given with -p, and where in it that starts.
func ShortPassword(line []string, at int) (start int, found bool) {
	flagAt := at - 1
	if strings.HasPrefix(line[at], "-") {
		flagAt = at
		start = len(passwordFlag)
		found = strings.HasPrefix(line[at], passwordFlag) && len(line[at]) > start+1 && !longFlag().MatchString(line[at])
	} else {
		found = at > 0 && line[flagAt] == passwordFlag
	}
	if !found || isRunnersFlag(line[:flagAt]) {
		return 0, false
	}
	value := line[at][start:]
	if portsOrVersion().MatchString(value) || isPath(value) {
		return 0, false
	}
	logsIn := slices.ContainsFunc(line, loginWord().MatchString)
	return start, logsIn || !isWord(value) && !compoundName().MatchString(value)
}

// isRunnersFlag reports whether a flag after these words belongs to a program such as npx, and not to the server.
func isRunnersFlag(before []string) bool {
	for i, word := range slices.Backward(before) {
		if runner().MatchString(word) {
			return true
		}
		isValue := i > 0 && slices.Contains([]string{passwordFlag, "--package", "--registry", "--from", "--with"}, before[i-1])
		if !isValue && !runnerWord().MatchString(word) {
			return false
		}
	}
	return false
}

// shortPasswords finds them in a whole command line, as after sh -c.
func (s *scanner) shortPasswords() {
	spans := shellWord().FindAllStringIndex(s.text, -1)
	line := shellWord().FindAllString(s.text, -1)
	for i := 1; i < len(line); i++ {
		if offset, found := ShortPassword(line, i); found {
			value := strings.Trim(line[i][offset:], `'";`)
			start := spans[i][0] + offset + strings.Index(line[i][offset:], value)
			s.add("password", start, start+len(value), judge(namesPassword, value))
		}
	}
}
