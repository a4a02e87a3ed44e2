//go:build e2e

package e2e

import (
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestTheEverythingServerWorksWhenAllowedAndNotOtherwise(t *testing.T) {
	const document, texts = "demo://resource/static/document/architecture.md", "demo://resource/dynamic/text/{resourceId}"
	p := Empty(t)
	p.Write("mcp.json", JSON(Map{"mcpServers": Map{"all": Map{"command": "node", "args": []string{module(t, everything)}}}}))
	p.Run(0, "init", "--allow-root")
	p.Run(0, "allow", "all.toggle-subscriber-updates", "--risk", "read")
	steps := []step{
		{"readResource", Map{"uri": document}},
		{"readResource", Map{"uri": "demo://resource/dynamic/text/1"}},
		{"getPrompt", Map{"name": "all__args-prompt", "arguments": Map{"city": "Oslo"}}},
		{"complete", Map{"ref": Map{"type": "ref/prompt", "name": "all__completable-prompt"}, "argument": Map{"name": "department", "value": "E"}}},
		{"complete", Map{"ref": Map{"type": "ref/resource", "uri": texts}, "argument": Map{"name": "resourceId", "value": "3"}}},
		callTool("all__trigger-elicitation-request", Map{}),
		{"subscribe", Map{"uri": document}},
		{Do: "listResources"},
		{Do: "listResourceTemplates"},
		{Do: "listPrompts"},
	}
	for _, era := range eras {
		answers := drive(p, era, steps...)
		for _, answer := range answers[:6] {
			Contains(t, answer, "host_denied: not_available")
		}
		Lacks(t, strings.Join(answers[6:], ""), document+`"]`, `"name":"all`, `"uriTemplate"`, `"mimeType"`, `"result":{}`)
	}

	const table = "policy/servers/all/data.yaml"
	p.Write(table, p.Read(table)+"grants: [elicitation]\n")
	p.Run(0, "snapshot")
	p.Run(0, "accept", "all")
	p.Run(0, "allow", "all.trigger-elicitation-request", "--risk", "read")
	p.Run(0, "allow", "all.args-prompt", "all.completable-prompt", "--prompt", "--risk", "read")
	p.Run(0, "allow", "all", "--resource", document, "demo://resource/dynamic/text/*", "--risk", "read")
	p.Run(0, "test", "--update")
	for era, elicited := range map[string]string{"legacy": "Name: Ada", "modern": "not_supported"} {
		answers := drive(p, era, append(steps, callTool("all__toggle-subscriber-updates", Map{}), step{Do: "awaitUpdate"})...)
		for i, want := range []string{"Architecture", "Resource 1", "Oslo", "Engineering", `["3"]`, elicited, "result", document, texts, "all__args-prompt", "Started", document} {
			Contains(t, answers[i], want)
		}
		Contains(t, answers[0]+answers[2], "untrusted-")
		Lacks(t, answers[7]+answers[8]+answers[9], "features.md", "blob", "simple-prompt")
	}
}
