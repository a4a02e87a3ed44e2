package review

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Summary is what a reviewer reads about one name. All its text is the server's.
type Summary struct {
	Kind        policy.Kind `json:"kind"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Hints       []string    `json:"hints"`
	Parameters  []Parameter `json:"parameters"`
	Other       []string    `json:"other"` // the rest of what the model reads, each with its place
	Warnings    []string    `json:"warnings"`
}

// A Parameter is one argument of a tool.
type Parameter struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
}

func (p Parameter) String() string {
	if p.Required {
		return fmt.Sprintf("%s (%s, required)", p.Name, p.Type)
	}
	return fmt.Sprintf("%s (%s)", p.Name, p.Type)
}

func (p *Project) summarize(name Name, entry Entry) Summary {
	definition := wire.AsObject(entry.Definition)
	input := entry.schema()
	summary := Summary{Kind: name.Kind, Name: name.label(), Description: definition.String("description"), Warnings: p.suspicions(name, entry)}
	for _, hint := range [][2]string{{"readOnlyHint", "read-only"}, {"destructiveHint", "destructive"}, {"openWorldHint", "open-world"}} {
		if definition.Object("annotations")[hint[0]].Kind() == 't' {
			summary.Hints = append(summary.Hints, hint[1])
		}
	}
	declared := input.declared(input)
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		summary.Parameters = append(summary.Parameters, parameter(input, name, asSchema(declared[name])))
	}
	for _, key := range []string{"title", "annotations", "inputSchema"} {
		summary.Other = append(summary.Other, otherTexts(key, definition[key])...)
	}
	return summary
}

var (
	parameterText     = regexp.MustCompile(`^inputSchema\.properties\.[^.]+\.description$`)
	structuralKeyword = regexp.MustCompile(`\.(type|required|\$schema|\$ref|format|x-mcp-header)$`)
)

// otherTexts lists the texts in a value, but for the parameters' own descriptions and the keywords of structure.
func otherTexts(path string, value jsontext.Value) (lines []string) {
	members := wire.AsObject(value)
	items := asList(value)
	switch {
	case members != nil:
		for _, name := range slices.Sorted(maps.Keys(members)) {
			lines = append(lines, otherTexts(path+"."+name, members[name])...)
		}
	case len(items) > 0 && items[0].Kind() == '{':
		for _, item := range items {
			lines = append(lines, otherTexts(path, item)...)
		}
	case bytes.ContainsRune(value, '"') && !parameterText.MatchString(path) && !structuralKeyword.MatchString(path):
		place := strings.NewReplacer("inputSchema.", "", "properties.", "").Replace(path)
		lines = append(lines, place+": "+string(wire.JSON(value)))
	}
	return lines
}

func parameter(input schema, name string, s schema) Parameter {
	return Parameter{name, typeOf(s), slices.Contains(input.texts("required"), name), s.text("description")}
}
