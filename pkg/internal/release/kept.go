package release

import (
	"os"
	"sync"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A keptBundle is a bundle that must stay on disk. The zero value keeps none. It is safe for concurrent use.
type keptBundle struct {
	mu      sync.Mutex
	path    string
	files   policy.Files
	written bool
}

// set replaces the bundle that is kept, and writes it.
func (k *keptBundle) set(path string, files policy.Files) error {
	k.mu.Lock()
	k.path = path
	k.files = files
	k.written = false
	k.mu.Unlock()
	return k.restore()
}

// restore writes the bundle if it has not been written yet, or if its file has gone.
func (k *keptBundle) restore() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.path == "" {
		return nil
	}
	if _, err := os.Stat(k.path); err == nil && k.written {
		return nil
	}
	k.written = false
	onDisk, err := policy.ReadFiles(k.path)
	if err != nil || fingerprint(onDisk) != fingerprint(k.files) {
		if err := fileutil.WritePrivate(k.path, k.files.Archive()); err != nil {
			return err
		}
	}
	k.written = true
	return nil
}
