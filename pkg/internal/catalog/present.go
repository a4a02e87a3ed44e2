package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A shownTool is all that a model sees of a tool. Icons, _meta and whatever else
// a definition holds stay behind: they can point a client at unreviewed content.
type shownTool struct {
	Name         string         `json:"name"`
	Title        string         `json:"title,omitzero"`
	Description  string         `json:"description,omitzero"`
	InputSchema  wire.Object    `json:"inputSchema"`
	OutputSchema jsontext.Value `json:"outputSchema,omitzero"`
	Annotations  shownHints     `json:"annotations"`
}

// shownHints take the risk from the row, and the rest from the reviewed definition.
type shownHints struct {
	Destructive bool           `json:"destructiveHint"`
	Idempotent  jsontext.Value `json:"idempotentHint,omitzero"`
	OpenWorld   jsontext.Value `json:"openWorldHint,omitzero"`
	ReadOnly    bool           `json:"readOnlyHint"`
	Title       string         `json:"title,omitzero"`
}

// present returns a definition as the model sees it.
func (c *Catalog) present(wireName string, name Name, row *policy.Row, definition upstream.Definition) jsontext.Value {
	if name.Kind == policy.KindResource {
		return presentResource(untrusted.Cleaner{Masker: c.opts.Masker, Redact: row.Redactions()}, wire.AsObject(definition.Raw), name.Name)
	}
	definition.Raw = untrusted.Definition(c.opts.Masker, name.Server, definition.Raw)
	var reviewed wire.Object
	if row.Pin != policy.NoPin {
		reviewed = wire.AsObject(definition.Raw)
	}
	if name.Kind == policy.KindPrompt {
		return wire.JSON(shownPrompt{
			Name: wireName, Title: reviewed.String("title"), Description: cmp.Or(row.Description, reviewed.String("description")),
			Arguments: promptArguments(row, definition),
		})
	}
	return presentTool(wireName, row, reviewed)
}

func presentTool(wireName string, row *policy.Row, reviewed wire.Object) jsontext.Value {
	tool := shownTool{
		Name: wireName, Title: reviewed.String("title"),
		Description: cmp.Or(row.Description, reviewed.String("description")),
		InputSchema: portableSchema(row.RawSchema),
		Annotations: presentHints(row, reviewed.Object("annotations")),
	}
	if row.WriteKey != "" {
		addWriteKey(tool.InputSchema)
	}
	// A client that sees an outputSchema insists on structuredContent, and older ones on an object.
	// It also rejects a result that does not fit, as one with a placeholder may not.
	if !*row.Wrap && reviewed.Object("outputSchema").String("type") == "object" && !row.Redactions().MayBreak(reviewed["outputSchema"]) {
		tool.OutputSchema = reviewed["outputSchema"]
	}
	return wire.JSON(tool)
}

func presentHints(row *policy.Row, reviewed wire.Object) shownHints {
	flag := func(name string) jsontext.Value {
		if kind := reviewed[name].Kind(); kind != 't' && kind != 'f' {
			return nil
		}
		return reviewed[name]
	}
	return shownHints{
		Destructive: row.Risk == policy.Destructive, ReadOnly: row.Risk == policy.Read,
		Idempotent: flag("idempotentHint"), OpenWorld: flag("openWorldHint"), Title: reviewed.String("title"),
	}
}

// portableSchema says the same in a form that older clients take. They drop the
// whole list over a missing type, or true or false as a parameter's schema.
func portableSchema(raw jsontext.Value) wire.Object {
	schema := wire.AsObject(raw)
	if schema == nil {
		schema = wire.Object{}
	}
	schema["type"] = jsontext.Value(`"object"`)
	properties := schema.Object("properties")
	isChanged := false
	for name, property := range properties {
		if longhand, isBoolean := booleanSchemas[property.Kind()]; isBoolean {
			properties[name] = longhand
			isChanged = true
		}
	}
	if isChanged {
		schema["properties"] = wire.JSON(properties)
	}
	return schema
}

// booleanSchemas say what true and false do.
var booleanSchemas = map[jsontext.Kind]jsontext.Value{'t': jsontext.Value(`{}`), 'f': jsontext.Value(`{"not":{}}`)}

func addWriteKey(schema wire.Object) {
	properties := maps.Collect(maps.All(schema.Object("properties")))
	properties[policy.WriteKeyArg] = jsontext.Value(`{"type":"string","minLength":1,"maxLength":256,` +
		`"description":"Make up a unique key for each new action. Use the same key to retry it, and it will not run twice."}`)
	schema["properties"] = wire.JSON(properties)
	schema["required"] = wire.JSON(append(requiredBy(schema), policy.WriteKeyArg))
}

func requiredBy(schema wire.Object) (names []string) {
	_ = json.Unmarshal(schema["required"], &names) // without one, none is
	return names
}

type shownPrompt struct {
	Name        string           `json:"name"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Arguments   []PromptArgument `json:"arguments,omitempty"`
}

// A PromptArgument is one that a prompt declares.
type PromptArgument struct {
	Name        string `json:"name"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	Required    bool   `json:"required,omitzero"`
}

// PromptArguments returns those that a prompt may be given. The target must have a row.
func (t *Target) PromptArguments() []PromptArgument { return promptArguments(t.Row, t.Definition()) }

// promptArguments are those of the row's schema if it has one, and else those that the pin covers.
func promptArguments(row *policy.Row, definition upstream.Definition) (arguments []PromptArgument) {
	schema := wire.AsObject(row.RawSchema)
	properties := schema.Object("properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		arguments = append(arguments, PromptArgument{
			Name: name, Description: properties.Object(name).String("description"), Required: slices.Contains(requiredBy(schema), name),
		})
	}
	if row.RawSchema == nil && row.Pin != policy.NoPin {
		_ = json.Unmarshal(wire.AsObject(definition.Raw)["arguments"], &arguments) // a malformed list declares none
	}
	return slices.DeleteFunc(arguments, func(argument PromptArgument) bool { return row.Ignores(argument.Name) })
}

type shownResource struct {
	URI         string `json:"uri,omitzero"`
	Template    string `json:"uriTemplate,omitzero"`
	Name        string `json:"name"`
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	MIMEType    string `json:"mimeType,omitzero"`
}

// Nobody has reviewed these texts, so each is cut to one short line.
func presentResource(cleaner untrusted.Cleaner, definition wire.Object, uri string) jsontext.Value {
	label := func(key string) string { return cleaner.Label(definition.String(key)) }
	resource := shownResource{URI: uri, Name: label("name"), Title: label("title"), Description: label("description"), MIMEType: label("mimeType")}
	if definition.String("uriTemplate") == uri {
		resource.URI = ""
		resource.Template = uri
	}
	return wire.JSON(resource)
}
