package policy_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestAnAccessKeyThatCouldNotBeEnforcedIsRefused(t *testing.T) {
	for line, want := range map[string]string{
		"expires: '2030-02-30'": "which the calendar or the clock does not have",
		"expires: soon":         "must be a date such as",
		"expires: 9999-12-31":   "remove it for never",
		"users: []":             "must list at least one user",
		"users: [ada]":          `needs the library's feature "users"`,
		"expires: 2030-03-01":   `needs the library's feature "expires"`,
	} {
		for _, indent := range []string{"", "    "} {
			_, err := policy.Compile(t.Context(), "policy", withReleasedLibrary(t, bundle(map[string]string{tableFile: table + indent + line})))
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "data.yaml:8") {
				t.Errorf("%q: got %v, want %q", indent+line, err, want)
			}
		}
	}
}

func TestListsDependOnTheTimeOnlyWhenAnExpiryPasses(t *testing.T) {
	// Checking a table starts regexp2's clock, which the whole process shares. In the bubble it might never stop.
	decider := compile(t, bundle(map[string]string{tableFile: table + "expires: 2000-01-02"})).Decider()
	synctest.Test(t, func(t *testing.T) {
		first := decider.ListFacts(policy.User{ID: "ada"})
		time.Sleep(24*time.Hour - time.Second)
		if !bytes.Equal(first, decider.ListFacts(policy.User{ID: "bob"})) {
			t.Error("the facts differ before the expiry")
		}
		time.Sleep(time.Second)
		if bytes.Equal(first, decider.ListFacts(policy.User{ID: "ada"})) {
			t.Error("the facts are the same after the expiry")
		}
	})
}

func TestRulesSeeTheRowOfAResource(t *testing.T) {
	decider := compile(t, bundle(map[string]string{
		tableFile: table + "resources: [{uri: 'docs://a/**', risk: read}, {uri: 'docs://a/hr/**', risk: read, labels: [private]}]",
		rulesFile: "package rules\ndeny contains \"no\" if \"private\" in input.labels",
	})).Decider()
	for uri, want := range map[string]policy.Reason{"docs://a/x": policy.Allowed, "docs://a/hr/x": policy.Rule} {
		in := call("")
		in.Kind = policy.KindResource
		in.URI = uri
		if got := decider.Decide(t.Context(), in).Reason(); got != want {
			t.Errorf("%s: got %s, want %s", uri, got, want)
		}
	}
}

func TestAnUnknownZoneRefuses(t *testing.T) {
	for zone, want := range map[string]policy.Reason{"Pacific/Auckland": policy.Allowed, "Europe/Atlantis": policy.PolicyError} {
		rules := `package rules
deny contains "closed" if data.mcpgate.outside_hours("` + zone + `", ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], "00:00", "24:00")`
		if got := compile(t, bundle(map[string]string{rulesFile: rules})).Decider().Decide(t.Context(), call("get")).Reason(); got != want {
			t.Errorf("%s: got %s, want %s", zone, got, want)
		}
	}
}
