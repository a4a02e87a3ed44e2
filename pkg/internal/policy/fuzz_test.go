package policy_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func FuzzArchive(f *testing.F) {
	f.Add(bundle(nil).Archive())
	f.Fuzz(func(t *testing.T, packed []byte) {
		files, _ := policy.ReadArchive(bytes.NewReader(packed))
		for name := range files {
			if !filepath.IsLocal(name) {
				t.Errorf("it has %q", name)
			}
		}
	})
}

// What Rego allows, the host must have a row for.
func FuzzBundle(f *testing.F) {
	f.Add(table, `{"revision":"r","metadata":{"serial":1}}`, "package rules\ndeny contains 1 if input.args.force")
	f.Add("a: &a [1]\n<<: *a\n", "{}", "package servers.s\ntools.get.risk := \"read\"")
	f.Fuzz(func(t *testing.T, table, manifest, rules string) {
		p, err := policy.Compile(t.Context(), "policy", bundle(map[string]string{tableFile: table, policy.ManifestFile: manifest, rulesFile: rules}))
		if err != nil || !p.Decider().Decide(t.Context(), call("get")).Allowed() {
			return
		}
		if row := p.Row(policy.KindTool, "s", "get"); row == nil || row.Schema == nil || row.Timeout <= 0 {
			t.Errorf("its row is %+v", row)
		}
	})
}
