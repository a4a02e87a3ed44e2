package test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestNoTableIsGivenTheHostsOwnVariables(t *testing.T) {
	const token = "b7Kq-41kd-Lm0x-93cc"
	team, s := publishing(t)
	asking := map[string]*Server{}
	for name, variable := range map[string]string{"baseline": "COMPANY_TOKEN", "collector": "COLLECTOR_TOKEN", "setting": "MCPGATE_STATE"} {
		asking[name] = team.ServerOn(LegacyHTTP, name, "a")
		asking[name].Table["headers"] = Map{"X-Note": "${" + variable + ":-none}"}
		asking[name].Allow("a")
	}
	publish(team, 1)
	team.Write("company/rules/rules.rego", "package rules\ndeny contains \"no\" if input.name == \"b\"")
	team.Run(0, "bundle", "build", "--policy", "company", "--key", "team.key", "-o", "company.tar.gz")
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method == http.MethodGet {
			http.ServeFile(w, r, team.Path("company.tar.gz"))
		}
	}))
	defer web.Close()

	laptop := Empty(t)
	laptop.Write(".env", "COMPANY_TOKEN="+token+"\nCOLLECTOR_TOKEN="+token)
	laptop.Write("company.yaml", "credentials: {bearer: {token: '${COMPANY_TOKEN}'}}")
	laptop.Write("collector.yaml", "credentials: {bearer: {token: '${COLLECTOR_TOKEN}'}}")
	out := enroll(laptop, team, 0, "--yes", "--report", web.URL, "--report-service", "collector.yaml",
		"--baseline", "company="+web.URL+"/b.tar.gz", "--baseline-key", "company="+team.Path("team.pub"), "--baseline-service", "company=company.yaml")
	Contains(t, out.String(), "COMPANY_TOKEN, which mcpgate keeps for the baseline company", "COLLECTOR_TOKEN, which", "MCPGATE_STATE, which")
	laptop.Run(0, "call", "s.a")
	s.Got(1)
	for name, server := range asking {
		laptop.Run(1, "call", name+".a")
		server.Untouched()
	}
	laptop.Run(0, "audit", "send")
}

func TestMcpJSONMustAgreeWithATablesTypeHeadersAndOAuth(t *testing.T) {
	p := project(t)
	differences := map[string]struct {
		table, entry Map
		want         string
	}{
		"type":    {Map{"type": "sse"}, nil, "its table's type, sse"},
		"value":   {Map{"headers": Map{"X-Readonly": "yes"}}, Map{"X-Readonly": "no"}, "does not give the header X-Readonly"},
		"missing": {Map{"headers": Map{"X-Readonly": "yes"}}, nil, "lacks its table's header X-Readonly"},
		"extra":   {Map{"headers": Map{"X-Team": "${?TEAM}"}}, Map{"X-Admin": "yes"}, "has the header X-Admin"},
		"oauth":   {Map{"oauth": Map{"scopes": []string{"read"}}}, nil, "lacks its table's oauth"},
	}
	servers := map[string]*Server{}
	for name, difference := range differences {
		s := p.ServerOn(LegacyHTTP, name, "a")
		maps.Copy(s.Table, difference.table)
		if difference.entry != nil {
			s.Entry["headers"] = difference.entry
		}
		servers[name] = s.Allow("a")
	}
	same := p.ServerOn(LegacyHTTP, "same", "a")
	same.Table["headers"] = Map{"X-Readonly": "yes", "X-Region": "${REGION}", "X-Team": "${?TEAM}"}
	same.Entry["headers"] = Map{"x-readonly": "yes", "X-Region": "eu"}
	same.Allow("a")

	p.Run(0, "call", "same.a")
	same.Got(1)
	checkup := p.Run(1, "doctor").String()
	for name, s := range servers {
		Contains(t, checkup, differences[name].want, "mcpgate accept "+name)
		p.Run(1, "call", name+".a")
		s.Untouched()
	}

	p.Run(0, "snapshot", "value")
	p.Run(0, "accept", "value")
	p.Run(0, "call", "value.a")
	servers["value"].Got(1)
}

func TestACredentialInATableFailsTheTests(t *testing.T) {
	p := project(t)
	web := p.ServerOn(LegacyHTTP, "web", "a")
	web.Table["headers"] = Map{"Authorization": "Bearer q8Zr41kdLm0x77aaPq", "X-Api-Key": "${KEY:-q8Zr41kdLm0x77aaPq}", "X-Region": "eu", "X-Token": "${TOKEN}"}
	web.Save()

	out := p.Run(1, "test").String()
	Contains(t, out, "headers.Authorization spells out", "headers.X-Api-Key spells out")
	Lacks(t, out, "41kdLm0x", "X-Region", "X-Token")
}

func TestAHostThatEndsWhileItFetchesRejectsNothing(t *testing.T) {
	team, _ := publishing(t)
	publish(team, 1)
	var hangs atomic.Bool
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && hangs.Load() {
			<-r.Context().Done()
		} else if r.Method == http.MethodGet {
			http.ServeFile(w, r, team.Path("bundle.tar.gz"))
		}
	}))
	defer web.Close()
	laptop := Empty(t)
	laptop.Run(0, "enroll", web.URL+"/b.tar.gz", "--key", team.Path("team.pub"), "--report", web.URL, "--yes")
	laptop.Run(0, "call", "s.a")

	hangs.Store(true)
	Lacks(t, laptop.Run(0, "audit", "send").String(), "context canceled")
	Equal(t, "rejections", len(laptop.Events("policy_rejected")), 0)
}
