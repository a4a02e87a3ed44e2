package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestACollectedLogNeedsNoProject(t *testing.T) {
	p, collector := reporting(t, "")
	p.Server("github", "get").Allow("get", Map{"log_args": []string{"repo"}})
	p.Rules(`deny contains "no such note" if input.args.note == "x"`)
	p.Run(0, "call", "github.get", "--args", `{"repo": "acme/web", "note": "private"}`)
	id := p.LastEnd().ID
	p.Run(0, "call", "github.get", "--args", `{"repo": "acme/web-2"}`)
	p.Run(0, "audit", "send")
	Eventually(t, "a status", func() bool { return p.Run(0, "status").Code == 0 && len(collector.Received("status")) > 0 })

	desk := Empty(t)
	events := collector.Received("logs")
	slices.Reverse(events)
	desk.Write("got/logs/1.json", JSON(events))
	desk.Write("got/logs/again.json", JSON(events[:3]))
	desk.Write("got/status/1.json", JSON(last(collector.Received("status"))))
	Contains(t, desk.Run(0, "audit", "verify", "got").Stdout, "OK", "duplicate")
	Equal(t, "the calls", desk.Run(0, "audit", "show", "got", "--json").Stdout, p.Run(0, "audit", "show", "--json").Stdout)
	Contains(t, desk.Run(0, "audit", "hosts", "got").Stdout, p.LastEnd().Host, "ada", "r1")
	Contains(t, desk.Run(0, "audit", "show", "got", "--summary").Stdout, "2 calls allowed")

	found := desk.Run(0, "audit", "show", "got", "--arg", "repo=acme/web", "--host", p.LastEnd().Host).Stdout
	Contains(t, found, id)
	Lacks(t, found, p.LastEnd().ID)
	page := desk.Run(0, "audit", "show", "got", "--newest-first", "--limit", "1")
	Lacks(t, page.Stdout, id)
	cursor := regexp.MustCompile(`--after (\S+)`).FindStringSubmatch(page.Stderr)[1]
	Contains(t, desk.Run(0, "audit", "show", "got", "--newest-first", "--after", cursor).Stdout, id)
	Contains(t, desk.Run(0, "audit", "show", "got", "--id", p.LastEnd().ID).Stdout, "Forwarded:", "acme/web-2", "just before it", id)

	p.Server("other", "get").Allow("get")
	replay := []string{"audit", "replay", "got", "--policy", p.Path("policy")}
	bundles := []string{"--bundles", p.Path(".mcpgate/audit")}
	Contains(t, desk.Run(0, replay...).String(), "1 undetermined", "supply it with --bundles")
	Contains(t, desk.Run(0, slices.Concat(replay, bundles)...).Stdout, "2 unchanged")
	Contains(t, desk.Run(2, "explain", id, "got").Stderr, "supply it with --bundles")
	Contains(t, desk.Run(0, slices.Concat([]string{"explain", id, "got"}, bundles)...).Stdout, "github.get is allowed for ada")
	Contains(t, p.Run(0, slices.Concat([]string{"propose", desk.Path("got")}, bundles)...).Stdout, "2 allowed calls")

	desk.Write("got/logs/1.json", strings.ReplaceAll(JSON(events), "acme/web-2", "acme/web-3"))
	Contains(t, desk.Run(1, "audit", "verify", "got").Stdout, "got/logs/1.json", p.LastEnd().Host, "this line was edited")
	Equal(t, "nothing is left beside the log", isGone(desk.Path(".mcpgate")), true)
}
