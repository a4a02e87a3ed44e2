package review

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

const rulesPreamble = "package rules\n\nimport data.mcpgate\nimport future.keywords.not\n\n"

// deadConditions checks rules against the support bot's tables and one more, and gives a line for each finding.
func deadConditions(t *testing.T, rules string, servers bool) string {
	t.Helper()
	files := policy.Files{"rules/r.rego": []byte(rulesPreamble + rules), "team/data.yaml": []byte("admins: [ada]\nlater: {}\ntools: [get_isue]\n")}
	if servers {
		bot, err := policy.ReadFiles("../../../bundles/support-bot")
		if err != nil {
			t.Fatal(err)
		}
		maps.DeleteFunc(bot, func(name string, _ []byte) bool {
			return strings.HasPrefix(name, "rules/") || name == policy.ManifestFile
		})
		maps.Copy(files, bot)
		files["servers/mail/data.yaml"] = []byte(`{approved_by: a, launch: [mail], denied: [purge], tools: {
  send: {risk: write, pin: none, description: d, schema: {additionalProperties: false, properties: {
    to: {type: array, items: {properties: {email: {type: string}}, additionalProperties: false}}, headers: {type: object},
    priority: {enum: [LOW, HIGH]}}}}}}`)
	}
	p, err := Load(t.Context(), "policy", files)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, failure := range p.checkRules(t.Context()) {
		lines = append(lines, fmt.Sprintf("%d: %s", failure.Place.Line, failure.Message))
	}
	return strings.Join(lines, "\n")
}

func deny(body string) string { return `deny contains "no" if { ` + body + " }\n" }

func TestADeadConditionIsFoundOnce(t *testing.T) {
	t.Parallel()
	const github = `input.server.name == "github"; `
	for rules, want := range map[string]string{
		deny(`input.name == "github.get_issue"`):                                                             `6: input.name is never "github.get_issue": write input.server.name == "github" and input.name == "get_issue"`,
		deny(`input.name == "github__get_issue"`):                                                            `write input.server.name == "github" and input.name == "get_issue"`,
		deny(`"gihub" == input.server.name`):                                                                 `did you mean "github"`,
		deny(`input.name in {"get_issue", "list_pr"}`):                                                       `did you mean "list_prs"`,
		deny(`input.name != "get_isue"`):                                                                     `did you mean "get_issue"`,
		deny(`not input.name in ["get_isue"]`):                                                               `did you mean "get_issue"`,
		deny(`n := input.name; some w in ["get_isue"]; n == w`):                                              `did you mean "get_issue"`,
		deny(`input.name in data.team.tools`):                                                                `did you mean "get_issue"`,
		deny(`names[input.name]`) + `names := {"get_isue"}`:                                                  `did you mean "get_issue"`,
		deny(`tool == "get_isue"`) + `tool := input.name`:                                                    `did you mean "get_issue"`,
		deny(`is("get_isue")`) + `is(name) if input.name == name`:                                            `7: no server has a tool or prompt "get_isue"`,
		deny(`startswith(input.name, "github.")`):                                                            `write input.server.name == "github"`,
		deny(`startswith(input.name, "dlete_")`):                                                             `matches "dlete_"`,
		deny(github + `input.name == "read_file"`):                                                           `that is a tool of files`,
		deny(`gh; input.name == "read_file"`) + `gh if input.server.name == "github"`:                        `never holds for files.read_file`,
		deny(`input.kind == "tool"; input.name == "triage"`):                                                 `that is a prompt of github`,
		deny(github + `input.args.repos == "a"`):                                                             `did you mean "repo"`,
		deny(github + `not input.args.repos == "a"`):                                                         `did you mean "repo"`,
		deny(`gh; input.args.path == "a"`) + "default gh := false\n" + `gh if input.server.name == "github"`: `"path" is not an argument`,
		deny(`input.name == "read_file"; input.args.repo == "a"`):                                            `"repo" is not an argument of files.read_file`,
		deny(`input.name == "read_file"; not ok`) + `ok if input.args.repo == "a"`:                           `7: "repo" is not an argument of files.read_file`,
		deny(`mcpgate.path_outside("pth", "/srv")`):                                                          `did you mean "path"`,
		deny(`object.get(input.args, "pth", "") == "a"`):                                                     `did you mean "path"`,
		deny(`some r in input.args.to; r.emial == "a"`):                                                      `did you mean "email"`,
		deny(`every r in input.args.to { r != input.args.pth }`):                                             `did you mean "path"`,
		deny(`input.kind == "resource"; input.args.path == "a"`):                                             `only tools and prompts`,
		deny(`input.kind == "tools"`):                                                                        `did you mean "tool"`,
		deny(`input.phase == "list"`):                                                                        `in this rule, only call`,
		deny(`"untrustd" in input.history.labels`):                                                           `did you mean "untrusted"`,
		deny(`not input.user.id in data.team.admin`):                                                         `data.team.admin does not exist; did you mean "admins"`,
		deny(`input.risk in {"writes", "destructive"}`):                                                      `did you mean "write"`,
		deny(`"egres" in input.labels`):                                                                      `did you mean "egress"`,
		`warn contains "no" if input.name == "get_isue"`:                                                     `did you mean "get_issue"`,
		deny(`input.server == "github"`):                                                                     `write input.server.name == "github"`,
		deny(`not input.user in {"ada", "bob"}`):                                                             `write input.user.id == `,
		deny(`input.user.groups == "interns"`):                                                               `write "interns" in input.user.groups`,
		deny(`contains(input.name, "dlete")`):                                                                `matches "dlete"`,
		deny(`input.name == "get_issue"; input.args.number == "7"`):                                          `"number" is never "7", only of type integer`,
		deny(`input.name == "send"; input.args.priority in {"LOW", "high"}`):                                 `"priority" is never "high", only "HIGH" or "LOW"`,
		`hide contains "no" if input.args.repo == "a"`:                                                       `make it a deny rule`,
	} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			if got := deadConditions(t, rules, true); !strings.Contains(got, want) || strings.Contains(got, "\n") {
				t.Errorf("got %q, want one finding with %q", got, want)
			}
		})
	}
}

func TestLiveConditionsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	rules := deny(`input.name == "purge"; input.args.anything`) +
		deny(`input.name == "send"; input.args.headers.anything == "a"; input.args.to[0].email == "a"`) +
		deny(`input.kind == "egress"; startswith(input.name, "uploads")`) +
		deny(`input.name == "example.com:443"`) +
		deny(`input.kind == "grant"; input.name == "sampling"`) +
		deny(`input.server.name == "files"; input.kind == "prompt"`) +
		deny(`input.server.name == "github"; not exempt`) + "exempt if input.server.name == \"files\"\n" +
		deny(`input.name == "read_file"; target == "a"`) + deny(`input.name == "get_issue"; target == "a"`) +
		"target := input.args.path\ntarget := input.args.repo\n" +
		deny(`input.user.id in data.team.later.people; data.team.admins[0] == "ada"`) +
		deny(`input.name == "send"; input.args.priority != "LOW"; input.args.priority != null; input.user.groups == []`) +
		deny(`input.name == "get_issue"; input.args.number == 7`) + deny(`input.name == "triage"; input.args.number == "7"`) +
		deny(`lower(input.name) == "anything"`) +
		"# mcpgate:ignore, the server comes next week\n" + deny(`input.server.name == "jira"`) +
		"hide contains \"no\" if { input.phase == \"call\"; input.args.repo == \"a\" }\n" +
		"test_it if { input.name == \"made_up\" with input as {\"name\": \"made_up\"} }\n"
	if got := deadConditions(t, rules, true); got != "" {
		t.Error(got)
	}
}

func TestWithoutServersOnlyNamesGoUnchecked(t *testing.T) {
	t.Parallel()
	got := deadConditions(t, deny(`input.server.name == "a"; input.name == "b"; input.args.c`)+deny(`input.kind == "tools"`), false)
	if !strings.HasPrefix(got, "7: input.kind") || strings.Contains(got, "\n") {
		t.Error(got)
	}
}
