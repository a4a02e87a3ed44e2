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
