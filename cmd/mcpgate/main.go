// Mcpgate is a policy host for MCP. See the README, or run mcpgate --help.
package main

import (
	"os"

	"github.com/mcpgate/mcpgate/pkg/cli"
)

func main() { os.Exit(cli.Main()) }
