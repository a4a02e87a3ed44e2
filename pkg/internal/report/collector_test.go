package report

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
)

func reporterFor(tb testing.TB, collect http.HandlerFunc) *Reporter {
	server := httptest.NewServer(collect)
	tb.Cleanup(server.Close)
	settings := &config.Settings{Audit: config.Audit{Dir: tb.TempDir()}, Report: config.Report{URL: server.URL}}
	reporter, err := New(Options{Settings: settings, Host: "laptop/1"})
	if err != nil {
		tb.Fatal(err)
	}
	return reporter
}

func TestACollectorMayAskForAWaitInSecondsOrByADate(t *testing.T) {
	t.Parallel()
	for _, wait := range []string{"90", "Sat, 01 Jan 2000 00:01:30 GMT"} {
		reporter := reporterFor(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Sat, 01 Jan 2000 00:00:00 GMT")
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		failure, _ := errors.AsType[httpError](reporter.collector.sendEvents(t.Context(), nil))
		if failure.retryAfter != 90*time.Second {
			t.Errorf("%s gives a wait of %v", wait, failure.retryAfter)
		}
	}
}

// Each round sends the records of 1,000 calls to a collector that reads nothing of them.
func BenchmarkSendLogs(b *testing.B) {
	const calls = 1000
	const digest = "sha256:44a49e5d0740ba40e1a8cbe953b24c0010b9285872d05227a1db2fe0adbcad7f"
	const input = `{"phase":"call","kind":"tool","user":{"id":"ada","groups":["support"],"claims":{}},"server":{"name":"github",` +
		`"launch":["demo-server","github"],"url":"","cwd":"","env":[],"env_values":{},"version":"1.0.0","root":false,"host_files":false,` +
		`"sandbox":"shield"},"name":"get_issue","pin":"` + digest + `","uri":"","approved":false,"time":"2000-01-01T00:00:00Z",` +
		`"history":{"labels":[]},"risk":"read","labels":["untrusted"],"client":"test","found":{}}`
	var received atomic.Int64
	reporter := reporterFor(b, func(_ http.ResponseWriter, request *http.Request) {
		size, _ := io.Copy(io.Discard, request.Body)
		received.Add(size)
	})
	log := audit.New(audit.Options{Dir: reporter.opts.Settings.Audit.Dir, Host: "laptop/1", FileBytes: 100 << 20})
	defer log.Close()
	for i := range calls {
		start := audit.Record{
			ID: audit.NewID(), Phase: audit.Start, Method: "tools/call", User: "ada", Server: "github", Name: "get_issue",
			Decision: audit.Verdict(true), Reason: "allowed", Revision: "support-1", PolicyDigest: digest,
			Input: []byte(input), Args: fmt.Appendf(nil, `{"number":%d,"repo":"acme/web"}`, i),
		}
		end := start
		end.Phase = audit.End
		if err := errors.Join(log.Write(start), log.Write(end)); err != nil {
			b.Fatal(err)
		}
	}

	b.ReportAllocs()
	for b.Loop() {
		if err := errors.Join(reporter.SendLogs(b.Context()), os.Remove(reporter.ledger.path(positionsFile))); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(received.Load())/float64(b.N*calls), "sent-B/call")
}
