package review

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/deadrule"
	"github.com/mcpgate/mcpgate/pkg/internal/suggest"
)

// checkRules finds the conditions in the team's rules that can never hold.
func (p *Project) checkRules(ctx context.Context) (failures []Failure) {
	servers := slices.AppendSeq(slices.Collect(maps.Keys(p.Policy.Servers)), maps.Keys(p.Catalogs))
	slices.Sort(servers)
	servers = slices.Compact(servers)
	var names []deadrule.Name
	for _, server := range servers {
		for _, kind := range namedKinds {
			for _, name := range p.knownNames(kind, server) {
				names = append(names, deadrule.Name{
					Kind: kind, Server: server, Name: name,
					Gap: p.argumentGaps(Name{kind, server, name}), Instead: p.argumentAlternatives(Name{kind, server, name}),
				})
			}
		}
	}
	for _, problem := range deadrule.Find(ctx, p.Policy, servers, names) {
		failures = append(failures, Failure{Place: problem.Place, Message: problem.Message})
	}
	return failures
}

// knownNames lists a server's tools or prompts: the allowed, the denied, and those that only its catalog has.
func (p *Project) knownNames(kind policy.Kind, server string) (names []string) {
	if table := p.Policy.Servers[server]; table != nil {
		denied, _ := table.Refused(kind)
		names = slices.AppendSeq(slices.Clone(denied), maps.Keys(table.Rows(kind)))
	}
	if catalog := p.Catalogs[server]; catalog != nil {
		names = slices.AppendSeq(names, maps.Keys(catalog.entries(kind)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// argumentSchemas returns a function that compiles, once, what describes a name's arguments. It is nil if nothing does.
// The server's schema counts beside the row's, since rules are asked before the row's schema.
func (p *Project) argumentSchemas(name Name) func() []*args.Schema {
	row := p.row(name)
	var offered schema
	if catalog := p.Catalogs[name.Server]; catalog != nil {
		offered = catalog.entries(name.Kind)[name.Name].schema()
	}
	isOffered := len(offered.declared(offered)) > 0
	if !isOffered && (row == nil || row.Schema == nil) {
		return nil
	}
	return sync.OnceValue(func() (schemas []*args.Schema) {
		if row != nil && row.Schema != nil {
			schemas = append(schemas, row.Schema)
		}
		if isOffered {
			if closed, err := args.CompileSchema(rowSchemaFrom(offered)); err == nil {
				schemas = append(schemas, closed)
			}
		}
		return schemas
	})
}

// argumentAlternatives returns a function that says what an argument is instead of a value that no schema of a name takes.
func (p *Project) argumentAlternatives(name Name) func(path []string, value any) []string {
	schemas := p.argumentSchemas(name)
	if schemas == nil {
		return nil
	}
	return func(path []string, value any) (alternatives []string) {
		for _, s := range schemas() {
			instead := s.Instead(path, value)
			if instead == nil {
				return nil
			}
			alternatives = append(alternatives, instead...)
		}
		return alternatives
	}
}

// argumentGaps returns a function that says why a name's arguments lack a path, or nil if nothing describes them.
func (p *Project) argumentGaps(name Name) func(path []string) *args.Gap {
	row, schemas := p.row(name), p.argumentSchemas(name)
	if schemas == nil {
		return nil
	}
	return func(path []string) *args.Gap {
		if row != nil && slices.Contains(row.IgnoreArgs, path[0]) {
			return &args.Gap{}
		}
		if row != nil && row.WriteKey != "" && path[0] == policy.WriteKeyArg {
			return nil
		}
		var gaps []*args.Gap
		for _, s := range schemas() {
			gaps = append(gaps, s.Gap(path))
		}
		return args.CommonGap(gaps)
	}
}

func (p *Project) checkLoggedArguments() (failures []Failure) {
	for _, name := range p.rowNames() {
		gapAt := p.argumentGaps(name)
		if gapAt == nil {
			continue
		}
		for i, argument := range p.row(name).LogArgs {
			if gap := gapAt([]string{argument}); gap != nil {
				message := fmt.Sprintf("%s: log_args has %q, which is not one of its arguments%s", name, argument, suggest.DidYouMean(argument, gap.Declared))
				failures = append(failures, Failure{Place: p.locateRow(name, "log_args", strconv.Itoa(i)), Message: message})
			}
		}
	}
	return failures
}
