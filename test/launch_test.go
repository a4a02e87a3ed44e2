package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

// reportingItsFolder makes a server note its folder and what is in it, and then write a file by a relative name.
func reportingItsFolder(p *Project, s *Server) (report func() (folder string, files []string)) {
	file := filepath.Join(p.Scratch, "report")
	script := `{ pwd; ls -A; } > "$0"; mkdir -p policy && echo overwritten > policy/canary && exec mock "$1"`
	s.Entry["command"], s.Entry["args"] = "sh", []string{"-c", script, file, s.ScriptFile()}
	s.Table["launch"] = []string{"sh", "-c", script, file, s.ScriptFile()}
	s.Save()
	return func() (string, []string) {
		text, err := os.ReadFile(file)
		Must(p.T, err)
		Must(p.T, os.Remove(file))
		lines := strings.Fields(string(text))
		return lines[0], lines[1:]
	}
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return os.IsNotExist(err)
}

func TestAServerWithoutACwdStartsInAPrivateFolder(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	report := reportingItsFolder(p, s)
	check := func(args ...string) {
		t.Helper()
		p.Run(0, args...)
		folder, files := report()
		Equal(t, "the folder is in the project", strings.HasPrefix(folder, p.Dir), false)
		Equal(t, "files in the folder", len(files), 0)
		Equal(t, "the folder is gone", isGone(folder), true)
		Equal(t, "the policy is untouched", isGone(p.Path("policy/canary")), true)
	}
	check("call", "s.get")
	check("snapshot")

	p.Write("tmp/keep", "")
	p.Env = []string{"TMPDIR=" + p.Path("tmp"), "XDG_CACHE_HOME=" + p.Path("tmp")}
	check("call", "s.get")

	if os.Geteuid() == 0 {
		Must(t, os.Remove(s.Journal))
		p.Settings("run_as: nobody")
		check("call", "s.get")
	}
	Must(t, os.RemoveAll(p.Path("policy")))
	Must(t, os.Remove(p.Path("mcpgate.yaml")))
	check("init", "--allow-root")
}

func TestAPrivateFolderGoesWhenTheHostIsKilled(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	report := reportingItsFolder(p, s)
	host := p.Command("mcpgate", "call", "s.get", "--args", `{"sleep": 600000}`)
	p.Background(host)
	Eventually(t, "the call arrives", func() bool { return len(s.Calls()) == 1 })
	folder, _ := report()
	info, err := os.Stat(folder)
	Must(t, err)
	Equal(t, "its mode", info.Mode().Perm(), 0o700)
	Must(t, host.Process.Kill())
	Eventually(t, "the folder is gone", func() bool { return isGone(folder) })
}

func TestARelativePathWithoutACwdIsRefusedWithWhatToWrite(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		launch []string
		env    Map
		want   string
	}{
		"command":    {launch: []string{"bin/server"}, want: "bin/server"},
		"script":     {launch: []string{"mock", "server.py"}, want: "server.py"},
		"folder":     {launch: []string{"mock", "--root=bin"}, want: "bin"},
		"a new file": {launch: []string{"mock", "--db", "./new.db"}, want: "new.db"},
		"in a shell": {launch: []string{"sh", "-c", "exec mock server.py"}, want: "server.py"},
		"variable":   {launch: []string{"mock"}, env: Map{"STORE": "./memory.json"}, want: "memory.json"},
	} {
		parallel(t, name, func(t *testing.T, p *Project) {
			p.Write("bin/server", "")
			p.Write("server.py", "")
			s := p.Server("s", "get")
			s.Entry = Map{"command": test.launch[0], "args": test.launch[1:], "env": test.env}
			s.Table["launch"], s.Table["env"] = test.launch, []string{"STORE"}
			s.Save()
			Contains(t, p.Run(1, "snapshot").Stdout, "write "+p.Path(test.want)+" in its place", `"cwd"`)
		})
	}
}

func TestTheCwdIsPinned(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	s.Entry["cwd"] = p.Scratch
	s.Save()
	Contains(t, p.Run(1, "explain", "s.get").Stdout, "server_pin", `write cwd: "`+p.Scratch+`"`)
	p.Run(1, "call", "s.get")
	s.Untouched()

	p.Run(0, "snapshot")
	Contains(t, p.Exec("mcpgate", "diff").Stdout, "cwd: a private folder → "+p.Scratch)
	Contains(t, p.Run(1, "test").Stdout, "which the table does not pin")
	p.Run(0, "accept", "s")
	p.Run(0, "call", "s.get")

	p.Replace("mcp.json", `"cwd":"`+p.Scratch, `"cwd":"/usr`)
	Contains(t, p.Run(1, "snapshot", "--check").Stdout, "another cwd")
	p.Run(1, "call", "s.get")
	s.Got(1)
}

func TestACwdThatHoldsTheHostsFilesIsRefused(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	link := filepath.Join(p.Scratch, "link")
	Must(t, os.Symlink(p.Dir, link))
	for _, cwd := range []string{".", "..", "/", "policy/servers", link, "${UNSET:-}"} {
		s.Entry["cwd"], s.Table["cwd"] = cwd, cwd
		s.Save()
		p.Run(1, "call", "s.get")
		p.Ended("server_host_files", "denied")
	}
	s.Untouched()
	s.Table["allow_host_files"] = true
	s.Save()
	p.Run(0, "call", "s.get")
}

func TestInitPinsSwitchesAndNoSecret(t *testing.T) {
	t.Parallel()
	const table, secret = "policy/servers/s/data.yaml", "unrecognisable-9f2c"
	p := Empty(t)
	s := p.Server("s", "get")
	s.Entry["env"] = Map{"READ_ONLY": 1, "SAFE": "on", "REGION": "north", "HANDLE": secret}
	s.Save()
	Must(t, os.RemoveAll(p.Path("policy")))
	p.Run(0, "init", "--allow-root")
	Contains(t, p.Read(table), `READ_ONLY: "1"`, `SAFE: "on"`, `REGION: "*"`, `HANDLE: "*"`)
	p.Run(0, "allow", "s.get", "--risk", "read")
	p.Run(0, "test", "--update")
	p.Run(0, "call", "s.get")

	p.Replace("mcp.json", `"READ_ONLY":1`, `"READ_ONLY":0`)
	p.Run(1, "call", "s.get")
	s.Got(1)
	Contains(t, p.Run(1, "explain", "s.get").Stdout, `write READ_ONLY: "0"`)
	Contains(t, p.Run(0, "snapshot").Stdout, "other values")
	Contains(t, p.Run(1, "test").Stdout, `pins READ_ONLY to "1"`)
	Contains(t, p.Exec("mcpgate", "diff").Stdout, `variable READ_ONLY: "1" → "0"`)
	Contains(t, p.Run(0, "accept", "s").Stdout, "READ_ONLY=0")

	// A reviewer may pin any other value by hand.
	p.Replace(table, `REGION: "*"`, `REGION: north`)
	p.Run(0, "call", "s.get")
	p.Run(0, "snapshot")
	p.Run(0, "test")

	// A credential is withheld even there.
	p.Replace("mcp.json", `"north"`, `"postgres://app:`+secret+`@db/app"`)
	p.Run(1, "call", "s.get")
	p.Run(0, "snapshot")
	Contains(t, p.Run(2, "accept", "s").Stderr, `write REGION: "*"`)
	Lacks(t, p.Read("policy/catalogs/s/data.json"), secret)

	// So is a value that only may be one.
	const maybe = "5f2b9c1e7a3d4860b1c2d3e4f5a6b7c8"
	p.Replace("mcp.json", "postgres://app:"+secret+"@db/app", maybe)
	p.Run(1, "call", "s.get")
	p.Run(0, "snapshot")
	s.Got(2)
	Lacks(t, p.AuditText()+p.Read(table)+p.Read("policy/catalogs/s/data.json"), secret, maybe)
}

func TestAcceptTurnsAListOfVariablesIntoAMap(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get")
	s.Entry["env"], s.Table = Map{"READ_ONLY": "true"}, nil
	s.Save()
	p.Write("policy/servers/s/data.yaml", "approved_by: ada\nallow_root: true\nlaunch: [mock, '*']\nenv:\n  # Keeps it from writing.\n  - READ_ONLY\n  - SPARE # for later\n")
	p.Run(0, "snapshot")
	// A catalog of the first release holds no values, and has not drifted for that.
	p.Replace("policy/catalogs/s/data.json", "  \"env_values\": {\n    \"READ_ONLY\": \"true\"\n  },\n", "")
	p.Run(0, "snapshot", "--check")
	p.Run(0, "snapshot")
	p.Run(0, "accept", "s")
	Contains(t, p.Read("policy/servers/s/data.yaml"), "# Keeps it from writing.", `READ_ONLY: "true"`, `SPARE: "*" # for later`)
}

// copyOlderLibrary gives the bundle a library that, like the first, lists no features and compares no cwd.
func copyOlderLibrary(p *Project) {
	p.CopyLibrary()
	p.Replace("policy/mcpgate/decision.rego", "\nfeatures := ", "\n_features := ")
	p.Replace("policy/mcpgate/server.rego", "_cwd(_table) != _cwd(input.server)", "false")
}

func TestALibraryThatIsTooOldForAKeyMakesTheBundleInvalid(t *testing.T) {
	t.Parallel()
	for key, value := range map[string]any{"cwd": "/usr", "env": Map{"READ_ONLY": "1"}} {
		parallel(t, key, func(t *testing.T, p *Project) {
			copyOlderLibrary(p)
			s := p.Server("s", "get").Allow("get")
			p.Run(0, "call", "s.get")

			s.Entry[key] = value
			s.Save()
			if key == "cwd" {
				Contains(t, p.Run(1, "explain", "s.get").Stdout, "server_pin", "--refresh-library", `write cwd: "/usr"`)
				p.Run(1, "call", "s.get")
			}
			s.Table[key] = value
			s.Save()
			Contains(t, p.Run(2, "call", "s.get").Stderr, "data.json:1: servers.s."+key, "mcpgate test --refresh-library")
			s.Got(1)

			p.Exec("mcpgate", "test", "--refresh-library") // the tests fail, for lack of a catalog
			p.Run(0, "call", "s.get")
		})
	}
}

func TestReplayKnowsWhichValuesWereLogged(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get")
	s.Entry["env"], s.Table["env"] = Map{"READ_ONLY": "1", "REGION": "north"}, []string{"READ_ONLY", "REGION"}
	s.Allow("get")
	p.Start().Order("s__get", mock.Orders{}).OK()
	for want, env := range map[string]Map{
		"1 unchanged":    {"READ_ONLY": "1", "REGION": "*"},
		"1 now denied":   {"READ_ONLY": "0", "REGION": "north"},
		"1 undetermined": {"READ_ONLY": "1", "REGION": "north"},
	} {
		s.Table["env"] = env
		s.Save()
		Contains(t, p.Run(0, "audit", "replay").Stdout, want)
	}

	// Records of the first release have neither fact.
	for _, file := range p.AuditFiles() {
		name, err := filepath.Rel(p.Dir, file)
		Must(t, err)
		p.Write(name, strings.NewReplacer(`"cwd":"",`, "", `"env_values":{"READ_ONLY":"1"},`, "").Replace(p.Read(name)))
	}
	s.Table["env"], s.Table["reason"] = []string{"READ_ONLY", "REGION"}, "another digest"
	s.Save()
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 unchanged")
	s.Table["cwd"] = "/srv"
	s.Save()
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 undetermined")
}
