package test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// A fleet is a project whose host polls a bundle server, and trusts the keys old and new.
type fleet struct {
	*Project
	s *Server

	mu          sync.Mutex
	served      []byte // nil while the bundle server is down
	notModified int
	lastAuth    string
}

func newFleet(t *testing.T, settings string) *fleet {
	t.Helper()
	f := &fleet{Project: project(t)}
	f.s = f.Server("s", "a", "b").Allow("a")
	for _, name := range []string{"old", "new", "third"} {
		f.Run(0, "bundle", "keygen", name, "--alg", "ES256")
	}
	web := httptest.NewServer(f)
	t.Cleanup(web.Close)
	f.Settings("policy:\n  source: " + web.URL + "/bundle.tar.gz?sig=private-query\n  keys: [old.pub, new.pub]\n  poll: 50ms\n" + settings)
	return f
}

func (f *fleet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(f.served))
	f.lastAuth = r.Header.Get("Authorization")
	switch {
	case f.served == nil:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Header.Get("If-None-Match") == etag:
		f.notModified++
		w.WriteHeader(http.StatusNotModified)
	default:
		w.Header().Set("ETag", etag)
		_, _ = w.Write(f.served)
	}
}

// serve takes nil for a bundle server that is down.
func (f *fleet) serve(files Files) {
	if files == nil {
		f.serveArchive(nil)
		return
	}
	f.serveArchive(files.Archive())
}

func (f *fleet) serveArchive(archive []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.served = archive
	f.notModified = 0
}

func (f *fleet) signed(serial int64) Files {
	return f.Sign("policy", Release{Key: "old", Serial: serial})
}

func awaitRecord(p *Project, parts ...string) {
	p.T.Helper()
	Eventually(p.T, "a record has "+strings.Join(parts, " and "), func() bool {
		return slices.ContainsFunc(slices.Collect(strings.Lines(p.AuditText())), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

func awaitStatus(p *Project, code int, part string) {
	p.T.Helper()
	Eventually(p.T, "the status has "+part, func() bool {
		out := p.Exec("mcpgate", "status")
		return out.Code == code && strings.Contains(out.Stdout, part) && strings.Contains(out.Stdout, "process id")
	})
}

func TestOnlyWhatATrustedKeySignedLoads(t *testing.T) {
	f := newFleet(t, "")
	f.serve(f.signed(1))
	c := f.Start()
	Equal(t, "tools", c.Tools(), []string{"s__a"})

	f.s.Allow("b")
	f.Rules(`deny contains "never" if input.name == "never"`)
	spoiled := func(spoil func(Files)) Files {
		files := f.signed(2)
		spoil(files)
		return files
	}
	for why, files := range map[string]Files{
		"is not signed":           spoiled(func(b Files) { delete(b, ".signatures.json") }),
		"altered after signing":   spoiled(func(b Files) { b["rules/rules.rego"] = []byte("package rules") }),
		"added after signing":     spoiled(func(b Files) { b["notes.txt"] = nil }),
		"removed after signing":   spoiled(func(b Files) { delete(b, "rules/rules.rego") }),
		"exactly one signature":   spoiled(func(b Files) { b[".signatures.json"] = []byte(`{"signatures": []}`) }),
		"not by any key":          f.Sign("policy", Release{Key: "third", Serial: 2}),
		`for the scope \"staging`: f.Sign("policy", Release{Key: "old", Serial: 2, Scope: "staging"}),
		"has expired":             f.Sign("policy", Release{Key: "old", Serial: 2, Expires: time.Now().Add(-time.Hour)}),
	} {
		f.serve(files)
		awaitRecord(f.Project, "policy_rejected", why)
		Contains(t, c.Call("s__b", `{}`).Hidden().Text(), "revision r1")
	}
	f.s.Got(0)

	f.serve(f.Sign("policy", Release{Key: "new", Serial: 2}))
	c.Await("notifications/tools/list_changed", 1)
	Equal(t, "tools", c.Tools(), []string{"s__a", "s__b"})
	awaitStatus(f.Project, 0, "new.pub")
	Lacks(t, c.Log()+f.AuditText()+f.Run(0, "status", "--json").Stdout, "private-query")
}

func TestAnOlderBundleIsRefusedAlsoAfterARestart(t *testing.T) {
	f := newFleet(t, "")
	lastMonth := f.signed(1)
	f.s.Table["tools"] = Map{}
	f.s.Save()
	f.serve(f.signed(2))
	c := f.Start()
	c.Tools()
	f.serve(lastMonth)
	awaitRecord(f.Project, "rollback refused: revision r1 has serial 1")
	c.Call("s__a", `{}`).Hidden()
	c.Stop()

	Contains(t, f.Run(1, "call", "s.a").String(), "revision r2", "rollback refused")
	Must(t, os.RemoveAll(f.Path(".mcpgate/cache")))
	Contains(t, f.Run(1, "call", "s.a").String(), "no_policy")

	f.s.Allow("a")
	Equal(t, "opa's exit code", f.Exec(Need(t, "opa"), "build", "-b", "policy", "--signing-key", "old.key", "--signing-alg", "ES256").Code, 0)
	f.serveArchive([]byte(f.Read("bundle.tar.gz")))
	Contains(t, f.Run(1, "call", "s.a").String(), "has no serial")
	f.s.Got(0)

	f.serve(f.signed(3))
	f.Run(0, "call", "s.a")
}

func TestAFailureStaysInTheStatusThrough304s(t *testing.T) {
	f := newFleet(t, "")
	f.serve(f.signed(1))
	c := f.Start()
	c.Tools()
	awaitStatus(f.Project, 0, "up")
	f.serve(Files{"broken.rego": []byte("package")})
	Eventually(t, "the host has had some 304s", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.notModified >= 3
	})
	awaitStatus(f.Project, 1, "not signed")
	Contains(t, f.Run(1, "status").Stdout, "r1", "sha256:", "old.pub", "last attempt")
	Contains(t, f.Run(1, "status", "--json").Stdout, `"rejected": 1`)
	Equal(t, "rejections recorded", len(f.Events("policy_rejected")), 1)
	c.Call("s__a", `{}`).OK()

	Must(t, c.Host.Process.Kill())
	c.Stop()
	Contains(t, f.Run(1, "status").Stdout, "No host is running")
}

func TestTheCacheServesAnOfflineStartUnlessAltered(t *testing.T) {
	f := newFleet(t, "")
	f.serve(f.signed(1))
	f.Run(0, "call", "s.a")
	f.serve(nil)
	f.Run(0, "call", "s.a")
	Contains(t, f.Run(1, "status").Stdout, "from the cache", "HTTP 503")

	cached, _ := filepath.Glob(f.Path(".mcpgate/cache/*.tar.gz"))
	altered := f.signed(1)
	altered["servers/s/data.json"] = []byte(JSON(f.s.Allow("b").Table))
	Must(t, os.WriteFile(cached[0], altered.Archive(), 0o600))
	c := f.Start()
	Equal(t, "tools", c.Tools(), nil)
	c.Call("s__a", `{}`).Refused("host_denied: no_policy")
	f.s.Got(2)

	f.serve(f.signed(2))
	c.Await("notifications/tools/list_changed", 1)
	c.Call("s__b", `{}`).OK()
}

func TestAnExpiredBundleDeniesAllUntilItIsReplaced(t *testing.T) {
	f := newFleet(t, "")
	c := f.Start()
	f.serve(f.Sign("policy", Release{Key: "old", Serial: 1, Expires: time.Now().Add(6 * time.Second)}))
	awaitRecord(f.Project, "policy_rejected", "has expired")
	c.Call("s__a", `{}`).Refused("host_denied: no_policy")
	Equal(t, "tools", c.Tools(), nil)
	Eventually(t, "no server runs", func() bool { return !slices.ContainsFunc(f.s.Processes(), Alive) })
	f.s.Got(0)
	f.serve(f.signed(2))
	Eventually(t, "the tool is back", func() bool { return len(c.Tools()) == 1 })
}

func TestEveryRecordsRevisionMatchesItsVerdictWhilePolicyFlips(t *testing.T) {
	f := newFleet(t, "")
	f.serve(f.signed(0))
	c := f.Start()
	var load sync.WaitGroup
	flipped := make(chan struct{})
	for range 4 {
		load.Go(func() {
			for {
				select {
				case <-flipped:
					return
				case <-time.After(2 * time.Millisecond):
					c.Order("s__a", mock.Orders{Sleep: 5})
				}
			}
		})
	}
	for serial := int64(1); serial <= 8; serial++ {
		f.Rules(fmt.Sprintf(`deny contains "odd" if %d %% 2 == 1`, serial))
		f.serve(f.signed(serial))
		awaitRecord(f.Project, `"phase":"end"`, fmt.Sprintf(`"revision":"r%d"`, serial))
	}
	close(flipped)
	load.Wait()
	allowed := 0
	for _, record := range f.Records(audit.End) {
		even := (record.Revision[1]-'0')%2 == 0
		Equal(t, record.Revision, record.Outcome == audit.OK, even)
		if even {
			allowed++
		}
	}
	f.s.Got(allowed)
	Equal(t, "starts of the server", len(f.s.Processes()), 1)

	last := f.LastEnd()
	Contains(t, f.Exec("mcpgate", "explain", last.ID).Stdout, "under revision "+last.Revision, "servers/s/data")
}

func TestAReloadStopsAndStartsServersButLetsCallsFinish(t *testing.T) {
	p := project(t)
	p.Settings("policy: {poll: 50ms}")
	leaving, coming := p.Server("leaving", "work").Allow("work"), p.Server("coming", "work").Allow("work")
	table := coming.Table
	coming.Table = nil
	coming.Save()
	c := p.StartAs(ClientOptions{Modern: true})
	gate := filepath.Join(p.Scratch, "go-on")
	inFlight := c.SendCall("leaving__work", JSON(mock.Orders{Until: gate}))
	Eventually(t, "the call arrives", func() bool { return len(leaving.Calls()) == 1 })

	leaving.Table, coming.Table = nil, table
	leaving.Save()
	coming.Save()
	p.Write("policy/.manifest", `{"revision": "r2"}`)
	awaitRecord(p, "policy_activated", `"r2"`)
	Eventually(t, "the new server is started unasked", func() bool { return len(coming.Processes()) == 1 })
	c.Await("notifications/tools/list_changed", 1)
	c.Call("leaving__work", `{}`).Hidden()

	Must(t, os.WriteFile(gate, nil, 0o644))
	c.Reply(inFlight).OK()
	Equal(t, "the revision of the call in flight", p.LastEnd().Revision, "r1")
	Eventually(t, "the old server is gone", func() bool { return !Alive(leaving.Processes()[0]) })

	p.Rules("deny contains")
	awaitStatus(p, 1, "rules.rego")
	c.Call("coming__work", `{}`).OK()
}

func TestOPAsCredentialsAreSent(t *testing.T) {
	f := newFleet(t, "  service: service.yaml\n")
	f.serve(f.signed(1))
	f.Write("service.yaml", "credentials: {bearer: {tokn: x}}")
	Contains(t, f.Run(2, "list").Stderr, "service.yaml", "tokn")
	f.Write("service.yaml", `credentials: {bearer: {token: "${BUNDLE_TOKEN}"}}`)
	f.Write(".env", "BUNDLE_TOKEN=example-token")
	f.Run(0, "bundle", "verify")
	f.mu.Lock()
	defer f.mu.Unlock()
	Equal(t, "authorization", f.lastAuth, "Bearer example-token")
}

func TestUnsafeSettingsAreErrors(t *testing.T) {
	f := newFleet(t, "")
	f.Write("secret.txt", "a shared secret")
	for settings, want := range map[string]string{
		"{source: 'http://127.0.0.1:1/b.tar.gz'}": "needs policy.keys",
		"{keys: [old.pub]}":                       "not signed",
		"{keys: [old.key]}":                       "only the public key",
		"{keys: [secret.txt]}":                    "not a key in PEM form",
		"{keys: [missing.pub]}":                   "missing.pub",
		"{scope: production}":                     "needs policy.keys",
	} {
		f.Settings("policy: " + settings)
		Contains(t, f.Run(2, "list").Stderr, want)
	}
	f.s.Untouched()
}

func TestBundlesGoBothWaysWithStockOPA(t *testing.T) {
	t.Parallel()
	for _, algorithm := range []string{"RS256", "ES256"} {
		t.Run(algorithm, func(t *testing.T) {
			t.Parallel()
			p, opa := SupportBot(t), Need(t, "opa")
			p.Run(0, "bundle", "keygen", "--alg", algorithm)
			p.Run(2, "bundle", "keygen")
			p.Run(0, "bundle", "build", "--key", "signing.key", "--scope", "production", "-o", "ours.tar.gz")
			verify := []string{"build", "-b", "ours.tar.gz", "--verification-key", "signing.pub", "--signing-alg", algorithm, "--scope"}
			out := p.Exec(opa, append(verify, "production")...)
			Equal(t, out.String(), out.Code, 0)
			Contains(t, p.Exec(opa, append(verify, "staging")...).String(), "scope mismatch")

			p.Env = []string{"MCPGATE_POLICY_SOURCE=bundle.tar.gz", "MCPGATE_POLICY_KEYS=signing.pub"}
			p.Write("policy/.manifest", `{"revision": "stock"}`)
			p.Run(0, "test", "--refresh-library")
			for range []string{"with a manifest", "without"} {
				out := p.Exec(opa, "build", "-b", "policy", "--signing-key", "signing.key", "--signing-alg", algorithm)
				Equal(t, out.String(), out.Code, 0)
				Contains(t, strings.Join(listed(p), " "), "github.get_issue")
				Must(t, os.RemoveAll(p.Path("policy/.manifest")))
			}
		})
	}
}

func TestBuildStampsWhatItTested(t *testing.T) {
	t.Parallel()
	p := SupportBot(t)
	p.Run(0, "bundle", "keygen", "--alg", "ES256")
	p.Write("policy/notes.env", "not for the fleet")
	runGit(p, "init")
	runGit(p, "add", "policy")
	runGit(p, "commit", "-m", "Add the policy")
	build := func(args ...string) wire.Object {
		return wire.AsObject([]byte(p.Run(0, append([]string{"bundle", "build", "--key", "signing.key", "--json"}, args...)...).Stdout))
	}
	first, second := build(), build("--expires", "30d")
	Equal(t, "revision", first.String("revision"), runGit(p, "rev-parse", "HEAD")[:12])
	Equal(t, "the serial grows", string(second["serial"]) > string(first["serial"]), true)
	listed(p)
	for _, built := range []wire.Object{first, second} {
		Equal(t, "digest", built.String("policy_digest"), p.Events("policy_activated")[0].PolicyDigest)
	}
	Contains(t, p.Run(0, "bundle", "verify", "bundle.tar.gz", "--key", "signing.pub").Stdout, "expires", "signing.pub")
	p.Run(1, "bundle", "verify", "bundle.tar.gz", "--key", "signing.pub", "--scope", "production")
	packed := p.Exec("tar", "tzf", "bundle.tar.gz").Stdout
	Contains(t, packed, "mcpgate/decision.rego")
	Lacks(t, packed, "notes.env")

	p.Write("policy/rules/more.rego", "package rules\n")
	Equal(t, "revision", build().String("revision"), first.String("revision")+"-dirty")
	p.Replace("policy/golden/data.yaml", "    - files.read_file\n", "")
	Contains(t, p.Run(1, "bundle", "build", "--key", "signing.key", "-o", "red.tar.gz").Stderr, "files.read_file")
	Lacks(t, p.Exec("ls").Stdout, "red.tar.gz")
}
