package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func runGit(p *Project, args ...string) string {
	p.T.Helper()
	out := p.Exec(Need(p.T, "git"), append([]string{"-c", "user.name=ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	Equal(p.T, "the exit code of git: "+out.Stderr, out.Code, 0)
	return out.Stdout
}

// commitBase commits the project in a repository that begins one folder above it.
func commitBase(p *Project) {
	p.T.Helper()
	runGit(p, "init", "-q", "..")
	runGit(p, "add", ".")
	runGit(p, "commit", "-q", "--allow-empty", "-m", "Base")
}

func sinceHead(p *Project, flags ...string) string {
	p.T.Helper()
	return p.Run(0, append([]string{"diff", "--base", "HEAD"}, flags...)...).Stdout
}

func TestDiffBaseShowsAnAcceptedBump(t *testing.T) {
	var names []string
	tools := func(owner string) (tools []string) {
		for i := range 10 {
			schema := fmt.Sprintf(`{"type":"object","properties":{"owner":{"type":"string","description":%q}}}`, owner)
			tools = append(tools, toolWith(fmt.Sprint("t", i), fmt.Sprintf("Gets the %s%d.", owner, i), schema))
		}
		return tools
	}
	for i := range 10 {
		names = append(names, fmt.Sprint("s.t", i))
	}
	p := afterInit(t, tools("owner")...)
	p.allow(names...)
	commitBase(p.Project)
	Contains(t, sinceHead(p.Project), "Nothing changed")

	p.bump(append(tools("account"), toolWith("fresh", "See ![x](https://example.com/x)", takesPath))...)
	p.Replace("mcp.json", `script"`, `script", "--fast"`)
	Contains(t, p.Run(0, "diff").Stdout, "its launch in mcp.json is not the recorded one")
	p.Run(0, "snapshot")
	Contains(t, sinceHead(p.Project), "not accepted yet", "s.fresh: has no verdict", "loses s.t0")
	p.Run(0, "accept", "s")
	p.allow("s.fresh")

	status := runGit(p.Project, "status", "--porcelain")
	text := sinceHead(p.Project)
	Contains(t, text, "widens: gains s.fresh", "s.fresh: widens: a new row", "{+--fast+}", "[-owner7.-] {+account7.+}",
		strings.Join(names, ", ")+": parameter owner, description: [-owner-] {+account+}")
	Lacks(t, text, "Nothing", "loses s.")
	Equal(t, "it is short", strings.Count(text, "\n") < 45, true)
	Contains(t, sinceHead(p.Project, "--format", "markdown"), "` description: {+See ![x](https://example.com/x)+} `")
	Contains(t, sinceHead(p.Project, "--json"), `"gains s.fresh"`)
	Equal(t, "git's status", runGit(p.Project, "status", "--porcelain"), status)
}

func TestDiffShowsALaunchThatAWildcardAdmits(t *testing.T) {
	p := afterInit(t, mock.Tool("get"))
	p.Replace("mcp.json", `script"`, `script", "--safe"`)
	p.Run(0, "snapshot")
	p.Run(0, "accept", "s")
	p.Replace(tableOfS, "--safe", `"*"`)
	commitBase(p.Project)
	p.Replace("mcp.json", "--safe", "--fast")
	p.Run(0, "snapshot")
	Contains(t, p.Run(0, "diff").Stdout, "[---safe-] {+--fast+}")
	Contains(t, sinceHead(p.Project), "recorded launch", "[---safe-] {+--fast+}")
	p.Run(0, "accept", "s")
	Contains(t, p.Run(0, "diff").Stdout, "Nothing needs a review")
}

func TestDiffBaseShowsRulesPersonasAndTheLibrary(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Must(t, os.Remove(p.Path("policy/.manifest"))) // its roots leave no room for a copy of the library
	commitBase(p)
	p.Write("policy/servers/files/data.yaml", p.Read("policy/servers/files/data.yaml")+"# A comment.\n")
	Contains(t, sinceHead(p), "1 file changed: servers/files/data.yaml")

	p.Write("policy/rules/more.rego", "package rules\n\nhide contains \"no\" if input.name == \"list_prs\"\n")
	p.Write("policy/golden/data.yaml", "newcomer: {user: {id: newcomer}, tools: []}\n")
	p.Write("mcp.json", `{"mcpServers": {"x": {"command": "x", "env": {"API_TOKEN": "sesame-4f9a81c2d7"}}}}`)
	p.CopyLibrary()
	text := sinceHead(p)
	Contains(t, text, "support-bot, triage-bot: loses github.list_prs", "rules/more.rego (new)", "+ 3: hide contains", "now the stock one", "x: a new entry")
	Lacks(t, text, "sesame")

	p.Write("policy/mcpgate/decision.rego", p.Read("policy/mcpgate/decision.rego")+"\n_mine := 1\n")
	Contains(t, sinceHead(p), "the library is edited", ": _mine := 1")
}

func TestDiffBaseTakesAnyBase(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	Contains(t, p.Run(2, "diff", "--base", "HEAD").Stderr, "in a git repository")
	Must(t, os.Rename(p.Path("policy"), p.Path("aside")))
	commitBase(p)
	Must(t, os.Rename(p.Path("aside"), p.Path("policy")))
	Contains(t, sinceHead(p), "no policy at the base", "gains files.read_file")

	p.Write("policy/broken.rego", "package rules\n\ndeny contains\n")
	commitBase(p)
	Must(t, os.Remove(p.Path("policy/broken.rego")))
	Contains(t, sinceHead(p), "at the base is invalid", "broken.rego (deleted)", "gains files.read_file")

	commitBase(p)
	Must(t, os.RemoveAll(p.Path("policy")))
	Contains(t, sinceHead(p), "The policy is deleted", "loses files.read_file")

	Contains(t, p.Run(2, "diff", "--base=--output=x").Stderr, "is not a git revision")
	Contains(t, p.Run(2, "diff", "--base", "nowhere").Stderr, "has no commit nowhere")
	runGit(p, "clone", "-q", "--depth", "1", "file://"+p.Path(".."), "clone")
	Contains(t, p.Run(2, "diff", "--base", "HEAD^", "--policy", "clone/project/policy").Stderr, "shallow", "fetch-depth")
}

func TestDiffBaseGivesAParameterOneLine(t *testing.T) {
	p := afterInit(t, toolWith("get", "Old.", `{"type":"object","properties":{"a":{"type":"string","description":"x"},"ab":{"type":"string"}},"required":["a"]}`))
	p.allow("s.get")
	commitBase(p.Project)
	p.bump(toolWith("get", "New.", `{"type":"object","properties":{"a":{"type":"string","description":"y","minLength":1},"ab":{"type":"string","minLength":2}}}`))
	p.Run(0, "snapshot")
	Contains(t, sinceHead(p.Project), "  s.get: description: [-Old.-] {+New.+}\n"+
		"    parameter a is now optional; description: [-x-] {+y+}; minLength: none → 1\n    parameter ab, minLength: none → 2\n")
}
