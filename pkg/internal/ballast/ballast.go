// Package ballast makes the garbage collector run less often. With a small heap it would run all the time.
// A ballast is never written to, but it lets as much more garbage pile up.
//
// Importing the package adds the first 4 MiB, so it is for the command alone. It is safe for concurrent use.
package ballast

import "runtime"

// This package imports so little that it is initialised before any memory is freed. Go then has no need to
// clear the ballast, and so its pages cost the machine nothing.
var permanent = make([]byte, 4<<20)

// Add adds more ballast, until release is called.
func Add(bytes int) (release func()) {
	added := make([]byte, bytes)
	return func() {
		runtime.KeepAlive(permanent)
		runtime.KeepAlive(added)
	}
}
