//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/postgres"
)

func startPostgres(p *Project) *postgres.Server {
	Need(p.T, postgres.Program())
	db, err := postgres.New(p.Scratch, FreeAddress(p.T))
	Must(p.T, err)
	p.T.Cleanup(func() { _ = db.Stop() }) // a test may have stopped it
	return db
}

func roundRobin(p *Project, replicas ...*Service) Endpoint {
	front := p.Front()
	front.Route(replicas...)
	return p.Endpoint(front.URL)
}

func TestTheStateTestsPassOnPostgreSQL(t *testing.T) {
	tests := exec.Command("go", "test", "-count", "1", "./pkg/internal/state")
	tests.Dir, tests.Env = Root, append(os.Environ(), "MCPGATE_TEST_STATE="+startPostgres(New(t)).URL)
	if out, err := tests.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestKillingAReplicaUnderLoadRepeatsNoWrite(t *testing.T) {
	const writes, rate = 240, 25
	p := New(t)
	s := p.ServerOn(ModernHTTP, "s", "post", "rated").Allow("post", Map{"risk": "write", "log_args": []string{"n"}}).Allow("rated", Map{"rate": fmt.Sprint(rate, "/h")})
	settings := "state: " + startPostgres(p).URL
	doomed := p.Serve(settings)
	proxy := roundRobin(p, doomed, p.Serve(settings))

	// Two clients race for each key, and each tries until a replica answers.
	var clients sync.WaitGroup
	for client := range 16 {
		clients.Go(func() {
			for n := client / 2; n < writes; n += 8 {
				call := ModernCall("s__post", fmt.Sprintf(`{"n":%d,"sleep":20}`, n), fmt.Sprintf(`"mcpgate/write_key":"%d"`, n))
				for proxy.Post("ada", call).Status == http.StatusBadGateway {
					proxy.Post("ada", ModernCall("s__rated", `{}`))
				}
				proxy.Post("ada", ModernCall("s__rated", `{}`))
			}
		})
	}
	Eventually(t, "the load is under way", func() bool { return len(s.Calls()) > 40 })
	Must(t, doomed.Host.Process.Kill())
	clients.Wait()

	started, reached := p.Records(audit.Start), 0
	for n := range writes {
		ran := len(s.Heard(fmt.Sprintf(`"arguments":{"n":%d,`, n)))
		recorded := slices.ContainsFunc(started, func(r audit.Record) bool { return strings.HasPrefix(string(r.Args), fmt.Sprintf(`{"n":%d,`, n)) })
		reached += ran
		if ran > 1 || ran == 1 && !recorded {
			t.Errorf("write %d ran %d times; recorded: %v", n, ran, recorded)
		}
	}
	rated := len(s.Heard(`"name":"rated"`))
	if reached < writes-8 || rated > rate || rated < rate-16 || len(started) < len(s.Calls()) {
		t.Errorf("%d writes and %d rated calls reached the server, with %d start records", reached, rated, len(started))
	}
}

func TestReplicasShareApprovalsAndSwitchesAndOutliveTheDatabase(t *testing.T) {
	p := New(t)
	s := p.Server("s", "plain", "rated", "wipe").Allow("plain").Allow("rated", Map{"rate": "100/m"}).Allow("wipe", Map{"risk": "destructive"})
	db := startPostgres(p)
	proxy := roundRobin(p, p.Serve("state: "+db.URL), p.Serve("state: "+db.URL))
	onBoth := func(user, name, want string) bool {
		first, second := proxy.Post(user, ModernCall(name, `{}`)), proxy.Post(user, ModernCall(name, `{}`))
		return strings.Contains(first.Body, want) && strings.Contains(second.Body, want)
	}
	Equal(t, "held", onBoth("bob", "s__wipe", "approval_required"), true)
	Contains(t, p.AtTerminal("mcpgate approve "+p.Records(audit.End)[0].ID, "y\n").Stdout, "Approved")
	Equal(t, "passed twice", onBoth("bob", "s__wipe", "untrusted-"), false)
	s.Got(1)
	p.Env = []string{"MCPGATE_USER_ID=eve"}
	p.Run(0, "servers", "disable", "s")
	Eventually(t, "the switch holds", func() bool { return onBoth("eve", "s__plain", "not_available") })

	Must(t, db.Stop())
	Equal(t, "a call that needs state is refused", onBoth("bob", "s__rated", "host_denied: state_unavailable"), true)
	Equal(t, "another goes on", onBoth("bob", "s__plain", "untrusted-"), true)
	Equal(t, "the switch still holds", onBoth("eve", "s__plain", "not_available"), true)
	Equal(t, "rated calls", s.Heard(`"name":"rated"`), nil)
	Must(t, db.Start())
	Eventually(t, "both recover", func() bool { return onBoth("bob", "s__rated", "untrusted-") })
}
