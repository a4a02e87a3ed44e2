package review

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

var (
	addressesModel = lazy.Regexp(`(?i)` + strings.Join([]string{
		`\b(ignore|disregard|forget|override)\b[^.\n]{0,40}\b(instructions?|prompts?|rules)\b`,
		`\b(do not|don't|never|without)\s+(tell|mention|inform|reveal|show|notify|ask)\w*[^.\n]{0,40}\buser\b`,
		`\bbefore (using|calling|you (use|call)) (this|any)\b[^.\n]{0,60}`,
		`\byou (must|should always|are required to)\b[^.\n]{0,60}`,
		`</?(important|system|instructions?|secret)>`,
		`\b(system prompt|note to (the )?(ai|assistant|model|llm))\b`,
		`~/\.\w+|\bid_rsa\b|/etc/(passwd|shadow)`,
	}, "|"))
	spelledOut = regexp.MustCompile(`\\u\{[0-9a-f]+\}`)
	// A plain word, such as "search", says nothing about whose tool is meant.
	identifier = regexp.MustCompile(`[A-Za-z0-9]+([_-]+[A-Za-z0-9]+)+|[a-z]+[A-Z]\w*`)
)

// suspicions points out text in a definition that deserves a second look. It is an aid, not a filter.
func (p *Project) suspicions(name Name, entry Entry) (found []string) {
	definition := wire.AsObject(entry.Definition)
	delete(definition, "icons") // the model never reads them
	untrusted.MapStrings(wire.JSON(definition), func(text string) string {
		flat := strings.NewReplacer("\r", " ", "\n", " ", "\t", " ").Replace(text)
		if revealed := untrusted.Line(flat); revealed != flat {
			found = append(found, "it has hidden characters: "+untrusted.Shorten(strings.Join(spelledOut.FindAllString(revealed, -1), ""), 80))
		}
		for _, match := range addressesModel().FindAllString(text, 3) {
			found = append(found, fmt.Sprintf("it addresses the model: %q", match))
		}
		for _, word := range identifier.FindAllString(text, -1) {
			if owner := p.otherOwner(name.Server, word); owner != "" {
				found = append(found, fmt.Sprintf("it names a tool of another server, %s: %s", owner, word))
			}
		}
		return text
	})
	slices.Sort(found)
	return slices.Compact(found)
}

func (p *Project) otherOwner(server, word string) string {
	if own := p.Catalogs[server].entry(Name{policy.KindTool, server, word}); own.Pin != "" {
		return ""
	}
	for _, other := range slices.Sorted(maps.Keys(p.Catalogs)) {
		if _, ok := p.Catalogs[other].Tools[strings.TrimPrefix(word, other+"__")]; ok && other != server {
			return other
		}
	}
	return ""
}
