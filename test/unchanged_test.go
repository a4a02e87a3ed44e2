package test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// inOrder is a tool whose unordered lists have the names in this order.
func inOrder(names ...string) string {
	const schema = `{"type":"object","properties":{"a":{"enum":%[1]s},"b":{},"c":{}},"required":%[1]s}`
	return toolWith("get", "Gets.", fmt.Sprintf(schema, JSON(names)))
}

func TestAnotherOrderOfAnUnorderedListIsTheSameDefinition(t *testing.T) {
	p := afterInit(t, inOrder("b", "c", "a"))
	p.allow("s.get")
	catalog := p.Read("policy/catalogs/s/data.json")

	p.bump(inOrder("c", "a", "b"))
	p.Run(0, "call", "s.get", "--args", `{"a":"a","b":1,"c":1}`)
	Contains(t, p.Run(0, "snapshot").Stdout, "no change")
	Equal(t, "the catalog", p.Read("policy/catalogs/s/data.json"), catalog)
	p.PassesStockOPA()

	p.bump(inOrder("c", "d", "b", "a"))
	p.Run(1, "call", "s.get", "--args", `{"a":"a","b":1,"c":1}`)
	p.Run(0, "snapshot")
	Contains(t, p.Run(0, "diff").Stdout, "parameter a, enum", "input, required")
}

func TestAPinOfOneOrderKeepsMatching(t *testing.T) {
	p := project(t)
	s := p.Server("s")
	s.Tools = []string{inOrder("b", "c", "a")}
	s.Allow("get")
	p.Run(0, "call", "s.get")
	p.Run(0, "snapshot")
	Contains(t, p.Run(0, "diff").Stdout, "Nothing needs a review")

	// A definition on record counts only if it is the one that the row pins.
	s.Tools = []string{inOrder("b", "c")}
	s.SaveScript()
	p.Run(0, "snapshot")
	p.Run(1, "call", "s.get")
	s.Got(1)
}

func TestTheFirstReleasesPinsMatchInAnyOrder(t *testing.T) {
	p := openFirstRelease(t)
	for i, tool := range p.server.Tools {
		p.server.Tools[i] = strings.Replace(tool, `["title","body"]`, `["body","title"]`, 1)
	}
	p.server.Prompts = []string{`{"name":"triage","arguments":[{"name":"depth"},{"name":"topic"}]}`}
	p.server.SaveScript()
	p.Run(0, "call", "s.get", "--args", `{"title":"a","body":"b"}`)
	p.Run(0, "call", "s.triage", "--prompt")
	p.Run(0, "snapshot", "--check", "--policy", "policy")

	Must(t, os.RemoveAll(p.Path("policy/catalogs")))
	p.Run(0, "snapshot", "--policy", "policy")
	p.PassesStockOPA()
}

func TestAnUnpinnedRowDriftsOnlyWhenItStopsFitting(t *testing.T) {
	clock := func(zone, required string) string {
		schema := fmt.Sprintf(`{"type":"object","properties":{"zone":{"type":"string","description":"Use %s.","default":%[1]q}},"required":[%s]}`, zone, required)
		return toolWith("now", "The time in "+zone+".", schema)
	}
	p := afterInit(t, clock("UTC", ""))
	p.allow("s.now")
	p.Write(tableOfS, regexp.MustCompile(`pin: sha256:\w+`).ReplaceAllString(p.Read(tableOfS), "pin: none\n    description: Tells the time."))

	p.bump(clock("Asia/Tokyo", ""))
	p.Run(0, "snapshot", "--check")
	p.bump(clock("Asia/Tokyo", `"zone"`))
	p.Run(1, "snapshot", "--check")
	p.Run(0, "snapshot")
	p.bump(clock("Europe/Oslo", `"zone"`))
	p.Run(0, "snapshot", "--check")
	p.bump()
	Contains(t, p.Run(1, "snapshot", "--check").Stdout, "gone: now")
}
