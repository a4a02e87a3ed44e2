package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// draft makes a row's schema from the server's, with fixtures that really pass and really fail.
func draft(entry Entry, examples []jsontext.Value, ignored []string) (jsontext.Value, policy.Fixtures, error) {
	const askForExample = `give real arguments with --example '{"name": "value"}'`
	var parsed []args.Object
	row := &policy.Row{Handling: policy.Handling{IgnoreArgs: ignored}}
	examples = slices.Clone(examples)
	for i, example := range examples {
		arguments, err := args.Parse(example)
		if err != nil {
			return nil, policy.Fixtures{}, fmt.Errorf("--example: %w", err)
		}
		given := len(arguments)
		row.Strip(arguments)
		if len(arguments) < given {
			examples[i] = args.Encode(arguments)
		}
		parsed = append(parsed, arguments)
	}
	source := entry.schema()
	namesNothing := len(source.declared(source)) == 0
	others := source["additionalProperties"].Kind()
	if namesNothing && others != 'f' && len(examples) > 0 {
		source = infer(parsed)
	} else if namesNothing && (others == 't' || others == '{') || !source.describesArguments() {
		return nil, policy.Fixtures{}, errors.New("the server's input schema is empty or free-form, so nothing says what it takes: " + askForExample + ", and the schema is made from them")
	}
	drafted := rowSchemaFrom(source)
	validator, err := args.CompileSchema(drafted)
	if err != nil {
		return nil, policy.Fixtures{}, fmt.Errorf("the server's input schema can't be used (%w): write its row by hand", err)
	}
	fixtures := policy.Fixtures{Accept: examples}
	if len(examples) == 0 {
		fixtures.Accept = []jsontext.Value{sample(asSchema(drafted))}
	}
	for _, fixture := range fixtures.Accept {
		if err := check(validator, fixture); err != nil && len(examples) == 0 {
			return nil, fixtures, fmt.Errorf("no arguments could be made up that fit its schema (%w): %s", err, askForExample)
		} else if err != nil {
			return nil, fixtures, fmt.Errorf("--example does not fit the server's schema: %w", err)
		}
	}
	fixtures.Reject = rejectFixtures(validator, fixtures.Accept[0])
	if fixtures.Reject == nil {
		return nil, fixtures, errors.New("the server's input schema admits any arguments: write its row by hand")
	}
	return drafted, fixtures, nil
}
