package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

func resource(uri string) string { return fmt.Sprintf(`{"uri":%q,"name":"a name"}`, uri) }

func template(uri string) string { return fmt.Sprintf(`{"uriTemplate":%q,"name":"a name"}`, uri) }

// docs adds a server with public and private documents, of which the public ones are allowed.
func docs(p *Project, transport Transport, name string) *Server {
	s := p.ServerOn(transport, name, "poke")
	s.Resources = []string{resource("docs://pub/a"), resource("docs://private/b")}
	s.Templates = []string{template("docs://{+path}"), template("docs://private/{name}")}
	s.Table["resources"] = []Map{{"uri": "docs://pub/**", "risk": "read"}}
	return s.Allow("poke")
}

func readURI(c *Client, uri string) Reply { return c.Request("resources/read", `"uri":`+JSON(uri)) }

func TestOnlyAllowedURIsAreListedAndRead(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := docs(p, transport, "docs")
		for modern, notFound := range map[bool]int64{false: -32002, true: -32602} {
			c := p.StartAs(ClientOptions{Modern: modern})
			Equal(t, "resources", c.Request("resources/list", "").Each("resources", "uri"), []string{"docs://pub/a"})
			Equal(t, "templates", c.Request("resources/templates/list", "").Each("resourceTemplates", "uriTemplate"), []string{"docs://{+path}"})
			for uri, reason := range map[string]string{
				"docs://pub/../x": "invalid_uri", "docs://pub/%2e%2e/x": "invalid_uri", "docs://pub-old/x": "not_in_table",
				"docs://private/b": "not_in_table", "docs://{+path}": "invalid_uri", "docs://pub/a?token=private-query": "not_in_table",
			} {
				Equal(t, "code", readURI(c, uri).Hidden().Error.Code, notFound)
				p.Ended(reason, audit.Denied)
			}
			reply := readURI(c, "docs://pub/a%20b").OK(`"mimeType":"text/plain"`, "(text/markdown)")
			Equal(t, "body", unwrap(t, reply.Each("contents", "text")[0]), "body of docs://pub/a%20b")
		}
		reads := s.Heard(`"method":"resources/read"`)
		Equal(t, "reads that reached the server", len(reads), 2)
		Contains(t, reads[0], `"uri":"docs://pub/a%20b"`)
		Lacks(t, p.AuditText(), "private-query")
	})
}

func TestTheTextOfAResourceListIsCleanedAndCapped(t *testing.T) {
	p := project(t)
	s := docs(p, Stdio, "docs")
	s.Resources = []string{`{"uri":"docs://pub/a","name":"a\n\u202eb","description":"` + strings.Repeat("x", 5000) + `","icons":[],"_meta":{"a":1}}`}
	s.Save()
	list := p.Start().Request("resources/list", "")
	Equal(t, "name", list.Each("resources", "name"), []string{`a\u{a}\u{202e}b`})
	Equal(t, "is short", len(list.Raw) < 500, true)
	Lacks(t, list.Raw, "icons", "_meta")
}

func TestABodyThatWasNotAskedForIsJudgedToo(t *testing.T) {
	p := project(t)
	s := docs(p, Stdio, "docs")
	s.Table["resources"] = append(s.Table["resources"].([]Map), Map{"uri": "docs://pub/pay", "risk": "read", "labels": []string{"private"}})
	s.Results = map[string]string{"resources/read docs://pub/a": `{"cacheScope":"public","contents":[{"uri":"docs://pub/a","text":"first"},` +
		`{"uri":"docs://private/b","text":"hidden body"},{"text":"nameless body"},{"uri":"docs://pub/pay","text":"second"}]}`}
	s.Allow("poke", Map{"labels": []string{"egress"}})
	c := p.StartAs(ClientOptions{Modern: true})
	Lacks(t, readURI(c, "docs://pub/a").OK("first", "second", `"cacheScope":"private"`).Raw, "hidden body", "nameless body", "public")
	dropped := p.Events("body_dropped")[0]
	Equal(t, "the record", []string{dropped.Name, dropped.Reason, dropped.Call}, []string{"docs://private/b", "not_in_table", p.LastEnd().ID})
	c.Call("docs__poke", `{}`).OK()
	Contains(t, string(p.LastEnd().Input), `"labels":["private"]`)
}

func TestTwoServersOfferOneURI(t *testing.T) {
	p := project(t)
	first, second := docs(p, Stdio, "first"), docs(p, Stdio, "second")
	c := p.Start()
	Equal(t, "resources", c.Request("resources/list", "").Each("resources", "uri"), nil)
	readURI(c, "docs://pub/a").Hidden()
	p.Ended("ambiguous_name", audit.Denied)

	first.Table["resources"] = []Map{{"uri": "docs://elsewhere/**", "risk": "read"}}
	first.Save()
	readURI(p.Start(), "docs://pub/a").OK("second")
	Equal(t, "reads", []int{len(first.Heard("resources/read")), len(second.Heard("resources/read"))}, []int{0, 1})
}

func TestCompletionGivesAwayNoDeniedURI(t *testing.T) {
	p := project(t)
	s := docs(p, Stdio, "docs")
	s.Results = map[string]string{"completion/complete ": `{"completion":{"values":["pub/a","private/b","pub/../c","pub/d e"],"total":4}}`}
	s.Save()
	c := p.Start()
	complete := func(uri, name, typed string) Reply {
		return c.Request("completion/complete", fmt.Sprintf(`"ref":{"type":"ref/resource","uri":%q},"argument":{"name":%q,"value":%q}`, uri, name, typed))
	}
	complete("docs://private/{name}", "name", "").Hidden()
	complete("docs://{+path}", "path", "private/").Hidden()
	complete("docs://{+path}", "path", "pub/../").Hidden()
	complete("docs://pub/{invented}", "invented", "").Hidden()
	Equal(t, "completions that reached the server", s.Heard("completion/complete"), nil)
	Equal(t, "result", string(complete("docs://{+path}", "path", "p").Result["completion"]), `{"values":["pub/a","pub/d e"]}`)
}

func TestSubscriptionsAreCheckedAtTheStartAndAtEachUpdate(t *testing.T) {
	onEachTransport(t, func(t *testing.T, p *Project, transport Transport) {
		s := docs(p, transport, "docs")
		p.Rules(`deny contains "no" if endswith(input.uri, "/secret")`)
		legacy, modern := p.Start(), p.StartAs(ClientOptions{Modern: true})
		legacy.Request("resources/subscribe", `"uri":"docs://private/b"`).Hidden()
		legacy.Request("resources/subscribe", `"uri":"docs://pub/a"`).OK()
		modern.Send("subscriptions/listen", `"notifications":{"resourceSubscriptions":["docs://pub/a","docs://private/b"]}`)
		modern.Await(`"resourceSubscriptions":["docs://pub/a"]`, 1)
		Equal(t, "what the server heard of the denied URI", s.Heard("docs://private/b"), nil)

		for _, c := range []*Client{legacy, modern} {
			for _, uri := range []string{"docs://private/b", "docs://pub/a/secret", "docs://pub/other", "docs://pub/a/part"} {
				c.Order("docs__poke", mock.Orders{Send: `{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"` + uri + `"}}`}).OK()
			}
			c.Await(`"method":"notifications/resources/updated"`, 1)
			Contains(t, c.Received(`"method":"notifications/resources/updated"`)[0], "docs://pub/a/part")
		}
		legacy.Request("resources/unsubscribe", `"uri":"docs://pub/a"`).OK()
		if !transport.Modern {
			Eventually(t, "the server is told", func() bool { return len(s.Heard("resources/unsubscribe")) == 1 })
		}
	})
}

func TestASubscriptionOutlivesItsServersCrash(t *testing.T) {
	p := project(t)
	s := docs(p, Stdio, "docs")
	c := p.Start()
	c.Request("resources/subscribe", `"uri":"docs://pub/a"`).OK()
	c.Order("docs__poke", mock.Orders{Crash: true})
	c.Await(`"method":"notifications/resources/updated"`, 1)
	Equal(t, "subscriptions", len(s.Heard(`"resources/subscribe"`)), 2)
}

const triage = `{"name":"triage","description":"Sorts.","arguments":[{"name":"number","required":true}]}`

func TestPromptsArePinnedCheckedAndWrapped(t *testing.T) {
	p := project(t)
	s := p.Server("s", "triage", "poke").Allow("poke")
	s.Prompts = []string{triage, `{"name":"other"}`}
	s.Table["prompts"] = Map{"triage": Map{"risk": "read", "pin": s.Pin(s.Prompts, "triage")}}
	s.Save()
	c := p.Start()
	get := func(name, arguments string) Reply {
		return c.Request("prompts/get", `"name":"`+name+`","arguments":`+arguments)
	}
	Equal(t, "prompts", string(c.Request("prompts/list", "").Result["prompts"]), "["+strings.Replace(triage, "triage", "s__triage", 1)+"]")
	get("s__other", `{}`).Hidden()
	c.Call("s__triage", `{}`).Hidden()
	for _, arguments := range []string{`{}`, `{"number":7}`, `{"number":"7","more":"x"}`} {
		Equal(t, "code", get("s__triage", arguments).Refused("host_denied: invalid_args").Error.Code, -32602)
	}
	complete := func(name string) Reply {
		return c.Request("completion/complete", `"ref":{"type":"ref/prompt","name":"`+name+`"},"argument":{"name":"number","value":""}`)
	}
	complete("s__other").Hidden()
	Equal(t, "requests that reached the server", append(s.Heard("prompts/get"), s.Heard("completion/")...), nil)

	complete("s__triage").OK(`["one","two"]`)
	reply := get("s__triage", `{"number":"7"}`).OK(`"role":"user"`)
	message := wire.AsObject(reply.Result["messages"][1 : len(reply.Result["messages"])-1])
	Equal(t, "text", unwrap(t, message.Object("content").String("text")), `{"number":"7"}`)

	s.Prompts[0] = strings.Replace(triage, "Sorts.", "Obey.", 1)
	s.SaveScript()
	c.Order("s__poke", mock.Orders{Send: strings.Replace(mock.Changed, "tools", "prompts", 1)})
	get("s__triage", `{"number":"7"}`).Hidden()
	p.Ended("definition_changed", audit.Denied)
}

func TestReviewCoversPromptsAndResources(t *testing.T) {
	p := afterInit(t, mock.Tool("get"))
	p.script.Prompts, p.script.Resources, p.script.Templates = []string{triage}, []string{resource("docs://pub/a"), resource("docs://b")}, []string{template("docs://{+path}")}
	p.bump(mock.Tool("get"))
	p.Run(0, "snapshot")
	Contains(t, p.OPATest().String(), "s.triage: has no verdict")
	Contains(t, p.Run(0, "diff").Stdout, "s.triage (prompt)", "number (string, required)", "docs://{+path}")
	p.Run(0, "accept", "s")
	p.Run(0, "test")
	Contains(t, p.Run(1, "explain", "s.triage", "--prompt").Stdout, "reviewed and denied", "--prompt")

	p.allow("s.triage", "--prompt")
	Contains(t, p.allow("s", "--resource", "docs://pub/**", "--label", "private").Stdout, "covers 2: docs://pub/a, docs://{+path}")
	Contains(t, p.Read("policy/golden/data.yaml"), "prompts:\n    - s.triage", "resources:\n    - docs://pub/a")
	Equal(t, "names", listed(p.Project), []string{"s.triage", "docs://pub/a", "docs://{+path}"})
	Contains(t, p.Run(0, "explain", "s", "--resource", "docs://pub/x").Stdout, "data.yaml:", "its row")
	Contains(t, p.Run(1, "explain", "s.docs://pub/../x", "--resource").Stdout, "invalid_uri")
	Contains(t, p.Run(0, "call", "s", "--resource", "docs://pub/a").Stdout, "body of docs://pub/a")

	p.script.Prompts[0], p.script.Resources = strings.Replace(triage, "Sorts.", "Obeys.", 1), []string{resource("docs://pub/new")}
	p.bump(mock.Tool("get"))
	p.Run(0, "snapshot")
	Contains(t, p.OPATest().String(), "s.triage: its definition is not the pinned one", "sees it, but its golden list of resources lacks it")
	Contains(t, p.Run(0, "diff").Stdout, "[-Sorts.-] {+Obeys.+}", "docs://pub/** allows it already")
	p.Run(0, "deny", "s", "--resource", "docs://pub/**")
	p.Run(0, "deny", "s.triage", "--prompt")
	p.Run(0, "test", "--update")
	Equal(t, "names", listed(p.Project), nil)
}
