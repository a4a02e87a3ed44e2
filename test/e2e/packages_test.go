//go:build e2e && unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// inClone runs a script in a fresh clone of what is committed.
func inClone(p *Project, script string) string {
	p.T.Helper()
	out := p.Exec("sh", "-ec", `git clone -q "file://$0" .; `+script, filepath.Clean(Root))
	if out.Code != 0 {
		p.T.Fatal(out)
	}
	return out.Stdout
}

func TestGettingStartedFromAnArchive(t *testing.T) {
	p := Empty(t)
	out := inClone(p, `make dist VERSION=v0.0.0-test PLATFORMS=$(go env GOOS)/$(go env GOARCH)
		cd dist; shasum -c SHA256SUMS; tar xzf *.tar.gz --strip-components 1; ./mcpgate version`)
	Contains(t, out, "mcpgate v0.0.0-test")
	getStarted(t, p.Path("dist"))
}

func TestGettingStartedFromGoInstall(t *testing.T) {
	p := Empty(t)
	inClone(p, `GOBIN=$PWD/bin go install ./cmd/mcpgate`)
	getStarted(t, p.Path("bin"))
}

// getStarted follows the guide in an empty folder, as an ordinary account, with the mcpgate in bin.
func getStarted(t *testing.T, bin string) {
	Need(t, "npx")
	p := Empty(t)
	p.Env = []string{"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH")}
	page := Page(t, "docs/getting-started.md")
	client := filepath.Join(p.Scratch, "client.json")
	adapt := strings.NewReplacer("~/.cursor/mcp.json", client, "/srv/docs", filepath.Join(p.Scratch, "docs"))
	Must(t, os.Mkdir(filepath.Join(p.Scratch, "docs"), 0o755))
	Must(t, os.WriteFile(client, []byte(adapt.Replace(Code(page, "json"))), 0o644))
	if os.Geteuid() == 0 {
		p.RunAsNobody()
	}
	Contains(t, p.Exec("sh", "-c", "command -v mcpgate").Stdout, bin)

	first, second, _ := strings.Cut(adapt.Replace(page), "## A second server")
	unattended := strings.Replace(Code(first, "console"), "$ mcpgate install", "$ mcpgate install --yes", 1)
	Equal(t, "at most five commands", p.Transcript(unattended) <= 5, true)
	p.Replace("mcp.json", `"mcpServers": {`, `"mcpServers": {`+Code(second, "jsonc"))
	p.Transcript(Code(second, "console"))
}
