package review

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// acceptEnv makes a table's env fit the catalog. A list becomes a map once there is a value to pin.
func (p *Project) acceptEnv(table *yamledit.Document, old policy.Env, catalog *Catalog, done *Acceptance) error {
	open := old.Names // the names whose entries stay as they are
	switch {
	case old.Pinned != nil:
	case len(catalog.EnvValues) > 0 && p.Policy.Enforces(policy.FeatureEnvValues):
		listToMap(table)
		open = nil
	default:
		for _, name := range catalog.Env {
			if !slices.Contains(old.Names, name) {
				table.Append(yamledit.Text(name), "env")
			}
		}
		if len(catalog.EnvValues) > 0 {
			done.Warnings = append(done.Warnings, "its switches are not pinned, because the bundle's copy of the library is too old: "+refreshHint)
		}
		return nil
	}

	for name := range old.Pinned {
		if !slices.Contains(catalog.Env, name) {
			table.Delete("env", name)
		}
	}
	for _, name := range catalog.Env {
		value, recorded := catalog.EnvValues[name]
		pinned, wasPinned := old.Pinned[name]
		switch {
		case wasPinned && !recorded:
			return fmt.Errorf(`%s: the table pins %s, but its value is not on record: run mcpgate snapshot; if it holds a credential, write %[2]s: "*" there`,
				p.Policy.Locate("servers", done.Server, "env", name), name)
		case wasPinned && value == pinned, !wasPinned && slices.Contains(open, name):
			continue
		case recorded:
			table.Set(quoted(value), "env", name)
			done.Values = append(done.Values, name+"="+value)
		default:
			table.Set(quoted(policy.AnyValue), "env", name)
		}
	}
	return nil
}

// listToMap rewrites a list of variables as a map that allows the same, with its comments.
func listToMap(table *yamledit.Document) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, item := range table.Items("env") {
		name := yamledit.Text(item.Value)
		value := quoted(policy.AnyValue)
		name.HeadComment = item.HeadComment
		value.LineComment = item.LineComment
		mapping.Content = append(mapping.Content, name, value)
	}
	table.Set(mapping, "env")
}

// quoted keeps a reader of YAML 1.1 from taking a value such as on or no for a boolean.
func quoted(value string) *yaml.Node {
	node := yamledit.Text(value)
	node.Style = yaml.DoubleQuotedStyle
	return node
}
