package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
)

// Clients add a prefix of their own, and models' APIs stop at 64.
const maxWireName = 48

var endsInDigest = regexp.MustCompile(`_[0-9a-f]{8}$`)

// legalOnWire turns a character that models' APIs refuse in a name into an underscore.
func legalOnWire(r rune) rune {
	if r == '-' || r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return r
	}
	return '_'
}

// WireName is what a client calls a server's tool. It depends on nothing else,
// so it is stable. A name that had to be altered ends in a digest of the original.
func WireName(style, server, name string) string {
	if style == "bare" {
		return name
	}
	separator := "__"
	if style == "dotted" {
		separator = "."
	}
	// The tool c of a server a__b must not get the name of the tool b__c of a server a.
	ambiguous := separator == "__" && strings.Contains(server+"_", "__")
	legal := strings.Map(legalOnWire, name)
	joined := server + separator + legal
	if legal == name && len(joined) <= maxWireName && !ambiguous {
		return joined
	}
	sum := sha256.Sum256([]byte(server + "." + name))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return joined[:min(len(joined), maxWireName-len(suffix))] + suffix
}
