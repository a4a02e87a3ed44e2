package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

// Each limit is tried just under, and ten times over. Those of bundles are in pkg/internal/policy.

const slack = 1000 // bytes, for the message around a payload

func soakOnly(t *testing.T) {
	if !*soak {
		t.Skip("make soak runs it")
	}
}

func TestLimitsOfARequest(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	sized := func(bytes int) string { return `{"size":1,"text":"` + strings.Repeat("x", bytes) + `"}` }
	nested := func(levels int) string { return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels) }
	for _, c := range []*Client{p.Start(), p.Serve("").Connect("ada")} {
		c.Call("s__get", sized(40<<20)).Refused("host_denied: too_large", "4 MiB")
		c.Call("s__get", nested(1280)).Refused("host_denied: too_large", "128 levels")
		c.Call("s__get", sized(4<<20-slack)).OK()
		c.Call("s__get", nested(128)).OK()
	}
	s.Got(4)
}

func TestLimitsOfAResult(t *testing.T) {
	onEachTransport(t, func(_ *testing.T, p *Project, transport Transport) {
		limit := scale(4<<20, 64<<20)
		row := Map{}
		if *soak {
			row["max_result_bytes"] = limit
		}
		p.ServerOn(transport, "s", "get").Allow("get", row)
		c := p.Start()
		c.Order("s__get", mock.Orders{Size: 10 * limit}).Refused("host_failed: too_large", fmt.Sprint(limit))
		c.Order("s__get", mock.Orders{Size: limit - slack}).OK()
	})
}

func TestLimitOfACall(t *testing.T) {
	soakOnly(t)
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	c := p.Start()
	c.SendCall("s__get", JSON(mock.Orders{Sleep: 58_000}))
	c.SendCall("s__get", JSON(mock.Orders{Sleep: 600_000}))
	time.Sleep(time.Minute)
	Eventually(t, "the server is told to stop", func() bool { return len(s.Heard("cancelled {")) == 1 && len(p.Records(audit.End)) == 2 })
	Equal(t, "the first", p.Records(audit.End)[0].Outcome, audit.OK)
	p.Ended("allowed", audit.Timeout)
}

func TestLimitOfAnEvaluation(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Rules(`deny contains "never" if { some a in input.args.list; some b in input.args.list; a + b < 0 }`)
	c := p.Start()
	c.Call("s__get", JSON(Map{"list": make([]int, 10_000)})).Refused("host_denied: policy_error", "limit of 1s")
	c.Call("s__get", JSON(Map{"list": make([]int, scale(20, 300))})).OK()
	s.Got(1)
}

func TestLimitOfTheFirstWait(t *testing.T) {
	soakOnly(t)
	p := project(t)
	for name, delay := range map[string]time.Duration{"slow": 13 * time.Second, "late": 150 * time.Second} {
		s := p.Server(name, "get")
		s.Delay = delay
		s.Allow("get")
	}
	Equal(t, "tools", p.Start().Tools(), []string{"slow__get"})
}

func TestLimitsOfACatalog(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		entries, bytes int
		refusal        string
	}{{10_000, 0, ""}, {100_000, 0, "10000 entries"}, {32, 1<<20 - slack, ""}, {320, 1 << 20, "32 MiB"}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			if test.bytes > 0 {
				soakOnly(t)
			}
			p := New(t)
			p.Echo("s", mock.Echo{Tools: test.entries, Padding: test.bytes})
			if out := p.Run(0, "list", "--all").Stdout; test.refusal == "" {
				Equal(t, "names", strings.Count(out, "not_in_table"), test.entries)
			} else {
				Contains(t, out, "server_unavailable", test.refusal)
			}
		})
	}
}
