package gate

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// MaxRequestBytes is the limit of a request.
const MaxRequestBytes = 4 << 20

// CallTool is the method of a tool call.
const CallTool = "tools/call"

// A Request is what a client asks for.
type Request struct {
	Method string
	User   policy.User
	Name   string // as on the wire; with Server set, the server's own name for it
	Server string
	Args   jsontext.Value
	Legacy bool // the client speaks a revision before 2026-07-28

	// Fault, if set, is why the transport could not read the request whole.
	// It is refused, and recorded like any other.
	Fault *Fault
	// Progress, if set, is called on the goroutine of Do.
	Progress func(Progress)
}

// A Fault is what is wrong with a request as a message.
type Fault struct {
	Reason  policy.Reason
	Message string
}

// Progress is a server's report on a call under way.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitzero"`
	Message  string  `json:"message,omitzero"`
}

// A Reply is the answer to a request: a result, or a protocol error.
type Reply struct {
	ID      string // of the request's audit records
	Outcome audit.Outcome
	Result  jsontext.Value // an object, without _meta
	Meta    wire.Object
	Err     *wire.Error
}
