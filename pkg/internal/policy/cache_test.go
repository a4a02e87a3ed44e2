package policy_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestARuleIsNamedEvenIfItsValueIsCached(t *testing.T) {
	for _, rule := range []string{`deny contains "no"`, `deny contains "no" if input.name == "get"`} {
		decider := compile(t, bundle(map[string]string{rulesFile: "package rules\n" + rule})).Decider()
		want := []policy.Finding{{Reason: policy.Rule, Rule: policy.Place{File: "policy/" + rulesFile, Line: 2}, Message: "no"}}
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for range 3 {
					if diff := cmp.Diff(want, decider.Decide(t.Context(), call("get")).Findings); diff != "" {
						t.Errorf("%s:\n%s", rule, diff)
					}
				}
			})
		}
		callers.Wait()
	}
}

// BenchmarkListResources times a list of 1,000 resources, none of them seen before, under 1,000 rows.
func BenchmarkListResources(b *testing.B) {
	const count = 1000
	text := []byte(table + "resources:\n")
	for i := range count {
		text = fmt.Appendf(text, "  - {uri: 'docs://team%d/**', risk: read}\n", i)
	}
	decider := compile(b, bundle(map[string]string{tableFile: string(text)})).Decider()
	in := call("")
	in.Phase = policy.List
	in.Kind = policy.KindResource
	b.ReportAllocs()
	for round := 0; b.Loop(); round++ {
		for i := range count {
			in.URI = fmt.Sprintf("docs://team%d/page%d", i, round)
			if !decider.Decide(b.Context(), in).Allowed() {
				b.Fatal("refused")
			}
		}
	}
}

// BenchmarkListTools times a list of 1,000 tools, none of them seen before.
func BenchmarkListTools(b *testing.B) {
	const count = 1000
	files := manyRows(count, "json", false)
	in := call("")
	in.Phase = policy.List
	in.Server = policy.Server{Name: "s", Launch: []string{"s"}}
	b.ReportAllocs()
	for b.Loop() {
		b.StopTimer()
		decider := compile(b, files).Decider()
		b.StartTimer()
		for i := range count {
			in.Name = fmt.Sprint("t", i)
			in.Pin = fmt.Sprintf("sha256:%064x", i)
			if !decider.Decide(b.Context(), in).Allowed() {
				b.Fatal("refused")
			}
		}
	}
}
