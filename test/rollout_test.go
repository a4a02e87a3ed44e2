package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func hinted(name, hints string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":%s,"annotations":%s}`, name, takesPath, hints)
}

func TestTheRolloutPagesCommands(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	p.Write("client.json", `{"mcpServers": {"github": {"command": "demo-server", "args": ["github"]}, "files": {"command": "demo-server", "args": ["files"]}}}`)
	sections := Sections(t, "docs/rollout.md")
	commands := Code(sections["A trial"]+sections["The least policy"]+sections["Exceptions"], "console")
	Equal(t, "commands", p.Transcript(strings.Replace(commands, "mcpgate init", "mcpgate init --allow-root", 1)), 11)
}

func TestSevenServersAndFortyToolsNeedNoEditByHand(t *testing.T) {
	t.Parallel()
	p := Empty(t)
	entries := Map{}
	allow := []string{"allow", "--risk", "hints", "--log-args", "path", "--example", `s0.free={"query": "a"}`}
	for i := range 7 {
		server := fmt.Sprintf("s%d", i)
		script := mock.Script{Journal: filepath.Join(p.Scratch, server+".journal"), Tools: []string{
			hinted("get", `{"readOnlyHint":true}`), hinted("put", `{}`), hinted("drop", `{"destructiveHint":true}`),
			mock.Tool("ping"), hinted("find", `{}`), toolWith("free", "Takes anything.", `{}`), mock.Tool("unwanted"),
		}}
		Must(t, script.Save(filepath.Join(p.Scratch, server)))
		entries[server] = Map{"command": "mock", "args": []string{filepath.Join(p.Scratch, server)}}
		allow = append(allow, server+".get", server+".put", server+".drop", server+".ping", server+".find=read")
		if i < 5 {
			allow = append(allow, server+".free", "--example", server+`.free={"query": "b"}`)
		}
	}
	p.Write("client.json", JSON(Map{"mcpServers": entries}))

	p.Run(0, "init", "--from", "client.json", "--allow-root")
	Contains(t, p.Run(0, allow...).Stdout, "s6.get is allowed as read", "s6.put is allowed as write", "s6.drop is allowed as destructive", "s6.find is allowed as read")
	Equal(t, "names in the golden list", strings.Count(p.Run(0, "test", "--update").Stderr, "now sees"), 40)

	Equal(t, "rows that log the path", strings.Count(p.Read("policy/servers/s0/data.yaml"), "log_args: [path]"), 4)
	Contains(t, p.Run(2, "accept", "s0", "s9").Stderr, "no catalog of s9")
	Contains(t, p.Run(0, "accept", "s0", "s1").Stdout, "s0 has nothing", "s1 has nothing")
}

func TestATrialEndsInWhatWasUsed(t *testing.T) {
	tools := []string{hinted("used", `{"readOnlyHint":true}`), mock.Tool("unused"), mock.Tool("exception"), mock.Tool("never"), toolWith("free", "", `{}`)}
	p := afterInit(t, tools...)
	p.allow("s.exception", "--until", "30d")
	Contains(t, p.Run(2, "allow", "s", "--trial", "14d", "--except", "nevr").Stderr, `no name "nevr"`)
	Contains(t, p.Run(0, "allow", "s", "--trial", "14d", "--except", "never", "--log-args", "path").Stdout,
		"s.used is on trial as read", "s.unused is on trial as write", "Still denied: s.free")
	p.bump(append(tools, mock.Tool("later"))...)
	Equal(t, "names", listed(p.Project), []string{"s.exception", "s.unused", "s.used"})
	Contains(t, p.Run(1, "propose", "--apply").Stderr, "no allowed call")

	c := p.Start()
	c.Call("s__exception", `{}`).OK()
	for i := range 20 {
		c.Call("s__used", fmt.Sprintf(`{"path": "/srv/%d"}`, i%2)).OK()
	}
	c.Stop()
	table := p.Read(tableOfS)
	Contains(t, p.Run(0, "propose").Stdout, "s.used: 20 calls by 1 user", "s.unused: no allowed call", "path of s.used to /srv/0, /srv/1", "the log is short")
	Equal(t, "the table without --apply", p.Read(tableOfS), table)

	damaged := filepath.Join(p.Scratch, "damaged")
	Must(t, os.Mkdir(damaged, 0o755))
	for _, file := range p.AuditFiles() {
		text := strings.ReplaceAll(read(t, file), `"name":"exception"`, `"name":"unused"`)
		Must(t, os.WriteFile(filepath.Join(damaged, filepath.Base(file)), []byte(text), 0o644))
	}
	Contains(t, p.Run(1, "propose", damaged, "--apply").String(), "missing or forged", "--force")
	Equal(t, "the table after a damaged log", p.Read(tableOfS), table)

	Contains(t, p.Run(0, "propose", "--apply", "--json").Stdout, `"applied": true`, `"action": "keep"`)
	Lacks(t, p.Read(tableOfS), "trial:")
	Equal(t, "rows that expire", strings.Count(p.Read(tableOfS), "expires:"), 1)
	Equal(t, "names", listed(p.Project), []string{"s.exception", "s.used"})
	p.Run(0, "test")
	p.Run(0, "audit", "replay", "--fail-on-change")
	Contains(t, p.Run(0, "propose").Stdout, "nothing to apply")
	Contains(t, p.Run(1, "call", "s.used", "--args", `{"path": "/etc/other"}`).Stdout, "invalid_args")
	Lacks(t, read(t, p.script.Journal), "/etc/other")
}

func TestAnExceptionForOneUserDoesNotChangeTheRowOfOthers(t *testing.T) {
	p := afterInit(t, mock.Tool("get"))
	Contains(t, p.Run(2, "allow", "s.get=read", "--log-args", "pth").Stderr, `takes an argument "pth"`)
	Contains(t, p.Run(2, "allow", "s.get=read", "--until", "2020-01-01").Stderr, "not in the future")
	Contains(t, p.Run(0, "allow", "s.get=read", "--group", "support").Stdout, "Only for the group support.")
	Contains(t, p.Run(2, "allow", "s.get", "--user", "bob", "--until", "7d").Stderr, "for others too")
	Lacks(t, p.Read(tableOfS), "bob", "expires")
}

func TestRefreshingASchemaKeepsWhatAPersonNarrowed(t *testing.T) {
	takes := func(properties string) string {
		return toolWith("get", "Gets.", `{"type":"object","properties":{"repo":{"type":"string"},"force":{"type":"boolean"},`+properties+`}`)
	}
	p := afterInit(t, takes(`"path":{"type":"string"}},"required":["path"]`))
	p.allow("s.get", "--log-args", "repo,path")
	p.Replace(tableOfS, "repo: {type: string}", "repo: {type: string, enum: [acme/web]}")
	p.Replace(tableOfS, "path: {type: string}", "path: {type: string, maxLength: 9}")
	p.Write(tableOfS, regexp.MustCompile(`(?m)^ *force: .*\n`).ReplaceAllString(p.Read(tableOfS), ""))
	p.bump(takes(`"file":{"type":"string"}},"required":["file"]`))
	p.Run(0, "snapshot")
	Contains(t, p.Run(0, "accept", "s").Stdout, "mcpgate allow s.get --refresh-schema")

	Contains(t, p.Run(0, "allow", "s.get", "--refresh-schema").Stdout, "is allowed as read", "added arguments.file", "still leaves out arguments.force",
		"dropped arguments.path, which the server no longer takes, and with it your edit", "kept your enum of arguments.repo", "dropped path from log_args")
	p.Run(0, "test")
	p.Run(0, "call", "s.get", "--args", `{"file": "a", "repo": "acme/web"}`)
	p.Run(1, "call", "s.get", "--args", `{"file": "a", "repo": "other"}`)
	p.Run(1, "call", "s.get", "--args", `{"file": "a", "force": true}`)
	Equal(t, "calls that the server got", strings.Count(read(t, p.script.Journal), "tools/call"), 1)
}
