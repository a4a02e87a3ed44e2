package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
	"github.com/mcpgate/mcpgate/pkg/yamledit"
)

// A Verdict is what a reviewer says about the names that they allow.
type Verdict struct {
	Risk     policy.Risk
	By       string
	Examples []jsontext.Value // arguments that must pass
}

// An Approval is what was approved for one name, to show to the reviewer.
type Approval struct {
	Summary
	Risk policy.Risk `json:"risk"`
}

// A newRow is a row as Allow writes it, in reading order.
type newRow struct {
	Risk       policy.Risk     `json:"risk"`
	Pin        string          `json:"pin"`
	ApprovedBy string          `json:"approved_by"`
	Schema     jsontext.Value  `json:"schema"`
	Fixtures   policy.Fixtures `json:"fixtures"`
}

// Allow writes a row for each name, or for none. A row that exists keeps its schema and all else that people wrote.
func (p *Project) Allow(ctx context.Context, names []Name, verdict Verdict) ([]Approval, error) {
	var approvals []Approval
	var failures []error
	touched, accepted := map[string]bool{}, map[Name][]jsontext.Value{}
	for _, name := range names {
		if _, done := accepted[name]; done {
			continue
		}
		approval, fixtures, err := p.allow(name, verdict)
		approvals, failures = append(approvals, approval), append(failures, err)
		touched[name.Server], accepted[name] = true, fixtures
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	for server := range touched {
		p.stageReviewed(server)
	}
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	if err := p.tryFixtures(ctx, accepted); err != nil {
		return nil, err
	}
	return approvals, p.write()
}

func (p *Project) allow(name Name, verdict Verdict) (Approval, []jsontext.Value, error) {
	entry, err := p.entry(name)
	if err != nil {
		return Approval{}, nil, err
	}
	table, err := p.table(name.Server)
	if err != nil {
		return Approval{}, nil, err
	}
	approval := Approval{p.summarize(name, entry), verdict.Risk}
	approval.Warnings = append(approval.Warnings, contradictions(entry, verdict.Risk)...)
	fixtures := verdict.Examples

	if old := p.Policy.Row(name.Server, name.Name); old != nil {
		if err := p.renew(table, name, old, verdict); err != nil {
			return approval, nil, err
		}
		approval.Warnings = append(approval.Warnings, misfits(old, entry)...)
	} else {
		row := newRow{Risk: verdict.Risk, Pin: entry.Pin, ApprovedBy: verdict.By}
		if row.Schema, row.Fixtures, err = draft(entry, verdict.Examples); err != nil {
			return approval, nil, fmt.Errorf("%s: %w", name, err)
		}
		table.Set(yamledit.Block(row), "tools", name.Name)
		fixtures = row.Fixtures.Accept
	}
	table.Remove(yamledit.Is(name.Name), "denied")
	p.reviewed(name.Server).Tools[name.Name] = entry
	return approval, fixtures, nil
}

func (p *Project) renew(table *yamledit.Document, name Name, old *policy.Row, verdict Verdict) error {
	table.Set(yamledit.Text(string(verdict.Risk)), "tools", name.Name, "risk")
	p.repin(table, name, old, verdict.By)
	for _, example := range verdict.Examples {
		if err := check(old.Schema, example); err != nil {
			return fmt.Errorf("%s: --example fails the schema at %s: %w", name, p.locateRow(name, "schema"), err)
		}
		if !slices.ContainsFunc(old.Fixtures.Accept, func(fixture jsontext.Value) bool { return sameJSON(fixture, example) }) {
			table.Append(yamledit.Value(example), "tools", name.Name, "fixtures", "accept")
		}
	}
	return nil
}

func (p *Project) repin(table *yamledit.Document, name Name, old *policy.Row, by string) {
	if old.Pin != policy.NoPin {
		table.Set(yamledit.Text(p.Catalogs[name.Server].Tools[name.Name].Pin), "tools", name.Name, "pin")
	}
	table.Set(yamledit.Text(by), "tools", name.Name, "approved_by")
}

func (p *Project) locateRow(name Name, keys ...string) policy.Place {
	return p.Policy.Locate(append([]string{"servers", name.Server, "tools", name.Name}, keys...)...)
}

// draft makes the host's schema from the server's, with fixtures that really pass and really fail.
func draft(entry Entry, examples []jsontext.Value) (jsontext.Value, policy.Fixtures, error) {
	const askForExample = `give real arguments with --example '{"name": "value"}'`
	var parsed []policy.Object
	for _, example := range examples {
		arguments, err := policy.ParseObject(example)
		if err != nil {
			return nil, policy.Fixtures{}, fmt.Errorf("--example: %w", err)
		}
		parsed = append(parsed, arguments)
	}
	source := entry.schema()
	if len(examples) > 0 && len(source.declared(source)) == 0 && source["additionalProperties"].Kind() != 'f' {
		source = infer(parsed)
	} else if open := source["additionalProperties"].Kind(); !source.says() || len(source.declared(source)) == 0 && (open == 't' || open == '{') {
		return nil, policy.Fixtures{}, errors.New("the server's input schema is empty or free-form, so nothing says what it takes: " + askForExample + ", and the schema is made from them")
	}
	seeded := seed(source)
	validator, err := policy.CompileSchema(seeded)
	if err != nil {
		return nil, policy.Fixtures{}, fmt.Errorf("the server's input schema can't be used (%w): write its row by hand", err)
	}
	fixtures := policy.Fixtures{Accept: examples}
	if len(examples) == 0 {
		fixtures.Accept = []jsontext.Value{sample(asSchema(seeded))}
	}
	for _, fixture := range fixtures.Accept {
		if err := check(validator, fixture); err != nil && len(examples) == 0 {
			return nil, fixtures, fmt.Errorf("no arguments could be made up that fit its schema (%w): %s", err, askForExample)
		} else if err != nil {
			return nil, fixtures, fmt.Errorf("--example does not fit the server's schema: %w", err)
		}
	}
	if fixtures.Reject = spoil(validator, fixtures.Accept[0]); fixtures.Reject == nil {
		return nil, fixtures, errors.New("the server's input schema admits any arguments: write its row by hand")
	}
	return seeded, fixtures, nil
}

// tryFixtures makes sure that the team's rules pass the new fixtures for whoever sees the tool.
func (p *Project) tryFixtures(ctx context.Context, accepted map[Name][]jsontext.Value) error {
	var failures []string
	personas := p.Policy.Personas(ctx)
	for name, fixtures := range accepted {
		for _, persona := range personas {
			in := p.input(name, persona.User)
			if in.Time = persona.Time; !p.Policy.Decide(ctx, in).Allow {
				continue
			}
			for _, fixture := range fixtures {
				in.Phase, in.Approved = policy.Call, true
				in.Args, _ = policy.ParseObject(fixture) // it has passed the schema
				if decision := p.Policy.Decide(ctx, in); !decision.Allow {
					failures = append(failures, fmt.Sprintf("%s: the rules refuse the arguments %s (%s): give some that they allow with --example",
						name, fixture, strings.Join(decision.Messages, "; ")))
				}
			}
		}
	}
	if slices.Sort(failures); failures != nil {
		return errors.New(strings.Join(slices.Compact(failures), "\n"))
	}
	return nil
}

func contradictions(entry Entry, risk policy.Risk) []string {
	hints := wire.AsObject(entry.Definition).Object("annotations")
	switch readOnly := hints["readOnlyHint"].Kind(); {
	case readOnly != 't' && hints["destructiveHint"].Kind() == 't' && risk != policy.Destructive:
		return []string{fmt.Sprintf("the server hints that it is destructive, but you chose %s", risk)}
	case readOnly == 'f' && risk == policy.Read:
		return []string{"the server hints that it is not read-only, but you chose read"}
	case readOnly == 't' && risk != policy.Read:
		return []string{fmt.Sprintf("the server hints that it is read-only, but you chose %s", risk)}
	}
	return nil
}

// Deny removes each name's row, and lists the name as reviewed and refused.
func (p *Project) Deny(ctx context.Context, names []Name) error {
	touched := map[string]bool{}
	for _, name := range names {
		entry, err := p.entry(name)
		if err != nil && p.Policy.Row(name.Server, name.Name) == nil {
			return err
		}
		table, err := p.table(name.Server)
		if err != nil {
			return err
		}
		p.deny(table, name, entry)
		touched[name.Server] = true
	}
	for server := range touched {
		p.stageReviewed(server)
	}
	return p.Commit(ctx)
}

func (p *Project) deny(table *yamledit.Document, name Name, entry Entry) {
	table.Delete("tools", name.Name)
	if !table.Contains(yamledit.Is(name.Name), "denied") {
		table.Append(yamledit.Text(name.Name), "denied")
	}
	p.reviewed(name.Server).Tools[name.Name] = Entry{Pin: entry.Pin}
}
