//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

// writePastLog writes a folder with 120 calls each of ann and joanna, a minute apart, and a damaged line.
// The last of ann's is refused by a baseline, and the one before it is held and then declined.
func writePastLog(p *Project, began time.Time) {
	var lines strings.Builder
	chain := audit.Chain{Out: &lines}
	for n := range 120 {
		for i, user := range []string{"ann", "joanna"} {
			call := audit.Record{
				Time: began.Add(time.Duration(n) * time.Minute), ID: fmt.Sprint(user, n), Phase: audit.End,
				Host: fmt.Sprintf("%s-laptop/%016x", user, i), Revision: fmt.Sprint("r", i+1),
				Method: "tools/call", User: user, Server: "s", Name: "get", Args: fmt.Appendf(nil, `{"repo":"<marquee>%d"}`, n),
				Decision: "allow", Reason: "allowed", Outcome: audit.OK,
			}
			switch call.ID {
			case "ann119":
				call.Decision, call.Reason, call.Outcome, call.Layer = "deny", "rule", audit.Denied, "company"
				call.Rules = []audit.Rule{{Name: "deny", Place: "rules/repos.rego:7", Layer: "company", Message: "not that repository"}}
				call.Found = map[string]int{"secret": 2}
			case "ann118":
				call.Decision, call.Reason, call.Outcome = "deny", "approval_required", audit.Denied
				answer := call
				answer.ID, answer.Call, answer.Phase, answer.Event, answer.By = "answer", call.ID, audit.Event, "approval", "grace"
				Must(p.T, chain.Write(answer))
			case "joanna3", "joanna4":
				call.Warnings = []string{"outside office hours"}
				call.Shadow = fmt.Appendf(nil, `{"decision":"deny","reason":"rule","rule":"next.rego:%d","enforced_reason":"allowed","differs":true,"revision":"r3"}`, n)
			}
			Must(p.T, chain.Write(call))
		}
	}
	p.Write("past/20260302T000000Z-00000000-000001.jsonl", lines.String()+"not a record\n")
}

func (b browser) script(code string) string {
	b.t.Helper()
	return run(b, chromedp.Evaluate[string](`String(`+code+`)`))
}

func (b browser) seeRows(count int) {
	b.t.Helper()
	Eventually(b.t, fmt.Sprint(count, " rows"), func() bool {
		return b.script(`document.querySelectorAll(".log-rows tbody tr").length`) == fmt.Sprint(count)
	})
}

// pointAt returns the place in the window that is a share of the way across an element.
func (b browser) pointAt(selector string, share float64) (x, y float64) {
	b.t.Helper()
	code := `(({left, width, top, height}) => [left + width * %g, top + height / 2])(document.querySelector(%q).getBoundingClientRect())`
	point := run(b, chromedp.Evaluate[[]float64](fmt.Sprintf(code, share, selector)))
	return point[0], point[1]
}

func (b browser) pressMouse(x, y float64) {
	b.t.Helper()
	run(b, chromedp.MouseEvent("mousePressed", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (b browser) releaseMouse(x, y float64) {
	b.t.Helper()
	run(b, chromedp.MouseEvent("mouseMoved", x, y, chromedp.ButtonLeft))
	run(b, chromedp.MouseEvent("mouseReleased", x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func TestFindingAndOpeningAPastCallInChromium(t *testing.T) {
	t.Parallel()
	p := New(t)
	p.Server("s", "get").Allow("get")
	writePastLog(p, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
	b := openBrowser(t, p.Console("past")+"#audit")
	run(b, chromedp.EmulateViewport(1280, 900))
	b.see("main", "1 damaged line")
	b.press(".empty a")
	b.see("figcaption", "238 allowed")
	run(b, chromedp.SendKeys(chromedp.CSS("#filter-user"), "ann"+kb.Enter))
	b.see("figcaption", "118 allowed")
	Lacks(t, b.see("tbody", "by grace"), "joanna")

	b.press("#older")
	b.see(".log-pager", "Newer")
	b.press("#older")
	b.seeRows(20)
	b.press("#newer")
	b.seeRows(50)
	Equal(t, "the second page begins with", b.script(`document.querySelector("tbody a").id`), "record-ann69")

	b.script(`scrollTo(0, 0)`)
	b.pressMouse(b.pointAt("#chart", 0.505))
	b.releaseMouse(b.pointAt("#chart", 0.995))
	b.see("figcaption", "58 allowed")
	b.press("#record-ann119")
	story := b.see(".log-story", "rules/repos.rego:7")
	Contains(t, story, "in the baseline company", "not that repository", "2 secret", "<marquee>119", "by grace")
	Contains(t, story, "mcpgate explain ann119 "+p.Path("past"))

	address := b.script("location.hash")
	b.script("history.go(-2)")
	b.see("figcaption", "118 allowed")
	Equal(t, "the story is open", b.script(`document.querySelector(".log-story").open`), "false")

	run(b, chromedp.Navigate(p.Console("past")+address))
	b.see(".log-story", "rules/repos.rego:7")
	b.press("#close-story")
	b.see("figcaption", "58 allowed")
	run(b, chromedp.SendKeys(chromedp.CSS("#filter-arg"), "repo=<marquee>118"+kb.Enter))
	b.seeRows(1)
	b.press("#record-ann118")
	b.see(".log-story", "Declined by")

	b.script(`location.hash = "#audit?since=2026-03-02T10:00:00Z&until=2026-03-02T09:00:00Z"`)
	b.see("main [role=alert]", "“Before” is earlier than “From”")
}

func TestClickingARowWhileCallsArriveInChromium(t *testing.T) {
	t.Parallel()
	p := New(t)
	s := p.Server("s", "get").Allow("get")
	c := p.Start()
	for range 30 {
		c.Call("s__get", `{}`).OK()
	}
	finish := filepath.Join(p.Scratch, "finish")
	slow := c.SendCall("s__get", JSON(s.Filed(mock.Orders{Until: finish})))
	Eventually(t, "the slow call is forwarded", func() bool { return len(s.Calls()) == 31 })
	b := openBrowser(t, p.Console()+"#audit")
	run(b, chromedp.EmulateViewport(1280, 700))
	b.see("tbody tr", "running")

	const row = "tbody tr:nth-child(12)"
	b.script(`scrollTo(0, 500)`)
	wanted := strings.TrimPrefix(b.script(`document.querySelector("`+row+` a").id`), "record-")
	x, y := b.pointAt(row, 0.7)
	b.script(`document.querySelector("` + row + ` a").focus()`)
	const position = `[scrollY, document.activeElement.id, document.activeElement.getBoundingClientRect().top]`
	before := b.script(position)
	arrive := func(calls int, want string) {
		for range calls {
			c.Call("s__get", `{}`).OK()
		}
		b.see("#news", want)
	}
	arrive(5, "Show 5 new")
	Equal(t, "scroll and focus", b.script(position), before)

	b.pressMouse(x, y)
	Must(t, os.WriteFile(finish, nil, 0o600))
	c.Reply(slow).OK()
	arrive(55, "Show 50+ new")
	b.see("tbody tr", "allowed")
	b.releaseMouse(x, y)
	b.see(".log-story", "mcpgate explain "+wanted)
	b.press("#close-story")
	Eventually(t, "scroll and focus return", func() bool { return b.script(position) == before })
	b.press("#news")
	b.seeRows(50)
}

func TestTheRolloutPageInChromium(t *testing.T) {
	t.Parallel()
	p := New(t)
	soon := time.Now().Add(49 * time.Hour).UTC().Format(time.RFC3339)
	p.Server("s", "get", "put").Allow("get", Map{"trial": "2026-03-01T00:00:00Z", "expires": soon}).Allow("put", Map{"users": []string{"ann"}, "expires": "2026-01-01"})
	writePastLog(p, time.Now().Add(-3*time.Hour))
	b := openBrowser(t, p.Console("past")+"#rollout")
	words := func(selector, want string) string { return strings.Join(strings.Fields(b.see(selector, want)), " ") }
	Contains(t, words("#expiries", "s.get"), "trial", "in 2 days", "exception", "expired")
	Contains(t, words("#hosts", "ann-laptop"), "r1 1 host", "r2 1 host", "joanna-laptop")
	b.see("#differences", "differs on 2 of 240 calls")

	b.press("#differences a")
	b.seeRows(1)
	b.press("#record-joanna3")
	Contains(t, b.see(".log-story", "next.rego:3"), "outside office hours")
	b.script("history.go(-2)")
	b.see("#warnings", "outside office hours")
	b.press("#warnings a")
	b.seeRows(2)
}
