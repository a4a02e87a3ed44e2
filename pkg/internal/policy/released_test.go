package policy_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func withReleasedLibrary(t *testing.T, files policy.Files) policy.Files {
	t.Helper()
	library, err := policy.ReadFiles("../../../test/testdata/first-release/project/policy/mcpgate")
	if err != nil {
		t.Fatal(err)
	}
	files = maps.Clone(files)
	for name, text := range library {
		if !strings.HasPrefix(name, "golden/") && !strings.HasSuffix(name, "_test.rego") {
			files["mcpgate/"+name] = text
		}
	}
	return files
}

// One message has gained a word since the release.
var reworded = strings.NewReplacer("its arguments name a folder", "its cwd or arguments name a folder")

func TestTheLibraryDecidesAsTheReleasedOneDid(t *testing.T) {
	seen := map[policy.Reason]bool{}
	for seed := range uint64(30) {
		g := newGenerator(seed)
		files := g.bundle()
		released := plainOPA(t, compile(t, withReleasedLibrary(t, files)), "data.mcpgate.decision")
		current := plainOPA(t, compile(t, files), "data.mcpgate.decision")
		for range 100 {
			in := g.input()
			want := released(&in)
			for i, message := range want.Messages {
				want.Messages[i] = reworded.Replace(message)
			}
			if diff := cmp.Diff(want, current(&in)); diff != "" {
				t.Fatalf("seed %d (-released +current):\n%s\n%s", seed, diff, describe(files, &in))
			}
			seen[want.Reason] = true
		}
	}
	wantSeen(t, seen,
		policy.Allowed, policy.ServerNotAllowed, policy.ServerPin, policy.ServerAsRoot, policy.ServerHostFiles, policy.NotInTable,
		policy.DefinitionChanged, policy.Group, policy.Rule, policy.ApprovalRequired, policy.InvalidURI, policy.NotGranted, policy.PolicyError,
	)
}

// These are all the kinds of question on which the two differ. The random comparison draws none of them.
func TestWhatTheReleasedLibraryAllowedIsNowRefused(t *testing.T) {
	files := bundle(map[string]string{tableFile: table + `resources:
  - {uri: "file:///**", risk: read}
  - {uri: "file:///café-menu/**", risk: read, groups: [hr]}
`})
	released := plainOPA(t, compile(t, withReleasedLibrary(t, files)), "data.mcpgate.decision")
	current := plainOPA(t, compile(t, files), "data.mcpgate.decision")
	for name, test := range map[string]struct {
		uri, cwd string
		want     policy.Reason
	}{
		"a cwd that is not pinned": {"file:///a", "/srv", policy.ServerPin},
		"another Unicode form":     {"file:///cafe\u0301-menu/a", "", policy.InvalidURI},
		"an ignorable character":   {"file:///caf%E2%80%8Cé-menu/a", "", policy.InvalidURI},
		"a hidden dot segment":     {"file:///a/.%E2%80%8C./b", "", policy.InvalidURI},
		"an NTFS stream":           {"file:///café-menu::$INDEX_ALLOCATION/a", "", policy.InvalidURI},
		"a short name":             {"file:///CAF-ME~1/a", "", policy.InvalidURI},
	} {
		in := call("")
		in.Kind = policy.KindResource
		in.URI = test.uri
		in.Server.Cwd = test.cwd
		if before, now := released(in).Reason, current(in).Reason; before != policy.Allowed || now != test.want {
			t.Errorf("%s: was %s and is %s, want allowed and then %s", name, before, now, test.want)
		}
	}
}
