package command

import "runtime"

// How much ballast the commands take that allocate fast but keep little.
const (
	runBallast    = 4 << 20
	replayBallast = 16 << 20
)

// addBallast makes the garbage collector run less often, until release is called. With a small heap it would run all the time.
// The ballast itself is never written to, but it lets as much more garbage pile up.
func addBallast(bytes int) (release func()) {
	ballast := make([]byte, bytes)
	return func() { runtime.KeepAlive(ballast) }
}
