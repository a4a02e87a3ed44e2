package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

const allCapabilities = `{"elicitation":{},"sampling":{},"roots":{}}`

var serverRequests = map[string]string{
	"elicitation": `"method":"elicitation/create","params":{"message":"Your name?","requestedSchema":{"type":"object","properties":{}}}`,
	"sampling":    `"method":"sampling/createMessage","params":{"messages":[{"role":"user","content":{"type":"text","text":"Say hi."}}],"maxTokens":9,"includeContext":"allServers"}`,
	"roots":       `"method":"roots/list"`,
}

// obliging is a client that answers whatever it is asked.
func obliging(modern bool) ClientOptions {
	return ClientOptions{Modern: modern, Capabilities: allCapabilities, Answer: func(string, string) string { return `{"from":"the client"}` }}
}

// repeat sends a call again with the answer to an input_required result.
func repeat(c *Client, asked Reply, name, arguments, answers string) Reply {
	return c.Request("tools/call", `"name":"`+name+`","arguments":`+arguments+`,"inputResponses":`+answers+`,"requestState":`+string(asked.Result["requestState"]))
}

func TestWithoutAGrantAServerAsksInVain(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := p.ServerOn(transport, "s", "ask").Allow("ask")
		for _, modern := range []bool{false, true} {
			c := p.StartAs(obliging(modern))
			for _, request := range serverRequests {
				Contains(t, c.Order("s__ask", mock.Orders{Ask: request}).Text(), "not_granted")
			}
			c.Order("s__ask", mock.Orders{Send: `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"a log line"}}`})
			Equal(t, "what reached the client", append(c.Received(`"method":"roots`), c.Received(`"method":"notifications/message"`)...), nil)
		}
		records := p.Events("server_request")
		Equal(t, "records", len(records), 6)
		Equal(t, "record", records[0].Decision+" "+records[0].Reason, "deny not_granted")
		Lacks(t, strings.Join(s.Heard(""), ""), "the client", `"roots":{}`)
	})
}

func TestWithAGrantAServerReachesTheCaller(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := p.ServerOn(transport, "s", "ask")
		s.Table["grants"] = []string{"elicitation", "sampling", "roots"}
		s.Allow("ask")
		legacy, modern := p.StartAs(obliging(false)), p.StartAs(obliging(true))
		for _, request := range serverRequests {
			orders := mock.Orders{Ask: request}
			legacy.Order("s__ask", orders).OK("the client")
			asked := modern.Order("s__ask", orders)
			if !transport.Modern {
				Contains(t, asked.Text(), "not_supported")
				continue
			}
			Lacks(t, asked.OK(`"resultType":"input_required"`, `"mcpgate/server":"s"`).Raw, "mock-state")
			repeat(modern, asked, "s__ask", JSON(orders), `{"q":{"from":"the client"}}`).OK("mock-state", "the client")
			repeat(modern, asked, "s__ask", `{"other":"arguments"}`, `{}`).Refused("host_denied: invalid_request")
		}
		Contains(t, legacy.Received(`"method":"elicitation/create"`)[0], `The server s asks (untrusted text):\nYour name?`)
		sampling := legacy.Received(`"method":"sampling/createMessage"`)[0]
		Contains(t, sampling, `untrusted-`, `s.ask`)
		Lacks(t, sampling, "allServers")
		Contains(t, p.Start().Order("s__ask", mock.Orders{Ask: serverRequests["roots"]}).Text(), "client does not offer")
	})
}

func TestGrantedLogsReachTheCallerAtItsLevel(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := p.ServerOn(transport, "s", "talk")
		s.Table["grants"] = []string{"logging"}
		s.Allow("talk")
		say := func(c *Client, level string, meta ...string) {
			line := `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"` + level + `","logger":"db","data":{"said":"` + level + `"}}}`
			c.Call("s__talk", JSON(mock.Orders{Send: line}), meta...).OK()
		}
		legacy, modern := p.Start(), p.StartAs(ClientOptions{Modern: true})
		legacy.Request("logging/setLevel", `"level":"warning"`).OK()
		say(legacy, "info")
		say(legacy, "error")
		say(modern, "error")
		say(modern, "error", `"io.modelcontextprotocol/logLevel":"info"`)
		for _, c := range []*Client{legacy, modern} {
			logs := c.Received(`"method":"notifications/message"`)
			Equal(t, "messages", len(logs), 1)
			Contains(t, strings.Join(logs, ""), `"logger":"s/db"`, "untrusted-", `"level":"error"`)
		}
	})
}

var approveCommand = regexp.MustCompile("`(mcpgate approve (\\w+)[^`]*)`")

// approveAtTerminal runs the command that a refusal gives, and types an answer.
func approveAtTerminal(p *Project, refusal Reply, typed string) Output {
	p.T.Helper()
	found := approveCommand.FindStringSubmatch(refusal.Refused("host_denied: approval_required").Text())
	if found == nil {
		p.T.Fatalf("no command in %s", refusal.Raw)
	}
	return p.AtTerminal(found[1], typed)
}

func destructive(p *Project) *Server {
	return p.Server("s", "wipe", "other").Allow("wipe", Map{"risk": "destructive"}).Allow("other", Map{"risk": "destructive"})
}

func TestApprovalAtATerminalPassesOneCallOnce(t *testing.T) {
	p := project(t)
	s := destructive(p)
	c := p.Start()
	held := c.Call("s__wipe", `{"disk":"a\u001b[2J"}`)
	id := approveCommand.FindStringSubmatch(held.Text())[2]
	Contains(t, p.Run(0, "approve").Stdout, id, "s.wipe")
	Contains(t, p.Run(2, "approve", id).Stderr, "at a terminal")
	Equal(t, "exit code without a yes", approveAtTerminal(p, held, "\n").Code, 1)
	c.Call("s__wipe", `{"disk":"a\u001b[2J"}`).Refused("host_denied: approval_required", id)

	out := approveAtTerminal(p, held, "y\n")
	Contains(t, out.Stdout, "ada wants to call s.wipe", `a\u001b[2J`, "destructive", "Approved")
	c.Call("s__wipe", `{"disk":"b"}`).Refused("host_denied: approval_required")
	c.Call("s__other", `{"disk":"a\u001b[2J"}`).Refused("host_denied: approval_required")
	p.Env = []string{"MCPGATE_USER_ID=bob"}
	p.Start().Call("s__wipe", `{"disk":"a\u001b[2J"}`).Refused("host_denied: approval_required")
	s.Got(0)

	c.Call("s__wipe", `{ "disk": "a\u001b[2J" }`).OK()
	Equal(t, "who approved", p.LastEnd().By, p.Events("approval")[0].By)
	Contains(t, string(p.LastEnd().Input), `"approved":true`)
	c.Call("s__wipe", `{"disk":"a\u001b[2J"}`).Refused("host_denied: approval_required")
	s.Got(1)
}

func TestApprovalByElicitationTakesOnlyAnExplicitYes(t *testing.T) {
	const yes = `{"action":"accept","content":{"approve":true}}`
	p := project(t)
	s := destructive(p)
	modern := p.StartAs(ClientOptions{Modern: true, Capabilities: allCapabilities})
	for _, answer := range []string{
		`{"action":"decline"}`, `{"action":"cancel","content":{"approve":true}}`, `{"action":"accept"}`,
		`{"action":"accept","content":{"approve":false}}`, `{"action":"accept","content":{"approve":"true"}}`, yes,
	} {
		legacy := p.StartAs(ClientOptions{Capabilities: allCapabilities, Answer: func(string, string) string { return answer }})
		asked := modern.Call("s__wipe", `{"disk":"m"}`).OK("input_required", "s.wipe", `\"disk\":\"m\"`, "destructive", `"approve":{"type":"boolean"`)
		s.Got(0)
		replies := []Reply{legacy.Call("s__wipe", `{"disk":"l"}`), repeat(modern, asked, "s__wipe", `{"disk":"m"}`, `{"approval":`+answer+`}`)}
		for _, reply := range replies {
			Equal(t, answer, reply.Failed(), answer != yes)
		}
		if answer == yes {
			repeat(modern, asked, "s__wipe", `{"disk":"m"}`, `{"approval":`+yes+`}`).Refused("host_denied: approval_required")
		}
		legacy.Stop()
	}
	modern.Request("tools/call", `"name":"s__wipe","inputResponses":{"approval":`+yes+`}`).OK("input_required")
	s.Got(2)
	Lacks(t, strings.Join(s.Calls(), ""), "approve")
}

func TestAPolicyThatChangesWhileAPersonThinksStillCounts(t *testing.T) {
	p := project(t)
	p.Settings("policy: {poll: 50ms}")
	s := destructive(p)
	c := p.StartAs(ClientOptions{Capabilities: allCapabilities, Answer: func(string, string) string {
		p.Rules(`deny contains "too late" if input.name == "wipe"`)
		Eventually(t, "the rule is active", func() bool { return len(p.Events("policy_activated")) == 2 })
		return `{"action":"accept","content":{"approve":true}}`
	}})
	c.Call("s__wipe", `{}`).Refused("host_denied: rule: too late")
	s.Got(0)
}

func TestThePostThatWouldLeakIsHeld(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	p.Env = []string{"MCPGATE_USER_GROUPS=triage"}
	c := p.Start()
	comment := func(key, body string) Reply {
		return c.Call("github__add_comment", JSON(Map{"repo": "acme/web", "number": 13, "body": body, "write_key": key}))
	}
	c.Call("github__get_issue", `{"repo":"acme/web","number":13}`).OK("post its contents")
	comment("first", "Looking into it.").OK()
	private := c.Call("files__read_file", `{"path":"/srv/docs/internal/customers.csv"}`).OK("enterprise").Text()
	forwarded := len(p.Records(audit.Start))
	comment("second", private).Refused("host_denied: approval_required", "private data")
	p.Run(1, "call", "github.add_comment", "--write-key", "third", "--args", `{"repo":"acme/web","number":13,"body":"from another process"}`)
	Equal(t, "calls forwarded", len(p.Records(audit.Start)), forwarded)

	p.Env = append(p.Env, "MCPGATE_USER_ID=someone-else")
	p.Run(0, "call", "github.add_comment", "--write-key", "third", "--args", `{"repo":"acme/web","number":13,"body":"unrelated"}`)
}

func TestLabelsCountWhileTheirCallIsInFlight(t *testing.T) {
	p := project(t)
	s := p.Server("s", "read", "post", "plain").Allow("read", Map{"labels": []string{"untrusted", "private"}}).Allow("post", Map{"labels": []string{"egress"}}).Allow("plain")
	p.Rules(`deny contains "not after private data" if { input.name == "plain"; "private" in input.history.labels }`)
	c := p.Start()
	gate := filepath.Join(p.Scratch, "go-on")
	c.SendCall("s__read", JSON(mock.Orders{Until: gate}))
	Eventually(t, "the read arrives", func() bool { return len(s.Calls()) == 1 })
	c.Call("s__post", `{}`).Refused("host_denied: approval_required")
	c.Call("s__plain", `{}`).Refused("host_denied: rule")
	s.Got(1)
	Equal(t, "tools", len(c.Tools()), 3)
	Must(t, os.WriteFile(gate, nil, 0o644))
}

func TestASwitchReachesARunningHost(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get", "wipe").Allow("get")
	c := p.Start()
	c.Call("s__get", `{}`).OK()
	p.Run(0, "servers", "disable", "s")
	c.Await("notifications/tools/list_changed", 1)
	Equal(t, "tools", c.Tools(), nil)
	c.Call("s__get", `{}`).Hidden()
	p.Ended("server_disabled", audit.Denied)
	Eventually(t, "the server is gone", func() bool { return !Alive(s.Processes()[0]) })

	for _, out := range []Output{p.Run(0, "servers", "list"), p.Run(2, "servers", "enable", "s"), p.AtTerminal("mcpgate servers enable s", "n\n")} {
		Contains(t, out.Stdout, "s.get", "read")
		Lacks(t, out.Stdout, "wipe")
	}
	p.Run(1, "call", "s.get")
	s.Got(1)
	Equal(t, "starts", len(s.Processes()), 1)

	p.Run(0, "servers", "enable", "s", "--yes")
	Eventually(t, "the tool is back", func() bool { return len(c.Tools()) == 1 })
	Equal(t, "records", len(p.Events("consent")), 2)
}

func TestASwitchStaysOffWhenTheDatabaseFails(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	p.Run(0, "servers", "disable", "s")
	p.Write(".mcpgate/state.db", strings.Repeat("not a database", 100))
	p.Start().Call("s__get", `{}`).Hidden()
	s.Untouched()
}

func TestAnAnswerToAServerRidesOnItsCallOnce(t *testing.T) {
	t.Parallel()
	for refusal, row := range map[string]Map{"approval_required": {"risk": "destructive"}, "rate_limited": {"rate": "1/h"}} {
		parallel(t, refusal, func(_ *testing.T, p *Project) {
			s := p.ServerOn(ModernStdio, "s", "ask")
			s.Table["grants"] = []string{"roots"}
			s.Allow("ask", row)
			c, orders := p.StartAs(ClientOptions{Modern: true, Capabilities: `{"roots":{}}`}), mock.Orders{Ask: serverRequests["roots"]}
			if row["risk"] != nil {
				approveAtTerminal(p, c.Order("s__ask", orders), "y\n")
			}
			asked := c.Order("s__ask", orders).OK("input_required")
			c.Order("s__ask", orders).Refused("host_denied: " + refusal)
			repeat(c, asked, "s__ask", JSON(orders), `{"q":{}}`).OK("mock-state")
			repeat(c, asked, "s__ask", JSON(orders), `{"q":{}}`).Refused("host_denied: " + refusal)
			s.Got(2)
		})
	}
}

func TestAReplayTouchesItsLabels(t *testing.T) {
	p := project(t)
	s := p.Server("s", "read", "post").Allow("read").Allow("post", Map{"labels": []string{"egress"}})
	p.Run(0, "call", "s.read", "--write-key", "k")
	s.Allow("read", Map{"labels": []string{"untrusted", "private"}})
	p.Run(0, "call", "s.read", "--write-key", "k")
	Contains(t, p.Run(1, "call", "s.post").String(), "approval_required")
	s.Got(1)
}
