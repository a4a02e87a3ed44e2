package test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestTheConsoleAnswersOnlyItsOwnLinkAndPage(t *testing.T) {
	p := project(t)
	s := destructive(p)
	id := approveCommand.FindStringSubmatch(p.Run(1, "call", "s.wipe").String())[2]
	link, approval := p.Console(), `{"id":"`+id+`","yes":true}`
	web, root := p.Endpoint(link), link[:strings.LastIndex(link[:len(link)-1], "/")+1]
	Contains(t, link, "http://127.0.0.1:")
	for name, response := range map[string]Response{
		"no token":      web.Fetch(http.MethodGet, root, ""),
		"a wrong token": web.Fetch(http.MethodPost, root+"guess/api/approval", approval),
		"rebinding":     web.Fetch(http.MethodGet, link+"api/overview", "", "Host", "evil.example.com"),
		"another site":  web.Fetch(http.MethodPost, link+"api/approval", approval, "Origin", "https://evil.example.com"),
		"another port":  web.Fetch(http.MethodPost, link+"api/approval", approval, "Sec-Fetch-Site", "same-site"),
	} {
		Equal(t, name, response.Status, http.StatusForbidden)
	}
	Contains(t, web.Fetch(http.MethodGet, link, "").Header.Get("Content-Security-Policy"), "default-src 'none'")
	Equal(t, "declining", web.Fetch(http.MethodPost, link+"api/approval", `{"id":"`+id+`"}`).Status, http.StatusOK)
	Equal(t, "approving too late", web.Fetch(http.MethodPost, link+"api/approval", approval).Status, http.StatusConflict)
	p.Run(1, "call", "s.wipe")
	s.Got(0)
}

func TestConsentIsToWhatWasShown(t *testing.T) {
	p := project(t)
	p.Settings("policy: {poll: 50ms}")
	s := p.Server("s", "get", "wipe").Allow("get")
	p.Run(0, "servers", "disable", "s")
	web := p.Endpoint(p.Console() + "api/")
	servers := func() string { return web.Fetch(http.MethodGet, web.URL+"servers", "").Body }
	shown := regexp.MustCompile(`"offer":"\w+"`).FindString(servers())
	s.Allow("wipe")
	Eventually(t, "the policy changes", func() bool { return strings.Contains(servers(), "s.wipe") })
	Contains(t, web.Fetch(http.MethodPost, web.URL+"switch", `{"server":"s","on":true,`+shown+`}`).Body, "look again")
	s.Untouched()
}
