package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
)

// A rig is an audit folder, and a collector that encodes what it gets again, as real ones do.
type rig struct {
	t        *testing.T
	settings *config.Settings
	log      *audit.Log

	mu      sync.Mutex
	answer  func(body []byte) int // the status for a batch; nil takes all
	events  []format.Event
	largest int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.settings = &config.Settings{Audit: config.Audit{Dir: t.TempDir()}, Report: config.Report{URL: server.URL + "/opa/", Interval: time.Hour}}
	r.log = audit.New(audit.Options{Dir: r.settings.Audit.Dir, Host: "laptop/1", FileBytes: 200 << 10})
	return r
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.URL.Path != "/opa/logs" {
		return // a login page, which says 200
	}
	unpacked, err := gzip.NewReader(request.Body)
	r.must(err)
	body, err := io.ReadAll(unpacked)
	r.must(err)
	if r.answer != nil {
		if code := r.answer(body); code != http.StatusOK {
			w.Header().Set("Location", "/login")
			w.WriteHeader(code)
			return
		}
	}
	var loose []map[string]any
	r.must(json.Unmarshal(body, &loose))
	again, err := json.Marshal(loose)
	r.must(err)
	var events []format.Event
	r.must(json.Unmarshal(again, &events))
	r.events = append(r.events, events...)
	r.largest = max(r.largest, len(body))
}

func (r *rig) must(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Error(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		r.t.Errorf("%s (-want +got):\n%.2000s", what, difference)
	}
}

func (r *rig) write(count int, detail string) {
	for range count {
		r.must(r.log.Write(audit.Record{ID: audit.NewID(), Phase: audit.Event, Event: "test", Detail: detail}))
	}
}

// reporter returns that of a new host.
func (r *rig) reporter() *Reporter {
	reporter, err := New(Options{Settings: r.settings, Host: "laptop/1", Record: r.log.Write, Snapshot: func() *Snapshot { return nil }})
	r.must(err)
	return reporter
}

func (r *rig) send() error { return r.reporter().SendLogs(r.t.Context()) }

func (r *rig) files() []string {
	files, err := filepath.Glob(filepath.Join(r.settings.Audit.Dir, "*.*"))
	r.must(err)
	return files
}

// written returns the folder's whole lines.
func (r *rig) written() (lines []string) {
	for _, file := range r.files() {
		text, err := os.ReadFile(file)
		r.must(err)
		parts := strings.Split(string(text), "\n")
		lines = append(lines, parts[:len(parts)-1]...)
	}
	return lines
}

func (r *rig) received() (lines []string) {
	for _, event := range r.events {
		if original := event.Custom.Original; original != nil {
			lines = append(lines, string(original.Bytes()))
		}
	}
	return lines
}

func TestALongBacklogArrivesExactlyAndInBatches(t *testing.T) {
	r := newRig(t)
	r.write(1500, strings.Repeat("<é\u2028\"\\\x00😀", 50))
	for _, odd := range []string{`{"n":12345678901234567890123,"f":1.0,"e":"\u0041\ud800"}`, "{\"s\":\"\xff\"}"} {
		r.must(r.log.Write(audit.Record{ID: "odd", Phase: audit.Start, Input: []byte(`{}`), Args: []byte(odd)}))
	}
	r.must(r.log.Close())
	r.must(r.send())
	r.equal("lines", r.received(), r.written())
	r.equal("the last is the closing", r.events[len(r.events)-1].Custom.Original.Closing, true)
	r.equal("batches are bounded", r.largest < 2*batchBytes, true)
	r.equal("the backlog", r.reporter().Backlog().UnsentBytes, int64(0))
}

func TestHostsThatShareAFolderSendEachRecordOnce(t *testing.T) {
	r := newRig(t)
	var hosts sync.WaitGroup
	for range 8 {
		hosts.Go(func() {
			r.write(20, "")
			r.must(r.send())
		})
	}
	hosts.Wait()
	r.equal("lines", r.received(), r.written())
}

func TestNothingIsLostToACollectorThatFailsAtRandom(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	codes := []int{200, 200, 200, 302, 401, 404, 429, 500, 503}
	r.answer = func([]byte) int { return codes[random.IntN(len(codes))] }
	for range 40 {
		r.write(random.IntN(5), "")
		_ = r.send()
	}
	r.answer = nil
	r.must(r.send())
	r.equal("lines", r.received(), r.written())
}

func TestARecordThatIsRefusedHoldsUpNoOther(t *testing.T) {
	for _, code := range []int{400, 403, 413, 422} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			r := newRig(t)
			r.answer = func(body []byte) int {
				if len(body) > 8000 {
					return code
				}
				return http.StatusOK
			}
			r.write(30, "")
			r.write(1, strings.Repeat("x", 9000))
			r.write(30, "")
			r.must(r.send())
			r.must(r.send())
			written := r.written()
			r.equal("lines", r.received(), slices.Delete(slices.Clone(written), 30, 31))
			r.equal("the notice", fmt.Sprint(r.events[30].Path, " ", r.events[30].RequestID), "mcpgate/refused 31")
			r.equal("the event", strings.Contains(written[61], `"report_refused"`) && strings.Contains(written[61], "record 31 of"), true)
		})
	}
}

func TestACollectorThatRefusesEverythingCostsNoRecord(t *testing.T) {
	r := newRig(t)
	r.answer = func([]byte) int { return http.StatusBadRequest }
	r.write(10, "")
	r.equal("the error", fmt.Sprint(r.send()), "HTTP 400 Bad Request")
	r.equal("the last error", r.reporter().Backlog().Logs.LastError, "HTTP 400 Bad Request")
	r.answer = nil
	r.must(r.send())
	r.equal("records", len(r.received()), 10)
	r.equal("the last error", r.reporter().Backlog().Logs.LastError, "")
}

func TestPartOfALineWaitsUntilItIsWholeOrOld(t *testing.T) {
	r := newRig(t)
	r.write(3, "")
	file := r.files()[0]
	whole, err := os.ReadFile(file)
	r.must(err)
	r.must(os.WriteFile(file, whole[:len(whole)-20], 0o600))
	r.must(r.send())
	r.equal("whole lines", len(r.received()), 2)

	r.must(os.WriteFile(file, append(whole, `{"v":1,"se`...), 0o600))
	r.must(os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour)))
	r.must(r.send())
	r.equal("lines", r.received(), r.written())
	r.equal("the backlog", r.reporter().Backlog().UnsentBytes, int64(0))
}

func TestDamagedPositionsCostOnlyDuplicates(t *testing.T) {
	r := newRig(t)
	r.write(2, "")
	r.must(r.send())
	r.must(os.WriteFile(r.reporter().ledger.path(positionsFile), bytes.Repeat([]byte{0}, 9), 0o600))
	r.must(r.send())
	r.equal("lines", r.received(), slices.Repeat(r.written(), 2))
}

func TestClosingDoesNotWaitForACollectorThatHangs(t *testing.T) {
	r := newRig(t)
	r.write(1, "")
	r.mu.Lock() // no request gets an answer
	defer r.mu.Unlock()
	r.settings.Report.URL += "hangs"
	reporter := r.reporter()
	reporter.Start()
	reporter.Close()
	backlog := reporter.Backlog()
	r.equal("the record waits", backlog.UnsentBytes > 0, true)
	r.equal("the last error", backlog.Logs.LastError, "mcpgate ended before the collector had answered")
}
