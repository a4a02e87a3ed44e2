package review

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/policy/suite"
)

// A Report is the verdict on a bundle.
type Report struct {
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped int      `json:"skipped"`
	Tests   []Test   `json:"tests"`
	Notes   []string `json:"notes"`
}

// A Test is one Rego test, or one of the host's own checks.
type Test struct {
	Package  string       `json:"package"`
	Name     string       `json:"name"`
	Place    policy.Place `json:"place"`
	Skipped  bool         `json:"skipped,omitzero"`
	Failures []Failure    `json:"failures"`
}

// A Failure is one reason why a test failed, at the place to fix it.
type Failure struct {
	Place   policy.Place `json:"place"`
	Message string       `json:"message"`
	// IsEffect says that an earlier failure is about the same name or server, and probably causes this one.
	IsEffect bool `json:"is_effect,omitzero"`
}

func (r *Report) add(test Test) {
	r.Tests = append(r.Tests, test)
	switch {
	case test.Skipped:
		r.Skipped++
	case test.Failures != nil:
		r.Failed++
	default:
		r.Passed++
	}
}

// Test runs all that opa test would, and the checks that need the host.
func (p *Project) Test(ctx context.Context) (*Report, error) {
	results, err := suite.Run(ctx, p.Policy)
	if err != nil {
		return nil, err
	}
	report := new(Report)
	hasSuite := false
	for _, result := range results {
		test := Test{Package: result.Package, Name: result.Name, Place: result.Place, Skipped: result.Skipped}
		hasSuite = hasSuite || result.Package == goldenSuite
		if result.Failed {
			test.Failures = p.failures(result)
		}
		report.add(test)
	}
	host := func(name string, failures []Failure) {
		report.add(Test{Package: "host", Name: name, Place: policy.Place{File: p.Dir}, Failures: failures})
	}
	host("fixtures_agree_with_their_schemas", p.checkFixtures())
	refused := p.checkFixtureRules(ctx)
	host(fixtureCheck, refused)
	host(rulesCheck, p.checkRules(ctx))
	host("log_args_name_arguments", p.checkLoggedArguments())
	now := policy.Now()
	host(expiryCheck, p.checkExpiry(now))
	if len(p.Baselines) > 0 {
		host("the_baselines_take_nothing_away", p.checkBaselines(ctx))
	}
	if len(p.Policy.Servers) == 0 && len(p.Catalogs) == 0 && len(p.Policy.TeamRules(policy.TeamRuleNames...)) == 0 {
		const message = "it has neither tables nor rules: run mcpgate snapshot, or for a baseline write rules/rules.rego"
		host("the_bundle_is_not_empty", []Failure{{Place: policy.Place{File: p.Dir}, Message: message}})
	}
	if spelled := p.checkCredentials(); spelled != nil {
		host("no_table_spells_out_a_credential", spelled)
	}
	host("no_schema_was_masked", p.checkMasking())
	if !hasSuite {
		host("the_golden_suite_is_there", []Failure{{Place: policy.Place{File: p.path("mcpgate")}, Message: "the copy of the library lacks its tests: " + refreshHint}})
	}
	report.putCausesFirst()
	if slices.ContainsFunc(refused, func(f Failure) bool { return strings.Contains(f.Message, " is refused (rule") }) {
		report.Notes = append(report.Notes, mendHint)
	}
	report.Notes = append(report.Notes, p.todayNotes(ctx, now)...)
	if stale := p.staleLibrary(); stale != nil {
		report.Notes = append(report.Notes, fmt.Sprintf("the bundle's copy of the library differs from this mcpgate's, in %s: %s", strings.Join(stale, ", "), refreshHint))
	}
	report.Notes = append(report.Notes, p.sandboxNotes()...)
	report.Notes = append(report.Notes, p.flowNotes()...)
	report.Notes = append(report.Notes, p.EntryNotes()...)
	return report, nil
}

const (
	goldenSuite = "mcpgate.golden_test"
	refreshHint = "mcpgate test --refresh-library replaces it"
)

// The problems of the golden suite that are mended elsewhere than in a row or a launch.
var (
	personaProblem = regexp.MustCompile(`^golden/|^persona | golden list `)
	sandboxProblem = regexp.MustCompile(`^[^:]+: sandbox\.(read|write|net) `)
)

// failures locates the problems of a failed test. The golden suite prints one line for each.
func (p *Project) failures(result suite.Result) (failures []Failure) {
	if result.Package != goldenSuite || len(result.Lines) == 0 {
		return []Failure{{Place: result.Place, Message: strings.Join(append([]string{"failed"}, result.Lines...), "; ")}}
	}
	for _, line := range result.Lines {
		failures = append(failures, Failure{Place: p.locateProblem(line), Message: line})
	}
	return failures
}

// locateProblem returns the place to mend a line of the golden suite. Most lines begin with the name of a server or tool.
func (p *Project) locateProblem(line string) policy.Place {
	_, ruleMessage, _ := strings.Cut(line, "hidden (rule: ")
	if rule, found := p.Policy.RuleWithMessage("hide", strings.TrimSuffix(ruleMessage, ")")); found {
		return rule
	}
	subject, _, _ := strings.Cut(line, ": ")
	server, name, _ := strings.Cut(subject, ".")
	tool, prompt := Name{policy.KindTool, server, name}, Name{policy.KindPrompt, server, name}
	switch access := sandboxProblem.FindStringSubmatch(line); {
	case access != nil:
		return p.Policy.Locate("servers", server, "sandbox", access[1])
	case personaProblem.MatchString(line):
		return p.Policy.Locate("golden")
	case p.Policy.Servers[server] == nil:
		return p.Policy.Locate("catalogs", server)
	case name == "":
		return p.Policy.Locate("servers", server, "launch")
	case p.row(tool) == nil && p.row(prompt) != nil:
		return p.locateRow(prompt)
	}
	return p.locateRow(tool)
}
