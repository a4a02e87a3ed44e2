package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/kernel"
)

const notesTable = "policy/servers/notes/data.yaml"

// notesProject has a folder of notes, a file beside it, and an mcp.json with one entry. It needs a machine that can enforce a sandbox.
func notesProject(t *testing.T, entry func(p *Project, notes string) Map) (p *Project, notes string) {
	t.Helper()
	p = Empty(t)
	p.Env = append(p.Env, "HOME="+p.Path("home"), "XDG_CONFIG_HOME=", "XDG_CACHE_HOME="+p.Scratch)
	if report := p.Run(0, "doctor").Stdout; !strings.Contains(report, "user namespaces work") || !strings.Contains(report, "which can confine files") {
		kernel.NoSandbox(t, report)
	}
	notes = filepath.Join(p.Scratch, "notes")
	p.Write("../scratch/notes/today.txt", "Buy milk.")
	p.Write("../scratch/other.conf", "canary")
	p.Write("mcp.json", JSON(Map{"mcpServers": Map{"notes": entry(p, notes)}}))
	return p, notes
}

func plainNotes(_ *Project, notes string) Map {
	return Map{"command": "demo-server", "args": []string{"notes"}, "env": Map{"NOTES_DIR": notes}}
}

// afterScript starts the server after a line of bash, whose paths and hosts no draft can see.
func afterScript(t *testing.T, line string) Map {
	server := Need(t, "demo-server")
	return Map{"command": Need(t, "bash"), "args": []string{"-c", line + " exec " + server + " notes"}}
}

// greeter listens on the loopback, and sends each connection one line. It returns its name for a sandbox's net.
func greeter(t *testing.T) (destination string, connections *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	connections = new(atomic.Int32)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			_, _ = connection.Write([]byte("greetings\n"))
			_ = connection.Close()
		}
	}()
	return fmt.Sprint("localhost:", listener.Addr().(*net.TCPAddr).Port), connections
}

// runSuggested runs the command that a message gives after "run: ".
func runSuggested(t *testing.T, p *Project, message string) Output {
	t.Helper()
	_, command, found := strings.Cut(message, "run: ")
	command, _, _ = strings.Cut(command, "\n")
	out := p.Exec("sh", "-c", command)
	if !found || out.Code != 0 {
		t.Fatalf("%s\nled to\n%s", message, out)
	}
	return out
}

func TestTwoCommandsMakeASandboxAndARefusalNamesTheThird(t *testing.T) {
	t.Parallel()
	p, notes := notesProject(t, plainNotes)
	peer, _ := greeter(t)
	Contains(t, p.Run(0, "init", "--allow-root").Stdout, "mcpgate sandbox notes")
	p.Run(0, "allow", "notes.read_note", "notes.sync", "--risk", "read")
	Contains(t, p.Run(2, "allow", "notes", "--host", peer).Stderr, "mcpgate sandbox notes --host "+peer)
	p.Replace(notesTable, "tools:", "# Reviewed on Monday.\ntools:")
	other := JSON(Map{"path": filepath.Join(p.Scratch, "other.conf")})
	Contains(t, p.Run(0, "call", "notes.read_note", "--args", other).Stdout, "canary")

	Contains(t, p.Run(0, "sandbox", "notes").Stdout, "notes: sandboxed", "read:  "+notes, "no host")
	Contains(t, p.Read(notesTable), "# Reviewed on Monday.", "sandbox:")
	Contains(t, p.Run(0, "call", "notes.read_note", "--args", JSON(Map{"path": notes + "/today.txt"})).Stdout, "Buy milk.")
	Lacks(t, p.Run(1, "call", "notes.read_note", "--args", other).Stdout, "canary")

	refusal := p.Run(1, "call", "notes.sync", "--args", JSON(Map{"peer": peer})).Stdout
	Contains(t, refusal, "mcpgate allow notes --host "+peer)
	runSuggested(t, p, refusal)
	Contains(t, p.Run(0, "call", "notes.sync", "--args", JSON(Map{"peer": peer})).Stdout, "greetings")
	Contains(t, p.Run(0, "doctor").Stdout, "notes runs in a full sandbox")
}

func TestInitCanSandboxAndAllowWidensIt(t *testing.T) {
	t.Parallel()
	p, notes := notesProject(t, plainNotes)
	out := p.Run(0, "init", "--allow-root", "--sandbox").Stdout
	Contains(t, out, "notes: sandboxed")
	Lacks(t, out, "mcpgate sandbox")

	before := p.Read(notesTable)
	for message, flags := range map[string][]string{
		"as in api.test": {"--host", "https://me:hunter2@api.test/v1"}, "from 1 to 65535": {"--host", "api.test:0"}, "must be a host": {"--host", "a b"},
		"name a folder inside it": {"--write", "~"}, "one file or folder": {"--read", "/srv/*"}, "a command of their own": {"--read", "/srv", "--risk", "read"},
		"the machine's programs": {"--write", "/usr/bin"},
	} {
		refusal := p.Run(2, append([]string{"allow", "notes"}, flags...)...).Stderr
		Contains(t, refusal, message)
		Lacks(t, refusal, "hunter2")
	}
	p.Run(0, "allow", "notes", "--read", notes+"/today.txt")
	Equal(t, "the table", p.Read(notesTable), before)

	for range 2 {
		out = p.Run(0, "allow", "notes", "--host", "API.test:443", "--host", "*.cdn.test", "--read", "../scratch/other.conf").Stdout
		Contains(t, out, "net:   *.cdn.test, api.test\n", notes+", "+p.Scratch+"/other.conf\n")
	}
	Contains(t, p.Run(0, "allow", "notes.sync", "--risk", "write").Stdout, "mcpgate sandbox notes makes")
	Contains(t, p.Run(0, "sandbox", "notes").Stdout, "write: "+notes, "api.test")
	Contains(t, p.Run(0, "allow", "notes", "--read", notes+"s").Stdout, notes+"s does not exist here")
}

func TestSandboxChangesNothingIfTheServerLacksAFile(t *testing.T) {
	t.Parallel()
	p, _ := notesProject(t, func(p *Project, _ string) Map {
		return afterScript(t, "name=other; cat "+p.Scratch+"/$name.conf >/dev/null &&")
	})
	p.Run(0, "init", "--allow-root")
	before := p.Read(notesTable)
	refusal := p.Run(1, "sandbox", "notes").Stdout
	Contains(t, refusal, "nothing was changed", "mcpgate sandbox notes --read "+p.Scratch+"/other.conf")
	Equal(t, "the table", p.Read(notesTable), before)
	Contains(t, runSuggested(t, p, refusal).Stdout, "notes: sandboxed")
}

func TestSandboxAndSnapshotShowTheHostsThatWereRefused(t *testing.T) {
	t.Parallel()
	peer, _ := greeter(t)
	p, _ := notesProject(t, func(*Project, string) Map {
		return afterScript(t, "read -r line </dev/tcp/"+strings.Replace(peer, "localhost:", "127.0.0.1/", 1)+" &&")
	})
	p.Run(0, "init", "--allow-root")
	refusal := p.Run(1, "sandbox", "notes").Stdout
	Contains(t, refusal, "refused a connection to "+peer, "mcpgate sandbox notes --host "+peer)
	runSuggested(t, p, refusal)
	Contains(t, p.Run(0, "snapshot", "--check").Stdout, "no change")

	p.Replace(notesTable, peer, "other.test")
	refusal = p.Run(1, "snapshot").Stdout
	Contains(t, refusal, "mcpgate allow notes --host "+peer)
	runSuggested(t, p, refusal)
	p.Run(0, "snapshot", "--check")
}

func TestDoctorFindsEachFaultAndStartsNothing(t *testing.T) {
	t.Parallel()
	p := New(t)
	p.Env = append(p.Env, "HOME="+p.Scratch, "XDG_CONFIG_HOME=")
	server := p.Server("a", "t")
	Contains(t, p.Run(0, "doctor").Stdout, "0 problems", "mcpgate install FILE")

	server.Entry["env"] = Map{"API_TOKEN": "${DOCTOR_MISSING_TOKEN}"}
	server.Save()
	absent := p.Server("b")
	absent.Entry["command"] = "no-such-program"
	absent.Save()
	p.Write(".env", "OTHER_TOKEN=canary-8f7e6d5c\n")
	Must(t, os.Chmod(p.Path(".env"), 0o644))
	p.Write("../scratch/.cursor/mcp.json", `{"mcpServers": {"direct": {"command": "x"}}}`)
	report := p.Run(1, "doctor").Stdout
	Contains(t, report, "${DOCTOR_MISSING_TOKEN} is not set", `"no-such-program" is not on PATH`, "mcpgate accept b", "chmod go-rwx .env",
		"without the gate: direct", "mcpgate install "+p.Scratch+"/.cursor/mcp.json")
	Lacks(t, report, "canary-8f7e6d5c")
	Contains(t, p.Run(1, "doctor", "--json").Stdout, `"check": "file modes"`, `"severity": "problem"`)
	server.Untouched()

	p.Write("policy/rules/rules.rego", "package rules\n\ndeny contains")
	Contains(t, p.Run(1, "doctor").Stdout, "rules.rego", "is not on PATH")
	p.Settings("no_such_key: 1\n")
	Contains(t, p.Run(1, "doctor").Stdout, "no_such_key")
}

func TestDoctorNeedsNoProject(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	p.Env = append(p.Env, "HOME="+p.Scratch, "XDG_CONFIG_HOME=")
	Contains(t, p.Run(0, "doctor").Stdout, "machine", "there is no project here", "0 problems")
	entries, err := os.ReadDir(p.Dir)
	Must(t, err)
	Equal(t, "files made", len(entries), 0)
}

func TestCallHintsAtArgs(t *testing.T) {
	t.Parallel()
	Contains(t, New(t).Run(2, "call", "a.b", `{"x": 1}`).Stderr, "mcpgate call a.b --args")
}

func TestInitKeepsAPasswordAfterDashPOutOfThePolicy(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	entry := func(args ...string) Map {
		return Map{"command": "sh", "args": append([]string{"-c", "exec demo-server files", "db", "-u", "app"}, args...)}
	}
	p.Write("../scratch/client.json", JSON(Map{"mcpServers": Map{"a": entry("-p", "hunter2x"), "b": entry("-pswordfish9")}}))
	seen := p.Run(0, "init", "--allow-root", "--from", filepath.Join(p.Scratch, "client.json")).String() + p.Read("mcp.json")
	for _, text := range ReadFiles(t, os.DirFS(p.Path("policy"))) {
		seen += string(text)
	}
	Lacks(t, seen, "hunter2x", "swordfish9")
	Contains(t, p.Read(".env"), "A_PASSWORD='hunter2x'", "B_PASSWORD='swordfish9'")
}
