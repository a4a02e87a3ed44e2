package yamledit

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A span is the lines of one entry of a block mapping or list.
type span struct {
	first, value *yaml.Node // the key and its value, or the item twice
	gap          int        // where the comments and blank lines above it begin
	start, end   int
}

func entries(container *yaml.Node) [][]*yaml.Node {
	if container.Kind == yaml.MappingNode {
		return slices.Collect(slices.Chunk(container.Content, 2))
	}
	return slices.Collect(slices.Chunk(container.Content, 1))
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " "))] }

// measure finds the spans of a container that lies within the lines from and to.
func (d *Document) measure(container *yaml.Node, from, to int) {
	if container.Style == yaml.FlowStyle || len(container.Content) == 0 {
		return
	}
	all := entries(container)
	for i, entry := range all {
		s := span{first: entry[0], value: entry[len(entry)-1], gap: from, start: entry[0].Line - 1, end: to}
		if i+1 < len(all) {
			s.end = all[i+1][0].Line - 1
		}
		for ; s.end > s.start+1; s.end-- {
			line := d.lines[s.end-1]
			text := strings.TrimSpace(line)
			outside := len(indentOf(line)) <= len(indentOf(d.lines[s.start]))
			if text != "" && (!outside || text[0] != '#' && text != "---" && text != "...") {
				break
			}
		}
		d.layouts[container] = append(d.layouts[container], s)
		from = s.end
		if container.Kind == yaml.MappingNode {
			d.measure(s.value, s.start+1, s.end)
		}
	}
}

func (d *Document) print() ([]string, error) {
	layout := d.layouts[d.root]
	if layout == nil {
		rendered, err := render(d.root, "")
		if d.root.Line == 0 {
			return append(d.lines, rendered...), err // the file had only comments
		}
		return rendered, err
	}
	lines, err := d.printBlock(d.root)
	return append(lines, d.lines[layout[len(layout)-1].end:]...), err
}

func (d *Document) printBlock(container *yaml.Node) (lines []string, err error) {
	layout := d.layouts[container]
	current := map[*yaml.Node][]*yaml.Node{}
	indent := indentOf(d.lines[layout[0].start])
	for _, entry := range entries(container) {
		current[entry[0]] = entry
	}
	for _, s := range layout {
		entry := current[s.first]
		delete(current, s.first)
		gap := d.lines[s.gap:s.start]
		if entry == nil {
			// What people wrote above a removed entry stays, and so does what they wrote in it.
			lines = append(lines, slices.DeleteFunc(slices.Clone(gap), func(line string) bool { return strings.TrimSpace(line) == "" })...)
			lines = append(lines, d.orphanedComments(s, nil, indent)...)
			continue
		}
		printed, entryErr := d.printEntry(container.Kind, entry, s, indent)
		lines = append(append(lines, gap...), printed...)
		err = cmp.Or(err, entryErr)
	}
	for _, entry := range entries(container) {
		if current[entry[0]] != nil {
			printed, entryErr := render(&yaml.Node{Kind: container.Kind, Content: entry}, indent)
			lines = append(lines, printed...)
			err = cmp.Or(err, entryErr)
		}
	}
	return lines, err
}

// orphanedComments returns a line for each comment in an entry that its new lines lack, with the entry's name before it.
func (d *Document) orphanedComments(s span, newLines []string, indent string) (lines []string) {
	prefix := indent + "# "
	if s.first.Value != "" { // a mapping in a list has no name
		prefix += strings.Join(strings.Fields(s.first.Value), " ") + ": "
	}
	for _, comment := range d.commentsIn(s) {
		isKept := slices.ContainsFunc(newLines, func(line string) bool {
			return strings.Contains(line, "#") && strings.HasSuffix(strings.TrimSpace(line), comment)
		})
		if !isKept {
			lines = append(lines, prefix+comment)
		}
	}
	return lines
}

func (d *Document) commentsIn(s span) (found []string) {
	text := strings.Join(d.lines[s.start:s.end], "\n")
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for line := range strings.Lines(node.HeadComment + "\n" + node.LineComment + "\n" + node.FootComment) {
			comment := strings.TrimSpace(strings.TrimLeft(line, "# "))
			if comment != "" && strings.Contains(text, strings.TrimSpace(line)) && !slices.Contains(found, comment) {
				found = append(found, comment)
			}
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(s.first)
	visit(s.value)
	return found
}

func (d *Document) printEntry(kind yaml.Kind, entry []*yaml.Node, s span, indent string) ([]string, error) {
	value := entry[len(entry)-1]
	inner := d.layouts[value]
	switch {
	case !d.changed[value]:
		return d.lines[s.start:s.end], nil
	case inner != nil:
		lines, err := d.printBlock(value)
		header := d.lines[s.start]
		if len(value.Content) == 0 {
			empty := map[yaml.Kind]string{yaml.MappingNode: ": {}", yaml.SequenceNode: ": []"}
			header = strings.Replace(header, ":", empty[value.Kind], 1)
		}
		return slices.Concat([]string{header}, lines, d.lines[inner[len(inner)-1].end:s.end]), err
	}
	// The comments around the entry are among the lines that are kept.
	key := *entry[0]
	bare := *value
	key.HeadComment = ""
	key.FootComment = ""
	bare.HeadComment = ""
	bare.FootComment = ""
	if bare.Style != yaml.FlowStyle && len(bare.Content) > 0 && bare.LineComment != "" {
		key.LineComment = bare.LineComment
		bare.LineComment = ""
	}
	content := []*yaml.Node{&key, &bare}
	if kind == yaml.SequenceNode {
		content = content[1:] // an item has no key
	}
	lines, err := render(&yaml.Node{Kind: kind, Content: content}, indent)
	return append(d.orphanedComments(s, lines, indent), lines...), err
}

func render(node *yaml.Node, indent string) (lines []string, err error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = cmp.Or(encoder.Encode(node), encoder.Close())
	for line := range strings.Lines(text.String()) {
		line = strings.TrimSuffix(line, "\n")
		if line != "" {
			line = indent + line
		}
		lines = append(lines, line)
	}
	return lines, err
}
