package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// manage runs each of a project's commands in a mount namespace whose /etc is the project's folder etc,
// and whose root has the project's folder home. The machine's own /etc is never touched.
func manage(t *testing.T, p *Project, settings string) {
	t.Helper()
	p.Write("etc/mcpgate/managed.yaml", settings)
	p.Write("etc/passwd", "root:x:0:0::"+p.Path("home")+":/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
	p.Write("etc/group", "root:x:0:\nnogroup:x:65534:\n")
	Must(t, os.Mkdir(p.Path("home"), 0o755))
	inside := []string{"unshare", "--mount", "--propagation", "private", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, p.Path("etc")}
	if out, err := exec.CommandContext(t.Context(), inside[0], append(inside[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("needs a mount namespace, as root: %v: %s", err, out)
	}
	unshare, err := exec.LookPath("unshare")
	Must(t, err)
	p.Adjust = func(cmd *exec.Cmd) {
		cmd.Args = append(append([]string{}, inside...), append([]string{cmd.Path}, cmd.Args[1:]...)...)
		cmd.Path = unshare
		cmd.Dir = p.Scratch
	}
}

func TestAManagedMachineNeedsNoProject(t *testing.T) {
	t.Parallel()
	p := New(t)
	crm := p.Server("crm", "read", "wipe").Allow("read")
	manage(t, p, "policy: {source: "+p.Path("policy")+"}\nservers_file: "+p.Path("mcp.json")+"\nuser: {groups: [support]}\n")

	p.Run(0, "call", "crm.read")
	crm.Got(1)
	records, _ := filepath.Glob(p.Path("home/.config/mcpgate/.mcpgate/audit/*.jsonl"))
	Equal(t, "the files of the user's audit log", len(records), 1)
	Contains(t, p.Run(0, "status").Stdout, "/etc/mcpgate/managed.yaml", "policy.source, servers_file, user.groups")
	Contains(t, p.Exec("mcpgate", "doctor").Stdout, "/etc/mcpgate/managed.yaml sets policy.source")
	Contains(t, p.Run(2, "init").Stderr, "sets policy.source")

	Contains(t, p.Run(2, "call", "crm.read", "--config", p.Path("mcpgate.yaml")).Stderr, "user.id can't be changed")
	p.Env = []string{"MCPGATE_POLICY_SOURCE=mine"}
	Contains(t, p.Run(2, "call", "crm.wipe").Stderr, "MCPGATE_POLICY_SOURCE: policy.source can't be changed")
	crm.Got(1)
}

func TestInstallManaged(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	manage(t, p, "names: bare\n")
	p.Write("bin/mcpgate", "")
	install := []string{"install", "--managed", "claude-code", "--program", p.Path("bin/mcpgate")}
	Contains(t, p.Run(0, append(install, "--dry-run")...).Stdout, "/etc/claude-code/managed-mcp.json", `"mcpServers"`)
	Contains(t, p.Run(2, install...).Stderr, "--yes")
	Must(t, os.Chmod(p.Path("bin"), 0o777))
	Contains(t, p.Run(2, append(install, "--yes")...).Stderr, "every user would run")
	if _, err := os.Stat(p.Path("etc/claude-code")); err == nil {
		t.Fatal("the client's folder was made before an install that may write")
	}
	Must(t, os.Chmod(p.Path("bin"), 0o755))
	p.Run(0, append(install, "--yes")...)
	Contains(t, p.Read("etc/claude-code/managed-mcp.json"), "/etc/mcpgate/managed.yaml")
}
