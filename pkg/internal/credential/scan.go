package credential

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// A Certainty says how sure it is that a value is a credential.
type Certainty int

// A certain credential is masked and moved to .env. About a possible one, a person is warned.
const (
	notSecret Certainty = iota
	Possible
	Certain
)

// A Finding is a credential within a value of a server's entry.
type Finding struct {
	Label     string // the variable, header, flag or parameter that holds it; else a word for its kind
	Value     string
	Start     int
	Certainty Certainty
}

// End is the offset after the credential.
func (f Finding) End() int { return f.Start + len(f.Value) }

var (
	// Each finds a name and a value. The value is in whichever later group matched.
	namedValues = []func() *regexp.Regexp{
		lazy.Regexp(`^(?s)(?:--?[\w-]+=)?([\w.-]+)(?:=|: *)(.+)$`),                                 // --header=x-api-key:K
		lazy.Regexp(`^(?s)([\w.-]+)=(.+)$`),                                                        // --token=K
		lazy.Regexp(`(?:^|[\s;,"'])([\w.-]+) *= *(?:'([^']+)'|"([^"]+)"|\{([^}]+)\}|([^\s;"']+))`), // user=a password=K
		lazy.Regexp(`(?:^|\s)(--?[\w-]+) +(?:'([^']+)'|"([^"]+)"|([^\s;-][^\s;]*))`),               // sh -c "server --token K"
		lazy.Regexp(`["']([\w-]+): *([^"'\\]+)\\*["']`),                                            // -H "x-api-key: K"
		lazy.Regexp(`(?:\s-H|\s--header|,) *([\w-]+): *([^\s"',]+)`),                               // -H x-api-key:K
	}
	// A name in JSON, or a flag in a JSON list, up to the quote that opens its value.
	jsonName = lazy.Regexp(`["'](?:([\w.-]+)\\*["']\s*:|(--[\w-]+)\\*["']\s*,)\s*(\\*)(["'])`)

	referenceDefault = lazy.Regexp(`\$\{(?:env:)?(\w+):-([^{}]+)\}`)
	authScheme       = lazy.Regexp(`(?i)^(?:bearer|basic|token|api-?key) +`)
	bearerToken      = lazy.Regexp(`(?:^|[:="'] *)Bearer +([\w+/.~=-]{6,})`)
	shellWord        = lazy.Regexp(`\S+`)

	// As in curl -u name:password. The same flags also take an account with its group, an address or an ARN.
	loginLabel = lazy.Regexp(`(?i)^-u$|(?:^|[_-])(?:user|login)$`)
	loginPair  = lazy.Regexp(`^(\pL[\w.@+-]+):(.+)$`)
	noPassword = lazy.Regexp(`^(?://|\d+(?:/|$)|\$\(|aws:)`)

	// People leave / and # unescaped in a password, so it runs to the last @; but host:80/a@b has none.
	urlUserinfo = lazy.Regexp(`://(?:([^/?#\s:"]*):([^/?#\s]+|\d*[^\d/?#\s]\S*)|([^/?#\s:"]+):?)@`)
	// As the drivers of MySQL for Go, and of Oracle, write it.
	dsnPassword  = lazy.Regexp(`(?:^|=)\w+:(\S+)@(?:tcp|unix)\(|jdbc:oracle:\w+:\w+/(\S+)@`)
	urlPath      = lazy.Regexp(`\b(?:http|ws)s?://[^/?#\s]*(/[^?#\s'"\\]*)`)
	urlSegment   = lazy.Regexp(`[^/:=;,]+`)
	urlQuery     = lazy.Regexp(`://[^?#\s]*([?#][^\s'"]+)`)
	urlParameter = lazy.Regexp(`(?:[?&#][^&#=]*=|[?&])([^&#]*)`)
)

// Scan returns the credentials in one value of an entry. label is the value's name: the variable, the
// header, or the flag before it. They come in order of their start and then the longest first, and may overlap.
func Scan(label, text string) []Finding {
	s := scanner{text: text}
	s.named(label, 0, len(text))
	s.namedValues()
	s.jsonMembers()
	s.bareKeys()
	s.shortPasswords()
	s.userinfo()
	s.urlPaths()
	s.urlQueries()
	slices.SortStableFunc(s.found, func(a, b Finding) int {
		return cmp.Or(a.Start-b.Start, len(b.Value)-len(a.Value), int(b.Certainty-a.Certainty))
	})
	return slices.CompactFunc(s.found, func(a, b Finding) bool { return a.Start == b.Start && a.Value == b.Value })
}

type scanner struct {
	text  string
	found []Finding
}

func (s *scanner) add(label string, start, end int, certainty Certainty) {
	if certainty != notSecret {
		s.found = append(s.found, Finding{Label: label, Value: s.text[start:end], Start: start, Certainty: certainty})
	}
}

// named judges a value by its name.
func (s *scanner) named(name string, start, end int) {
	class := classify(name)
	if strings.HasPrefix(s.text[start:end], "//") && strings.HasSuffix(s.text[:start], ":") {
		return // the name is a URL's scheme
	}
	if class < namesMaybeKey && loginLabel().MatchString(name) {
		s.login(start, end)
	}
	if class >= namesMaybeKey {
		start += len(authScheme().FindString(s.text[start:end]))
	} else if name == "" || strings.HasPrefix(name, "-") {
		name = "key"
	}
	s.add(name, start, end, judge(class, s.text[start:end]))
}

// login finds a password that is written after its user.
func (s *scanner) login(start, end int) {
	pair := loginPair().FindStringSubmatch(s.text[start:end])
	if pair == nil {
		return
	}
	user, password := pair[1], pair[2]
	if password == user || noPassword().MatchString(password) {
		return
	}
	certainty := judge(namesPassword, password)
	if isWord(password) {
		certainty = min(certainty, Possible) // it may be a group
	}
	s.add("password", end-len(password), end, certainty)
}

func (s *scanner) namedValues() {
	for _, pattern := range namedValues {
		for _, match := range pattern().FindAllStringSubmatchIndex(s.text, -1) {
			start, end := lastGroup(match)
			s.named(s.text[match[2]:match[3]], start, end)
		}
	}
	for _, match := range referenceDefault().FindAllStringSubmatchIndex(s.text, -1) {
		name, fallback := s.text[match[2]:match[3]], s.text[match[4]:match[5]]
		s.add(name, match[0], match[1], judge(classify(name), fallback))
	}
}

// jsonMembers reads JSON at any depth of escaping, since an argument often holds JSON within JSON.
func (s *scanner) jsonMembers() {
	for _, match := range jsonName().FindAllStringSubmatchIndex(s.text, -1) {
		nameStart, nameEnd := lastGroup(match[:6])
		start, escapes, quote := match[1], match[7]-match[6], s.text[match[8]]
		if length := stringLength(s.text[start:], quote, escapes); length > 0 {
			s.named(s.text[nameStart:nameEnd], start, start+length)
		}
	}
}

// stringLength finds the end of a string whose opening quote had so many backslashes before it.
// The closing quote has as many, after any backslashes that are part of the string.
func stringLength(text string, quote byte, escapes int) int {
	backslashes := 0
	for i := range len(text) {
		if text[i] == quote && backslashes%(2*(escapes+1)) == escapes {
			return i - escapes
		}
		backslashes++
		if text[i] != '\\' {
			backslashes = 0
		}
	}
	return 0
}

// bareKeys finds the keys that have no name.
func (s *scanner) bareKeys() {
	for _, key := range detect.Keys(s.text) {
		s.add("token", key.Start, key.End, Certain)
	}
	for _, match := range bearerToken().FindAllStringSubmatchIndex(s.text, -1) {
		s.add("token", match[2], match[3], judge(namesToken, s.text[match[2]:match[3]]))
	}
	// The words of a command line, as after sh -c. One that follows a flag has that name.
	line := shellWord().FindAllStringIndex(s.text, -1)
	for i := 1; i < len(line); i++ {
		if s.text[line[i-1][0]] != '-' && s.text[line[i][0]] != '-' {
			s.named("", line[i][0], line[i][1])
		}
	}
}

func (s *scanner) userinfo() {
	for _, match := range urlUserinfo().FindAllStringSubmatchIndex(s.text, -1) {
		start, end := lastGroup(match)
		value := s.text[start:end]
		if match[2] < 0 {
			s.add("token", start, end, judgeUser(s.text[:match[0]], value))
			continue
		}
		// Some services take the key as the user, with a fixed password.
		user := s.text[match[2]:match[3]]
		if judgeShape(user) == Certain || hexadecimal().MatchString(user) && len(user) >= shortestKey {
			s.add("token", match[2], match[3], Certain)
		}
		s.add("password", start, end, judge(namesPassword, value))
	}
	for _, match := range dsnPassword().FindAllStringSubmatchIndex(s.text, -1) {
		start, end := lastGroup(match)
		s.add("password", start, end, judge(namesPassword, s.text[start:end]))
	}
}

// judgeUser judges a URL's user that has no password. On the web, that is where a token goes.
func judgeUser(scheme, user string) Certainty {
	onTheWeb := strings.HasSuffix(scheme, "http") || strings.HasSuffix(scheme, "https")
	if onTheWeb && !isWord(user) {
		return judge(namesToken, user)
	}
	return judgeShape(user)
}

// urlPaths judges each segment by its shape, and by the segment before it: /key/K, /projects/ID.
func (s *scanner) urlPaths() {
	for _, match := range urlPath().FindAllStringSubmatchIndex(s.text, -1) {
		path, previous := s.text[match[2]:match[3]], ""
		for _, span := range urlSegment().FindAllStringIndex(path, -1) {
			segment := path[span[0]:span[1]]
			certainty := judgeShape(percents.decodeString(segment))
			switch class := classify(strings.TrimSuffix(previous, "s")); {
			case class == namesSetting:
				certainty = min(certainty, Possible)
			case class >= namesMaybeKey && certainty == Possible:
				certainty = Certain
			}
			s.add("key", match[2]+span[0], match[2]+span[1], certainty)
			previous = segment
		}
	}
}

func (s *scanner) urlQueries() {
	for _, match := range urlQuery().FindAllStringSubmatchIndex(s.text, -1) {
		query := s.text[match[2]:match[3]]
		for _, pair := range urlParameter().FindAllStringSubmatchIndex(query, -1) {
			start, end := pair[2], pair[3]
			name, value := strings.TrimSuffix(query[pair[0]+1:start], "="), query[start:end]
			class := classify(name)
			certainty := judge(class, percents.decodeString(value))
			// A parameter may be a whole configuration, as JSON in percent encoding or base64.
			if class == namesNothing && certainty == Possible || len(partsOf(name, value)) > 0 {
				certainty = Certain
			}
			s.add(cmp.Or(name, "query"), match[2]+start, match[2]+end, certainty)
		}
	}
}

func lastGroup(match []int) (start, end int) {
	for match[len(match)-1] < 0 {
		match = match[:len(match)-2]
	}
	return match[len(match)-2], match[len(match)-1]
}
