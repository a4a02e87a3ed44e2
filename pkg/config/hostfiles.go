package config

import (
	"path/filepath"
	"strings"
)

// Reaches reports whether an expanded entry's arguments name one of the files,
// a folder that holds one, or something inside one.
func (s Server) Reaches(files []string) bool {
	for _, arg := range s.Args {
		// A path may be part of an argument: --root=/a, /a,/b, file:///a or a mount's /a:/b.
		whole := strings.ReplaceAll(string(arg), "file://", "")
		parts := strings.FieldsFunc(whole, func(r rune) bool { return strings.ContainsRune("=,:;", r) })
		for _, part := range append(parts, whole) {
			if part == "" || IsURL(whole) && strings.HasPrefix(part, "//") {
				continue
			}
			named := realPath(Resolve(s.Cwd, part))
			for _, file := range files {
				if file = realPath(file); within(named, file) || within(file, named) {
					return true
				}
			}
		}
	}
	return false
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
