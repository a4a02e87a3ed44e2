package policy

import (
	"path"
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

// Locate finds where a path into data is written, or as much of the path as there is.
func (p *Policy) Locate(keys ...string) Place {
	s := p.source
	best, matched := Place{File: s.origin}, -1
	for folders := len(keys); folders >= 0; folders-- {
		for _, base := range []string{"data.yaml", "data.yml", "data.json"} {
			name := path.Join(path.Join(keys[:folders]...), base)
			if _, ok := s.files[name]; ok {
				if line, depth := descend(s.tree(name), keys[folders:]); folders+depth > matched {
					best = Place{s.display(name), line}
					matched = folders + depth
				}
			}
		}
	}
	ref := ast.DefaultRootRef
	for depth, key := range keys {
		ref = ref.Append(ast.StringTerm(key))
		if rules := p.program.Compiler.GetRulesWithPrefix(ref); len(rules) > 0 && depth >= matched {
			best = s.placeOf(rules[0].Location)
		}
	}
	return best
}

// LocateRow is [Policy.Locate] for the row of a name, or of a resource's pattern.
func (p *Policy) LocateRow(kind Kind, server, name string, keys ...string) Place {
	if table := p.Servers[server]; table != nil && kind == KindResource {
		name = strconv.Itoa(slices.Index(table.Resources, p.Row(kind, server, name)))
	}
	return p.Locate(append([]string{"servers", server, kind.Section(), name}, keys...)...)
}

func (s *source) tree(name string) *yaml.Node {
	tree, ok := s.trees.Load(name)
	if !ok {
		root, _ := config.ParseYAML(name, s.files[name]) // JSON that isn't YAML is placed at its first line
		tree, _ = s.trees.LoadOrStore(name, root)
	}
	return tree.(*yaml.Node)
}

// descend follows keys into a YAML tree. It returns the line of the last one that it found, and how many it found.
func descend(node *yaml.Node, keys []string) (line, depth int) {
	line = 1
	for ; node != nil && depth < len(keys); depth++ {
		if node.Alias != nil {
			node = node.Alias
		}
		var at, next *yaml.Node
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == keys[depth] {
				at, next = child, node.Content[i+1]
			} else if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == keys[depth] {
				at, next = child, child
			}
		}
		if at == nil {
			break
		}
		line = at.Line
		node = next
	}
	return line, depth
}
