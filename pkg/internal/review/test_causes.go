package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The tests that the order of a report, or the host's own checks, depend on.
const (
	reviewTest   = "test_every_catalog_name_is_reviewed"
	listTest     = "test_each_persona_sees_exactly_its_golden_list"
	refusalTest  = "test_every_other_name_is_refused_at_call_time"
	fixtureTest  = "test_accept_fixtures_are_allowed"
	rulesCheck   = "every_rule_can_hold"
	expiryCheck  = "nothing_has_expired"
	fixtureCheck = "fixtures_pass_the_rules"
)

// causalOrder lists tests so that a failure of one may explain those of the later ones. All others follow.
var causalOrder = []string{reviewTest, expiryCheck, rulesCheck, listTest, refusalTest, fixtureTest, fixtureCheck}

// foldFrom is how many failures must differ only in their subject to be shown as one.
const foldFrom = 4

// subject returns the server or the dotted name that a failure is about, and the rest of its message.
func (f Failure) subject() (subject, rest string) {
	subject, rest, found := strings.Cut(f.Message, ": ")
	if !found || strings.Contains(subject, " ") {
		return "", f.Message
	}
	return subject, rest
}

// putCausesFirst orders the tests, and marks each failure about a name or server that an earlier test has blamed.
func (r *Report) putCausesFirst() {
	rank := func(test Test) uint { return uint(slices.Index(causalOrder, test.Name)) } // -1 goes last
	slices.SortStableFunc(r.Tests, func(a, b Test) int { return cmp.Compare(rank(a), rank(b)) })
	blamed := map[string]bool{}
	for _, test := range r.Tests {
		if !slices.Contains(causalOrder, test.Name) || test.Name == rulesCheck {
			continue
		}
		var subjects []string
		for i, failure := range test.Failures {
			subject, _ := failure.subject()
			server, _, _ := strings.Cut(subject, ".")
			test.Failures[i].IsEffect = test.Name != expiryCheck && subject != "" && (blamed[subject] || blamed[server])
			subjects = append(subjects, subject)
		}
		for _, subject := range subjects {
			blamed[subject] = true
		}
	}
}

// Causes returns the failures that follow from no other, with those that differ only in their subject as one.
func (t Test) Causes() (causes []Failure) {
	subjects := map[string][]string{}
	for _, failure := range t.Failures {
		if subject, rest := failure.subject(); subject != "" && !failure.IsEffect {
			subjects[rest] = append(subjects[rest], subject)
		}
	}
	for _, failure := range t.Failures {
		subject, rest := failure.subject()
		alike := subjects[rest]
		switch {
		case failure.IsEffect:
		case len(alike) < foldFrom:
			causes = append(causes, failure)
		case subject == alike[0]:
			failure.Message = fmt.Sprintf("%s and %d more: %s", strings.Join(alike[:foldFrom-1], ", "), len(alike)-foldFrom+1, rest)
			causes = append(causes, failure)
		}
	}
	return causes
}

// Effects counts the failures that follow from others.
func (r *Report) Effects() (count int) {
	for _, test := range r.Tests {
		for _, failure := range test.Failures {
			if failure.IsEffect {
				count++
			}
		}
	}
	return count
}
