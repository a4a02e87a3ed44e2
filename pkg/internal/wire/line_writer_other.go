//go:build !unix

package wire

import "os"

// writeWithoutWaiting leaves all to [LineWriter.Run].
func writeWithoutWaiting(*os.File, []byte) int { return 0 }
