// Package yamledit changes a YAML file that people also edit.
//
// Only the entries that change are written again. Every other line, with its
// comments, spacing and order, stays byte for byte. A comment inside an entry
// that is removed or replaced moves to a line of its own.
//
// A Document is not safe for concurrent use.
package yamledit

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

// A Document is a mapping under edit. Its methods take a path of keys.
type Document struct {
	name    string
	lines   []string
	newline string
	root    *yaml.Node
	layouts map[*yaml.Node][]span // of the block mappings and lists, as they were read
	changed map[*yaml.Node]bool
	err     error
}

// Parse reads a file's text, which may be empty.
func Parse(name string, text []byte) (*Document, error) {
	text = []byte(strings.TrimPrefix(string(text), "\ufeff"))
	root, err := config.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode}
	}
	d := &Document{name: name, root: root, layouts: map[*yaml.Node][]span{}, changed: map[*yaml.Node]bool{}}
	d.lines, d.newline = splitLines(string(text))
	d.measure(root, 0, len(d.lines))
	return d, nil
}

// Has reports whether the path leads to a value.
func (d *Document) Has(path ...string) bool { return d.find(path) != nil }

// Contains reports whether the path leads to a list with an item that matches.
func (d *Document) Contains(matches func(item *yaml.Node) bool, path ...string) bool {
	list := d.find(path)
	return list != nil && slices.ContainsFunc(list.Content, matches)
}

// Items returns the items of a list, with their comments. They are only for reading.
func (d *Document) Items(path ...string) []*yaml.Node {
	if list := d.find(path); list != nil && list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return nil
}

// Texts returns the items of a list of text.
func (d *Document) Texts(path ...string) (texts []string) {
	if list := d.find(path); list != nil {
		_ = list.Decode(&texts) // anything else has none
	}
	return texts
}

func (d *Document) find(path []string) *yaml.Node {
	node := d.root
	for _, key := range path {
		i := index(node, key)
		if i < 0 {
			return nil
		}
		node = node.Content[i+1]
	}
	return node
}

// Set replaces a value in its place, or adds it at the end of its mapping.
// Its path may lead through a list, with the index of an item in place of a key.
func (d *Document) Set(value *yaml.Node, path ...string) {
	parent := d.container(yaml.MappingNode, path[:len(path)-1])
	key := path[len(path)-1]
	if i := index(parent, key); i >= 0 {
		value.LineComment = parent.Content[i+1].LineComment
		parent.Content[i+1] = value
	} else {
		parent.Content = append(parent.Content, Text(key), value)
	}
	d.changed[value] = true
}

// Delete removes a key, if it is there.
func (d *Document) Delete(path ...string) {
	if d.Has(path...) {
		parent := d.container(yaml.MappingNode, path[:len(path)-1])
		i := index(parent, path[len(path)-1])
		parent.Content = slices.Delete(parent.Content, i, i+2)
	}
}

// Append adds an item to the end of a list.
func (d *Document) Append(item *yaml.Node, path ...string) {
	list := d.container(yaml.SequenceNode, path)
	list.Content = append(list.Content, item)
}

// Remove takes the items that match out of a list, if there is one.
func (d *Document) Remove(matches func(item *yaml.Node) bool, path ...string) {
	if d.Contains(matches, path...) {
		list := d.container(yaml.SequenceNode, path)
		list.Content = slices.DeleteFunc(list.Content, matches)
	}
}

// Is matches an item with this text.
func Is(text string) func(*yaml.Node) bool {
	return func(item *yaml.Node) bool { return item.Value == text }
}

// Has matches a mapping in which a key has this text.
func Has(key, text string) func(*yaml.Node) bool {
	return func(item *yaml.Node) bool {
		return index(item, key) >= 0 && item.Content[index(item, key)+1].Value == text
	}
}

// container returns the mapping or list at a path, made if need be, and marks each node on the path as changed.
func (d *Document) container(kind yaml.Kind, path []string) *yaml.Node {
	node := d.root
	for depth := 0; ; depth++ {
		want := yaml.MappingNode
		if depth == len(path) {
			want = kind
		} else if itemAt(node, path[depth]) != nil {
			want = yaml.SequenceNode
		}
		if node.Tag == "!!null" {
			node.Kind = want
			node.Tag = ""
			node.Value = ""
		}
		// A change behind an anchor would also change whatever refers to it.
		if node.Kind != want || node.Anchor != "" {
			d.err = fmt.Errorf("%s:%d: %s is shared through an anchor, or has another shape: edit it by hand", d.name, node.Line, strings.Join(path[:depth], "."))
			return &yaml.Node{Kind: kind}
		}
		if len(node.Content) == 0 {
			node.Style = 0 // [] and {} grow into blocks
		}
		d.changed[node] = true
		if depth == len(path) {
			return node
		}
		if want == yaml.SequenceNode {
			node = itemAt(node, path[depth])
			continue
		}
		if index(node, path[depth]) < 0 {
			node.Content = append(node.Content, Text(path[depth]), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
		}
		node = node.Content[index(node, path[depth])+1]
	}
}

// itemAt returns nil unless the node is a list, and the key is the index of one of its items.
func itemAt(list *yaml.Node, key string) *yaml.Node {
	i, err := strconv.Atoi(key)
	if err != nil || list.Kind != yaml.SequenceNode || i < 0 || i >= len(list.Content) {
		return nil
	}
	return list.Content[i]
}

func index(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Bytes returns the edited text, after checking that it reads back as intended.
func (d *Document) Bytes() ([]byte, error) {
	if d.err != nil {
		return nil, d.err
	}
	if strings.HasSuffix(d.name, ".json") {
		return toJSON(d.root)
	}
	lines, err := d.print()
	if err != nil {
		return nil, err
	}
	text := joinLines(lines, d.newline)
	var intended, written any
	if d.root.Decode(&intended) != nil || yaml.Unmarshal(text, &written) != nil || !reflect.DeepEqual(intended, written) {
		return nil, fmt.Errorf("%s: its layout is too unusual to edit safely, so nothing was changed: edit it by hand", d.name)
	}
	return text, nil
}
