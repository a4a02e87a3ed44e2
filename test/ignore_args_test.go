package test

import (
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestIgnoredArgumentsReachNeitherPolicyNorServer(t *testing.T) {
	p := project(t)
	closed := Map{"type": "object", "properties": Map{"n": Map{}, "filename": Map{}, "FILENAME": Map{}}, "additionalProperties": false}
	s := p.Server("s", "closed", "open")
	s.Prompts = []string{`{"name":"triage","arguments":[{"name":"topic"},{"name":"toolCallId"}]}`}
	s.Table["prompts"] = Map{"triage": Map{"risk": "read", "pin": s.Pin(s.Prompts, "triage")}}
	s.Table["ignore_args"] = []string{"toolCallId"}
	s.Allow("closed", Map{"schema": closed, "ignore_args": []string{"filename"}}).Allow("open")
	p.Rules(`deny contains "policy saw it" if input.args.toolCallId`)
	c := p.Start()
	Lacks(t, c.Request("tools/list", "").OK("FILENAME").Raw, "filename")
	Lacks(t, c.Request("prompts/list", "").OK("topic").Raw, "toolCallId")

	c.Call("s__closed", `{"toolCallId":"x1","filename":"x2","n":9007199254740993}`).OK()
	c.Call("s__closed", `{"FILENAME":"declared"}`).OK()
	c.Call("s__closed", `{"other":1}`).Refused("host_denied: invalid_args")
	c.Call("s__open", `{"TOOLCALLID":"x3","filename":"kept","inner":{"toolCallId":1}}`).OK()
	c.Request("prompts/get", `"name":"s__triage","arguments":{"topic":"a","toolCallId":"x4"}`).OK()
	s.Got(3)
	Contains(t, s.Calls()[0], `"arguments":{"n":9007199254740993}`)
	Contains(t, s.Calls()[1], `"arguments":{"FILENAME":"declared"}`)
	Contains(t, s.Calls()[2], `"arguments":{"filename":"kept","inner":{"toolCallId":1}}`)
	Contains(t, s.Heard("prompts/get")[0], `"arguments":{"topic":"a"}`)

	// A retry is the same call, whatever id the client gives it.
	c.Call("s__open", `{"toolCallId":"first"}`, withKey).OK()
	c.Call("s__open", `{"toolCallId":"second"}`, withKey).OK("mcpgate/replayed")
	p.Run(0, "explain", "s.closed", "--args", `{"toolCallId":"x"}`)
}

func TestReviewCommandsDropIgnoredArgumentsAsTheHostDoes(t *testing.T) {
	const args = `{"path":"a","toolCallId":"x"}`
	p := afterInit(t, toolWith("get", "Gets.", takesPath), toolWith("put", "Puts.", takesPath))
	p.allow("s.get")
	p.Run(1, "call", "s.get", "--args", args)

	p.Write(tableOfS, p.Read(tableOfS)+"ignore_args: [toolCallId]\n")
	p.Rules(`deny contains "policy saw it" if input.args.toolCallId # mcpgate:ignore`)
	Contains(t, p.Run(0, "audit", "replay").Stdout, "1 now allowed")
	p.allow("s.get", "s.put", "--example", args)
	p.PassesStockOPA()
}

func TestARowCannotRequireWhatItIgnores(t *testing.T) {
	p := project(t)
	s := p.Server("s", "a", "b")
	s.Table["ignore_args"] = []string{"id", "write_key"}
	s.Allow("a", Map{"schema": Map{"required": []string{"id"}}}).Allow("b", Map{"write_key": "required"})
	Contains(t, p.Run(2, "list").Stderr, "servers.s.tools.a.schema.required lists id, which ignore_args drops", "servers.s.tools.b requires write_key")
}
