package policy

import (
	"maps"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/wire"
)

// noteNeeds finds what the rules read, so that the host gathers, and tells apart, only that.
func (p *Policy) noteNeeds() {
	p.ReadsHistory = mentions(p.reachable(p.rules(teamRules...)), ast.MustParseRef("input.history"))
	var notForLists []*ast.Rule
	if p.source.hasStockLibrary() { // an edited one may ask them anywhere
		notForLists = p.rules("deny", "ask")
	}
	listed := p.reachable(p.compiler.GetRulesExact(ast.MustParseRef(decisionPath)), notForLists...)
	maps.Copy(listed, p.reachable(p.rules("hide"))) // which may itself use the other two
	p.listsRead = refsTo(ast.InputRootRef, listed)
}

// ListFacts returns all about a user and the moment that a verdict on a list can depend on.
func (p *Policy) ListFacts(user User) jsontext.Value {
	facts := Input{User: User{Groups: user.Groups}}
	if overlapsAny(inputRef("/user/id"), p.listsRead) {
		facts.User.ID = user.ID
	}
	if overlapsAny(inputRef("/user/claims"), p.listsRead) {
		facts.User.Claims = user.Claims
	}
	if overlapsAny(inputRef("/time"), p.listsRead) {
		facts.Time = Now()
	}
	return wire.JSON(&facts)
}
