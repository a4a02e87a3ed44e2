package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
	"github.com/mcpgate/mcpgate/pkg/internal/suggest"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// Terms are those on which a reviewer allows a name.
type Terms struct {
	Risk          policy.Risk // or [AsHinted]; a row that exists keeps its own if this is empty
	By            string
	Examples      []jsontext.Value // arguments that must pass
	Labels        []string
	Targets       []string
	LogArgs       []string // a row gets those that it takes
	WriteKey      bool
	RefreshSchema bool
	Users, Groups []string
	Approvers     []string
	Expires       policy.Expiry // or [Never]; a row that exists keeps its own if this is empty

	trial time.Time // when it begins, if the row is for one
}

// A Grant is a name with its terms.
type Grant struct {
	Name Name
	Terms
}

// Allow writes a row for each name, or for none. A row that exists keeps its schema and all else that people wrote.
func (p *Project) Allow(ctx context.Context, grants []Grant) ([]Approval, error) {
	var approvals []Approval
	var failures []error
	touched := map[string]bool{}
	accepted := map[Name][]jsontext.Value{}
	risks := map[Name]policy.Risk{}
	for _, grant := range grants {
		name := grant.Name
		if risk, isRepeated := risks[name]; isRepeated {
			if risk != grant.Risk {
				return nil, fmt.Errorf("%s is named twice, with two risks: name it once", name)
			}
			continue
		}
		risks[name] = grant.Risk
		approval, fixtures, err := p.allow(name, grant.Terms)
		approvals = append(approvals, approval)
		failures = append(failures, err)
		touched[name.Server] = true
		accepted[name] = fixtures
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	if err := p.checkLogArgs(grants); err != nil {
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
	for i := range approvals {
		p.describeRow(ctx, &approvals[i])
	}
	return approvals, p.write()
}

// checkLogArgs fails on an argument to log that none of the names takes, which is likely a typo.
func (p *Project) checkLogArgs(grants []Grant) error {
	var wanted, taken []string
	for _, grant := range grants {
		wanted = append(wanted, grant.LogArgs...)
		taken = append(taken, p.argumentsOf(grant)...)
	}
	for _, argument := range wanted {
		if !slices.Contains(taken, argument) {
			return fmt.Errorf("--log-args: none of these names takes an argument %q%s", argument, suggest.DidYouMean(argument, taken))
		}
	}
	return nil
}

// argumentsOf lists the arguments that a name takes once it is allowed.
func (p *Project) argumentsOf(grant Grant) []string {
	if grant.Name.Kind == policy.KindResource {
		return nil
	}
	entry, _ := p.entry(grant.Name) // allow reports a name that is unknown
	source := entry.schema()
	if row := p.row(grant.Name); row != nil && row.RawSchema != nil && !grant.RefreshSchema {
		source = asSchema(row.RawSchema)
	}
	arguments := source.declared(source)
	for _, example := range grant.Examples {
		maps.Copy(arguments, wire.AsObject(example))
	}
	return slices.Sorted(maps.Keys(arguments))
}

// tryFixtures makes sure that the team's rules pass the new fixtures for someone who sees the tool.
func (p *Project) tryFixtures(ctx context.Context, accepted map[Name][]jsontext.Value) error {
	var failures []string
	personas := suite.Personas(ctx, p.Policy)
	for name, fixtures := range accepted {
		for _, fixture := range fixtures {
			if refusal := p.fixtureRefusal(ctx, personas, acceptFixture{name: name, arguments: fixture}); refusal != nil {
				failures = append(failures, fmt.Sprintf("%s: the rules refuse the arguments %s (%s): give some that they allow with --example",
					name, fixture, strings.Join(refusal.Messages, "; ")))
			}
		}
	}
	slices.Sort(failures)
	if failures != nil {
		return errors.New(strings.Join(slices.Compact(failures), "\n"))
	}
	return nil
}
