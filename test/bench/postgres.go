package main

import (
	"os"
	"os/exec"

	"github.com/mcpgate/mcpgate/test/postgres"
)

// postgres starts a database, and returns its URL.
func (r *rig) postgres() (url string, isInstalled bool) {
	if _, err := exec.LookPath(postgres.Program()); err != nil {
		return "", false
	}
	folder := must(os.MkdirTemp("", "mcpgate-bench-"))
	check(os.Chmod(folder, os.ModeSticky|0o733))
	r.cleanups = append(r.cleanups, func() { check(os.RemoveAll(folder)) })
	db := must(postgres.New(folder, freeAddress()))
	r.cleanups = append(r.cleanups, func() { check(db.Stop()) })
	return db.URL, true
}
