package test

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

const withKey = `"mcpgate/write_key":"k1"`

func TestAWriteKeyRunsACallOnce(t *testing.T) {
	p := project(t)
	p.Settings("policy: {poll: 50ms}")
	closed := Map{"type": "object", "properties": Map{"n": Map{}}, "additionalProperties": false}
	s := p.Server("s", "post", "plain").Allow("post", Map{"risk": "write", "write_key": "required", "schema": closed}).Allow("plain")
	c := p.Start()
	c.Request("tools/list", "").OK(`"required":["write_key"]`)
	c.Call("s__post", `{"n":1}`).Refused("host_denied: write_key")
	c.Call("s__post", `{"n":1,"write_key":"other"}`, withKey).Refused("host_denied: write_key")

	first := c.Call("s__post", `{"write_key":"k1","n":9007199254740993}`).OK()
	Contains(t, s.Calls()[0], `"arguments":{"n":9007199254740993}`)
	again := c.Call("s__post", `{"n":9007199254740993}`, withKey).OK(`"mcpgate/replayed":true`)
	Equal(t, "text", again.Text(), first.Text())
	p.Ended("allowed", audit.Replayed)
	c.Call("s__post", `{"n":9007199254740992}`, withKey).Refused("host_denied: write_key", "other arguments")
	s.Got(1)

	Lacks(t, c.Call("s__plain", `{}`, withKey).OK().Raw, "replayed")
	c.Call("s__plain", `{}`, withKey).OK("replayed")
	p.Env = []string{"MCPGATE_USER_ID=bob"}
	Lacks(t, p.Run(0, "call", "s.plain", "--write-key", "k1", "--json").Stdout, "replayed")
	s.Got(3)

	p.Rules(`deny contains "no more" if input.name == "plain"`)
	Eventually(t, "policy is asked before the replay", func() bool { return c.Call("s__plain", `{}`, withKey).Failed() })
}

func TestAHundredTriesFromTwoProcessesReachTheServerOnce(t *testing.T) {
	p := project(t)
	s := p.Server("s", "post").Allow("post", Map{"risk": "write"})
	var tries sync.WaitGroup
	for _, c := range []*Client{p.Start(), p.Start()} {
		for range 50 {
			tries.Go(func() { c.Call("s__post", JSON(mock.Orders{Sleep: 300}), withKey).OK("post") })
		}
	}
	tries.Wait()
	s.Got(1)
	Equal(t, "replays", strings.Count(p.AuditText(), `"outcome":"replayed"`), 99)
}

func TestAKeyWhoseFirstTryEndedUnknownIsRefused(t *testing.T) {
	t.Parallel()
	for name, orders := range map[string]mock.Orders{"the host is killed": {Sleep: 600_000}, "the server crashes": {Crash: true}} {
		parallel(t, name, func(t *testing.T, p *Project) {
			s := p.Server("s", "post").Allow("post", Map{"risk": "write"})
			c := p.Start()
			id := c.SendCall("s__post", JSON(orders), withKey)
			Eventually(t, "the write arrives", func() bool { return len(s.Calls()) == 1 })
			if !orders.Crash {
				Must(t, c.Host.Process.Kill())
			}
			c.Reply(id)
			p.Start().Call("s__post", JSON(orders), withKey).Refused("host_denied: write_key", "is unknown")
			s.Got(1)
		})
	}
}

func TestARateHoldsPerUserAndRowAcrossProcesses(t *testing.T) {
	p := project(t)
	s := p.Server("s", "a", "b").Allow("a", Map{"rate": "5/h"}).Allow("b", Map{"rate": "5/h"})
	first := p.Start()
	var calls sync.WaitGroup
	for _, c := range []*Client{first, p.Start()} {
		for range 10 {
			calls.Go(func() { c.Call("s__a", `{}`) })
		}
	}
	calls.Wait()
	s.Got(5)
	first.Call("s__a", `{}`).Refused("host_denied: rate_limited", "try again in 3")
	first.Call("s__b", `{}`).OK()
	p.Env = []string{"MCPGATE_USER_ID=bob"}
	p.Run(0, "call", "s.a")
	info, err := os.Stat(p.Path(".mcpgate/state.db"))
	Must(t, err)
	Equal(t, "mode", info.Mode().Perm(), 0o600)
}

func TestOnlyCallsThatNeedStateDependOnIt(t *testing.T) {
	p := project(t)
	s := p.Server("s", "plain", "rated", "labelled", "wipe").Allow("plain").Allow("rated", Map{"rate": "5/m"}).
		Allow("labelled", Map{"labels": []string{"private"}}).Allow("wipe", Map{"risk": "destructive"})
	p.Run(0, "call", "s.plain")
	Equal(t, "there is no database", isGone(p.Path(".mcpgate/state.db")), true)

	p.Write(".mcpgate/state.db", strings.Repeat("not a database", 100))
	c := p.Start()
	c.Call("s__plain", `{}`).OK()
	for _, name := range []string{"s__rated", "s__labelled", "s__wipe"} {
		c.Call(name, `{}`).Refused("host_denied: state_unavailable")
	}
	c.Call("s__plain", `{}`, withKey).Refused("host_denied: state_unavailable")
	s.Got(2)
	Must(t, os.Remove(p.Path(".mcpgate/state.db")))
	c.Call("s__rated", `{}`).OK()
}
