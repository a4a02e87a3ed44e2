package policy

import (
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// This file is about the keys users and expires, which rego/mcpgate/access.rego enforces.

// An Expiry is a date or an RFC 3339 time, as a table spells it. The empty one is never.
type Expiry string

// Time returns the first moment that is refused. It is zero for never, and for a text that is no moment.
func (e Expiry) Time() time.Time {
	layout := time.RFC3339
	if len(e) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	moment, _ := time.Parse(layout, string(e))
	return moment
}

// HasPassed reports whether what expires is refused at a moment.
func (e Expiry) HasPassed(at time.Time) bool { return e != "" && !at.Before(e.Time()) }

// Excludes reports whether the table's own groups and users leave a user out. It is for explaining a verdict.
func (t *Table) Excludes(user User) bool {
	isInGroup := slices.ContainsFunc(user.Groups, func(group string) bool { return slices.Contains(t.Groups, group) })
	return (t.Groups != nil || t.Users != nil) && !isInGroup && !slices.Contains(t.Users, user.ID)
}

// access is what a table or a row says about whom it is for, until when, and with whose approval.
type access struct {
	users     []string
	expires   Expiry
	approval  string
	approvers []string
}

func (r *Row) access() access { return access{r.Users, r.Expires, r.Approval, r.Approvers} }

func (a access) isEmpty() bool { return a.users == nil && a.expires == "" && a.approvers == nil }

// accesses yields the table's own and then each row's, with the keys that lead there from the table.
// It may leave out those that name neither users, an expiry nor approvers.
func (t *Table) accesses() iter.Seq2[[]string, access] {
	return func(yield func([]string, access) bool) {
		if !yield(nil, access{users: t.Users, expires: t.Expires}) {
			return
		}
		for _, kind := range []Kind{KindTool, KindPrompt} {
			rows := t.Rows(kind)
			var names []string
			for name, row := range rows {
				if !row.access().isEmpty() {
					names = append(names, name)
				}
			}
			slices.Sort(names)
			for _, name := range names {
				if !yield([]string{kind.Section(), name}, rows[name].access()) {
					return
				}
			}
		}
		for i, row := range t.Resources {
			if !yield([]string{KindResource.Section(), strconv.Itoa(i)}, row.access()) {
				return
			}
		}
	}
}

func firstUseOfUsers(t *Table) []string {
	for keys, found := range t.accesses() {
		if found.users != nil {
			return append(keys, "users")
		}
	}
	return nil
}

func firstUseOfExpires(t *Table) []string {
	for keys, found := range t.accesses() {
		if found.expires != "" {
			return append(keys, "expires")
		}
	}
	return nil
}

// expiries reports each that has the right shape but is no moment, such as the 30th of February.
func (c *tableCheck) expiries(server string, table *Table) {
	for keys, found := range table.accesses() {
		if found.expires != "" && found.expires.Time().IsZero() {
			c.report(slices.Concat([]string{server}, keys, []string{"expires"}), "is %s, which the calendar or the clock does not have", found.expires)
		}
	}
}

// accessNeeds says how the tables' users and expires make a decision depend on the input.
type accessNeeds struct {
	expiries []time.Time // in order
	// dormant are the library's functions that never hold, because no table has their key.
	dormant []*ast.Rule
	// expiryChecks are those whose value changes only when one of the expiries passes.
	expiryChecks []*ast.Rule
	// approverChecks are those that only a call reaches.
	approverChecks []*ast.Rule
}

func (p *Policy) findAccessNeeds(hasStockLibrary bool) (found accessNeeds) {
	var namesUsers, namesApprovers, patternsExpire bool
	for _, table := range p.Servers {
		for _, access := range table.accesses() {
			namesUsers = namesUsers || access.users != nil
			namesApprovers = namesApprovers || access.approvers != nil
			if access.expires != "" {
				found.expiries = append(found.expiries, access.expires.Time())
			}
		}
		patternsExpire = patternsExpire || slices.ContainsFunc(table.Resources, func(row *Row) bool { return row.Expires != "" })
	}
	slices.SortFunc(found.expiries, time.Time.Compare)
	if !hasStockLibrary {
		return found
	}

	// A team's rule could call one with something other than a table or a row.
	usedByTeam := p.program.Reachable(p.TeamRules(TeamRuleNames...))
	function := func(name string) []*ast.Rule {
		rules := slices.Clone(p.program.Compiler.GetRulesExact(ast.MustParseRef("data.mcpgate." + name)))
		return slices.DeleteFunc(rules, func(rule *ast.Rule) bool { return usedByTeam[rule] })
	}
	found.expiryChecks = function("_has_expired")
	found.approverChecks = function("_approved_by_member")
	if !namesApprovers {
		found.dormant = append(found.dormant, found.approverChecks...)
	}
	if !namesUsers {
		found.dormant = append(found.dormant, function("_names_user")...)
	}
	if !patternsExpire {
		found.dormant = append(found.dormant, function("_pattern_has_expired")...)
	}
	if found.expiries == nil {
		found.dormant = append(found.dormant, found.expiryChecks...)
	}
	return found
}

// lastExpiry returns the latest of the expiries that have passed at a moment, or the zero time.
func (n *accessNeeds) lastExpiry(at time.Time) time.Time {
	passed, _ := slices.BinarySearchFunc(n.expiries, at.Add(time.Nanosecond), time.Time.Compare)
	if passed == 0 {
		return time.Time{}
	}
	return n.expiries[passed-1]
}

// HasExpiries reports whether a table or a row expires, so that verdicts depend on the time.
func (p *Policy) HasExpiries() bool { return len(p.needs.access.expiries) > 0 }
