package credential

import (
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

// A nameClass is what the name of a variable, flag, header or parameter says about its value.
// The later ones say more surely that it is a secret.
type nameClass int

const (
	namesSetting  nameClass = iota // TOKEN_URL, JIRA_PROJECT_KEY, --commit
	namesNothing                   // the value's shape decides
	namesMaybeKey                  // STRIPE_KEY, --auth: a secret, unless the value is a word or a number
	namesToken
	namesPassword
)

var (
	nameWord = lazy.Regexp(`[A-Z]?[a-z]+|[A-Z]+`)
	// APIKey has its last capital in the second word.
	acronymEnd = lazy.Regexp(`([A-Z])([A-Z][a-z])`)

	// These also match the end of a word, as in PGPASSWORD.
	passwordWord = lazy.Regexp(`(password|passwd|passphrase|passcode|secret)$|^(db|pg|ssh)?(pass|pwd|pw)$`)
	tokenWord    = lazy.Regexp(`(token|credential|authorization|cookie|(api|access|secret|private|auth|app|license)key)$|^(pat|jwt|bearer)$`)
	maybeKeyWord = lazy.Regexp(`^(keys?|o?auth|basicauth|apikeys|tokens|secrets|passwords|credentials|creds|cookies|sig|signature)$`)

	// Before "key".
	secretKeyKinds = wordSet("api access secret private auth app application license licence signing encryption master admin service subscription account client")
	plainKeyKinds  = wordSet("project space issue team board repo sort partition hash range row foreign cache object public pub publishable idempotency routing group index lookup field config ssh host")

	// At the start of a name, these make it a limit or a switch.
	quantifiers = wordSet("max min num no use enable disable require allow skip")
	// After the word for a secret, or by themselves, these say that the value is something else.
	settingWords = wordSet(`
		url uri endpoint address host domain server port file filename path dir directory folder store storage vault cache command cmd helper
		name names user username email id ids ref arn type kind mode method scheme provider strategy source format algorithm alg
		prefix field param env var variable scope scopes audience issuer realm region location version model policy encoding
		limit count length size budget ttl timeout expiry expires expiration lifetime interval seconds minutes days enabled required stdin
		sha commit rev revision digest checksum fingerprint branch tag tenant project workspace org organization team database db bucket`)
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func wordsOf(name string) []string {
	words := nameWord().FindAllString(acronymEnd().ReplaceAllString(name, "${1}_$2"), -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// classify reads a name from its end, where English puts what a thing is: a TOKEN_FILE is a file.
func classify(name string) nameClass {
	words := wordsOf(name)
	if len(words) == 0 || len(words) == 2 && quantifiers[words[0]] {
		return namesNothing
	}
	for i, word := range slices.Backward(words) {
		class := classifyWord(words[:i], word)
		switch {
		case class == namesNothing:
			continue
		case class == namesToken && (quantifiers[words[0]] || slices.Contains(words, "max")):
			return namesMaybeKey // DEFAULT_MAX_TOKEN
		case i == len(words)-1:
			return class
		case settingWords[words[len(words)-1]] && (!namesPurpose(words[len(words)-1]) || class < namesToken):
			return namesSetting
		case class == namesMaybeKey:
			return namesNothing // AUTH_FLOW
		case class == namesToken || strings.HasSuffix(word, "secret"):
			return namesMaybeKey // GITHUB_TOKEN_WORK
		}
		return class
	}
	if last := words[len(words)-1]; settingWords[last] && last != "env" {
		return namesSetting
	}
	return namesNothing
}

// namesPurpose reports whether a word may also say what a secret is for, as in PASSWORD_DB.
func namesPurpose(word string) bool {
	return word == "db" || word == "database" || word == "org" || word == "team"
}

func classifyWord(before []string, word string) nameClass {
	kind := ""
	if len(before) > 0 {
		kind = before[len(before)-1]
	}
	switch {
	case passwordWord().MatchString(word):
		return namesPassword
	case tokenWord().MatchString(word), word == "key" && secretKeyKinds[kind]:
		return namesToken
	case (word == "key" || word == "keys") && plainKeyKinds[kind]:
		return namesSetting
	case maybeKeyWord().MatchString(word):
		return namesMaybeKey
	}
	return namesNothing
}
