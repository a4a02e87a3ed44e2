package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/internal/policy/deadrule"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

const mendHint = "if the rules are right, mcpgate test --mend-fixtures gives the refused fixtures values that pass"

// maxGuesses bounds the values that are tried for one argument, since a rule may read a long list.
const maxGuesses = 400

// A mender looks for arguments that the rules allow.
type mender struct {
	project  *Project
	personas map[string]suite.Persona
	given    map[string]string // by argument
	guesses  []jsontext.Value
}

// MendFixtures changes the accept fixtures that the rules refuse so that they pass, and says what it did.
// It takes an argument's value from given, and otherwise tries the constants in the rules.
func (p *Project) MendFixtures(ctx context.Context, given map[string]string) (changes []string, err error) {
	m := mender{project: p, personas: suite.Personas(ctx, p.Policy), given: given, guesses: guessesFrom(deadrule.Constants(ctx, p.Policy))}
	// From the last one back, so that a replacement moves none that is still to come.
	for _, fixture := range slices.Backward(p.acceptFixtures(p.rowNames()...)) {
		if p.fixtureRefusal(ctx, m.personas, fixture) == nil {
			continue
		}
		mended := m.mend(ctx, fixture)
		if mended == nil {
			changes = append(changes, fmt.Sprintf("%s: found no values that pass: give them with --value ARGUMENT=VALUE", fixture))
			continue
		}
		table, err := p.table(fixture.name.Server)
		if err != nil {
			return nil, err
		}
		list := append([]string{fixture.name.section(), fixture.name.Name}, fixture.list()...)
		table.Append(yamledit.Value(mended), list...)
		old := table.Items(list...)[fixture.index]
		table.Remove(func(item *yaml.Node) bool { return item == old }, list...)
		changes = append(changes, fmt.Sprintf("%s is now %s", fixture, mended))
	}
	slices.Reverse(changes)
	return changes, p.Commit(ctx)
}

// guessesFrom turns the constants of rules into values that might satisfy them: a prefix is completed, a host gets a URL.
func guessesFrom(constants []jsontext.Value) (guesses []jsontext.Value) {
	var urls []jsontext.Value
	for _, constant := range constants {
		var text string
		isText := json.Unmarshal(constant, &text) == nil
		switch {
		case !isText:
			guesses = append(guesses, constant)
		case strings.TrimRight(text, "/-_:") != text:
			guesses = append(guesses, wire.JSON(text+"example"))
		case strings.HasPrefix(text, "@"):
			guesses = append(guesses, wire.JSON("someone"+text))
		default:
			guesses = append(guesses, wire.JSON(text))
			urls = append(urls, wire.JSON("https://"+strings.Replace(text, "*", "www", 1)+"/"))
		}
	}
	guesses = slices.Concat(guesses, urls)
	return append(guesses[:min(len(guesses), maxGuesses)], wire.JSON(true), wire.JSON(false), wire.JSON("SELECT 1"))
}

// mend sets the given values, and then changes one argument at a time while that leaves fewer refusals. It may give nil.
func (m mender) mend(ctx context.Context, fixture acceptFixture) jsontext.Value {
	row := m.project.row(fixture.name)
	declared := asSchema(row.RawSchema).declared(asSchema(row.RawSchema))
	maps.Copy(declared, wire.AsObject(fixture.arguments))
	names := slices.Sorted(maps.Keys(declared))
	for _, name := range names {
		if text, ok := m.given[name]; ok {
			if changed := m.withValues(fixture, name, []jsontext.Value{jsontext.Value(text), wire.JSON(text)}); changed != nil {
				fixture = changed[0]
			}
		}
	}
	refusals := m.countRefusals(ctx, fixture)
	for _, name := range names {
		if _, isGiven := m.given[name]; isGiven {
			continue
		}
		for _, changed := range m.withValues(fixture, name, m.guesses) {
			if refusals == 0 {
				break
			}
			if left := m.countRefusals(ctx, changed); left < refusals {
				fixture = changed
				refusals = left
			}
		}
	}
	if refusals > 0 {
		return nil
	}
	return fixture.arguments
}

// withValues returns a fixture with each of the values, alone or in a list, that the schema takes for an argument.
func (m mender) withValues(fixture acceptFixture, name string, values []jsontext.Value) (valid []acceptFixture) {
	members := wire.AsObject(fixture.arguments)
	for _, value := range values {
		if !value.IsValid() {
			continue
		}
		for _, form := range []jsontext.Value{value, wire.JSON([]jsontext.Value{value})} {
			members[name] = form
			fixture.arguments = wire.JSON(members)
			if checkAgainstRow(m.project.row(fixture.name), fixture.arguments) == nil {
				valid = append(valid, fixture)
				break
			}
		}
	}
	return valid
}

func (m mender) countRefusals(ctx context.Context, fixture acceptFixture) int {
	refusal := m.project.fixtureRefusal(ctx, m.personas, fixture)
	if refusal == nil {
		return 0
	}
	return max(1, len(refusal.Messages))
}
