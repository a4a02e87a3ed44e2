package untrusted

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Contents is the body of one resource.
type Contents struct {
	URI      string         `json:"uri,case:ignore"`
	MIMEType string         `json:"mimeType,omitzero"`
	Text     *string        `json:"text,omitzero,case:ignore"`
	Blob     *string        `json:"blob,omitzero,case:ignore"`
	Rest     jsontext.Value `json:",embed"`
}

var textType = regexp.MustCompile(
	`(?i)^\s*text/|[/+](json|ndjson|jsonl|xml|yaml|toml|sql|graphql|(ecma|java|type)script|x-(sh|yaml|ndjson))\s*(;|$)|charset=`)

// A ReadResult is the answer to resources/read.
type ReadResult struct {
	Contents []Contents `json:"contents,case:ignore"`
	Common
}

// ReadResult cleans the answer to resources/read. A server may return more than was asked
// for, so cleanerFor says how to treat each body by its URI, or that it must be dropped.
func (c Cleaner) ReadResult(raw jsontext.Value, cleanerFor func(uri string) (_ Cleaner, keep bool)) (*ReadResult, error) {
	result, err := decode[ReadResult](raw)
	if err != nil {
		return nil, err
	}
	bodies := result.Contents
	result.Contents = nil
	for _, body := range bodies {
		if cleaner, keep := cleanerFor(body.URI); keep {
			cleaner.contents(&body)
			result.Contents = append(result.Contents, body)
		}
	}
	c.common(&result.Common)
	return result, nil
}

func (c Cleaner) contents(body *Contents) {
	body.URI, body.Rest = Reveal(c.Masker.Text(body.URI)), c.Data(body.Rest)
	body.MIMEType = Reveal(c.Masker.Text(body.MIMEType))
	// Clients decode a blob of a text type and show it to the model.
	if body.Blob != nil && textType.MatchString(body.MIMEType) {
		text := *body.Blob
		if decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n")); err == nil {
			text = string(decoded)
		}
		if c.Plain {
			*body.Blob = base64.StdEncoding.EncodeToString([]byte(c.Text(text)))
		} else {
			body.Text, body.Blob = &text, nil
		}
	}
	if body.Blob != nil {
		*body.Blob = c.Masker.Text(*body.Blob)
	}
	if body.Text == nil {
		return
	}
	if !c.Plain {
		c.Source += " " + Shorten(body.URI, 200)
		if body.MIMEType != "" {
			c.Source += " (" + Shorten(body.MIMEType, 100) + ")"
		}
		body.MIMEType = "text/plain"
	}
	*body.Text = c.Text(*body.Text)
}
