package clients

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/config"
)

// gateKey is what the gate is called in a client's file.
const gateKey = "mcpgate"

// A Plan is a change to a client's file that is ready to be made.
type Plan struct {
	Replaced  []string // the entries that the gate takes over
	Around    []string // those that the client still reaches without it
	Elsewhere []string // those of Claude Code's other projects

	file *File
	text []byte // nil if nothing has to change
}

// Plan works out a file in which the gate's entry replaces those of the servers that it gates.
func (f *File) Plan(gate config.Server, gated []config.Server) (*Plan, error) {
	plan := &Plan{file: f, Around: f.unusable, Elsewhere: f.elsewhere}
	var remove []string
	installed := false
	for _, server := range f.Servers {
		switch {
		case server.Key == gateKey && !slices.Equal(server.Args, gate.Args):
			return nil, fmt.Errorf("%s: its entry %s runs something other than this project's gate: rename or remove it first", f.Path, gateKey)
		case server.Key == gateKey:
			remove = append(remove, server.Key)
			installed = server.Command == gate.Command && server.Env["PATH"] == gate.Env["PATH"]
			maps.Copy(server.Env, gate.Env)
			gate.Env = server.Env // with what people have added
		case IsGate(server):
		case slices.ContainsFunc(gated, func(ours config.Server) bool { return sameServer(ours, server) }):
			remove, plan.Replaced = append(remove, server.Key), append(plan.Replaced, server.Key)
		case !server.Disabled:
			plan.Around = append(plan.Around, server.Key)
		}
	}
	if installed && plan.Replaced == nil {
		return plan, nil
	}
	text, err := f.format.rewire(f, remove, gate)
	if err != nil {
		return nil, err
	}
	if plan.text = text; bytes.Contains(f.text, []byte("\r\n")) {
		plan.text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\n"), []byte("\r\n"))
	}
	_, err = parse(f.Path, plan.text)
	return plan, err
}

// sameServer leaves out arguments and queries, where versions have been pinned and secrets moved.
func sameServer(a, b config.Server) bool {
	place := func(s config.Server) string { return credentials.ReplaceAllString(s.URL, "") }
	return a.Name == b.Name && filepath.Base(a.Command) == filepath.Base(b.Command) && place(a) == place(b)
}

var credentials = regexp.MustCompile(`[^/]*@|\?.*`)

// Apply writes the file after backing it up, and returns the backup's path: "" if nothing had to change.
// The backup holds the old entries' secrets, so where git would take it, it goes to private instead.
func (p *Plan) Apply(private string) (backup string, err error) {
	if current, err := config.ReadText(p.file.Path); err != nil || len(bytes.TrimSpace(current)) > 0 && !bytes.Equal(current, p.file.text) {
		return "", errors.Join(err, fmt.Errorf("%s has changed in the meantime: close the client, and try again", p.file.Path))
	}
	if p.text == nil {
		return "", nil
	}
	original, err := os.ReadFile(p.file.Path)
	if err != nil {
		return "", err
	}
	backup = p.file.Path + config.BackupSuffix + time.Now().UTC().Format("-20060102T150405.000Z")
	if gitWouldTake(backup) {
		backup = filepath.Join(private, filepath.Base(backup))
	}
	if err := config.WriteFile(backup, original, 0o600); err != nil {
		return "", err
	}
	return backup, config.WriteFile(p.file.Path, p.text, 0o600)
}

func gitWouldTake(path string) bool {
	const notIgnored = 1
	check := exec.Command("git", "check-ignore", "--quiet", path)
	check.Dir = filepath.Dir(path)
	failure, ok := errors.AsType[*exec.ExitError](check.Run())
	return ok && failure.ExitCode() == notIgnored
}
