package clients

import (
	"os"
	"path/filepath"
	"slices"
)

// Find returns the clients' files that exist in their usual places, for this person and in the given project folders.
func Find(projects ...string) []string {
	home, _ := os.UserHomeDir() // without one, only the projects are searched
	settings, _ := os.UserConfigDir()
	patterns := []string{
		filepath.Join(home, ".claude.json"),
		filepath.Join(home, ".codeium", "windsurf", "mcp_config.json"),
		filepath.Join(home, ".config", "opencode", "opencode.json*"),
		filepath.Join(home, ".config", "zed", "settings.json"),
		filepath.Join(settings, "Claude", "claude_desktop_config.json"),
		filepath.Join(settings, "Code", "User", "mcp.json"),
	}
	for _, folder := range append([]string{home}, projects...) {
		for _, c := range allClients() {
			for _, name := range c.projectFiles {
				patterns = append(patterns, filepath.Join(folder, filepath.FromSlash(name)))
			}
		}
	}
	var files []string
	for _, pattern := range patterns {
		if matches, err := filepath.Glob(pattern); err == nil && filepath.IsAbs(pattern) {
			files = append(files, matches...)
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !hasKnownEnding(file) }) // such as a backup
	slices.Sort(files)
	return slices.Compact(files)
}

// Wiring reports whether the client starts a gate, and lists the servers that it reaches by itself.
func (f *File) Wiring() (hasGate bool, direct []string) {
	for _, e := range f.entries {
		switch {
		case e.Disabled || e.section.foreign:
		case e.isGate():
			hasGate = true
		default:
			direct = append(direct, e.Key)
		}
	}
	return hasGate, direct
}
