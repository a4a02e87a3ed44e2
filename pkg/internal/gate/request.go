package gate

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// MaxRequestBytes is the limit of a request.
const MaxRequestBytes = 4 << 20

// The methods that [Gate.Do] takes.
const (
	CallTool     = wire.CallTool
	GetPrompt    = wire.GetPrompt
	ReadResource = "resources/read"
	Subscribe    = "resources/subscribe"
	Complete     = wire.Complete
)

// A Request is what a client asks for.
type Request struct {
	Method string
	User   policy.User
	Name   string // as on the wire, or a URI; with Server set, the server's own name for it
	Server string
	Args   jsontext.Value
	Client relay.Client

	WriteKey     jsontext.Value // from _meta
	Completion   *Completion    // for Complete, where Name is the prompt or the template
	Subscription *Subscription  // for Subscribe

	// A client repeats a request with these after a reply that needs input.
	InputResponses wire.Object
	RequestState   string

	Traceparent string
	// CheckAgainstSchema, if set, is a further check by the transport, which needs the tool's schema.
	CheckAgainstSchema func(schema jsontext.Value) *policy.Refusal
	// Fault, if set, is why the transport could not take the request. It is refused, and recorded like any other.
	Fault *policy.Refusal
}

// Kind says whether the request is about a tool, a prompt or a resource.
func (r *Request) Kind() policy.Kind {
	switch {
	case r.Method == CallTool:
		return policy.KindTool
	case r.Method == GetPrompt, r.Completion != nil && r.Completion.OfPrompt:
		return policy.KindPrompt
	}
	return policy.KindResource
}

// A Reply is the answer to a request. It has exactly one of Result, ServerError and Notice.
type Reply struct {
	ID      string // of the request's audit records
	Outcome audit.Outcome

	// Result is an object without _meta, which is in Meta. With the outcome [audit.InputRequired] it has questions.
	Result      jsontext.Value
	Meta        wire.Object
	ServerError *ServerError
	Notice      *Notice
}

// A ServerError is the error that a server answered with, cleaned.
type ServerError struct {
	wire.Error
	Pages               []upstream.URLElicitation // that the user should visit before the call is repeated
	MissingCapabilities []string                  // that the client would need
}

// A NoticeKind says whether a server got the request that a notice is about.
type NoticeKind string

// The kinds.
const (
	Denied NoticeKind = "host_denied" // no server got it
	Failed NoticeKind = "host_failed" // a server got it, and the host gave up on the answer
)

// A Notice is the host's own answer.
type Notice struct {
	Kind     NoticeKind
	Reason   policy.Reason // for [Failed], the outcome
	Text     string        // whole, for a model or a person to read
	Revision string
	URI      string // of a resource that is not available
	Page     string // the URL of a page on which the user can remove the cause, if there is one
}
