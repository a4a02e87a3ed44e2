package test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

// A firstRelease is a copy of the project that the first release wrote. Its README says what it holds.
type firstRelease struct {
	*Project
	server *Server
	made   struct {
		Time      time.Time `json:"time"`
		Source    string    `json:"source"`
		Wiki      string    `json:"wiki"`
		Tools     []string  `json:"tools"`
		Prompts   []string  `json:"prompts"`
		Resources []string  `json:"resources"`
	}
}

func openFirstRelease(t *testing.T) *firstRelease {
	t.Helper()
	t.Parallel()
	p := &firstRelease{Project: Empty(t)}
	Must(t, os.CopyFS(p.Dir, os.DirFS("testdata/first-release/project")))
	Must(t, json.Unmarshal([]byte(p.Read("made.json")), &p.made))

	// The mock belongs to another project, so that saving it changes none of the stored files.
	p.server = New(t).Server("s")
	p.server.Tools, p.server.Prompts, p.server.Resources = p.made.Tools, p.made.Prompts, p.made.Resources
	p.server.Modern = true
	p.server.SaveScript()
	p.Env = []string{"MOCK_SCRIPT=" + p.server.ScriptFile()}
	return p
}

func (p *firstRelease) database() *sql.DB {
	db, err := sql.Open("sqlite", p.Path("state.db"))
	Must(p.T, err)
	p.T.Cleanup(func() { _ = db.Close() })
	return db
}

// renewState moves each expiry on, as if the database had been written just now.
func (p *firstRelease) renewState() {
	db := p.database()
	for _, table := range []string{"write_keys", "rate_hits", "approvals", "tickets", "labels"} {
		_, err := db.Exec("UPDATE "+table+" SET expires = expires + $1", time.Since(p.made.Time).Milliseconds())
		Must(p.T, err)
	}
	Must(p.T, db.Close())
}

func (p *firstRelease) queryText(query string) (text string) {
	Must(p.T, p.database().QueryRow(query).Scan(&text))
	return text
}

func TestTheFirstReleasesSourceFolderStillWorks(t *testing.T) {
	p := openFirstRelease(t)
	p.Write("mcpgate.yaml", "user: {id: ada}\n")
	p.Run(0, "test")
	p.Run(0, "snapshot", "--check")
	Contains(t, p.Run(0, "diff").Stdout, "Nothing needs a review")

	c := p.Start()
	want := []string{"off__get", "s__get", "s__inbox", "s__post", "s__rated", "s__send", "s__wipe"}
	Equal(t, "tools", c.Tools(), want)
	c.Call("s__get", `{"title":"secret","body":"b"}`).Refused("host_denied: rule", "not that title")
	c.Call("s__refused", `{}`).Hidden()
	p.server.Got(0)
	c.Call("s__get", `{"title":"a","body":"b"}`).OK()
	c.Request("prompts/get", `"name":"s__triage","arguments":{"topic":"a"}`).OK()
	c.Request("resources/read", `"uri":"docs://pub/a"`).OK()
	c.Stop()

	p.Run(0, "allow", "s.refused", "--risk", "read")
	p.Run(0, "test", "--update")
	p.Run(0, "test", "--refresh-library")
	p.PassesStockOPA()
}

func TestTheFirstReleasesSignedBundleAndSerialStillHold(t *testing.T) {
	p := openFirstRelease(t)
	p.Run(0, "bundle", "verify", "older.tar.gz", "--key", "signing.pub", "--scope", "production")
	current := p.Read("bundle.tar.gz")

	// The older one comes first, so that only the stored serial can refuse it.
	p.Write("bundle.tar.gz", p.Read("older.tar.gz"))
	Contains(t, p.Run(2, "list").Stderr, "rollback refused", "has served 2")
	p.server.Untouched()

	p.Write("bundle.tar.gz", current)
	p.Run(0, "call", "s.get", "--args", `{"title":"a","body":"b"}`)
}

func TestTheFirstReleasesAuditLogStillOpens(t *testing.T) {
	p := openFirstRelease(t)
	Contains(t, p.Run(0, "audit", "verify").Stdout, "OK: 23 records in 3 files")

	var verdicts []string
	ids := map[string]string{}
	for line := range strings.Lines(p.Run(0, "audit", "show", "--format", "json").Stdout) {
		var record struct{ ID, Name, Reason, Outcome string }
		Must(t, json.Unmarshal([]byte(line), &record, json.MatchCaseInsensitiveNames(true)))
		verdicts = append(verdicts, record.Name+" "+record.Reason+" "+record.Outcome)
		ids[record.Reason] = record.ID
	}
	want := []string{
		"get allowed ok", "get rule denied", "refused not_in_table denied", "post allowed ok", "inbox allowed ok",
		"rated allowed input_required", "docs://pub/a allowed ok", "wipe approval_required denied", "wipe approval_required denied",
	}
	Equal(t, "calls", verdicts, want)
	Contains(t, p.Run(1, "explain", ids["rule"]).Stdout, "revision r2", "not that title", "rules/rules.rego:6")

	Contains(t, p.Run(0, "audit", "replay", "--policy", "policy", "--fail-on-change").Stdout, "9 unchanged")
	p.Run(0, "deny", "s.get", "--policy", "policy")
	Must(t, os.RemoveAll(p.Path("policy/mcpgate")))
	replayed := p.Run(0, "audit", "replay", "--policy", "policy")
	Contains(t, replayed.Stdout, "8 unchanged, 1 now denied, 0 now allowed, 0 undetermined")
	Lacks(t, replayed.Stderr, "warning")

	p.Run(0, "call", "s.get", "--args", `{"title":"a","body":"b"}`)
	Contains(t, p.Run(0, "audit", "verify").Stdout, "in 4 files")

	p.Write("audit.key", "an example, and so no secret of anyone's")
	p.Env = append(p.Env, "MCPGATE_AUDIT_DIR=keyed-audit", "MCPGATE_AUDIT_KEY_FILE=audit.key")
	Contains(t, p.Run(0, "audit", "verify").Stdout, "OK: 5 records")
}

func TestTheFirstReleasesStateStillHolds(t *testing.T) {
	p := openFirstRelease(t)
	p.renewState()
	const sealAndTicket = "SELECT secrets.secret || tickets.id FROM secrets, tickets WHERE secrets.name = 'seal'"
	before := p.queryText(sealAndTicket)
	Must(t, os.RemoveAll(p.Path("cache"))) // which has a copy of the switches

	if waiting := p.Run(0, "approve", "--json").Stdout; !strings.Contains(waiting, `"waiting"`) || strings.Contains(waiting, `"approved"`) {
		t.Errorf("want only the call that was not answered, got %s", waiting)
	}
	c := p.Start()
	c.Call("s__post", `{"title":"first try","body":"b","write_key":"k1"}`).OK(`"mcpgate/replayed":true`, "first try", "<untrusted-")
	c.Call("s__post", `{"title":"other","body":"b","write_key":"k1"}`).Refused("host_denied: write_key", "other arguments")
	c.Call("s__rated", `{}`).Refused("host_denied: rate_limited")
	c.Call("s__send", `{"title":"a","body":"b"}`).Refused("host_denied: approval_required", "private data")
	c.Call("off__get", `{"title":"a","body":"b"}`).Hidden()
	c.Call("s__wipe", `{"title":"waiting","body":"b"}`).Refused("host_denied: approval_required")
	p.server.Got(0)
	c.Call("s__wipe", `{"title":"approved","body":"b"}`).OK()
	c.Call("s__wipe", `{"title":"approved","body":"b"}`).Refused("host_denied: approval_required")
	p.server.Got(1)
	c.Stop()

	if after := p.queryText(sealAndTicket); after != before {
		t.Errorf("the seal and the ticket were %s, and are now %s", before, after)
	}
}

func TestTheFirstReleasesCacheStillServesAnOfflineStart(t *testing.T) {
	p := openFirstRelease(t)
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	source := down.URL + "/bundle.tar.gz"

	// The file is named after its source, whose port is another in each run.
	cached := func(source string) string {
		sum := sha256.Sum256([]byte(source))
		return p.Path(fmt.Sprintf("cache/bundle-%x.tar.gz", sum[:8]))
	}
	Must(t, os.Rename(cached(p.made.Source), cached(source)))
	p.Env = append(p.Env, "MCPGATE_POLICY_SOURCE="+source)
	p.Run(0, "call", "s.get", "--args", `{"title":"a","body":"b"}`)

	p.Env = p.Env[:1]
	p.Write("mcpgate.yaml", "user: {id: ada}\ncache: cache\nstate: state.db\n")
	p.Write("state.db", strings.Repeat("not a database", 100))
	Contains(t, p.Run(1, "call", "off.get", "--args", `{"title":"a","body":"b"}`).Stdout, "not_available")
	p.server.Got(1)
}

func TestTheFirstReleasesLoginStillRefreshes(t *testing.T) {
	old := openFirstRelease(t)
	login := old.Read(filepath.Join("cache", "logins", "wiki.json"))
	var stored struct {
		TokenURL string `json:"token_url"`
		Token    struct {
			Refresh string `json:"refresh_token"`
		} `json:"token"`
	}
	Must(t, json.Unmarshal([]byte(login), &stored))

	// One listener is both the server and its token endpoint. It takes only a token that the stored one was exchanged for.
	p := New(t)
	wiki := p.ServerOn(LegacyHTTP, "wiki", "get")
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.URL.Path == "/token" && request.FormValue("refresh_token") == stored.Token.Refresh:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"the-refreshed-token","token_type":"Bearer","expires_in":3600}`)
		case request.Header.Get("Authorization") == "Bearer the-refreshed-token":
			wiki.Remote.ServeHTTP(w, request)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(front.Close)
	address := front.URL + "/mcp"
	wiki.Entry["url"], wiki.Table["url"] = address, address
	wiki.Allow("get")

	// A login is bound to its server's URL, whose port is another in each run.
	binding := func(address string) string {
		return fmt.Sprintf("%x", sha256.Sum256([]byte(JSON([]string{address, ""}))))
	}
	moved := strings.NewReplacer(binding(old.made.Wiki), binding(address), old.made.Wiki, address, stored.TokenURL, front.URL+"/token")
	p.Write(".mcpgate/cache/logins/wiki.json", moved.Replace(login))
	p.Start().Order("wiki__get", mock.Orders{}).OK()
}
