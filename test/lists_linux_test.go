package test

import (
	"strconv"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestLimitOfUsersWhoOnlyList(t *testing.T) {
	users := scale(20, 1000)
	p := project(t)
	var servers []*Server
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		servers = append(servers, p.Server(name, "get", "wipe").Allow("get"))
	}
	service := p.Serve("")
	for i := range users {
		user := "user-" + strconv.Itoa(i)
		session := service.Post(user, Initialize).Header.Get("Mcp-Session-Id")
		listed := service.Post(user, `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, "Mcp-Session-Id", session)
		Contains(t, listed.Body, "a__get", "b__get", "c__get", "d__get", "e__get")
	}
	for _, s := range servers {
		Equal(t, "processes of "+s.Name, len(s.Processes()), 1)
	}
	peak := peakMiB(t, service.Host.Process.Pid)
	t.Logf("with %d users, the host's peak is %d MiB", users, peak)
	if *soak && peak<<20 >= 200e6 {
		t.Errorf("the host took %d MiB, but must stay under 200 MB", peak)
	}

	service.Connect("user-0").Call("a__get", "{}").OK()
	Equal(t, "processes of the server that was called", len(servers[0].Processes()), 2)
	Equal(t, "processes of another", len(servers[1].Processes()), 1)
}
