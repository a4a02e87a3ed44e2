package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
)

// Each recipe's Rego takes the place of the support bot's rules.
func TestTheCookbooksRecipes(t *testing.T) {
	t.Parallel()
	for title, blocks := range Sections(t, "docs/cookbook.md") {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			p := SupportBot(t)
			Must(t, os.RemoveAll(p.Path("policy/rules")))
			Must(t, os.Remove(p.Path("mcp.json"))) // so that no verdict depends on what this machine can enforce
			p.Rules(Code(blocks, "rego"))
			if file, text, _ := strings.Cut(Code(blocks, "yaml"), "\n"); strings.HasPrefix(file, "# policy/") {
				p.Write(strings.TrimPrefix(file, "# "), text)
			}
			Equal(t, "the recipe has commands", p.Transcript(Code(blocks, "console")) > 0, true)
		})
	}
}

// The README quotes the support bot's policy, where … stands for any text, and shows what it refuses.
func TestTheReadmesRefusals(t *testing.T) {
	t.Parallel()
	p, page := SupportBot(t), Page(t, "README.md")
	table := p.Read("policy/servers/github/data.yaml")
	for line := range strings.Lines(Code(page, "yaml")) {
		quoted, _, _ := strings.Cut(line, "…")
		Contains(t, table, quoted)
	}
	Contains(t, p.Read("policy/rules/rules.rego"), Code(page, "rego"))
	p.Rules(Code(page, "rego"))
	Equal(t, "commands", p.Transcript(Code(page, "console")), 2)
	Equal(t, "calls forwarded", len(p.Records(audit.Start)), 0)
}

// The page begins where Getting started ends.
func TestThePolicyPagesFirstRule(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	_, file := offering(p, "client.json", `{"mcpServers": {"files": {"command": "mock", "args": ["SCRIPT"]}}}`, toolWith("read_text_file", "", takesPath))
	p.Run(0, "init", "--from", file, "--allow-root")
	p.Run(0, "allow", "files.read_text_file", "--risk", "read")
	p.Run(0, "test", "--update")
	opening, _, _ := strings.Cut(Page(t, "docs/policy.md"), "\n## ")
	p.Write("policy/rules/rules.rego", Code(opening, "rego"))
	Equal(t, "commands", p.Transcript(Code(opening, "console")), 2)
}

// anchors returns the name by which a link reaches each heading of a page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(Root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(Root, "README.md"), filepath.Join(Root, "CHANGELOG.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			file, anchor := link[1], link[2]
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if isGone(target) || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: the link to %s#%s leads nowhere", page, file, anchor)
			}
		}
	}
}

func TestTheServicesExampleSettingsLoad(t *testing.T) {
	t.Parallel()
	var configMap struct{ Data map[string]string }
	Must(t, yaml.Unmarshal([]byte(Page(t, "docs/examples/kubernetes.yaml")), &configMap))
	for _, text := range []string{configMap.Data["mcpgate.yaml"], Code(Page(t, "docs/service.md"), "yaml")} {
		Contains(t, text, "listen: 0.0.0.0:8080")
		p := New(t)
		p.Write("mcpgate.yaml", text)
		// The settings are checked before the audit key is read, which here is the first thing to fail.
		p.Env = append(p.Env, "MCPGATE_SERVERS_FILE=mcp.json", "MCPGATE_AUDIT_KEY_FILE=no-such-key")
		Contains(t, p.Run(2, "run").Stderr, "no-such-key")
	}
}

func TestTheAuditPagesCommands(t *testing.T) {
	t.Parallel()
	Equal(t, "commands", SupportBot(t).Transcript(Code(Page(t, "docs/audit.md"), "console")), 8)
}

func TestTheAgentExample(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	agent := filepath.Join(p.Scratch, "agent")
	Equal(t, "building", p.Exec("go", "-C", Root, "build", "-o", agent, "./docs/examples/agent"), Output{})
	Contains(t, p.Exec(agent).String(), "3 tools on offer", "<untrusted-", "blank in Safari", "host_denied: not_available")
	Equal(t, "calls forwarded", len(p.Records(audit.Start)), 1)
}
