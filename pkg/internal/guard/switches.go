package guard

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const (
	switchPoll    = 500 * time.Millisecond
	switchTimeout = 2 * time.Second
)

// Switches says which servers people have turned off. It keeps a copy in memory, so that no call waits for the
// database, and one in a file, for a start at which the database fails. It is safe for concurrent use.
type Switches struct {
	guard *Guard
	file  string
	off   atomic.Pointer[map[state.Switch]bool]

	reading     sync.Mutex // keeps an older reading from replacing a newer one
	failing     bool
	copyFailing bool
}

// NewSwitches reads the switches, and keeps their copy in a folder.
func NewSwitches(ctx context.Context, guard *Guard, cacheDir string) *Switches {
	s := &Switches{guard: guard, file: filepath.Join(cacheDir, "switched-off.json")}
	var saved []state.Switch
	text, _ := os.ReadFile(s.file) // there is none until a server is turned off
	_ = json.Unmarshal(text, &saved)
	off := map[state.Switch]bool{}
	for _, which := range saved {
		off[which] = true
	}
	s.off.Store(&off)
	s.read(ctx)
	return s
}

// IsOff reports whether a user has turned a server off.
func (s *Switches) IsOff(user, server string) bool {
	return (*s.off.Load())[state.Switch{User: user, Server: server}]
}

// Follow calls changed whenever another process has turned a switch, until ctx ends.
func (s *Switches) Follow(ctx context.Context, changed func()) {
	for tasks.Sleep(ctx, switchPoll) {
		if s.read(ctx) {
			changed()
		}
	}
}

// read reports whether the switches have changed. While the database fails, the last copy holds.
func (s *Switches) read(ctx context.Context) bool {
	s.reading.Lock()
	defer s.reading.Unlock()
	limited, cancel := context.WithTimeout(ctx, switchTimeout)
	defer cancel()
	off, err := s.guard.store.Off(limited)
	if err != nil && !s.failing && ctx.Err() == nil {
		s.guard.log.Error().Str(zerolog.ErrorFieldName, s.guard.journal.Loggable(err.Error())).
			Msg("calls that need state are refused, and switches stay as they were")
	}
	s.failing = err != nil
	changed := err == nil && !maps.Equal(*s.off.Load(), off)
	if changed {
		s.off.Store(&off)
	}
	if changed || s.hasLostCopy() {
		s.saveCopy()
	}
	return changed
}

func (s *Switches) hasLostCopy() bool {
	if len(*s.off.Load()) == 0 {
		return false
	}
	_, err := os.Stat(s.file)
	return err != nil
}

func (s *Switches) saveCopy() {
	err := fileutil.WritePrivate(s.file, wire.JSON(slices.Collect(maps.Keys(*s.off.Load()))))
	if err != nil && !s.copyFailing {
		s.guard.log.Warn().Err(err).Msg("can't keep a copy of the switches")
	}
	s.copyFailing = err != nil
}

// Set turns a server on or off for a user, in the name of a person. Turning one off works even without a record.
func (s *Switches) Set(ctx context.Context, decider *policy.Decider, which state.Switch, by string, on bool) error {
	record := audit.Record{Event: audit.ConsentEvent, User: which.User, Server: which.Server, Decision: audit.Verdict(on), By: by}
	if unrecorded := s.guard.journal.Event(decider, record); unrecorded != nil && on {
		return unrecorded
	}
	if err := s.guard.store.Set(ctx, which, on); err != nil {
		return err
	}
	s.read(ctx)
	return nil
}
