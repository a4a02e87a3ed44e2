package engine

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A keyedObject is a document to which some rule adds under a variable key, as limits[key].soft does.
// To find limits[_].soft, OPA evaluates and caches all of limits, including a rule such as limits.b.hard.
// Its graph of the rules leaves that rule out, so here whoever reads a part of the object depends on all of it.
type keyedObject struct {
	path       ast.Ref
	rules      []*ast.Rule
	dependence *dependence // nil until it is needed
}

func (p *Program) keyedObjects() (objects []*keyedObject) {
	for _, module := range p.Compiler.Modules {
		for _, rule := range module.Rules {
			if rule.Head.Ref().IsGround() {
				continue
			}
			path := rule.Ref().GroundPrefix()
			if !slices.ContainsFunc(objects, func(object *keyedObject) bool { return object.path.Equal(path) }) {
				objects = append(objects, &keyedObject{path: path, rules: p.rulesUnder(path)})
			}
		}
	}
	return objects
}

// objectsReadBy returns the keyed objects that a rule itself may read, in whole or in part.
func (a *analysis) objectsReadBy(rule *ast.Rule) (read []*keyedObject) {
	refs := RuleSet{rule: true}.RefsTo(ast.DefaultRootRef)
	for _, object := range a.objects {
		if OverlapsAny(object.path, refs) {
			read = append(read, object)
		}
	}
	return read
}

// dependenceOfObject can't use [analysis.dependenceOf], since one of an object's rules may read the object.
func (a *analysis) dependenceOfObject(object *keyedObject) dependence {
	if object.dependence == nil {
		var found dependence
		for rule := range follow(object.rules, a.evaluatedFor) {
			found = found.and(a.ownDependence(rule))
		}
		object.dependence = &found
	}
	return *object.dependence
}

// evaluatedFor returns the rules that OPA may evaluate for a rule's own references.
func (a *analysis) evaluatedFor(rule *ast.Rule) []*ast.Rule {
	rules := a.program.uses(rule)
	for _, object := range a.objectsReadBy(rule) {
		rules = append(rules, object.rules...)
	}
	return rules
}
