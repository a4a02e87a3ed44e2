package review

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Limits on a generated sample: its number of values, and the length of a string.
const (
	sampleValues = 500
	sampleLength = 1000
)

var formatSamples = map[string]string{
	"uri": "https://example.com/", "url": "https://example.com/", "iri": "https://example.com/",
	"date": "2026-01-02", "date-time": "2026-01-02T03:04:05Z", "time": "03:04:05Z", "duration": "P1D",
	"email": "someone@example.com", "hostname": "example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uuid": "00000000-0000-4000-8000-000000000000",
}

// A sampler generates the smallest value that a schema asks for. The value may be invalid, so callers validate it.
type sampler struct {
	root schema
	made int
}

func sample(root schema) jsontext.Value { return (&sampler{root: root}).value(root) }

func (m *sampler) value(s schema) jsontext.Value {
	m.made++
	if m.made > sampleValues {
		return jsontext.Value("null")
	}
	if s["$ref"] != nil {
		return m.value(s.resolve(m.root))
	}
	if s["const"] != nil {
		return s["const"]
	}
	for _, keyword := range []string{"enum", "examples"} {
		if choices := s.list(keyword); len(choices) > 0 {
			return choices[0]
		}
	}
	for _, keyword := range branchKeywords {
		if branches := s.list(keyword); len(branches) > 0 {
			if keyword != "allOf" {
				branches = branches[:1]
			}
			return m.value(m.merge(s, keyword, branches))
		}
	}
	types := slices.DeleteFunc(s.texts("type"), func(name string) bool { return name == "null" })
	if len(types) == 0 {
		return wire.JSON(s.sampleText())
	}
	switch types[0] {
	case "object":
		return m.object(s)
	case "array":
		items := []jsontext.Value{}
		for range int(min(max(1, s.number("minItems", 0)), s.number("maxItems", sampleValues), sampleValues)) {
			items = append(items, m.value(asSchema(s["items"])))
		}
		return wire.JSON(items)
	case "integer", "number":
		return wire.JSON(s.sampleNumber())
	case "boolean":
		return wire.JSON(false)
	}
	return wire.JSON(s.sampleText())
}

func (m *sampler) merge(s schema, keyword string, branches []jsontext.Value) schema {
	merged := maps.Clone(s)
	properties := wire.Object{}
	required := s.texts("required")
	delete(merged, keyword)
	maps.Copy(properties, s.properties())
	for _, raw := range branches {
		branch := asSchema(raw).resolve(m.root)
		maps.Copy(merged, branch)
		maps.Copy(properties, branch.properties())
		required = append(required, branch.texts("required")...)
	}
	merged["properties"] = wire.JSON(properties)
	merged["required"] = wire.JSON(required)
	return merged
}

func (m *sampler) object(s schema) jsontext.Value {
	members := wire.Object{}
	properties := s.properties()
	for _, name := range s.texts("required") {
		members[name] = m.value(asSchema(properties[name]))
	}
	return wire.JSON(members)
}

func (s schema) number(keyword string, fallback float64) float64 {
	if number, err := strconv.ParseFloat(string(s[keyword]), 64); err == nil {
		return number
	}
	return fallback
}

func (s schema) sampleNumber() float64 {
	least := max(s.number("minimum", math.Inf(-1)), math.Floor(s.number("exclusiveMinimum", math.Inf(-1)))+1)
	most := min(s.number("maximum", math.Inf(1)), math.Ceil(s.number("exclusiveMaximum", math.Inf(1)))-1)
	return min(max(s.number("multipleOf", 1), least), most)
}

func (s schema) sampleText() string {
	text := []rune(cmp.Or(formatSamples[s.text("format")], s.text("default"), "example"))
	length := min(max(float64(len(text)), s.number("minLength", 0)), s.number("maxLength", sampleLength), sampleLength)
	padded := slices.Concat(text, slices.Repeat([]rune{'x'}, sampleLength))
	return string(padded[:int(max(length, 0))])
}

// check runs arguments through the host's validator.
func check(validator *args.Schema, arguments jsontext.Value) error {
	parsed, err := args.Parse(arguments)
	if err != nil || validator == nil {
		return err
	}
	return validator.Validate(parsed)
}

// checkAgainstRow is check for what is left once the row has dropped the arguments that it ignores.
func checkAgainstRow(row *policy.Row, arguments jsontext.Value) error {
	parsed, err := args.Parse(arguments)
	if err != nil {
		return err
	}
	row.Strip(parsed)
	return check(row.Schema, args.Encode(parsed))
}

// rejectFixtures derives from good arguments some that the schema rejects: one lacks a
// property or has the wrong type for it, and one has a property too many.
func rejectFixtures(validator *args.Schema, good jsontext.Value) (rejected []jsontext.Value) {
	with := func(name string, value jsontext.Value) jsontext.Value {
		members := wire.AsObject(good)
		members[name] = value
		if value == nil {
			delete(members, name)
		}
		return wire.JSON(members)
	}
	for _, name := range slices.Sorted(maps.Keys(wire.AsObject(good))) {
		for _, bad := range []jsontext.Value{with(name, nil), with(name, jsontext.Value("[[]]"))} {
			if rejected == nil && check(validator, bad) != nil {
				rejected = append(rejected, bad)
			}
		}
	}
	if bad := with("unreviewed", wire.JSON(true)); check(validator, bad) != nil {
		rejected = append(rejected, bad)
	}
	return rejected
}
