package review

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// A newRow is a row as Allow writes it, in reading order.
type newRow struct {
	URI        string          `json:"uri,omitzero"`
	Risk       policy.Risk     `json:"risk"`
	Pin        string          `json:"pin,omitzero"`
	ApprovedBy string          `json:"approved_by"`
	Users      []string        `json:"users,omitempty"`
	Groups     []string        `json:"groups,omitempty"`
	Approvers  []string        `json:"approvers,omitempty"`
	Trial      time.Time       `json:"trial,omitzero"`
	Expires    policy.Expiry   `json:"expires,omitzero"`
	LogArgs    []string        `json:"log_args,omitempty"`
	Labels     []string        `json:"labels,omitempty"`
	Targets    []string        `json:"targets,omitempty"`
	WriteKey   string          `json:"write_key,omitzero"`
	Schema     jsontext.Value  `json:"schema,omitzero"`
	Fixtures   policy.Fixtures `json:"fixtures,omitzero"`
}

func (t Terms) row() newRow {
	row := newRow{
		Risk: t.Risk, ApprovedBy: t.By, Users: t.Users, Groups: t.Groups, Approvers: t.Approvers,
		Trial: t.trial, LogArgs: t.LogArgs, Labels: t.Labels, Targets: t.Targets,
	}
	if t.Expires != Never {
		row.Expires = t.Expires
	}
	if t.WriteKey {
		row.WriteKey = "required"
	}
	return row
}

// allow stages the row of one name. It also returns the accept fixtures that the row gains.
func (p *Project) allow(name Name, terms Terms) (Approval, []jsontext.Value, error) {
	if name.Kind != policy.KindTool && terms.WriteKey || name.Kind == policy.KindResource && terms.Examples != nil {
		return Approval{}, nil, errors.New("only a tool takes --write-key, and a resource takes no --example")
	}
	if name.Kind != policy.KindTool && terms.Targets != nil {
		return Approval{}, nil, errors.New("only a tool takes --target")
	}
	if name.Kind == policy.KindResource {
		approval, err := p.allowResource(name, terms)
		return approval, nil, err
	}
	entry, err := p.entry(name)
	if err != nil {
		return Approval{}, nil, err
	}
	table, err := p.table(name.Server)
	if err != nil {
		return Approval{}, nil, err
	}
	old := p.row(name)
	terms.Risk, err = chooseRisk(terms.Risk, old, entry)
	if err != nil {
		return Approval{}, nil, fmt.Errorf("%s: %w", name, err)
	}
	taken := p.argumentsOf(Grant{name, terms})
	terms.LogArgs = slices.DeleteFunc(slices.Clone(terms.LogArgs), func(argument string) bool { return !slices.Contains(taken, argument) })
	approval := Approval{Summary: p.summarize(name, entry), Risk: terms.Risk, name: name}
	approval.Warnings = append(approval.Warnings, contradictions(entry, terms.Risk)...)
	if entry.needsTask() {
		approval.Warnings = append(approval.Warnings, needsTaskWarning)
	}
	fixtures := terms.Examples
	refreshes := terms.RefreshSchema && name.Kind == policy.KindTool

	if old != nil {
		if refreshes {
			old, approval.Refreshed, err = p.refreshSchema(table, name, entry, terms.Examples)
			if err != nil {
				return approval, nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := p.renew(table, name, old, terms); err != nil {
			return approval, nil, err
		}
		approval.Warnings = append(approval.Warnings, schemaMismatches(old, entry)...)
	} else {
		row := terms.row()
		row.Pin = entry.Pin
		row.Fixtures.Accept = terms.Examples
		if name.Kind == policy.KindTool {
			row.Schema, row.Fixtures, err = draft(entry, terms.Examples, p.Policy.Servers[name.Server].IgnoreArgs)
			if err != nil {
				return approval, nil, fmt.Errorf("%s: %w", name, err)
			}
			approval.Warnings = append(approval.Warnings, closedObjects("arguments", entry.schema(), asSchema(row.Schema))...)
		}
		table.Set(yamledit.Block(row), name.section(), name.Name)
		fixtures = row.Fixtures.Accept
	}
	_, denied := p.Policy.Servers[name.Server].Refused(name.Kind)
	table.Remove(yamledit.Is(name.Name), denied)
	if old != nil && !refreshes {
		entry = p.withDraftedFrom(name, entry)
	}
	p.reviewed(name.Server).entries(name.Kind)[name.Name] = entry
	return approval, fixtures, nil
}

func (p *Project) allowResource(name Name, terms Terms) (Approval, error) {
	table, err := p.table(name.Server)
	if err != nil {
		return Approval{}, err
	}
	if p.row(name) != nil {
		return Approval{}, fmt.Errorf("%s has a row already, at %s: edit it there", name, p.locateRow(name))
	}
	if terms.Risk == "" || terms.Risk == AsHinted {
		return Approval{}, fmt.Errorf("%s: a resource has no hints: say what reading it can do, as in --risk read", name)
	}
	row := terms.row()
	row.URI = name.Name
	table.Append(yamledit.Block(row), name.section())
	return Approval{Summary: Summary{Kind: name.Kind, Name: name.label()}, Risk: terms.Risk, name: name}, nil
}

// renew stages what the terms change in a row that exists.
func (p *Project) renew(table *yamledit.Document, name Name, old *policy.Row, terms Terms) error {
	table.Set(yamledit.Text(string(terms.Risk)), name.section(), name.Name, "risk")
	p.repin(table, name, old, terms.By)
	if err := renewAccess(table, name, old, terms); err != nil {
		return fmt.Errorf("%s: %w, at %s", name, err, p.locateRow(name))
	}
	addToList(table, name, "approvers", terms.Approvers)
	addToList(table, name, "labels", terms.Labels)
	addToList(table, name, "targets", terms.Targets)
	addToList(table, name, "log_args", terms.LogArgs)
	if terms.WriteKey {
		table.Set(yamledit.Text("required"), name.section(), name.Name, "write_key")
	}
	for _, example := range terms.Examples {
		if err := checkAgainstRow(old, example); err != nil {
			return fmt.Errorf("%s: --example fails the schema at %s: %w", name, p.locateRow(name, "schema"), err)
		}
		if !slices.ContainsFunc(old.Fixtures.Accept, func(fixture jsontext.Value) bool { return compare.Same(fixture, example) }) {
			table.Append(yamledit.Value(example), name.section(), name.Name, "fixtures", "accept")
		}
	}
	return nil
}

// addToList stages the items that one of a row's lists lacks.
func addToList(table *yamledit.Document, name Name, key string, items []string) {
	for _, item := range items {
		if !table.Contains(yamledit.Is(item), name.section(), name.Name, key) {
			table.Append(yamledit.Text(item), name.section(), name.Name, key)
		}
	}
}

// repin stages who approved a row, and the pin of the recorded definition unless the row goes without one.
func (p *Project) repin(table *yamledit.Document, name Name, old *policy.Row, by string) {
	if old.Pin != policy.NoPin {
		table.Set(yamledit.Text(p.Catalogs[name.Server].entries(name.Kind)[name.Name].Pin), name.section(), name.Name, "pin")
	}
	table.Set(yamledit.Text(by), name.section(), name.Name, "approved_by")
}

const needsTaskWarning = "the server runs it only as a task, which mcpgate does not support, so it is hidden as not_supported"
