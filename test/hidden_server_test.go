package test

import (
	"os"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// None of these holds when a name is listed or called.
var rulesOnStarting = map[string]string{
	"by the kind":        `hide contains "not this one" if input.kind == "server"`,
	"before its version": `hide contains "not this one" if [input.phase, input.server.version] == ["connect", ""]`,
}

func TestARuleThatKeepsAServerFromStartingHidesItsNames(t *testing.T) {
	t.Parallel()
	for name, rule := range rulesOnStarting {
		t.Run(name, func(t *testing.T) {
			p := project(t)
			s := p.Server("s", "get").Allow("get")
			p.Run(0, "call", "s.get")
			p.Rules(rule)
			Contains(t, p.Run(1, "audit", "replay", "--fail-on-change").Stdout, "0 unchanged, 1 now denied")
			Contains(t, p.Run(1, "explain", "s.get").Stdout, "s.get is hidden", "not this one", "this hide rule holds")
			Contains(t, p.Run(1, "explain", "s").Stdout, "s is refused", "not this one", "this hide rule holds")
			Contains(t, p.Run(0, "list", "--all").Stdout, "rule: not this one")
			Lacks(t, p.Run(0, "list", "--all").Stdout, "keeps trying")

			p.Start().Call("s__get", `{}`).Refused("host_denied: not_available")
			p.Ended("rule", "denied")
			s.Got(1)
			Contains(t, p.Run(1, "explain", p.LastEnd().ID).Stdout, "s.get is hidden", "not this one", "this hide rule holds")

			p.Rules(rule + "\n# It is another revision now.")
			Contains(t, p.Run(0, "audit", "replay").Stdout, "1 unchanged, 1 now denied, 0 now allowed")
			p.Rules("")
			Contains(t, p.Run(0, "audit", "replay").Stdout, "1 unchanged, 0 now denied, 1 now allowed")
		})
	}
}

func TestTheRecordNamesTheRuleThatKeepsAServerFromStartingBesideOthers(t *testing.T) {
	t.Parallel()
	for _, other := range []string{"warn", "ask", "deny"} {
		t.Run(other, func(t *testing.T) {
			p := project(t)
			s := p.Server("s", "get").Allow("get")
			p.Rules(rulesOnStarting["by the kind"] + "\n" + other + ` contains "another" if input.name == "get"`)
			p.Start().Call("s__get", `{}`).Refused("host_denied: not_available")
			s.Got(0)
			Contains(t, p.Run(1, "explain", p.LastEnd().ID).Stdout, "s.get is hidden", "this hide rule holds", "this "+other+" rule holds")
		})
	}
}

func TestABaselineThatKeepsAServerFromStartingHidesItsNames(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Run(0, "call", "s.get")
	p.Write("company/rules/rules.rego", "package rules\n"+rulesOnStarting["by the kind"])
	Contains(t, p.Run(0, "audit", "replay", "--baseline", "company").Stdout, "1 now denied", "rule (baseline company)")
	Contains(t, p.Run(1, "explain", "s.get", "--baseline", "company").Stdout, "s.get is hidden", "baseline company: not this one")

	p.Settings("policy: {baselines: [{name: company, source: company}]}")
	p.Start().Call("s__get", `{}`).Refused("host_denied: not_available")
	s.Got(1)
	Equal(t, "the layer in the record", p.LastEnd().Layer, "company")
	Contains(t, p.Run(1, "explain", p.LastEnd().ID).Stdout, "s.get is hidden", "baseline company: not this one")
}

func TestAShadowBundleThatWouldNotStartAServerDiffers(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get")
	Must(t, os.CopyFS(p.Path("next"), os.DirFS(p.Path("policy"))))
	p.Write("next/rules/rules.rego", "package rules\n"+rulesOnStarting["by the kind"])
	p.Settings("policy: {shadow: next}")

	client := p.Start()
	Eventually(t, "the shadow bundle is loaded", func() bool { return len(p.Events("shadow_activated")) > 0 })
	client.Call("s__get", `{}`).OK()
	Eventually(t, "the difference is shown", func() bool {
		return strings.Contains(p.Run(0, "audit", "show", "--shadow").Stdout, "differs on 1 of 1 call")
	})
}
