//go:build unix

package test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcpgate/mcpgate/test/audit"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
	"github.com/mcpgate/mcpgate/test/wire"
)

// Each call of these tests has a number of its own in the argument n, which is logged.
var (
	numbered   = Map{"log_args": []string{"n"}}
	callNumber = regexp.MustCompile(`"n":(\d+)`)
)

// forwarded returns the start record of each call that reached a server, and fails if one has none or came twice.
func forwarded(p *Project, s *Server) (records []audit.Record) {
	p.T.Helper()
	started := map[string]audit.Record{}
	for _, record := range p.Records(audit.Start) {
		started[callNumber.FindString(string(record.Args))] = record
	}
	for _, call := range s.Calls() {
		number := callNumber.FindString(call)
		record, ok := started[number]
		delete(started, number)
		if !ok || !strings.Contains(call, `"name":"`+record.Name+`"`) {
			p.T.Fatalf("no start record of its own for %s", call)
		}
		records = append(records, record)
	}
	return records
}

// The model is all that a revision says: the tools that it allows, and the numbers that its rule denies.
// The baseline is the same for all.
type revisionModel struct {
	allowed map[string]bool
	divisor int
}

func (m revisionModel) allows(record audit.Record) bool {
	n, _ := strconv.Atoi(string(wire.AsObject(record.Args)["n"]))
	return m.allowed[record.Name] && n%m.divisor != 0 && n%baselineDivisor != 0
}

func TestFaultsAtRandomAgainstAModel(t *testing.T) {
	p, tools, random := project(t), []string{"a", "b", "c", "d"}, rand.New(rand.NewPCG(1, 1))
	s, models, admitted := p.Server("s", tools...), map[string]revisionModel{}, true
	confine(p, s)
	collector := NewCollector(t)
	publish := func() {
		revision, model := fmt.Sprint("r", len(models)), revisionModel{map[string]bool{}, 2 + random.IntN(5)}
		rows := Map{}
		admitted = len(models)%4 != 3
		for _, tool := range tools {
			model.allowed[tool] = admitted && random.IntN(4) > 0
			if model.allowed[tool] {
				rows[tool] = Map{"risk": "write", "pin": s.Pin([]string{mock.Tool(tool)}, tool), "schema": Map{}, "log_args": []string{"n"}}
			}
		}
		table := maps.Clone(s.Table)
		table["tools"], models[revision] = rows, model
		files := Files{
			".manifest": wire.JSON(Map{"revision": revision}), "servers/s/data.json": wire.JSON(table),
			"rules.rego": fmt.Appendf(nil, "package rules\ndeny contains 1 if input.args.n %% %d == 0", model.divisor),
		}
		if !admitted {
			delete(files, "servers/s/data.json") // which also ends the backoff that crashes have built up
		}
		p.Write("bundle.tar.gz", string(files.Archive()))
	}
	publish()
	p.Settings("policy: {source: bundle.tar.gz, poll: 10ms, " + withBaseline(p) + "}\ncatalog_refresh: 100ms\n" + reportingTo(collector.URL))
	c := p.Start()

	var callers sync.WaitGroup
	var number atomic.Int64
	var over atomic.Bool
	for seed := range uint64(6) {
		callers.Go(func() {
			for random := rand.New(rand.NewPCG(2, seed)); !over.Load(); time.Sleep(5 * time.Millisecond) {
				id := c.SendCall("s__"+tools[random.IntN(len(tools))], fmt.Sprintf(`{"n":%d,"sleep":%d}`, number.Add(1), random.IntN(20)))
				if random.IntN(8) == 0 {
					c.Write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`)
				} else {
					c.Reply(id)
				}
			}
		})
	}
	crashes := 0
	for step := range scale(16, 300) {
		reached := len(s.Calls())
		collector.Down.Store(step%5 == 2)
		switch random.IntN(4) {
		case 0:
			s.Tools[1] = strings.Replace(mock.Tool("b"), "Does", []string{"Does", "Now does"}[random.IntN(2)], 1)
			s.SaveScript()
		case 1:
			if admitted {
				Eventually(t, "the server is there to crash", func() bool { return signal(t, s, syscall.SIGKILL) })
				crashes++
			}
		default:
			publish()
			Eventually(t, "it is active", func() bool { return strings.Count(c.Log(), "the policy is active") == len(models) })
		}
		for wait := 0; wait < 25 && len(s.Calls()) < reached+10; wait++ {
			time.Sleep(20 * time.Millisecond)
		}
	}
	collector.Down.Store(false)
	over.Store(true)
	callers.Wait()
	Eventually(t, "the collector has caught up", func() bool { return collector.Lacks(p) == 0 })
	c.Stop()

	reached, ends := forwarded(p, s), p.Records(audit.End)
	for _, record := range reached {
		if !models[record.Revision].allows(record) || !strings.Contains(string(record.Input), s.Pin([]string{mock.Tool(record.Name)}, record.Name)) {
			t.Errorf("revision %s does not allow %+v", record.Revision, record)
		}
	}
	for _, record := range ends {
		if (record.Reason == "rule" || record.Reason == "not_in_table") && models[record.Revision].allows(record) {
			t.Errorf("revision %s allows %+v", record.Revision, record)
		}
	}
	t.Logf("%d calls under %d revisions; %d reached one of %d processes, of which %d crashed", len(ends), len(models), len(reached), len(s.Processes()), crashes)
	Equal(t, "a server crashed", crashes > 0, true)
	Equal(t, "end records", len(ends), int(number.Load()))
	Equal(t, "enough calls were forwarded, and refused", len(reached) > 20 && len(ends) > len(reached)+20, true)
	checkFeatures(t, reached)
	p.Run(0, "audit", "verify")
	p.Run(0, "audit", "verify", collector.Dir)
}

// signal goes to the server's latest process, if that is still there.
func signal(t *testing.T, s *Server, sent syscall.Signal) (arrived bool) {
	ids := s.Running()
	if len(ids) == 0 {
		return false
	}
	id, err := strconv.Atoi(ids[len(ids)-1])
	Must(t, err)
	return syscall.Kill(id, sent) == nil
}

func TestFaultKillingTheHostUnderLoad(t *testing.T) {
	p, random, number := project(t), rand.New(rand.NewPCG(3, 3)), 0
	s := p.Server("s", "get", "post")
	s.Grandchild = filepath.Join(p.Scratch, "grandchild") // the server itself would end with its input anyway
	s.Allow("get", numbered).Allow("post", numbered, Map{"risk": "write"})
	collector := NewCollector(t)
	p.Settings("policy: {" + withBaseline(p) + "}\n" + reportingTo(collector.URL))
	var grandchildren []string
	shielded := 0
	rounds := scale(5, 100)
	for round := range rounds {
		if round == rounds/2 { // the first half is behind the shield
			Eventually(t, "the server is gone", func() bool { return len(s.Running()) == 0 })
			shielded = len(s.Calls())
			confine(p, s)
		}
		c, before := p.Start(), len(s.Calls())
		c.Tools()
		grandchildren = append(grandchildren, s.AwaitGrandchild())
		for range 200 {
			number++
			c.SendCall([]string{"s__get", "s__post"}[number%2], fmt.Sprintf(`{"n":%d,"sleep":%d}`, number, random.IntN(300)))
		}
		killAt := before + 1 + random.IntN(50)
		Eventually(t, "calls arrive", func() bool { return len(s.Calls()) >= killAt })
		Must(t, c.Host.Process.Kill())
		c.Stop()
	}
	for _, process := range append(s.Processes(), grandchildren...) {
		Eventually(t, "the server is gone", func() bool { return !Alive(process) })
	}
	reached := forwarded(p, s)
	t.Logf("%d calls reached %d processes", len(reached), len(s.Processes()))
	checkFeatures(t, reached[shielded:])

	next := p.Start()
	Eventually(t, "the next host has sent what the killed ones left", func() bool { return collector.Lacks(p) == 0 })
	next.Stop()
	p.Run(0, "audit", "verify")
	Contains(t, p.Run(0, "audit", "show", "--json").Stdout, `"outcome":"unknown"`) // the table calls them running, for two minutes
}

func TestFaultAServerStopsReading(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get", "first", "slow").Allow("get").Allow("slow", Map{"timeout": "200ms"})
	s.Allow("first", Map{"timeout": "3s"}) // long enough that a busy host has begun to send it
	p.Server("other", "get").Allow("get")
	c, large := p.Start(), JSON(Map{"text": strings.Repeat("x", 1<<20)})
	c.Call("s__get", `{}`).OK()
	signal(t, s, syscall.SIGSTOP)
	c.Call("s__first", large).Refused("host_failed: timeout")
	for range scale(5, 300) {
		c.Call("s__slow", large).Refused("host_denied: server_unavailable")
	}
	c.Call("other__get", `{}`).OK()
	signal(t, s, syscall.SIGCONT)
	c.Call("s__get", `{}`).OK()
	s.Got(3)
}

func TestFaultAClientStopsReading(t *testing.T) {
	const flood = 800
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	host := p.Command("mcpgate", "run")
	in, _ := host.StdinPipe()
	out, _ := host.StdoutPipe()
	p.Background(host)
	var sent atomic.Int64
	go func() {
		defer in.Close()
		for ; sent.Load() < flood; time.Sleep(4 * time.Millisecond) { // slowly, so that few are in flight
			fmt.Fprintln(in, strings.Replace(ModernCall("s__get", `{"size":30000}`), `"id":1`, fmt.Sprint(`"id":`, sent.Add(1)), 1))
		}
	}()
	Eventually(t, "calls arrive", func() bool { return len(s.Calls()) > 0 })
	for last := int64(-1); last != sent.Load(); time.Sleep(time.Second) {
		last = sent.Load()
	}
	if sent.Load() == flood || len(s.Calls()) > 300 {
		t.Errorf("the host took %d requests and forwarded %d, with no reply read", sent.Load(), len(s.Calls()))
	}
	answered := 0
	for replies := bufio.NewReader(out); ; answered++ {
		if _, err := replies.ReadBytes('\n'); err != nil {
			break
		}
	}
	Equal(t, "replies", answered, flood)
}

func TestFaultManyCallsLeaveNothingBehind(t *testing.T) {
	const callers = 8
	p := project(t)
	p.Echo("s", mock.Echo{Tools: 1}).Allow("t0")
	confine(p, p.Server("confined", "get").Allow("get"))
	var reported atomic.Int64 // in bytes, since a million calls' records would not fit in a Collector
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if size, _ := io.Copy(io.Discard, r.Body); strings.HasSuffix(r.URL.Path, "/logs") {
			reported.Add(size)
		}
	}))
	t.Cleanup(collector.Close)
	service := p.Serve("auth: {anonymous: true}\npolicy: {" + withBaseline(p) + "}\n" + reportingTo(collector.URL))
	session := service.Post("", Initialize).Header.Get("Mcp-Session-Id")
	load := func(calls int) {
		var all sync.WaitGroup
		for caller := range callers {
			all.Go(func() {
				for n := caller; n < calls; n += callers {
					name, arguments, want := "s__t0", fmt.Sprintf(`{"text":"call %d"}`, n), fmt.Sprint("call ", n)
					switch n % 20 {
					case 1:
						name, arguments, want = "confined__get", `{}`, "untrusted-"
					case 2:
						name, arguments, want = "confined__get", fmt.Sprintf(`{"n":%d}`, n*baselineDivisor), "the company says no"
					}
					call := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, n, name, arguments)
					Contains(t, service.Fetch("POST", service.URL, call, "Mcp-Session-Id", session).Body, want)
				}
			})
		}
		all.Wait()
	}
	usage := func() (now [3]float64) {
		load(250)
		for i, series := range []string{"go_goroutines", "process_open_fds", "go_memstats_next_gc_bytes"} {
			now[i] = service.Metric(series)
		}
		return now
	}
	load(1250)
	Eventually(t, "records are reported", func() bool { return reported.Load() > 0 })
	samples := [][3]float64{usage(), usage(), usage()}
	slices.SortFunc(samples, func(a, b [3]float64) int { return cmp.Compare(a[2], b[2]) })
	before := samples[1]
	reportedBefore := reported.Load()
	load(scale(1500, 1_000_000))
	Eventually(t, "more records are reported", func() bool { return reported.Load() > reportedBefore })

	// A report that is on its way takes memory too, but only a leak shows in every sample.
	Eventually(t, "the usage is back where it was", func() bool {
		after := usage()
		t.Logf("goroutines, descriptors and the heap's goal: %.0f, then %.0f", before, after)
		return after[0] <= before[0]+4*callers && after[1] <= before[1]+2*callers && after[2] <= before[2]+4<<20
	})
}
