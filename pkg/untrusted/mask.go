package untrusted

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

// Masked stands where a credential was.
const Masked = "[masked]"

// Shorter values, such as "true" or "4096", occur in ordinary text all the time.
const shortestCredential = 6

// Tokens are replaced without end, so only the latest of each server are kept.
const learnedPerServer = 64

// A Masker hides credentials. Its copies share what it learns. The zero value
// knows none and learns none. It is safe for concurrent use.
type Masker struct{ known *knowledge }

type knowledge struct {
	spellings atomic.Pointer[spellings]

	mu      sync.Mutex
	fixed   []string
	learned map[string][]string // by server, the last used last
}

type spellings struct {
	forms    []string
	replacer *strings.Replacer
}

// NewMasker hides each credential as it is, and as JSON, URLs and base64 spell it.
func NewMasker(credentials []string) Masker {
	known := &knowledge{fixed: slices.Clone(credentials), learned: map[string][]string{}}
	known.spellings.Store(spell(credentials))
	return Masker{known}
}

// Learn adds a server's credentials that come at run time. Learning one again keeps it
// from being forgotten, and no server can push out those of another.
func (m Masker) Learn(server string, credentials ...string) {
	if m.known == nil {
		return
	}
	m.known.mu.Lock()
	defer m.known.mu.Unlock()
	learned, grown := m.known.learned[server], false
	for _, credential := range credentials {
		if i := slices.Index(learned, credential); i >= 0 {
			learned = append(slices.Delete(learned, i, i+1), credential)
		} else if len(credential) >= shortestCredential {
			learned, grown = append(learned, credential), true
		}
	}
	m.known.learned[server] = slices.Delete(learned, 0, max(0, len(learned)-learnedPerServer))
	if grown {
		all := slices.Clone(m.known.fixed)
		for _, learned := range m.known.learned {
			all = append(all, learned...)
		}
		m.known.spellings.Store(spell(all))
	}
}

func spell(credentials []string) *spellings {
	var forms []string
	for _, credential := range credentials {
		if lines := strings.Split(strings.ReplaceAll(credential, "\r", ""), "\n"); len(lines) > 1 {
			credentials = append(slices.Clip(credentials), lines...) // logs are read line by line
		}
	}
	for _, credential := range credentials {
		if len(credential) >= shortestCredential {
			quoted := wire.JSON(credential)
			forms = append(forms, credential, string(quoted[1:len(quoted)-1]),
				url.QueryEscape(credential), url.PathEscape(credential),
				base64.RawStdEncoding.EncodeToString([]byte(credential)))
		}
	}
	// Longest first, so that a credential which contains another goes whole.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	return &spellings{forms: forms, replacer: strings.NewReplacer(pairs...)}
}

// Text returns text without credentials.
func (m Masker) Text(text string) string {
	if m.known == nil {
		return text
	}
	spellings := m.known.spellings.Load()
	for _, form := range spellings.forms {
		if strings.Contains(text, form) {
			return spellings.replacer.Replace(text)
		}
	}
	return text
}

// JSON masks the strings of a valid JSON text, and leaves all else as it is.
func (m Masker) JSON(value jsontext.Value) jsontext.Value {
	if m.known == nil || len(m.known.spellings.Load().forms) == 0 {
		return value
	}
	return MapStrings(value, m.Text)
}

// MapStrings applies change to each name and string of a valid JSON text.
// Whatever it doesn't change keeps its bytes.
func MapStrings(value jsontext.Value, change func(string) string) jsontext.Value {
	var out jsontext.Value
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), wire.Lenient)
	for kind := decoder.PeekKind(); kind != 0; kind = decoder.PeekKind() {
		if kind != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				break
			}
			continue
		}
		quoted, _ := decoder.ReadValue()
		text, _ := jsontext.AppendUnquote(nil, quoted) // invalid UTF-8 comes back as U+FFFD
		if changed := change(string(text)); changed != string(text) {
			end := int(decoder.InputOffset())
			out = append(append(out, value[copied:end-len(quoted)]...), wire.JSON(changed)...)
			copied = end
		}
	}
	if copied == 0 {
		return value
	}
	return append(out, value[copied:]...)
}
