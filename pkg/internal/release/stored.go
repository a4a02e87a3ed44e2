package release

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// Stored returns the layer's bundle that a host would have if it started now without a network:
// a local source, or the cache of a remote one. Its signature is checked as a host would check it.
func Stored(ctx context.Context, settings *config.Settings, layer Layer, vars config.Vars) (*policy.Policy, error) {
	w, err := NewWatcher(WatchOptions{Layer: layer, Settings: settings, Vars: vars})
	if err != nil {
		return nil, err
	}
	path := w.source.Name
	if w.source.Remote {
		path = w.cacheFile()
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			setting, _ := layer.settingNames()
			return nil, fmt.Errorf("%s has not been fetched yet: run mcpgate status, which fetches it", setting)
		}
	}
	files, err := policy.ReadFiles(path)
	if err != nil {
		return nil, err
	}
	bundle, err := w.verifier.Load(ctx, w.source.Name, files)
	return bundle.Policy, err
}
