package replay

import (
	"bytes"
	stdjson "encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/hindsight"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	someNumber      = stdjson.Number("0.0") // stands in for one that may have had a fraction
	maxLooseSchemas = 1000
)

var (
	annotations = []string{"title", "description", "default", "examples", "deprecated", "$comment", "$schema", "x-mcp-header"}
	// With only these keywords, an argument's value matters to no schema but its own.
	separable = append([]string{"type", "properties", "required", "additionalProperties", "$defs", "definitions"}, annotations...)
)

// unlessInvalid gives a verdict if the arguments pass the new schema.
func (c *call) unlessInvalid(now *hindsight.Analysis, then *past, verdict Verdict) Verdict {
	row := now.Row(c.input.Kind, c.Server, c.Name)
	var old *policy.Row
	passed := c.wasAllowed() || c.had(policy.ApprovalRequired)
	if then.Analysis != nil && (passed || c.had(policy.InvalidArgs)) {
		old = then.Row(c.input.Kind, c.Server, c.Name)
	}
	unsure := Verdict{Undetermined, "the schema checks a value that was not logged"}
	switch {
	case row == nil || c.IsCompletion() || checksSameArguments(old, row):
		if c.had(policy.InvalidArgs) {
			return c.denied(policy.InvalidArgs)
		}
		return verdict
	case c.input.Kind == policy.KindPrompt && !passed:
		verdict = Verdict{Undetermined, "the prompt's own arguments are not in the record"}
	}
	if !passed {
		old = nil
	}
	if row.Schema == nil {
		return verdict
	}
	if slices.Contains(c.Redacted, "/args") {
		return unsure
	}
	switch schema := c.loosen(then, row, old); {
	case schema.Schema != nil && schema.Validate(c.input.Args) != nil:
		return c.denied(policy.InvalidArgs)
	case !schema.complete && verdict.Change != Undetermined:
		return unsure
	}
	return verdict
}

func checksSameArguments(old, row *policy.Row) bool {
	return old != nil && bytes.Equal(old.RawSchema, row.RawSchema) && slices.Equal(old.IgnoreArgs, row.IgnoreArgs)
}

// A looseSchema asks of withheld arguments only their types. What it refuses, the real one does too.
type looseSchema struct {
	*args.Schema
	complete bool // and what it passes, the real one passes
}

// loosen returns the loose form of a row's schema for this call. old is nil unless the call passed its schema.
func (c *call) loosen(then *past, row, old *policy.Row) *looseSchema {
	if len(c.standIns) == 0 {
		return &looseSchema{row.Schema, true}
	}
	fractions := slices.DeleteFunc(slices.Clone(c.standIns), func(name string) bool { return c.input.Args[name] != someNumber })
	key := fmt.Sprintf("%p %p %q %q", row, old, c.standIns, fractions)
	return then.schemas.get(key, func() *looseSchema { return newLooseSchema(row, old, c.standIns, fractions) })
}

// newLooseSchema takes the names of the withheld arguments, and of those among them that may have had a fraction.
func newLooseSchema(row, old *policy.Row, standIns, fractions []string) *looseSchema {
	loose := new(looseSchema)
	root := wire.AsObject(row.RawSchema)
	if !onlyHas(root, separable) || root["additionalProperties"].Kind() == '{' {
		return loose
	}
	loose.complete = true
	properties := root.Object("properties")
	var before wire.Object
	if old != nil {
		before = wire.AsObject(old.RawSchema).Object("properties")
	}
	for _, name := range standIns {
		own := properties.Object(name)
		if own == nil {
			continue
		}
		passedBefore := bytes.Equal(properties[name], before[name]) && !bytes.Contains(before[name], []byte("$ref"))
		mayBeWhole := slices.Contains(fractions, name) && bytes.Contains(own["type"], []byte("integer"))
		loose.complete = loose.complete && (passedBefore || !mayBeWhole && onlyHas(own, append(annotations, "type")))
		properties[name] = jsontext.Value("true")
		if own["type"] != nil && own["$ref"] == nil {
			properties[name] = wire.JSON(wire.Object{"type": own["type"]})
		}
	}
	if properties != nil {
		root["properties"] = wire.JSON(properties)
	}
	if bytes.Contains(row.RawSchema, []byte(`"#/properties`)) || bytes.Contains(row.RawSchema, []byte(`"#"`)) {
		loose.complete = false // a reference would now mean something else
		return loose
	}
	var err error
	loose.Schema, err = args.CompileSchema(wire.JSON(root))
	if err != nil {
		loose.complete = false
	}
	return loose
}

func onlyHas(schema wire.Object, keywords []string) bool {
	return containsAll(keywords, slices.Collect(maps.Keys(schema)))
}
