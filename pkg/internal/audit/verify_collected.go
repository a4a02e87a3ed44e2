package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/audit/folder"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A collectedCheck verifies the chains that a collector received, in any order and any number of times.
// It checks each line's own sum as it reads, and keeps only a link of it to sort.
type collectedCheck struct {
	*verifier
	reader folder.Reader
	files  []string
	chains map[string]*collectedChain
}

type collectedChain struct {
	name, host string
	links      []link
	closings   []link
	began      time.Time // of the earliest record
	lacksKey   bool
}

// A link is what is kept of a line. Its digests are zero if it is damaged, which is reported already.
type link struct {
	seq          uint64
	digest, prev shortDigest
	file, line   int32
}

type shortDigest [16]byte

func (l link) isDamaged() bool { return l.digest == shortDigest{} }

// reported are the members of a line that hold the chain together, and those that its event repeats.
type reported struct {
	format.Result `json:",embed"`
	links         `json:",embed"`
	ID            string `json:"id"`
	Host          string `json:"host"`
	User          string `json:"user"`
	Decision      string `json:"decision"`
}

// read takes in the events of a file, or says that it is a host's own.
func (c *collectedCheck) read(ctx context.Context, file folder.File) (isHostsOwn bool, err error) {
	if file.Chain != "" {
		return true, nil
	}
	c.files = append(c.files, file.Path)
	var damage Verification
	holdsJSON := false
	_, err = c.reader.Read(file, folder.Position{}, folder.End, func(item *folder.Item) error {
		at := Place{File: file.Path, Line: item.Line}
		holdsJSON = holdsJSON || item.IsJSON()
		switch item.Kind {
		case folder.Record, folder.Closing:
			if item.Event == nil {
				isHostsOwn = true
			} else {
				c.add(at, item)
			}
		case folder.Status:
		case folder.Lineless:
			c.note(at, Skipped, "this event has no audit line: the collector refused the record, or has dropped custom.mcpgate")
		case folder.Foreign:
			c.Foreign++
		case folder.Damaged:
			damage.problem(at, Unreadable, "this is damaged, and may have been an event")
		case folder.Torn:
			damage.note(at, Torn, "the end is incomplete, as when a collector is still writing or was stopped")
		}
		return ctx.Err()
	})
	switch {
	case isHostsOwn:
	case holdsJSON || folder.IsNamedAsJSON(file.Path):
		c.Files++
		c.Faults += damage.Faults
		c.Problems = append(c.Problems, damage.Problems[:min(len(damage.Problems), maxFindings-len(c.Problems))]...)
		for _, note := range damage.Notes {
			c.note(note.Place, note.Kind, note.Message)
		}
	default:
		c.note(Place{File: file.Path}, Skipped, "this file holds no events")
	}
	return isHostsOwn, err
}

func (c *collectedCheck) add(at Place, item *folder.Item) {
	chain := c.chains[item.Chain]
	if chain == nil {
		chain = &collectedChain{name: item.Chain}
		c.chains[item.Chain] = chain
	}
	var found reported
	if json.Unmarshal(item.Text, &found, wire.Lenient) != nil || found.Seq == 0 {
		c.fault(chain, at, Edited, "this event's line is not a record")
		return
	}
	chain.host = cmp.Or(chain.host, found.Host)

	kept := link{seq: found.Seq, file: int32(len(c.files) - 1), line: int32(item.Line)}
	if c.isSound(chain, at, item, &found) {
		digest := sha256.Sum256(item.Text)
		prev, _ := hex.DecodeString(strings.TrimPrefix(found.Prev, plainSum)) // one that is no digest matches none
		copy(kept.digest[:], digest[:])
		copy(kept.prev[:], prev)
	}
	if item.Kind == folder.Closing {
		chain.closings = append(chain.closings, kept)
		return
	}
	if chain.began.IsZero() || found.Time.Before(chain.began) {
		chain.began = found.Time
	}
	chain.links = append(chain.links, kept)
}

// isSound checks all that can be told from one event, and reports whether its line can be trusted.
func (c *collectedCheck) isSound(chain *collectedChain, at Place, item *folder.Item, found *reported) bool {
	if found.V > Version {
		c.fault(chain, at, Unreadable, newerFormat, found.V)
		return false
	}
	what := span(found.Seq, found.Seq)
	if item.Kind == folder.Closing {
		what = "the closing line"
	}
	switch kind, message := c.sumProblem(item.Text); {
	case kind == Keyed && !chain.lacksKey:
		chain.lacksKey = true
		c.fault(chain, at, kind, "%s", message)
	case kind != Keyed && kind != "":
		c.fault(chain, at, kind, "%s: %s", what, message)
		return false
	}
	if item.Kind == folder.Record && found.contradicts(item.Event) {
		c.fault(chain, at, Edited, "%s: the event was edited: it says something other than its line", what)
	}
	return true
}

func (r *reported) contradicts(event *folder.Event) bool {
	var result format.Result
	if event.Result != nil && json.Unmarshal(event.Result, &result, wire.Lenient) != nil {
		return true
	}
	differs := func(said, truth string) bool { return said != "" && said != truth }
	return differs(event.DecisionID, r.ID) || differs(event.RequestedBy, r.User) ||
		result.Allow != nil && Verdict(*result.Allow) != r.Decision ||
		differs(result.Reason, r.Reason) || differs(result.Phase, r.Phase) || differs(result.Event, r.Event) ||
		differs(result.Server, r.Server) || differs(result.Name, r.Name) || differs(result.Outcome, r.Outcome)
}

// finish follows each chain, once all files are read.
func (c *collectedCheck) finish() {
	for _, name := range slices.Sorted(maps.Keys(c.chains)) {
		chain := c.chains[name]
		c.Chains++
		last := c.follow(chain)
		if len(chain.closings) == 0 {
			c.Unclosed++
		}
		for _, closing := range c.distinct(chain.closings) {
			switch {
			case closing.isDamaged():
			case last.seq == 0 && c.isExcerpt:
			case closing.seq > last.seq:
				c.fault(chain, c.place(closing), Missing, "%s is missing at the end", span(last.seq+1, closing.seq))
			case closing.seq < last.seq || !last.isDamaged() && closing.prev != last.digest:
				c.fault(chain, c.place(last), Edited, "the log did not end with record %d when it was closed", last.seq)
			}
		}
	}
}

// follow reports the gaps, conflicts and breaks in a chain, and returns its last link.
func (c *collectedCheck) follow(chain *collectedChain) (last link) {
	for _, next := range c.distinct(chain.links) {
		at := c.place(next)
		if next.seq == last.seq {
			if !last.isDamaged() && !next.isDamaged() {
				c.fault(chain, at, Conflict, "record %d differs from its copy at %s", next.seq, c.place(last))
				last = link{seq: last.seq, file: last.file, line: last.line} // either may be the true one
			}
			continue
		}
		c.Records++
		switch {
		case next.seq > 1 && last.seq == 0 && c.excuseForStart(chain.began) != "":
			c.note(at, Expired, chain.String()+": "+c.excuseForStart(chain.began))
		case next.seq > last.seq+1:
			c.fault(chain, at, Missing, "%s is missing before this one", span(last.seq+1, next.seq-1))
		case !last.isDamaged() && !next.isDamaged() && next.prev != last.digest:
			c.fault(chain, at, Edited, "record %d does not follow from the one at %s: one of the two was replaced", next.seq, c.place(last))
		}
		last = next
	}
	return last
}

// distinct sorts links, with the damaged copies of a record after the others, and counts the duplicates that it drops.
func (c *collectedCheck) distinct(all []link) []link {
	slices.SortFunc(all, func(a, b link) int {
		return cmp.Or(cmp.Compare(a.seq, b.seq), bytes.Compare(b.digest[:], a.digest[:]), cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	kept := slices.CompactFunc(all, func(a, b link) bool { return a.seq == b.seq && a.digest == b.digest })
	c.Duplicates += len(all) - len(kept)
	return kept
}

func (c *collectedCheck) place(l link) Place { return Place{File: c.files[l.file], Line: int(l.line)} }

func (c *collectedCheck) fault(chain *collectedChain, at Place, kind Kind, message string, args ...any) {
	c.problem(at, kind, chain.String()+": "+fmt.Sprintf(message, args...))
}

func (c *collectedChain) String() string {
	if c.host == "" {
		return "chain " + c.name
	}
	return "chain " + c.name + " of " + c.host
}
