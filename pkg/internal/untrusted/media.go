package untrusted

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
)

const (
	binaryType    = "application/octet-stream"
	maxTypeLength = 100
	maxURILength  = 2048
)

var (
	mediaType = regexp.MustCompile(`(?i)^(?:application|audio|font|image|inode|message|model|multipart|text|video)/[\w.+-]+$`)
	// The parameters that a client needs to play or show content.
	mediaParameters = lazy.Regexp(`(?i)^(?:; ?(?:charset|codecs?|rate|channels|profile|version)=(?:[\w.+-]{1,24}|"[\w.+,-]{1,24}")){1,3}$`)
	textType        = regexp.MustCompile(`(?i)^text/|[/+](json|ndjson|jsonl|xml|yaml|toml|sql|graphql|(ecma|java|type)script|x-(sh|yaml|ndjson))$`)
	charsetName     = regexp.MustCompile(`(?i);\s*charset\s*=\s*["']?([^\s;"']*)`)

	uriForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:[^\pZ\pC<>"]*$`)

	toStandardAlphabet = strings.NewReplacer("-", "+", "_", "/")
)

func isURI(text string) bool {
	return len(text) <= maxURILength && uriForm.MatchString(text) && Reveal(text) == text
}

// baseType returns a MIME type without its parameters.
func baseType(mimeType string) string {
	base, _, _ := strings.Cut(mimeType, ";")
	return strings.TrimSpace(base)
}

// mimeType keeps of a MIME type what has that form. It can't be wrapped.
func (c Cleaner) mimeType(mimeType string) string {
	mimeType = c.hideInName(mimeType)
	base := baseType(mimeType)
	switch {
	case c.Plain || mimeType == "":
		return mimeType
	case len(base) > maxTypeLength || !mediaType.MatchString(base):
		return binaryType
	case mediaParameters().MatchString(strings.TrimPrefix(mimeType, base)):
		return mimeType
	}
	return base
}

// decodeBase64 reads what clients do: either alphabet, with or without padding and line breaks.
func decodeBase64(encoded string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(toStandardAlphabet.Replace(strings.TrimRight(encoded, "=\r\n")))
}

// decodeText returns a blob as the text that a client would show, and the encoding that it was in.
// The encoding is nil if the blob is not text, or if decoding would lose some of it.
func decodeText(content []byte, mimeType string) (string, encoding.Encoding) {
	isText := textType.MatchString(baseType(mimeType))
	declared := charsetName.FindStringSubmatch(mimeType)
	if !isText {
		// Web servers add a charset to any type, and every PDF is valid Latin-1.
		if declared == nil || !isUTF8Text(content) {
			return "", nil
		}
		return string(content), unicode.UTF8
	}
	var named encoding.Encoding
	if declared != nil {
		named, _ = charset.Lookup(declared[1])
	}
	// UTF-8 beyond ASCII does not arise by chance, so it outweighs the label.
	if utf8.Valid(content) && (named == nil || utf8.RuneCount(content) < len(content)) {
		return string(content), unicode.UTF8
	}
	if named == nil {
		named = unicode.UTF8
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(named.NewDecoder()), content)
	if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
		return "", nil
	}
	return string(decoded), named
}

func isUTF8Text(content []byte) bool { return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 }
