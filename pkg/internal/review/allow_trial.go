package review

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/suggest"
)

// A TrialStart is what [Project.StartTrial] did.
type TrialStart struct {
	Allowed []Approval `json:"allowed"`
	Skipped []string   `json:"skipped"` // why each name that could get no row stays denied
	Golden  []string   `json:"golden"`  // the changes to the golden lists
}

// StartTrial writes a row that expires for each of the servers' recorded names that has none, but those excepted.
// The risk follows the server's hints. It adds the names to the golden lists of those who then see them.
func (p *Project) StartTrial(ctx context.Context, servers, except []string, terms Terms) (*TrialStart, error) {
	terms.Risk = AsHinted
	terms.trial = policy.Now()
	grants, excepted, err := p.trialGrants(servers, except, terms)
	if err != nil {
		return nil, err
	}
	if err := p.checkLogArgs(grants); err != nil {
		return nil, err
	}
	for _, name := range excepted {
		if err := p.stageDenial(name); err != nil {
			return nil, err
		}
	}
	started := new(TrialStart)
	skip := func(name Name, why error) error {
		started.Skipped = append(started.Skipped, why.Error())
		return p.stageDenial(name)
	}

	var drafted []Approval
	fixtures := map[Name][]jsontext.Value{}
	for _, grant := range grants {
		approval, accepted, refusal := p.allow(grant.Name, grant.Terms)
		if refusal == nil {
			drafted = append(drafted, approval)
			fixtures[grant.Name] = accepted
		} else if err := skip(grant.Name, refusal); err != nil {
			return nil, err
		}
	}
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	var names []Name
	for _, approval := range drafted {
		name := approval.name
		if refusal := p.tryFixtures(ctx, map[Name][]jsontext.Value{name: fixtures[name]}); refusal == nil {
			p.describeRow(ctx, &approval)
			started.Allowed = append(started.Allowed, approval)
			names = append(names, name)
		} else if err := skip(name, refusal); err != nil {
			return nil, err
		}
	}
	for _, server := range servers {
		p.stageReviewed(server)
	}
	started.Golden, err = p.commitWithGolden(ctx, names)
	return started, err
}

// trialGrants divides the names without a row into those to try and those excepted. An exception that names nothing is an error,
// since a typo would otherwise allow the very tool that it was meant to keep out.
func (p *Project) trialGrants(servers, except []string, terms Terms) (grants []Grant, excepted []Name, err error) {
	var spellings []string
	for _, server := range servers {
		catalog, err := p.catalog(server)
		if err != nil {
			return nil, nil, err
		}
		if _, err := p.table(server); err != nil {
			return nil, nil, err
		}
		for _, kind := range namedKinds {
			for _, key := range slices.Sorted(maps.Keys(catalog.entries(kind))) {
				name := Name{kind, server, key}
				spellings = append(spellings, key, name.String())
				switch {
				case p.row(name) != nil:
				case slices.Contains(except, key) || slices.Contains(except, name.String()):
					excepted = append(excepted, name)
				default:
					grants = append(grants, Grant{name, terms})
				}
			}
		}
	}
	for _, name := range except {
		if !slices.Contains(spellings, name) {
			return nil, nil, fmt.Errorf("--except: these servers have no name %q%s", name, suggest.DidYouMean(name, spellings))
		}
	}
	return grants, excepted, nil
}

// stageDenial denies a tool or prompt, whether or not the catalog still has it.
func (p *Project) stageDenial(name Name) error {
	table, err := p.table(name.Server)
	if err != nil {
		return err
	}
	entry, _ := p.entry(name) // one that is gone has no pin
	p.deny(table, name, entry)
	return nil
}

// commitWithGolden commits, with the golden lists brought in line for these names alone.
// Any other difference in them is still for the tests to report.
func (p *Project) commitWithGolden(ctx context.Context, names []Name) (changes []string, err error) {
	if err := p.compile(ctx); err != nil {
		return nil, err
	}
	changes, err = p.stageGolden(ctx, func(list, listed string) bool {
		return slices.ContainsFunc(names, func(name Name) bool { return name.section() == list && name.String() == listed })
	})
	if err != nil {
		return nil, err
	}
	return changes, p.Commit(ctx)
}
