package test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestConnectionsAreExplainedAndReplayed(t *testing.T) {
	needSandbox(t)
	p := project(t)
	open, reachedOpen := greeter(t)
	held, reachedHeld := greeter(t)
	s := p.Server("s", "get")
	script := `for to; do read -r </dev/tcp/${$}{to/://}; done; exec mock "$0"`
	s.Entry = Map{"command": Need(t, "bash"), "args": []string{"-c", script, s.ScriptFile(), open, held}}
	s.Table["launch"] = []string{Need(t, "bash"), "-c", "*", "*", "*", "*"}
	setNet := func(entries ...string) {
		s.Table["sandbox"] = Map{"read": []string{"/"}, "write": []string{p.Scratch}, "net": entries}
		s.Save()
	}
	s.Allow("get")
	setNet(open, held)
	ask := fmt.Sprintf(`ask contains "sure?" if input.name == %q`, held)
	p.Rules(ask)
	p.Run(0, "call", "s.get")
	Equal(t, "connections", []int32{reachedOpen.Load(), reachedHeld.Load()}, []int32{1, 0})

	Contains(t, p.Run(0, "explain", p.Events("egress_allowed")[0].ID).Stdout, open+" is allowed", "sandbox full:")
	Contains(t, p.Run(1, "explain", p.Events("egress_refused")[0].ID).Stdout, held+" is refused for ada (rule)", "why: sure?", "this ask rule holds")

	replayed := func(parts ...string) {
		t.Helper()
		Contains(t, p.Run(0, "audit", "replay").Stdout, parts...)
	}
	p.Rules(`deny contains "x" if { input.kind == "egress"; not input.args.path }`)
	replayed("2 unchanged, 1 now denied, 0 now allowed, 0 undetermined", "now_denied  s → "+open)
	p.Rules("")
	setNet(held)
	replayed("1 unchanged, 1 now denied, 1 now allowed, 0 undetermined", "not_in_table")
	setNet(strings.Replace(open, "localhost", "*", 1))
	replayed("2 unchanged, 1 now denied, 0 now allowed, 0 undetermined", "egress_refused")

	// Without a full sandbox, no rule is asked about a connection.
	delete(s.Table, "sandbox")
	s.Save()
	p.Rules(ask)
	replayed("2 unchanged, 0 now denied, 1 now allowed, 0 undetermined")
}

func TestCallsBehindTheShieldReplayUnderASandbox(t *testing.T) {
	needSandbox(t)
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Rules(`hide contains "unconfined" if input.server.sandbox == "none"`)
	p.Run(0, "call", "s.get")

	s.Table["sandbox"] = Map{}
	s.Save()
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 unchanged")
	s.Table["sandbox"] = "none"
	s.Save()
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 now denied")
}
