package review

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// manifestRoots returns the folders that a bundle may fill. Nil means all.
func manifestRoots(files policy.Files) (roots []string) {
	// The manifest is optional, and compiling reports one that is malformed.
	_ = json.Unmarshal(wire.AsObject(files[policy.ManifestFile])["roots"], &roots)
	return roots
}

// rootsCover reports whether a bundle's manifest lets it have files in a folder.
func rootsCover(files policy.Files, folder string) bool {
	roots := manifestRoots(files)
	return roots == nil || slices.ContainsFunc(roots, func(root string) bool {
		root = strings.Trim(root, "/")
		return root == "" || strings.HasPrefix(folder+"/", root+"/")
	})
}

// addRoot makes the manifest's roots cover a folder.
func addRoot(files policy.Files, folder string) {
	if !rootsCover(files, folder) {
		manifest := wire.AsObject(files[policy.ManifestFile])
		manifest["roots"] = wire.JSON(append(manifestRoots(files), folder))
		files[policy.ManifestFile] = wire.JSON(manifest)
	}
}
