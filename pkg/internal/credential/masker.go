package credential

import (
	"bytes"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Masked stands where a credential was.
const Masked = detect.Masked

// A Secret is a value to mask.
type Secret struct {
	Server string // whose it is
	Value  string
	Public bool // the same text is also a name, such as the user's, that output has to show
}

// A Masker hides credentials. Its copies share what it knows. The zero value knows none and learns
// none. It is safe for concurrent use.
//
// The time that a text takes grows with its length, and hardly with the number of secrets.
// A text without a secret causes no allocation.
type Masker struct {
	store *store
	scope scope
}

// A scope narrows which secrets a masker looks for. The zero value is all of them.
type scope struct {
	narrow    bool // only the secrets of server, and everyone's keys
	server    string
	skipWords bool

	wordsNeedLabel bool // a word counts only where the text calls it a password
}

func (s scope) covers(p *pattern) bool {
	if s.skipWords && p.reach != anywhere {
		return false
	}
	return !s.narrow || p.server == s.server || p.isKey
}

// A store owns the secrets. mu guards the two maps; the index has its own lock, so that
// confirming a known token does not wait for a scan.
type store struct {
	index index

	mu         sync.Mutex
	configured map[Secret]bool
	learned    map[holder][]learnedToken // in the order of their latest use
}

// NewMasker returns a masker that hides these secrets.
func NewMasker(secrets []Secret) Masker {
	m := Masker{store: &store{configured: map[Secret]bool{}, learned: map[holder][]learnedToken{}}}
	m.Add(secrets)
	return m
}

// Add takes the secrets of a server list that was read again. Those of earlier lists stay
// masked, since they may still be valid.
func (m Masker) Add(secrets []Secret) {
	if m.store == nil {
		return
	}
	m.store.mu.Lock()
	defer m.store.mu.Unlock()
	for _, secret := range secrets {
		if !m.store.configured[secret] {
			m.store.configured[secret] = true
			m.store.index.add(patternsOf(secret))
		}
	}
}

// For returns the masker for what is recorded about one server. It hides that server's secrets and
// everyone's long keys, so that another server's password can't change the record by coincidence.
func (m Masker) For(server string) Masker {
	m.scope.narrow = true
	m.scope.server = server
	return m
}

// ExceptWords returns the masker for names that programs read, such as those of JSON members.
// It leaves alone the passwords that are words.
func (m Masker) ExceptWords() Masker {
	m.scope.skipWords = true
	return m
}

// A Match is a place where a text holds a secret.
type Match struct {
	Start, End int
	Servers    []string // whose it is, in order; several entries may share one value
}

// Find returns the secrets in a text, in order of their start and then the longest first.
// One may overlap another.
func (m Masker) Find(text string) []Match { return m.find(text, "") }

// find takes the name that the text is the value of, if it has one.
func (m Masker) find(text, name string) []Match {
	if m.store == nil || m.store.index.isEmpty() {
		return nil
	}
	var matches []Match
	for _, found := range search(&m.store.index, m.scope, text, name) {
		last := len(matches) - 1
		if last >= 0 && matches[last].Start == found.start && matches[last].End == found.end {
			matches[last].Servers = append(matches[last].Servers, found.server)
		} else {
			matches = append(matches, Match{found.start, found.end, []string{found.server}})
		}
	}
	return matches
}

// Owners returns, for each credential in a text that a caller wrote, the servers whose it is.
// name is that of the JSON member whose value the text is, or "".
//
// A password that is a word or a number counts only where the text calls it a password: anywhere else the caller
// means the word. A credential that lies within a longer one is part of that one.
func (m Masker) Owners(name, text string) [][]string {
	m.scope.wordsNeedLabel = true
	var owners [][]string
	covered := 0
	for _, match := range m.find(text, name) {
		if match.End > covered {
			owners = append(owners, match.Servers)
			covered = match.End
		}
	}
	return owners
}

// Text returns text without credentials.
func (m Masker) Text(text string) string { return replace(text, m.Find(text)) }

func replace(text string, matches []Match) string {
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, match := range matches {
		if match.Start >= copied {
			out.WriteString(text[copied:match.Start])
			out.WriteString(Masked)
		}
		copied = max(copied, match.End)
	}
	out.WriteString(text[copied:])
	return out.String()
}

// Bytes returns a file's content without credentials. Content that is not text keeps its
// length, since binary formats hold offsets.
func (m Masker) Bytes(content []byte) []byte {
	text := string(content)
	matches := m.Find(text)
	if len(matches) == 0 {
		return content
	}
	if utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 {
		return []byte(replace(text, matches))
	}
	masked := bytes.Clone(content)
	for _, match := range matches {
		copy(masked[match.Start:match.End], Masked+strings.Repeat("*", match.End-match.Start))
	}
	return masked
}

// JSON masks the strings of a valid JSON text, and a number that is a password.
// Everything else keeps its bytes. For a definition, use [Masker.Definition].
func (m Masker) JSON(value jsontext.Value) jsontext.Value {
	if m.store == nil || m.store.index.isEmpty() {
		return value
	}
	name := ""
	return wire.Rewrite(value, func(literal wire.Literal) string {
		text := literal.Text
		if literal.IsName {
			name = text
			return m.ExceptWords().Text(text)
		}
		masked := replace(text, m.find(text, name))
		if literal.IsNumber && masked != Masked {
			return text
		}
		return masked
	})
}
