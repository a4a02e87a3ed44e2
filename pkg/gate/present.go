package gate

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/upstream"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// A shownTool is all that a model sees of a tool. Icons, _meta and whatever else
// a definition holds stay behind: they can point a client at unreviewed content.
type shownTool struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  wire.Object    `json:"inputSchema"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  wire.Object    `json:"annotations"`
}

func (g *Gate) present(wireName string, row *policy.Row, definition upstream.Definition) jsontext.Value {
	var reviewed wire.Object
	if row.Pin != policy.NoPin {
		reviewed = wire.AsObject(untrusted.Cleaner{Masker: g.masker}.Data(definition.Raw))
	}
	tool := shownTool{
		Name: wireName, Title: reviewed.String("title"),
		Description: cmp.Or(row.Description, reviewed.String("description")),
		InputSchema: portableSchema(row.RawSchema),
		Annotations: wire.Object{
			"readOnlyHint":    wire.JSON(row.Risk == policy.Read),
			"destructiveHint": wire.JSON(row.Risk == policy.Destructive),
		},
	}
	hints := reviewed.Object("annotations")
	for _, name := range []string{"idempotentHint", "openWorldHint"} {
		if kind := hints[name].Kind(); kind == 't' || kind == 'f' {
			tool.Annotations[name] = hints[name]
		}
	}
	if title := hints.String("title"); title != "" {
		tool.Annotations["title"] = wire.JSON(title)
	}
	// A client that sees an outputSchema insists on structuredContent, and older ones on an object.
	if !*row.Wrap && reviewed.Object("outputSchema").String("type") == "object" {
		tool.OutputSchema = reviewed["outputSchema"]
	}
	return wire.JSON(tool)
}

// portableSchema says the same in a form that older clients take. They drop the
// whole list over a missing type, or true or false as a parameter's schema.
func portableSchema(raw jsontext.Value) wire.Object {
	schema := wire.AsObject(raw)
	if schema == nil {
		schema = wire.Object{}
	}
	schema["type"] = wire.JSON("object")
	if properties := schema.Object("properties"); properties != nil {
		for name, property := range properties {
			switch property.Kind() {
			case 't':
				properties[name] = jsontext.Value(`{}`)
			case 'f':
				properties[name] = jsontext.Value(`{"not":{}}`)
			}
		}
		schema["properties"] = wire.JSON(properties)
	}
	return schema
}
