package review

import (
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
)

// A Name is one tool or prompt of one server, or one URI or pattern of URIs.
// To be explained, it may also be the server itself, or a host:port that it connects to.
type Name struct {
	Kind         policy.Kind
	Server, Name string
}

func (n Name) String() string {
	switch n.Kind {
	case policy.KindServer:
		return n.Server
	case policy.KindResource:
		return n.Server + " " + n.Name
	case policy.KindEgress:
		return n.Server + " → " + n.Name
	}
	return n.Server + "." + n.Name
}

// section is the key of its rows in a table.
func (n Name) section() string { return n.Kind.Section() }

// flag is what commands need to be told its kind.
func (n Name) flag() string {
	if n.Kind == policy.KindTool {
		return ""
	}
	return " --" + string(n.Kind)
}

// Command returns the command line of mcpgate allow or mcpgate deny for a tool or prompt.
func (n Name) Command(verb string) string {
	return "mcpgate " + verb + " " + untrusted.ShellWord(n.String()) + n.flag()
}

// label tells a prompt from a tool of the same name.
func (n Name) label() string {
	if n.Kind == policy.KindTool {
		return n.String()
	}
	return n.String() + " (" + string(n.Kind) + ")"
}

// namedKinds are the kinds whose every name needs a verdict.
var namedKinds = []policy.Kind{policy.KindTool, policy.KindPrompt}

// offeredKinds are all that a catalog holds.
var offeredKinds = []policy.Kind{policy.KindTool, policy.KindPrompt, policy.KindResource}
