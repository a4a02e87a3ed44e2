package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/pin"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// What the protocol takes a missing hint to mean. SDKs start to spell these out, which changes nothing.
var defaultHints = wire.Object{
	"readOnlyHint": wire.JSON(false), "destructiveHint": wire.JSON(true), "idempotentHint": wire.JSON(false), "openWorldHint": wire.JSON(true),
}

type comparison struct {
	details []Detail
	minor   []string // changes that the model never sees, or that mean nothing
}

// Definitions says how the definition of a tool or prompt has changed, the description first.
// Without a definition before, all of it is new.
func Definitions(before, after jsontext.Value) []Detail {
	var c comparison
	old, now := members(before), members(after)
	others := slices.DeleteFunc(Keys(old, now), func(key string) bool { return key == "description" })
	for _, key := range append([]string{"description"}, others...) {
		found := len(c.details) + len(c.minor)
		switch {
		case Same(old[key], now[key]), key == "name" && old == nil:
			continue
		case key == "inputSchema":
			c.schemas("", old[key], now[key])
		case key == "arguments":
			c.schemas("", argumentsAsSchema(old[key]), argumentsAsSchema(now[key]))
		case key == "annotations":
			c.hints(old.Object(key), now.Object(key), old == nil)
		case key == "icons", key == "_meta", key == "execution" && wire.NeedsTask(old) == wire.NeedsTask(now):
			c.minor = append(c.minor, key)
		}
		if len(c.details)+len(c.minor) == found {
			c.details = append(c.details, Values(key, old[key], now[key]))
		}
	}
	if c.minor != nil {
		slices.Sort(c.minor)
		c.details = append(c.details, Detail{Text: "without effect: " + strings.Join(slices.Compact(c.minor), ", ")})
	}
	return c.details
}

// members returns those of a definition with its unordered lists in order, so that they compare alike.
func members(definition jsontext.Value) wire.Object {
	if sorted, err := pin.Sorted(definition); err == nil {
		definition = sorted
	}
	return wire.AsObject(definition)
}

// argumentsAsSchema gives a prompt's arguments the form of a tool's.
func argumentsAsSchema(list jsontext.Value) jsontext.Value {
	var arguments []wire.Object
	_ = json.Unmarshal(list, &arguments) // another shape is compared as it stands
	properties := wire.Object{}
	var required []string
	for _, argument := range arguments {
		name := argument.String("name")
		if argument["required"].Kind() == 't' {
			required = append(required, name)
		}
		delete(argument, "name")
		delete(argument, "required")
		properties[name] = wire.JSON(argument)
	}
	return wire.JSON(wire.Object{"properties": wire.JSON(properties), "required": wire.JSON(required)})
}

// hints compares two definitions' hints. Those of a new definition are stated, since they never had another value.
func (c *comparison) hints(old, now wire.Object, isNew bool) {
	effective := func(hints wire.Object, name string) jsontext.Value {
		if hints[name] == nil {
			return defaultHints[name]
		}
		return hints[name]
	}
	for _, name := range Keys(old, now) {
		was, is := effective(old, name), effective(now, name)
		switch {
		case isNew && defaultHints[name] != nil:
			c.details = append(c.details, Detail{Text: "hint " + name + ": " + Spell(is)})
		case !Same(was, is):
			c.details = append(c.details, Values("hint "+name, was, is))
		case !Same(old[name], now[name]):
			c.minor = append(c.minor, "default hints")
		}
	}
}

// Schemas says how a JSON Schema of arguments has changed, and where it now lets more through.
func Schemas(old, now jsontext.Value) []Detail {
	var c comparison
	c.schemas("", old, now)
	if c.details == nil && !Same(old, now) || c.minor != nil {
		whole := Values("input", old, now)
		whole.Direction = MayWiden
		c.details = append(c.details, whole)
	}
	return c.details
}

func (c *comparison) add(detail Detail, direction Direction) {
	detail.Direction = direction
	c.details = append(c.details, detail)
}

// schemas compares the parameter at a path, such as "filter.labels[]"; "" is the whole input.
func (c *comparison) schemas(path string, before, after jsontext.Value) {
	label := "parameter " + path
	if path == "" {
		label = "input"
	}
	old, now := wire.AsObject(before), wire.AsObject(after)
	if old == nil && before != nil || now == nil {
		if !Same(before, after) {
			c.add(Values(label, before, after), MayWiden)
		}
		return
	}
	for _, keyword := range Keys(old, now) {
		was, is := old[keyword], now[keyword]
		bothAre := func(kind jsontext.Kind) bool {
			return cmp.Or(was.Kind(), kind) == kind && cmp.Or(is.Kind(), kind) == kind
		}
		switch {
		case Same(was, is), keyword == "properties" && bothAre('{'), keyword == "required" && bothAre('['):
		case keyword == "x-mcp-header" || keyword == "$schema":
			c.minor = append(c.minor, keyword)
		case keyword == "items" && was != nil && is != nil:
			c.schemas(path+"[]", was, is)
		default:
			c.add(Values(label+", "+keyword, was, is), keywordDirection(keyword, was, is))
		}
	}
	c.parameters(path, label, old, now)
}

func (c *comparison) parameters(path, label string, old, now wire.Object) {
	before, after := old.Object("properties"), now.Object("properties")
	wasRequired, isRequired := items(old["required"]), items(now["required"])
	undeclared := func(required []string) jsontext.Value {
		return wire.JSON(slices.DeleteFunc(slices.Clone(required), func(name string) bool { return before[name] != nil || after[name] != nil }))
	}
	if was, is := undeclared(wasRequired), undeclared(isRequired); !slices.Equal(items(was), items(is)) {
		c.add(Values(label+", required", was, is), WidensIf(len(ItemsNotIn(was, is)) > 0))
	}
	for _, name := range Keys(before, after) {
		full := strings.TrimPrefix(path+"."+name, ".")
		was, is := slices.Contains(wasRequired, name), slices.Contains(isRequired, name)
		switch {
		case before[name] == nil:
			c.add(wholeParameter("new parameter "+full, after[name], is, Added), WidensIf(!isOpen(old)))
			continue
		case after[name] == nil:
			c.add(wholeParameter("parameter "+full+" is gone", before[name], was, Removed), WidensIf(isOpen(now)))
			continue
		case is && !was:
			c.add(Detail{Text: "parameter " + full + " is now required"}, NoWider)
		case was && !is:
			c.add(Detail{Text: "parameter " + full + " is now optional"}, Widens)
		}
		c.schemas(full, before[name], after[name])
	}
}

// isOpen reports whether a schema takes any value for a property that it does not declare.
func isOpen(schema wire.Object) bool {
	return cmp.Or(schema["additionalProperties"].Kind(), 't') == 't' && schema["unevaluatedProperties"] == nil
}

// wholeParameter gives all that a schema says about a parameter that only one side has.
func wholeParameter(place string, schema jsontext.Value, required bool, edit Edit) Detail {
	keywords := wire.AsObject(schema)
	kind := cmp.Or(Spell(keywords["type"]), "any")
	if required {
		kind += ", required"
	}
	text := Spell(keywords["description"])
	delete(keywords, "type")
	delete(keywords, "description")
	if keywords == nil {
		text = Spell(schema)
	} else if len(keywords) > 0 {
		text += " " + Spell(wire.JSON(keywords))
	}
	detail := Detail{Text: place + " (" + kind + ")"}
	if words := strings.Fields(text); len(words) > 0 {
		detail.Spans = Spans{{edit, strings.Join(words, " ")}}
	}
	return detail
}

var (
	annotations = []string{"description", "title", "default", "examples", "deprecated", "$comment"}
	// Each of these can only refuse more where it is added.
	constraints = []string{"type", "enum", "const", "pattern", "format", "additionalProperties", "items", "uniqueItems", "multipleOf"}
)

func keywordDirection(keyword string, old, now jsontext.Value) Direction {
	bound := strings.ToLower(strings.TrimPrefix(keyword, "exclusive"))
	isUpper, isLower := strings.HasPrefix(bound, "max"), strings.HasPrefix(bound, "min")
	isConstraint := isUpper || isLower || slices.Contains(constraints, keyword)
	var was, is float64
	areNumbers := json.Unmarshal(old, &was) == nil && json.Unmarshal(now, &is) == nil
	switch {
	case slices.Contains(annotations, keyword), isConstraint && old == nil:
		return NoWider
	case isConstraint && now == nil:
		return Widens
	case areNumbers && (isUpper || isLower):
		return WidensIf(isUpper == (is > was))
	case keyword == "enum":
		return WidensIf(len(ItemsNotIn(now, old)) > 0)
	case keyword == "additionalProperties":
		return WidensIf(now.Kind() != 'f')
	}
	return MayWiden
}
