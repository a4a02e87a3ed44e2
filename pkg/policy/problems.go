package policy

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/config"
)

// A Place is a line of a bundle's file. Line is 0 where it is not known.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line,omitzero"`
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// A Problem is one fault in a bundle.
type Problem struct {
	Place
	Message string
}

// Problems is the error for an invalid bundle.
type Problems []Problem

func (problems Problems) Error() string {
	const shown = 20
	var lines []string
	for _, problem := range problems[:min(shown, len(problems))] {
		lines = append(lines, strings.TrimPrefix(problem.String()+": "+problem.Message, ": "))
	}
	if len(problems) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(problems)-shown))
	}
	return strings.Join(lines, "\n")
}

func (problems Problems) sorted() Problems {
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

func (s *source) display(name string) string {
	if strings.HasPrefix(name, builtIn) {
		return name
	}
	if config.IsURL(s.origin) {
		return s.origin + "/" + name
	}
	return filepath.Join(s.origin, name)
}

func (s *source) placeOf(location *ast.Location) Place {
	if location == nil {
		return Place{File: s.origin}
	}
	return Place{s.display(location.File), location.Row}
}

// regoProblems gives OPA's errors the form of all others.
func (s *source) regoProblems(err error) Problems {
	if failure, ok := errors.AsType[*topdown.Error](err); ok {
		return Problems{{s.placeOf(failure.Location), failure.Message}}
	}
	faults, ok := errors.AsType[ast.Errors](err)
	if !ok {
		return Problems{{Place{File: s.origin}, err.Error()}}
	}
	var problems Problems
	for _, fault := range faults {
		message := fault.Message
		if builtin := ast.BuiltinMap[strings.TrimPrefix(message, "undefined function ")]; builtin != nil {
			message = builtin.Name + " is not available: a decision may depend only on its input (the clock is input.time)"
		}
		problems = append(problems, Problem{s.placeOf(fault.Location), message})
	}
	return problems
}

// Locate finds where a path into data is written, or as much of the path as there is.
func (p *Policy) Locate(keys ...string) Place {
	s := p.source
	best, matched := Place{File: s.origin}, -1
	for folders := len(keys); folders >= 0; folders-- {
		for _, base := range []string{"data.yaml", "data.yml", "data.json"} {
			name := path.Join(path.Join(keys[:folders]...), base)
			if _, ok := s.files[name]; ok {
				if line, depth := descend(s.tree(name), keys[folders:]); folders+depth > matched {
					best, matched = Place{s.display(name), line}, folders+depth
				}
			}
		}
	}
	ref := ast.DefaultRootRef
	for depth, key := range keys {
		ref = ref.Append(ast.StringTerm(key))
		if rules := p.compiler.GetRulesWithPrefix(ref); len(rules) > 0 && depth >= matched {
			best = s.placeOf(rules[0].Location)
		}
	}
	return best
}

// LocateRow is [Policy.Locate] for the row of a name, or of a resource's pattern.
func (p *Policy) LocateRow(kind, server, name string, keys ...string) Place {
	if table := p.Servers[server]; table != nil && kind == KindResource {
		name = strconv.Itoa(slices.Index(table.Resources, p.Row(kind, server, name)))
	}
	return p.Locate(append([]string{"servers", server, kind + "s", name}, keys...)...)
}

func (s *source) tree(name string) *yaml.Node {
	tree, ok := s.trees.Load(name)
	if !ok {
		root, _ := config.ParseYAML(name, s.files[name]) // JSON that isn't YAML is placed at its first line
		tree, _ = s.trees.LoadOrStore(name, root)
	}
	return tree.(*yaml.Node)
}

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
		line, node = at.Line, next
	}
	return line, depth
}
