package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const unsignedSerialTimeout = time.Second

var errSerialUnknown = errors.New("the bundle's serial can't be checked")

// adopt is the one way by which a bundle becomes active, from any source and from the cache.
func (w *Watcher) adopt(ctx context.Context, host Host, files policy.Files, fromCache bool) error {
	b, err := w.verifier.Load(ctx, w.source.Name, files)
	if err != nil {
		return err
	}
	if err := w.checkSerial(ctx, b); err != nil {
		return err
	}
	if w.source.Remote {
		if err := w.cached.set(w.cacheFile(), files); err != nil {
			w.opts.Log.Warn().Err(err).Msg("the policy can't be cached for an offline start")
		}
	}
	if w.active.Policy != nil && identity(w.active) == identity(b) {
		return nil
	}

	detail := "from " + w.source.Name
	if fromCache {
		detail = "from the cache of " + w.source.Name
	}
	if b.Key != nil {
		detail += ", signed by " + b.Key.Fingerprint
	}
	w.active = b
	_ = w.archived.set(archivePath(w.opts.Settings.Audit.Dir, b.Digest), b.Files()) // check reports it
	w.update(func(s *Status) {
		s.Revision = b.Revision
		s.Digest = b.Digest
		s.Serial = b.Serial
		s.Key = b.Key
		s.Expires = b.Expires
		s.Activated = time.Now().UTC()
		s.FromCache = fromCache
	})
	host.Activate(b.Policy, detail)
	w.announce(b)
	if w.source.Remote && b.Serial == nil {
		w.opts.Log.Warn().Msg("the bundle has no metadata.serial, so an older one could be served again unnoticed")
	}
	w.opts.Log.Info().Str("revision", untrusted.Line(b.Revision)).Str("origin", detail).Msg(w.opts.Layer.String() + " is active")
	return nil
}

// announce tells [Watcher.maintain] of the active bundle, in place of one that it has not yet seen.
func (w *Watcher) announce(b Bundle) {
	select {
	case <-w.activated:
	default:
	}
	w.activated <- b
}

// identity is the same for two bundles only if neither a decision nor the status would tell them apart.
func identity(b Bundle) string {
	return fmt.Sprint(b.Digest, b.Revision, b.Expires, b.Key, wire.JSON(b.Serial))
}

// checkSerial refuses a bundle that is older than one which the source has served.
func (w *Watcher) checkSerial(ctx context.Context, b Bundle) error {
	const remedy = "to go back, build the old source again under a new serial"
	highest, err := w.highestSerial(ctx, b)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errSerialUnknown, err)
	case highest == nil:
		return nil
	case b.Serial == nil:
		return fmt.Errorf("%s: rollback refused: revision %s has no serial, but this source has served %d; %s",
			w.source.Name, b.Revision, *highest, remedy)
	case *b.Serial < *highest:
		return fmt.Errorf("%s: rollback refused: revision %s has serial %d, but this source has served %d; %s",
			w.source.Name, b.Revision, *b.Serial, *highest, remedy)
	}
	return nil
}

// highestSerial returns the highest serial that the source has served, a new bundle's included, or nil if it has served none.
func (w *Watcher) highestSerial(ctx context.Context, b Bundle) (*int64, error) {
	if b.Serial == nil && b.Key == nil {
		// Whoever can change an unsigned bundle can give it any serial, so a failing database need not hold up the host.
		limited, cancel := context.WithTimeout(ctx, unsignedSerialTimeout)
		defer cancel()
		highest, _ := w.opts.State.HighestSerial(limited, w.sourceKey())
		return cmp.Or(w.unsavedSerial, highest), nil
	}
	highest, err := w.opts.State.HighestSerial(ctx, w.sourceKey())
	if err != nil {
		return nil, err
	}
	if isHigher(w.unsavedSerial, highest) {
		highest = w.unsavedSerial
	}
	if !isHigher(b.Serial, highest) {
		return highest, nil
	}
	saved, err := w.saveSerial(ctx, *b.Serial)
	return &saved, err
}

func isHigher(serial, other *int64) bool { return serial != nil && (other == nil || *serial > *other) }

// saveSerial stores a serial, and returns the highest. While another process holds the database's write lock,
// the serial holds in memory, and each poll tries again.
func (w *Watcher) saveSerial(ctx context.Context, serial int64) (int64, error) {
	highest, err := w.opts.State.RaiseSerial(ctx, w.sourceKey(), serial)
	if errors.Is(err, state.ErrBusy) {
		w.unsavedSerial = &serial
		return serial, nil
	}
	if err == nil {
		w.unsavedSerial = nil
	}
	return highest, err
}

// sourceKey stays the same when a project is moved, or reached through a link.
func (w *Watcher) sourceKey() string {
	if relative, err := filepath.Rel(w.opts.Settings.Dir(), w.source.Name); err == nil && filepath.IsLocal(relative) {
		return w.opts.Layer.qualify(relative)
	}
	return w.opts.Layer.qualify(w.source.Name)
}

func (w *Watcher) cacheFile() string {
	sum := sha256.Sum256([]byte(w.opts.Layer.qualify(w.source.Name)))
	return filepath.Join(w.opts.Settings.Cache, fmt.Sprintf("bundle-%x.tar.gz", sum[:8]))
}

func archivePath(auditDir, digest string) string {
	return filepath.Join(auditDir, "bundles", filepath.Base(strings.TrimPrefix(digest, "sha256:"))+".tar.gz")
}

// Archived returns the bundle that had a digest when it was active.
func Archived(ctx context.Context, auditDir, digest string) (*policy.Policy, error) {
	path := archivePath(auditDir, digest)
	files, err := policy.ReadFiles(path)
	if err != nil {
		return nil, err
	}
	p, err := policy.Compile(ctx, path, files)
	if err == nil && p.Digest != digest {
		return nil, fmt.Errorf("%s: has been altered: its digest is now %s", path, p.Digest)
	}
	return p, err
}
