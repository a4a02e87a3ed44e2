// Stdio runs the mock server on the script that its first argument names.
package main

import (
	"log"
	"os"

	"github.com/mcpgate/mcpgate/test/mock"
)

func main() {
	if err := mock.New(os.Args[1]).ServeStdio(); err != nil {
		log.Fatal(err)
	}
}
