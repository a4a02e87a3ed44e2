package audit_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// written returns the files of a closed log of ten records.
func written(t testing.TB, opts audit.Options) []string {
	log := audit.New(opts)
	for i := range 10 {
		check(t, log.Write(audit.Record{ID: audit.NewID(), Phase: audit.End, User: fmt.Sprint("user-", i+1)}))
	}
	check(t, log.Close())
	return must(filepath.Glob(filepath.Join(opts.Dir, "*.jsonl")))
}

// readable counts the records that a search finds.
func readable(t *testing.T, dir string, filter audit.Filter) (records int) {
	view := must(search.Open(dir, "").View(t.Context()))
	check(t, view.Each(t.Context(), filter, func(*audit.Record) error { records++; return nil }))
	return records
}

// found lists what Verify finds, as kind@line.
func found(t testing.TB, opts audit.Options) string {
	v := must(audit.Verify(t.Context(), opts))
	var all []string
	for _, finding := range append(v.Problems, v.Notes...) {
		all = append(all, fmt.Sprint(finding.Kind, "@", finding.Line))
	}
	return fmt.Sprint(v.OK, all)
}

func TestVerifySaysWhatHappenedAndWhere(t *testing.T) {
	type lines = []string
	edit := func(n int) func(lines) lines {
		return func(l lines) lines { l[n-1] = strings.Replace(l[n-1], "user-", "resu-", 1); return l }
	}
	for _, test := range []struct {
		want   string
		change func(lines) lines
	}{
		{"true []", func(l lines) lines { return l }},
		{"true []", func(l lines) lines { return lines{"\ufeff", strings.ReplaceAll(strings.Join(l, ""), "\n", "\r\n")} }},
		{"true []", func(l lines) lines { l[9] = strings.TrimSpace(l[9]); return l }},
		{"false [edited@1]", edit(1)},
		{"false [edited@5]", edit(5)},
		{"false [edited@10]", edit(10)},
		{"false [removed@1]", func(l lines) lines { return l[1:] }},
		{"false [removed@5]", func(l lines) lines { return slices.Delete(l, 4, 6) }},
		{"false [removed@9]", func(l lines) lines { return l[:9] }},
		{"false [removed@5 reordered@6]", func(l lines) lines { l[4], l[5] = l[5], l[4]; return l }},
		{"false [reordered@6]", func(l lines) lines { return slices.Insert(l, 5, l[4]) }},
		{"false [edited@6]", func(l lines) lines { return slices.Insert(l, 5, "{}\n") }},
		{"false [edited@10]", func(l lines) lines { l[9] = l[9][:40]; return l }},
		{"false [edited@10]", func(l lines) lines { l[9] = "x"; return l }},
		{"false [edited@11]", func(l lines) lines { return append(l, "x") }},
	} {
		for _, key := range [][]byte{nil, []byte("a key")} {
			opts := audit.Options{Dir: t.TempDir(), Key: key}
			file := written(t, opts)[0]
			changed := test.change(slices.Collect(strings.Lines(string(must(os.ReadFile(file))))))
			check(t, os.WriteFile(file, []byte(strings.Join(changed, "")), 0o600))
			if got := found(t, opts); got != test.want {
				t.Errorf("with the key %q: got %s, want %s", key, got, test.want)
			}
		}
	}
}

func TestACrashIsNoTampering(t *testing.T) {
	opts := audit.Options{Dir: t.TempDir()}
	file := written(t, opts)[0]
	check(t, os.Remove(must(filepath.Glob(opts.Dir + "/*.closed"))[0]))
	check(t, os.Truncate(file, must(os.Stat(file)).Size()-30))
	if got := found(t, opts); got != "true [torn@10]" {
		t.Error(got)
	}
}

func TestAKeyedChainCannotBeRebuiltWithoutTheKey(t *testing.T) {
	for _, forgersKey := range [][]byte{nil, []byte("a guess")} {
		dir := t.TempDir()
		written(t, audit.Options{Dir: dir, Key: forgersKey})
		if v := must(audit.Verify(t.Context(), audit.Options{Dir: dir, Key: []byte("the key")})); v.Faults < 10 {
			t.Errorf("%+v", v)
		}
	}
}

func TestAKeyedChainNeedsItsKeyAndIsReadOnceAndWhole(t *testing.T) {
	opts := audit.Options{Dir: t.TempDir(), Key: []byte("a key")}
	file := written(t, opts)[0]
	if got := found(t, audit.Options{Dir: opts.Dir}); got != "false [keyed@1]" {
		t.Errorf("without the key: %s", got)
	}
	check(t, os.Truncate(file, must(os.Stat(file)).Size()-1))
	check(t, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)))
	if records := readable(t, opts.Dir, audit.Filter{Since: time.Now().Add(-time.Hour)}); records != 10 {
		t.Errorf("without the last newline, and backdated: %d records", records)
	}
	check(t, os.Link(file, filepath.Join(opts.Dir, "copy.jsonl")))
	if got := found(t, opts); got != "false [copied@1]" {
		t.Errorf("with a copy: %s", got)
	}
}

func TestAMissingFileIsFound(t *testing.T) {
	for _, i := range []int{0, 4, 9} {
		opts := audit.Options{Dir: t.TempDir(), FileBytes: 1, Retention: time.Hour}
		files := written(t, opts)
		before := found(t, opts)
		check(t, os.Remove(files[i]))
		if got := found(t, opts); len(files) != 10 || before != "true []" || got != "false [removed@1]" {
			t.Errorf("without file %d of %d: %s, then %s", i+1, len(files), before, got)
		}
	}
}

func TestOnlyRetentionDeletesAndItLeavesTheChainSound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := audit.Options{Dir: t.TempDir(), FileBytes: 1}
		past := time.Now()
		check(t, os.Chtimes(written(t, opts)[9], past, past))
		running := audit.New(opts)
		for range 4 {
			check(t, running.Write(audit.Record{Phase: audit.End}))
			time.Sleep(24 * time.Hour)
		}
		files := func() int { return len(must(os.ReadDir(opts.Dir))) }
		if check(t, running.Tidy()); files() != 15 {
			t.Fatalf("without retention, %d files are left", files())
		}
		running.Retention = 36 * time.Hour
		if check(t, running.Tidy()); files() != 3 || found(t, running.Options) != "true [expired@1]" {
			t.Errorf("%d files are left: %s", files(), found(t, running.Options))
		}
	})
}

func TestALongerRetentionExcusesWhatWasDeletedAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opts := audit.Options{Dir: t.TempDir(), FileBytes: 1, Key: []byte("a key"), Retention: 60 * time.Hour}
		log := audit.New(opts)
		for range 5 {
			check(t, log.Write(audit.Record{Phase: audit.End}))
			time.Sleep(24 * time.Hour)
		}
		check(t, log.Tidy())
		expect := func(what, want string) {
			t.Helper()
			if got := found(t, opts); got != want {
				t.Fatalf("%s: got %s, want %s", what, got, want)
			}
		}
		for _, opts.Retention = range []time.Duration{0, 1000 * time.Hour} {
			expect("after the retention was changed", "true [expired@1]")
		}

		files := must(filepath.Glob(opts.Dir + "/*.jsonl"))
		check(t, os.Remove(files[0]))
		expect("without one more file", "false [removed@1]")

		note := must(filepath.Glob(opts.Dir + "/*.expired"))[0]
		first := must(os.ReadFile(files[1]))
		prev := regexp.MustCompile(`"prev":"[^"]*"`)
		edited := prev.ReplaceAll(bytes.Replace(must(os.ReadFile(note)), []byte(":3,"), []byte(":4,"), 1), prev.Find(first))
		for what, forged := range map[string][]byte{"an edited note": edited, "a record as the note": first} {
			check(t, os.WriteFile(note, forged, 0o600))
			expect(what, "false [removed@1]")
		}

		check(t, log.Close())
		check(t, os.Chtimes(files[2], time.Now(), time.Now()))
		time.Sleep(opts.Retention)
		check(t, audit.New(opts).Tidy())
		if left := must(os.ReadDir(opts.Dir)); len(left) > 0 {
			t.Errorf("once all has expired: %v", left)
		}
	})
}

func FuzzLines(f *testing.F) {
	original := must(os.ReadFile(written(f, audit.Options{Dir: f.TempDir()})[0]))
	f.Add(original)
	f.Add([]byte(`{"v":1,"seq":1,"phase":"start","sum":""}` + "\n\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		opts := audit.Options{Dir: t.TempDir(), Key: []byte("a key that wrote none of it")}
		check(t, os.WriteFile(filepath.Join(opts.Dir, "a.jsonl"), text, 0o600))
		read := readable(t, opts.Dir, audit.Filter{Events: true})
		if v := must(audit.Verify(t.Context(), opts)); v.OK && v.Records+read > 0 {
			t.Errorf("records pass without the key: %+v", v)
		}
	})
}
