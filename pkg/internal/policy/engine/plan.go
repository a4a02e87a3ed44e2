package engine

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A dependence is what a rule's value depends on, through all the rules and functions that it uses.
type dependence struct {
	reads    FieldSet
	lifetime Lifetime // the shortest of those fields'
	traced   bool
	// direct is set if the rule itself, or a function that it calls, reads a field that changes with each question.
	// A with counts as that, since it gives the rules below it other values.
	direct bool
}

func (d dependence) and(other dependence) dependence {
	return dependence{
		reads: d.reads | other.reads, lifetime: max(d.lifetime, other.lifetime),
		traced: d.traced || other.traced, direct: d.direct || other.direct,
	}
}

// A document is the value of all the rules that have one name in one package.
type document struct {
	path  ast.Ref
	index int // in the plan
	dependence
	probe *Query // nil unless the document is a probe: see shortcut.go
}

// A plan is what the compiled rules say about caching. It never changes.
type plan struct {
	documents []*document
	paths     pathNode
	reads     FieldSet              // all that the answer depends on
	keyFields [PerQuestion]FieldSet // for each lifetime, the fields whose values make up a key
}

// A pathNode is a node of the tree in which documents are found by their path.
type pathNode struct {
	children map[ast.String]*pathNode
	document *document
}

func (p *Program) newPlan(root ast.Ref, caching Caching) (*plan, error) {
	analysis := analysis{program: p, caching: caching, objects: p.keyedObjects(), known: map[*ast.Rule]dependence{}}
	roots := p.Compiler.GetRulesExact(root)
	plan := new(plan)
	for rule := range p.Reachable(roots) {
		path := documentPath(rule)
		if plan.find(path) != nil || len(rule.Head.Args) > 0 {
			continue
		}
		// Rules of other packages can add to the same document.
		found := &document{path: path}
		for _, part := range p.rulesUnder(path) {
			found.dependence = found.and(analysis.dependenceOf(part))
		}
		plan.add(found)
	}
	return plan, plan.chooseProbes(&analysis, roots)
}

func documentPath(rule *ast.Rule) ast.Ref {
	return rule.Module.Package.Path.Append(ast.StringTerm(RuleName(rule)))
}

func (p *plan) add(found *document) {
	node := &p.paths
	for _, term := range found.path[1:] {
		name := term.Value.(ast.String)
		if node.children == nil {
			node.children = map[ast.String]*pathNode{}
		}
		if node.children[name] == nil {
			node.children[name] = new(pathNode)
		}
		node = node.children[name]
	}
	node.document = found
	found.index = len(p.documents)
	p.documents = append(p.documents, found)
	p.reads |= found.reads
	if found.lifetime < PerQuestion {
		p.keyFields[found.lifetime] |= found.reads
	}
}

// find returns the document that a key of OPA's cache names.
// It returns nil for the key of a function's result, or of a part of a document.
func (p *plan) find(key ast.Ref) *document {
	if !key[0].Equal(ast.DefaultRootDocument) {
		return nil
	}
	node := &p.paths
	for _, term := range key[1:] {
		name, isName := term.Value.(ast.String)
		node = node.children[name]
		if !isName || node == nil {
			return nil
		}
	}
	return node.document
}

type analysis struct {
	program *Program
	caching Caching
	objects []*keyedObject
	known   map[*ast.Rule]dependence
}

// dependenceOf counts every reference in a rule: those in its head, in comprehensions, and on both sides of a with.
// It ends because the compiler refuses recursion.
func (a *analysis) dependenceOf(rule *ast.Rule) dependence {
	if found, ok := a.known[rule]; ok {
		return found
	}
	if slices.Contains(a.caching.Dormant, rule) {
		return dependence{}
	}
	found := a.ownDependence(rule)
	for _, used := range a.program.uses(rule) {
		indirect := a.dependenceOf(used)
		indirect.direct = indirect.direct && (len(used.Head.Args) > 0 || used == rule.Else)
		found = found.and(indirect)
	}
	for _, object := range a.objectsReadBy(rule) {
		found = found.and(a.dependenceOfObject(object))
	}
	a.known[rule] = found
	return found
}

// ownDependence leaves out the rules and functions that a rule uses.
func (a *analysis) ownDependence(rule *ast.Rule) dependence {
	found := dependence{traced: slices.Contains(a.caching.Traced, rule)}
	refs := RuleSet{rule: true}.RefsTo(ast.InputRootRef)
	for i, field := range a.caching.Fields {
		if OverlapsAny(field.Path, refs) {
			found.reads |= 1 << i
			found.lifetime = max(found.lifetime, field.Lifetime)
		}
	}
	found.direct = found.lifetime == PerQuestion
	ast.WalkWiths(rule, func(*ast.With) bool {
		found.direct = true
		return true
	})
	return found
}
