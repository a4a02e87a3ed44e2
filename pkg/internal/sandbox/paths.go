package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/sandbox/confine"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// Resolve returns where an absolute path really is, and each folder and link on the way there.
func Resolve(path string) (target string, way []string) {
	target = "/"
	pending := strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		next := filepath.Join(target, pending[0])
		pending = pending[1:]
		if next != target && next != "/" {
			way = append(way, next)
		}
		link, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			target = next
			continue
		}
		links++
		pending = append(strings.Split(link, "/"), pending...)
		if filepath.IsAbs(link) {
			target = "/"
		}
	}
	return target, slices.DeleteFunc(way, func(step string) bool { return step == target })
}

func resolveAll(paths []string) (targets, ways []string) {
	for _, path := range paths {
		target, way := Resolve(path)
		targets = append(targets, target)
		ways = append(ways, way...)
	}
	slices.Sort(targets)
	slices.Sort(ways)
	return slices.Compact(targets), slices.Compact(ways)
}

func isWithinAny(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return fileutil.ContainsResolved(folder, path) })
}

// outermost leaves out each path that is within another. A path within a kept folder stays, since that is in view again.
func outermost(paths, kept []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !isWithinAny(kept, path) && slices.ContainsFunc(paths, func(other string) bool { return other != path && fileutil.ContainsResolved(other, path) })
	})
}

// without returns paths that cover as much of the granted ones as can be covered without a hidden one.
// Landlock only allows, so a folder that holds a hidden path gives way to its other entries.
func without(granted, hidden, kept []string) []string {
	var paths []string
	for _, path := range granted {
		holds := func(other string) bool { return fileutil.ContainsResolved(path, other) }
		switch {
		case isWithinAny(hidden, path) && !isWithinAny(kept, path):
			continue
		case slices.ContainsFunc(hidden, holds):
			entries, _ := os.ReadDir(path) // what can't be listed is not granted
			var inner []string
			for _, entry := range entries {
				if entry.Type()&fs.ModeSymlink == 0 { // a rule on a link would be one on its target
					inner = append(inner, filepath.Join(path, entry.Name()))
				}
			}
			paths = append(paths, without(inner, hidden, kept)...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}

// checkLinks refuses a path that leads out of the sandbox through a link in a folder that the server can write.
// The server could have put that link there in an earlier run, to be given whatever it points to.
func (s Spec) checkLinks() error {
	writable, _ := resolveAll(s.Write)
	changeableLink := func(path string) string {
		_, way := Resolve(path)
		for _, step := range way {
			if _, err := os.Readlink(step); err == nil && isWithinAny(writable, step) {
				return step
			}
		}
		return ""
	}
	hasChangeableLink := func(path string) bool { return changeableLink(path) != "" }

	for _, paths := range [][]string{s.Write, slices.Concat(s.Write, s.Read, SystemFolders)} {
		granted, _ := resolveAll(slices.DeleteFunc(slices.Clone(paths), hasChangeableLink))
		for _, path := range paths {
			if target, _ := Resolve(path); !isWithinAny(granted, target) {
				return fmt.Errorf("its sandbox lists %s, but the server can change the link %s: if %s is meant, list that in its place",
					path, changeableLink(path), target)
			}
		}
	}
	return nil
}

// plan turns a spec into what the helper does on this machine.
func (s Spec) plan(machine Support) confine.Plan {
	hidden, ways := resolveAll(s.Hide)
	kept, _ := resolveAll(s.Keep)
	protected, waysToProtected := resolveAll(s.Protect)
	plan := confine.Plan{Namespaces: machine.Namespaces == nil, Landlock: machine.Landlock, Closed: s.Level == Full, Ports: s.Ports}
	plan.Read, _ = resolveAll(slices.Concat(SystemFolders, s.Read))
	plan.Write, _ = resolveAll(s.Write)
	if plan.Namespaces {
		plan.Hide = outermost(hidden, kept)
		plan.Keep = kept
		plan.Protect = protected
		plan.Pin = slices.Compact(slices.Sorted(slices.Values(slices.Concat(ways, waysToProtected))))
	} else {
		plan.Read = without(plan.Read, hidden, kept)
		plan.Write = without(plan.Write, slices.Concat(hidden, protected), kept)
	}
	return plan
}
