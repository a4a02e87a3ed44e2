package untrusted

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// PlainText returns all the text of a server's raw result, each part on a line of its own: text blocks, resource
// bodies, text blobs, prompt messages, links and _meta. Structured content is there as JSON, unless a text block
// repeats it. It also takes an encoded [wire.Error]. Nothing is masked, redacted or wrapped.
func PlainText(raw jsontext.Value) string {
	result, err := decode[struct {
		Content    []Block        `json:"content,case:ignore"`
		Structured jsontext.Value `json:"structuredContent,case:ignore"`
		Contents   []Contents     `json:"contents,case:ignore"`
		Messages   []Message      `json:"messages,case:ignore"`
		Rest       jsontext.Value `json:",embed"`
	}](raw)
	if err != nil {
		return string(raw)
	}
	var parts textParts
	for _, block := range result.Content {
		parts.addBlock(block)
	}
	for _, body := range result.Contents {
		parts.addBody(body)
	}
	for _, message := range result.Messages {
		parts.addBlock(message.Content)
		parts.addMembers(message.Rest)
	}
	if result.Structured != nil && !carries(result.Content, result.Structured) {
		parts.addValue(result.Structured)
	}
	parts.addMembers(result.Rest, "resultType", "cacheScope")
	return strings.Join(parts, "\n")
}

type textParts []string

func (p *textParts) add(texts ...*string) {
	for _, text := range texts {
		if text != nil && *text != "" {
			*p = append(*p, *text)
		}
	}
}

func (p *textParts) addBlock(block Block) {
	p.add(block.Text, block.Name, block.Title, block.Description)
	if block.Resource != nil {
		p.addBody(*block.Resource)
	}
	if isMedia(block) {
		p.addMembers(block.Rest, "mimeType", "annotations", "data")
	} else {
		p.addMembers(block.Rest, "mimeType", "annotations")
	}
}

func (p *textParts) addBody(body Contents) {
	p.add(body.Text)
	if body.Blob != nil {
		text := *body.Blob
		if content, err := decodeBase64(text); err == nil {
			text = readable(content, body.MIMEType)
		}
		p.add(&text)
	}
	p.addMembers(body.Rest, "annotations")
}

func (p *textParts) addMembers(object jsontext.Value, except ...string) {
	members := wire.AsObject(object)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if kind := members[name].Kind(); (kind == '"' || kind == '{' || kind == '[') && !slices.Contains(except, name) {
			p.addValue(members[name])
		}
	}
}

// addValue adds a string as its text, and any other value as JSON without needless escapes.
func (p *textParts) addValue(value jsontext.Value) {
	var text []byte
	switch value.Kind() {
	case 'n':
		return
	case '"':
		text, _ = jsontext.AppendUnquote(nil, value) // invalid UTF-8 comes back as U+FFFD
	default:
		text, _ = jsontext.AppendFormat(nil, value, wire.Lenient) // it was decoded before
	}
	p.add(new(string(text)))
}

// isMedia reports whether a block is an image or a sound, in base64.
func isMedia(block Block) bool {
	return (block.Type == "image" || block.Type == "audio") && Cleaner{}.canKeepShape(&block)
}

// readable returns the text of a blob, whatever type it claims, or "" if it is binary.
func readable(content []byte, mimeType string) string {
	if text, encoding := decodeText(content, mimeType); encoding != nil {
		return text
	}
	if isUTF8Text(content) {
		return string(content)
	}
	return ""
}
