//go:build e2e

package e2e

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/postgres"
)

// startPgBouncer returns the URL of a pooler in transaction mode, whose clients share one connection to the database.
func startPgBouncer(p *Project, db *postgres.Server) string {
	database, err := url.Parse(db.URL)
	Must(p.T, err)
	address := FreeAddress(p.T)
	_, port, _ := net.SplitHostPort(address)
	p.Write("pgbouncer.ini", fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%s user=gate
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
`, database.Port(), port))
	pooler := exec.Command(Need(p.T, "/usr/sbin/pgbouncer"), p.Path("pgbouncer.ini"))
	if os.Geteuid() == 0 {
		pooler.Args = append(pooler.Args, "--user", "nobody")
	}
	Must(p.T, pooler.Start())
	p.T.Cleanup(func() {
		_ = pooler.Process.Kill()
		_ = pooler.Wait()
	})
	location := "postgres://gate@" + address + "/postgres"
	client, err := sql.Open("pgx", location)
	Must(p.T, err)
	defer client.Close()
	Eventually(p.T, "PgBouncer listens", func() bool { return client.Ping() == nil })
	return location
}

func TestReplicasWorkThroughPgBouncer(t *testing.T) {
	p := New(t)
	s := p.Server("s", "post").Allow("post", Map{"risk": "write", "rate": "100/h", "labels": []string{"private"}})
	settings := "state: " + startPgBouncer(p, startPostgres(p))
	proxy := roundRobin(p, p.Serve(settings), p.Serve(settings))
	var clients sync.WaitGroup
	for try := range 20 {
		clients.Go(func() {
			answer := proxy.Post("ada", ModernCall("s__post", `{}`, fmt.Sprintf(`"mcpgate/write_key":"%d"`, try/2)))
			if !strings.Contains(answer.Body, "untrusted-") {
				t.Errorf("try %d: %s", try, answer.Body)
			}
		})
	}
	clients.Wait()
	s.Got(10)
}
