package harness

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/test/audit"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// Map is JSON or YAML that a test spells out, wrongly if it likes.
type Map = map[string]any

// A Project is a folder with mcpgate.yaml, mcp.json and policy.
type Project struct {
	T       testing.TB
	Dir     string
	Scratch string // outside the project, and open to other users
	Env     []string
	Adjust  func(*exec.Cmd) // if set, changes each command before it starts
	servers []*Server
	issuer  *mock.Issuer
}

// Empty returns a project without files.
func Empty(t testing.TB) *Project {
	base, err := os.MkdirTemp("", "project-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(base) })
	p := &Project{T: t, Dir: filepath.Join(base, "project"), Scratch: filepath.Join(base, "scratch")}
	Must(t, errors.Join(os.Mkdir(p.Dir, 0o755), os.Mkdir(p.Scratch, 0o755), os.Chmod(base, 0o755), os.Chmod(p.Scratch, 0o777)))
	return p
}

// New returns a project for the user ada, with the revision r1 and no servers.
func New(t testing.TB) *Project {
	p := Empty(t)
	p.Settings("")
	p.Write("mcp.json", `{"mcpServers": {}}`)
	p.Write("policy/.manifest", `{"revision": "r1"}`)
	return p
}

// SupportBot returns a project with a copy of the example bundle and the demo's servers.
func SupportBot(t testing.TB) *Project {
	t.Helper()
	p := Empty(t)
	Must(t, os.CopyFS(p.Path("policy"), os.DirFS(filepath.Join(Root, "bundles/support-bot"))))
	servers, err := os.ReadFile(filepath.Join(Root, "test/demo/mcp.json"))
	Must(t, err)
	p.Write("mcp.json", string(servers))
	p.Write("mcpgate.yaml", "user: {id: support-bot, groups: [support]}\nrun_as: nobody\n")
	return p
}

// Settings writes mcpgate.yaml, with these lines added.
func (p *Project) Settings(lines string) {
	p.Write("mcpgate.yaml", "user: {id: ada, groups: [support]}\n"+lines)
}

// Rules writes the team's rules.
func (p *Project) Rules(rego string) {
	p.Write("policy/rules/rules.rego", "package rules\n\nimport data.mcpgate\nimport future.keywords.not\n\n"+rego+"\n")
}

// Path returns the full path of a file of the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, name) }

// Write replaces a file in one step.
func (p *Project) Write(name, text string) {
	p.T.Helper()
	draft := filepath.Join(p.Scratch, "draft")
	Must(p.T, errors.Join(os.MkdirAll(filepath.Dir(p.Path(name)), 0o755), os.WriteFile(draft, []byte(text), 0o644), os.Rename(draft, p.Path(name))))
}

// Read returns a file's text.
func (p *Project) Read(name string) string {
	p.T.Helper()
	text, err := os.ReadFile(p.Path(name))
	Must(p.T, err)
	return string(text)
}

// Replace edits a file, which must have the old text.
func (p *Project) Replace(name, old, replacement string) {
	p.T.Helper()
	text := p.Read(name)
	Contains(p.T, text, old)
	p.Write(name, strings.Replace(text, old, replacement, 1))
}

// Command prepares a program to run in the project. It is killed when the test ends.
func (p *Project) Command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	p.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = p.Dir
	cmd.Env = slices.Concat(os.Environ(), p.Env)
	if p.Adjust != nil {
		p.Adjust(cmd)
	}
	return cmd
}

// Background starts a program, and ends it with the test.
func (p *Project) Background(cmd *exec.Cmd) {
	p.T.Helper()
	Must(p.T, cmd.Start())
	p.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// Output is what a command left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

func (o Output) String() string { return o.Stdout + o.Stderr }

// Exec runs a program to its end.
func (p *Project) Exec(program string, args ...string) Output {
	p.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := p.Command(program, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.T.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// AtTerminal runs a shell command on a terminal, at which a person types.
func (p *Project) AtTerminal(command, typed string) Output {
	p.T.Helper()
	cmd := p.Command("sh", "-c", command)
	terminal, err := pty.Start(cmd)
	Must(p.T, err)
	defer terminal.Close()
	_, _ = terminal.WriteString(typed)
	shown, _ := io.ReadAll(terminal) // it ends in an error when the command does
	_ = cmd.Wait()
	return Output{Stdout: string(shown), Code: cmd.ProcessState.ExitCode()}
}

// Run runs mcpgate, which must exit with code.
func (p *Project) Run(code int, args ...string) Output {
	p.T.Helper()
	out := p.Exec("mcpgate", args...)
	if out.Code != code {
		p.T.Fatalf("mcpgate %s exited with %d, want %d:\n%s", strings.Join(args, " "), out.Code, code, out)
	}
	return out
}

// OPATest runs stock OPA on the project's policy, with the library added if it has no copy.
func (p *Project) OPATest() Output {
	p.T.Helper()
	args := []string{"test", "--strict-builtin-errors", "--fail-on-empty", "--timeout", Patience.String(), "-b", "policy"}
	if _, err := os.Stat(p.Path("policy/mcpgate")); err != nil {
		args = append(args, filepath.Join(Root, "rego"), "--ignore", "tests") // the library's own, which make test runs
	}
	return p.Exec(Need(p.T, "opa"), args...)
}

// PassesStockOPA checks that [Project.OPATest] succeeds.
func (p *Project) PassesStockOPA() {
	p.T.Helper()
	if stock := p.OPATest(); stock.Code != 0 {
		p.T.Errorf("stock OPA fails the bundle:\n%s", stock)
	}
}

// AuditFiles lists the files of the audit log.
func (p *Project) AuditFiles() []string {
	files, err := filepath.Glob(p.Path(".mcpgate/audit/*.jsonl"))
	Must(p.T, err)
	return files
}

// AuditText returns the whole lines of the audit log.
func (p *Project) AuditText() string {
	var all []byte
	for _, file := range p.AuditFiles() {
		text, err := os.ReadFile(file)
		Must(p.T, err)
		all = append(all, text[:bytes.LastIndexByte(text, '\n')+1]...)
	}
	return string(all)
}

// Records returns the audit records of a phase, oldest first.
func (p *Project) Records(phase string) []audit.Record {
	p.T.Helper()
	var records []audit.Record
	for line := range strings.Lines(p.AuditText()) {
		var record audit.Record
		Must(p.T, json.Unmarshal([]byte(line), &record, json.RejectUnknownMembers(true)))
		if record.Phase == phase {
			records = append(records, record)
		}
	}
	slices.SortStableFunc(records, func(a, b audit.Record) int { return a.Time.Compare(b.Time) })
	return records
}

// Events returns the event records of one kind.
func (p *Project) Events(event string) []audit.Record {
	return slices.DeleteFunc(p.Records(audit.Event), func(r audit.Record) bool { return r.Event != event })
}

// LastEnd returns the newest end record.
func (p *Project) LastEnd() audit.Record {
	p.T.Helper()
	records := p.Records(audit.End)
	if len(records) == 0 {
		p.T.Fatal("the audit log has no end record")
	}
	return records[len(records)-1]
}

// Ended checks the reason and outcome of the newest end record.
func (p *Project) Ended(reason string, outcome audit.Outcome) {
	p.T.Helper()
	record := p.LastEnd()
	Equal(p.T, "the record's reason and outcome", record.Reason+" "+string(record.Outcome), reason+" "+string(outcome))
}

// JSON returns a value's text.
func JSON[T any](value T) string { return string(wire.JSON(value)) }
