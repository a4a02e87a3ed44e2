package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if difference := gocmp.Diff(want, got, cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, difference)
	}
}

func hostFile(dir string, n int) string {
	return filepath.Join(dir, fmt.Sprintf("20270102T120000Z-%08x-000001.jsonl", n))
}

func line(r audit.Record) string {
	r.V = audit.Version
	return string(wire.JSON(r)) + "\n"
}

func event(r audit.Record) string {
	return string(wire.JSON(format.RecordEvent("c", []byte(strings.TrimSpace(line(r))), nil))) + "\n"
}

func add(t *testing.T, path string, lines ...string) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file := must(os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	must(file.WriteString(strings.Join(lines, "")))
	check(t, file.Close())
}

func ids(records []*audit.Record) (all []string) {
	for _, record := range records {
		all = append(all, record.ID)
	}
	return all
}

func find(t *testing.T, log *Log, filter audit.Filter) []string {
	var records []*audit.Record
	check(t, must(log.View(t.Context())).Each(t.Context(), filter, func(r *audit.Record) error { records = append(records, r); return nil }))
	return ids(records)
}

// randomCalls returns the records of calls under a clock that sometimes steps back, and what a search should give of them.
func randomCalls(random *rand.Rand, calls, padding int) (written, visible []audit.Record) {
	now := noon
	for n := range calls {
		now = now.Add(time.Duration(random.IntN(3)) * time.Second)
		if random.IntN(100) == 0 {
			now = now.Add(-time.Duration(random.IntN(300)) * time.Second)
		}
		r := audit.Record{
			Seq: uint64(2*n + 1), Time: now, ID: fmt.Sprint("id", n), Phase: audit.Start, Decision: "allow", Detail: strings.Repeat("x", padding),
			User: []string{"ann", "joanna", `é "x"`}[random.IntN(3)], Host: fmt.Sprint("pc/", n/200), Args: fmt.Appendf(nil, `{"n":[%d]}`, n%7),
		}
		written = append(written, r)
		r.Outcome = audit.Unknown
		if random.IntN(20) > 0 {
			r.Seq++
			r.Phase = audit.End
			r.Outcome = audit.OK
			r.Time = now.Add(time.Duration(random.IntN(200)) * time.Second)
			written = append(written, r)
		}
		visible = append(visible, r)
	}
	slices.SortFunc(visible, func(a, b audit.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return written, visible
}

func TestPagesGiveEveryMatchOnceAndInOrder(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	written, visible := randomCalls(random, 600, 1000)
	own, collected := t.TempDir(), t.TempDir()
	for _, r := range written {
		add(t, hostFile(own, 1), line(r))
		for range 1 + random.IntN(2) {
			add(t, filepath.Join(collected, fmt.Sprint(random.IntN(2)), "events.log"), event(r))
		}
	}
	for _, dir := range []string{own, collected} {
		view := must(Open(dir, "").View(t.Context()))
		for range 30 {
			since := noon.Add(time.Duration(random.IntN(600)-300) * time.Second)
			some := visible[random.IntN(len(visible))]
			query := Query{NewestFirst: random.IntN(2) == 0, Filter: []audit.Filter{
				{},
				{User: some.User, Since: since, Until: since.Add(time.Minute)},
				{Host: some.Host, Args: []audit.Argument{{Name: "n", Value: "3"}}},
				{Outcome: "unknown", Since: since},
				{ID: some.ID},
			}[random.IntN(5)]}
			var want, got []string
			for _, r := range visible {
				if query.Match(&r) {
					want = append(want, r.ID)
				}
			}
			if query.NewestFirst {
				slices.Reverse(want)
			}
			chart := must(view.Chart(t.Context(), query.Filter, 7))
			counted := 0
			for _, bar := range chart.Bars {
				counted += bar.Allowed
			}
			expect(t, "the calls in the chart", counted, len(want))
			for isLast := false; !isLast; isLast = query.After == "" {
				page := must(view.Page(t.Context(), query, 1+len(want)/3))
				for _, match := range page.Matches {
					got = append(got, match.Record.ID)
				}
				query.After = page.Next
			}
			expect(t, fmt.Sprintf("%+v", query), got, want)
		}
		if _, err := view.Page(t.Context(), Query{After: "1.2.3x"}, 1); !errors.Is(err, ErrBadCursor) {
			t.Errorf("a made-up cursor: %v", err)
		}
	}
}

func TestOnlyARecordsOwnMembersMakeItAStart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	add(t, hostFile(dir, 1),
		`{"v":1,"seq":1,"id":"ended","phase":"start"}`+"\n",
		`{"v":1,"seq":2,"id":"ended","phase":"end","args":{"a":1,"id":"ended","phase":"start"}}`+"\n",
		`{"v":1,"seq":3,"args":{"a":1,"id":"ended"},"id":"reordered","phase":"start"}`+"\n",
		`{"v":1,"seq":4,"id":"\u0065scaped","phase":"start"}`+"\n",
		`{"v":1,"seq":5,"phase":"start","id":"late"}`+"\n")
	expect(t, "the calls", find(t, Open(dir, ""), audit.Filter{}), []string{"ended", "reordered", "escaped", "late"})
}

func TestFilesThatAreFarOutOfOrderAreSortedOnDisk(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	written, visible := randomCalls(random, 50, 100)
	random.Shuffle(len(written), func(i, j int) { written[i], written[j] = written[j], written[i] })
	dir := t.TempDir()
	for _, r := range written {
		add(t, hostFile(dir, 1), line(r))
	}
	m := merge{view: must(Open(dir, "").View(t.Context()))}
	m.queue.held = maxHeld - 1000 // as if it were nearly full
	check(t, m.run(t.Context(), func(r *audit.Record, _ *fileIndex) error {
		expect(t, "the next call", []string{r.ID, string(r.Outcome)}, []string{visible[0].ID, string(visible[0].Outcome)})
		visible = visible[1:]
		return nil
	}))
	if len(visible) > 0 || m.queue.spilled == 0 {
		t.Errorf("%d calls are missing, and %d bytes went to the disk", len(visible), m.queue.spilled)
	}
}

func TestTheIndexIsOnlyACache(t *testing.T) {
	t.Parallel()
	dir, cache := t.TempDir(), t.TempDir()
	file := hostFile(dir, 1)
	call := func(n int, user string) string {
		return line(audit.Record{Time: noon.Add(time.Duration(n) * time.Minute), ID: fmt.Sprint(n), Phase: audit.End, User: user, Detail: strings.Repeat("x", 50<<10)})
	}
	for n := range 100 {
		add(t, file, call(n, "ann"))
	}
	open := func() *Log { return Open(dir, cache) }
	hour := audit.Filter{Since: noon.Add(50 * time.Minute), Until: noon.Add(52 * time.Minute)}
	bob := audit.Filter{User: "bob"}
	expect(t, "without an index", find(t, open(), hour), []string{"50", "51"})
	saved := must(filepath.Glob(cache + "/*"))[0]
	for _, filter := range []audit.Filter{hour, {ID: "70"}} {
		expect(t, "the blocks to read", len((&merge{view: &View{files: loadIndex(saved)}, filter: filter}).candidates()), 1)
	}

	add(t, file, "damaged\n", call(-5, "bob"), `{"v":1,"half`)
	expect(t, "after more records", find(t, open(), bob), []string{"-5"})
	expect(t, "the damage", must(open().View(t.Context())).Damage().Lines, 1)

	check(t, os.Remove(saved))
	expect(t, "without the index", find(t, open(), bob), []string{"-5"})
	check(t, os.WriteFile(file, []byte(strings.Replace(string(must(os.ReadFile(file))), "ann", "bob", 1)), 0o600))
	check(t, os.Chtimes(file, noon, noon))
	expect(t, "after an edit in place", find(t, open(), bob), []string{"-5", "0"})

	index := must(os.ReadFile(saved))
	index[len(index)/2]++
	check(t, os.WriteFile(saved, index, 0o600))
	expect(t, "a damaged index", len(loadIndex(saved)), 0)
	expect(t, "with that index", find(t, open(), bob), []string{"-5", "0"})
	expect(t, "with a cache that can't be written", find(t, Open(dir, file), bob), []string{"-5", "0"})
	expect(t, "the files in the log's folder", len(must(os.ReadDir(dir))), 1)
}

func TestAStoryHasWhatLedToACallAndCameOfIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for i, r := range []audit.Record{
		{ID: "first try", Phase: audit.End, User: "ann"},
		{ID: "another's", Phase: audit.End, User: "joanna"},
		{ID: "yes", Phase: audit.Event, Event: audit.ApprovalEvent, Call: "first try", User: "ann", By: "sam", Decision: "allow"},
		{ID: "too early", Phase: audit.Event, Event: audit.EgressRefusedEvent},
		{ID: "call", Phase: audit.Start, User: "ann", By: "sam"},
		{ID: "connection", Phase: audit.Event, Event: audit.EgressRefusedEvent},
		{ID: "dropped", Phase: audit.Event, Event: audit.BodyDroppedEvent, Call: "call"},
		{ID: "call", Phase: audit.End, User: "ann", By: "sam"},
		{ID: "too late", Phase: audit.Event, Event: audit.EgressRefusedEvent},
		{ID: "running", Phase: audit.Start, User: "ann"},
	} {
		r.Time = noon.Add(time.Duration(i) * time.Second)
		r.Server = "s"
		add(t, hostFile(dir, 1), line(r))
	}
	log := Open(dir, "")
	view := must(log.View(t.Context()))
	story := must(view.Story(t.Context(), "call"))
	expect(t, "its phases", []audit.Phase{story.Start.Phase, story.Record.Phase}, []audit.Phase{audit.Start, audit.End})
	expect(t, "its lists", [][]string{ids(story.Events), ids(story.Connections), ids(story.Before)}, [][]string{{"yes", "dropped"}, {"connection"}, {"first try"}})
	if _, err := view.Story(t.Context(), "none"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an unknown id: %v", err)
	}

	expect(t, "the running call", must(view.Running(t.Context(), audit.Filter{}))[0].Record.ID, "running")
	add(t, strings.Replace(hostFile(dir, 1), "-000001.jsonl", ".closed", 1))
	expect(t, "running calls once the host has ended", len(must(must(log.View(t.Context())).Running(t.Context(), audit.Filter{}))), 0)
}

func TestHostsAreAsTheyLastReported(t *testing.T) {
	t.Parallel()
	status := func(host string, minute time.Duration, revision string, servers ...format.ServerStatus) string {
		return string(wire.JSON(format.Status{
			Labels:  format.Labels{"team": "support"}.WithHost(host),
			Bundles: map[string]format.BundleStatus{"main": {ActiveRevision: revision}, "baseline/company": {ActiveRevision: "c1"}},
			Host:    &format.HostStatus{Time: noon.Add(minute * time.Minute), User: "ann", Servers: servers},
		})) + "\n"
	}
	dir := t.TempDir()
	add(t, dir+"/a", status("renamed/1", 2, "r2", format.ServerStatus{Name: "a", Sandbox: "full"}, format.ServerStatus{Name: "stopped"}))
	add(t, dir+"/b", status("laptop/1", 1, "r1", format.ServerStatus{Name: "gone", Sandbox: "none"}, format.ServerStatus{Name: "stopped", Sandbox: "shield"}))
	add(t, dir+"/b", status("other/2", 1, "r1"), event(audit.Record{Host: "other/2", Time: noon.Add(time.Hour), Revision: "r3"}))
	var got []string
	for _, host := range must(Open(dir, "").View(t.Context())).Hosts() {
		got = append(got, fmt.Sprintln(host.Host, host.User, host.Revisions, host.Sandbox, host.Labels, host.LastReport.Sub(noon)))
	}
	expect(t, "hosts", got, []string{
		"other/2 ann map[baseline/company:c1 main:r3]  map[team:support] 1h0m0s\n",
		"renamed/1 ann map[baseline/company:c1 main:r2] shield map[team:support] 2m0s\n",
	})
}

func TestAFollowerGivesEachNewCallOnce(t *testing.T) {
	t.Parallel()
	for _, isCollected := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			write := func(n int, phase audit.Phase, id string) {
				r := audit.Record{Time: time.Now(), Phase: phase, ID: id}
				if isCollected {
					add(t, fmt.Sprintf("%s/%d/events", dir, n%3), event(r), event(r))
				} else {
					add(t, hostFile(dir, n), line(r))
				}
			}
			for n := range 2 * (busyFiles + quietFiles) {
				write(n, audit.Event, "old")
			}
			write(0, audit.End, "past")
			write(0, audit.Start, "slow")

			given := make(chan string, 100)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go func() {
				follower := Follower{Visit: func(r *audit.Record) error { given <- r.ID + ":" + string(r.Phase); return nil }, CaughtUp: func() error { return nil }}
				if err := Open(dir, "").Follow(ctx, follower); err != nil {
					t.Error(err)
				}
			}()
			after := func(wait time.Duration, want ...string) {
				t.Helper()
				time.Sleep(wait + followPoll/7)
				synctest.Wait()
				var got []string
				for len(given) > 0 {
					got = append(got, <-given)
				}
				slices.Sort(got)
				expect(t, "new records", got, want)
			}
			after(time.Second, "past:end")
			write(0, audit.End, "slow")
			write(1, audit.End, "in a quiet file")
			write(1000, audit.End, "in a new file")
			write(2, audit.Start, "lost")
			after(time.Second, "in a new file:end", "in a quiet file:end", "slow:end")
			after(followWait, "lost:start")
		})
	}
}
