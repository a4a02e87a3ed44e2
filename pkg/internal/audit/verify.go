package audit

import (
	"bytes"
	"context"
	"crypto/hmac"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit/folder"
)

const (
	maxFindings   = 100
	pastRetention = "the records before this one are past audit.keep_days, and gone"
	newerFormat   = "this record has format %d, from a newer mcpgate: upgrade"
)

// A Kind is a class of findings.
type Kind string

// The kinds. Torn, Expired and Skipped are only notes.
const (
	Edited     Kind = "edited"
	Removed    Kind = "removed"
	Reordered  Kind = "reordered"
	Copied     Kind = "copied"
	Missing    Kind = "missing"
	Conflict   Kind = "conflict"
	Unreadable Kind = "unreadable"
	Keyed      Kind = "keyed"
	Unkeyed    Kind = "unkeyed"
	Torn       Kind = "torn"
	Expired    Kind = "expired"
	Skipped    Kind = "skipped"
)

// A Finding is something that [Verify] has to say about a place.
type Finding struct {
	Place
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// A Verification is the result of [Verify]. Its lists hold the first hundred findings.
type Verification struct {
	OK         bool      `json:"ok"`
	Records    int       `json:"records"`
	Files      int       `json:"files"`
	Faults     int       `json:"faults"`
	Unclosed   int       `json:"unclosed"` // chains of hosts that are running or crashed, whose ends can't be checked
	Chains     int       `json:"chains"`
	Duplicates int       `json:"duplicates"` // events that a collector received again
	Foreign    int       `json:"foreign"`    // events of other senders
	Problems   []Finding `json:"problems"`
	Notes      []Finding `json:"notes"` // what a crash or the retention explains
}

// Verify checks each chain in a host's folder or a collector's, with the options that it was written with.
func Verify(ctx context.Context, opts Options) (*Verification, error) {
	return (&verifier{opts: opts}).run(ctx)
}

// VerifyExcerpt is [Verify] for a folder from which older files were left out, so that a chain may begin anywhere.
func VerifyExcerpt(ctx context.Context, opts Options) (*Verification, error) {
	return (&verifier{opts: opts, isExcerpt: true}).run(ctx)
}

// A verifier is what the checks of all chains share.
type verifier struct {
	Verification
	opts      Options
	isExcerpt bool
	sealer    sealer
	firsts    map[string]string // the file that each chain's first line was seen in
}

func (v *verifier) run(ctx context.Context) (*Verification, error) {
	v.sealer = newSealer(v.opts.Key)
	v.firsts = map[string]string{}
	listing, err := folder.List(v.opts.Dir)
	if err != nil {
		return nil, err
	}
	collected := collectedCheck{verifier: v, chains: map[string]*collectedChain{}}
	hostsOwn := map[string]bool{}
	for _, file := range listing.Files {
		hostsOwn[filepath.Clean(file.Path)], err = collected.read(ctx, file)
		if err != nil {
			return nil, err
		}
	}
	collected.finish()

	dirs := slices.Sorted(maps.Keys(listing.Folders))
	if hostsOwn[filepath.Clean(v.opts.Dir)] { // one file is checked with the rest of its chain
		dirs = []string{filepath.Dir(v.opts.Dir)}
	}
	for _, dir := range dirs {
		if err := v.hostChains(ctx, dir, hostsOwn); err != nil {
			return nil, err
		}
	}
	v.OK = v.Faults == 0
	return &v.Verification, nil
}

// hostChains checks the chains in one folder that have a file which a host wrote, or have lost all their files.
func (v *verifier) hostChains(ctx context.Context, dir string, hostsOwn map[string]bool) error {
	all, err := listChains(dir)
	if err != nil {
		return err
	}
	for _, c := range all {
		if len(c.files) > 0 && !slices.ContainsFunc(c.files, func(file string) bool { return hostsOwn[file] }) {
			continue
		}
		v.Chains++
		check := chainCheck{verifier: v, base: c.base, prev: genesis, last: Place{File: c.base + closedSuffix}}
		if err := check.follow(ctx, c.files); err != nil {
			return err
		}
	}
	return nil
}

// excuseForStart says why the records before a chain's first one, which has a time, may be gone. It may be "".
func (v *verifier) excuseForStart(first time.Time) string {
	switch {
	case v.opts.Retention > 0 && time.Since(first) > v.opts.Retention:
		return pastRetention
	case v.isExcerpt:
		return "the records before this one are not in the excerpt"
	}
	return ""
}

// sumProblem says what is wrong with a line's own sum. The kind is "" if nothing is.
func (v *verifier) sumProblem(line []byte) (Kind, string) {
	open, sum := unseal(line)
	switch keyed := bytes.HasPrefix(sum, []byte(keyedSum)); {
	case keyed && v.opts.Key == nil:
		return Keyed, "this chain is keyed, so it can't be checked without audit.key_file"
	case hmac.Equal(sum, v.sealer.appendSum(nil, open)):
		return "", ""
	case keyed:
		return Edited, "this line was edited, or written with another key"
	case v.opts.Key != nil:
		return Unkeyed, "this line was written without the key: it is forged, or older than audit.key_file"
	}
	return Edited, "this line was edited"
}

func span(first, last uint64) string {
	if first == last {
		return fmt.Sprint("record ", first)
	}
	return fmt.Sprintf("the run of records %d to %d", first, last)
}

func (v *Verification) problem(at Place, kind Kind, message string) {
	v.Faults++
	if len(v.Problems) < maxFindings {
		v.Problems = append(v.Problems, Finding{at, kind, message})
	}
}

func (v *Verification) note(at Place, kind Kind, message string) {
	if len(v.Notes) < maxFindings {
		v.Notes = append(v.Notes, Finding{at, kind, message})
	}
}
