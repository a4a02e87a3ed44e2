package config

import "path/filepath"

// Logins is the folder of a person's OAuth logins, or "" for a host that must use none.
func (s *Settings) Logins() string { return filepath.Join(s.Cache, "logins") }
