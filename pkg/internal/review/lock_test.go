package review

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// lockedFolder returns a folder that another command is editing.
func lockedFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	unlock, err := Lock(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(unlock)
	return dir
}

func TestRefreshingTheLibraryWaitsForTheLock(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := lockedFolder(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := RefreshLibrary(ctx, dir); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want it to wait until its context ends", err)
		}
		if _, err := os.Stat(filepath.Join(dir, LibraryFolder)); err == nil {
			t.Error("it wrote the library")
		}
	})
}

func TestTheWaitForTheLockEndsWithItsContext(t *testing.T) {
	t.Parallel()
	dir := lockedFolder(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := Lock(ctx, dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want it to wait until its context ends", err)
	}
}
