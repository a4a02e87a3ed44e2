// Package relay carries what a server asks and says to a client: elicitation, sampling and roots requests,
// and log messages. Each passes only with the table's grant, is decided by the policy, and is recorded.
//
// # Concurrency
//
// A [Relay] serves one call. A server's requests come on goroutines of their own, even after the call has ended,
// so a relay changes nothing but its count of them. A [Hub] has no state but the way to find clients.
package relay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// The methods by which a server asks a client for something.
const (
	Elicit    = "elicitation/create"
	sample    = "sampling/createMessage"
	listRoots = "roots/list"
)

// grantFor gives the grant that each method takes, which is also the name of the client's capability.
var grantFor = map[string]string{Elicit: "elicitation", sample: "sampling", listRoots: "roots"}

// MaxRequests is how many requests of a server one call can lead to.
const MaxRequests = 16

// ErrTooManyRequests ends a call that is past [MaxRequests].
var ErrTooManyRequests = fmt.Errorf("the server made more than the limit of %d requests in one call", MaxRequests)

// A Relay connects one server to one client.
type Relay struct {
	Journal *journal.Journal
	Decider *policy.Decider
	CallID  string // "" outside any call
	User    policy.User
	Server  policy.Server
	Cleaner untrusted.Cleaner
	Client  Client
	// MayPass, if set, asks the withhold rules about the members of an object that the server sent.
	MayPass func(ctx context.Context, said jsontext.Value) bool

	requests atomic.Int32
}

func (r *Relay) decide(ctx context.Context, grant string) (*policy.Input, policy.Verdict) {
	in := &policy.Input{Phase: policy.Connect, Kind: policy.KindGrant, User: r.User, Server: r.Server, Name: grant, Time: policy.Now()}
	return in, r.Decider.Decide(ctx, in)
}

// isGranted spares the evaluation where there is no grant for a rule to narrow.
func (r *Relay) isGranted(ctx context.Context, grant string) bool {
	if !slices.Contains(r.Decider.Table(r.Server.Name).Granted(), grant) {
		return false
	}
	_, verdict := r.decide(ctx, grant)
	return verdict.Allowed()
}

// permit decides on a server's request and records that. obstacle is why the host can't pass it on, or nil.
func (r *Relay) permit(ctx context.Context, method string, obstacle *policy.Refusal) error {
	in, verdict := r.decide(ctx, grantFor[method])
	record := r.Journal.Describe(in, nil)
	journal.Conclude(&record, verdict, obstacle)
	record.Event = audit.ServerRequestEvent
	record.Method = r.Journal.Loggable(method)
	record.Call = r.CallID
	if unrecorded := r.Journal.Event(r.Decider, record); unrecorded != nil {
		return unrecorded
	}
	switch {
	case !verdict.Allowed():
		return policy.Refuse(verdict.Reason(), "the server asks for %s, which policy does not grant it", cmp.Or(grantFor[method], "something"))
	case obstacle != nil:
		return obstacle
	}
	return nil
}

// admit returns the params of a server's request as the client may see them.
// With serverWaits, the server wants its answer before the call ends.
func (r *Relay) admit(ctx context.Context, request upstream.Question, serverWaits bool) (jsontext.Value, error) {
	requests := r.requests.Add(1)
	if requests > MaxRequests {
		return nil, ErrTooManyRequests
	}
	var obstacle *policy.Refusal
	params, err := r.clean(request)
	switch {
	case !r.Client.Can(request.Method):
		obstacle = policy.Refuse(policy.NotSupported, "the server asks for %s, which the client does not offer", grantFor[request.Method])
	case serverWaits && r.Client.Ask == nil:
		obstacle = policy.Refuse(policy.NotSupported, "a request from an older server can't be carried to a client of %s", wire.Modern)
	case err != nil:
		obstacle = policy.Refuse(policy.NotSupported, "the server's %s is malformed, or of a kind that mcpgate does not pass on", request.Method)
	case r.withholds(ctx, request.Params):
		obstacle = policy.Refuse(policy.Withheld, "a withhold rule holds for the server's %s", request.Method)
	}
	if err := r.permit(ctx, request.Method, obstacle); err != nil {
		return nil, err
	}
	params["_meta"] = wire.JSON(map[string]string{"mcpgate/server": r.Server.Name})
	return wire.JSON(params), nil
}

func (r *Relay) withholds(ctx context.Context, said jsontext.Value) bool {
	return r.MayPass != nil && !r.MayPass(ctx, said)
}

// redact cleans text that a person reads, and that is therefore not wrapped.
func (r *Relay) redact(text string) string {
	return untrusted.Cleaner{Redact: r.Cleaner.Redact, Tally: r.Cleaner.Tally, Plain: true}.Text(text)
}

func (r *Relay) clean(request upstream.Question) (wire.Object, error) {
	switch request.Method {
	case sample:
		return r.Cleaner.Sampling(request.Params)
	case Elicit:
		form := wire.AsObject(untrusted.Definition(r.Cleaner.Masker, r.Server.Name, request.Params))
		mode := cmp.Or(form.String("mode"), "form")
		if mode != "form" || form["requestedSchema"].Kind() != '{' {
			return nil, errors.ErrUnsupported
		}
		message := r.introduce(form.String("message"))
		return wire.Object{"message": wire.JSON(message), "requestedSchema": untrusted.MapStrings(form["requestedSchema"], r.redact)}, nil
	}
	return wire.Object{}, nil
}

// introduce is for text that a person reads, not a model. The first line is the host's, so a server can't pass for it.
func (r *Relay) introduce(message string) string {
	return fmt.Sprintf("The server %s asks (untrusted text):\n%s", r.Server.Name, r.redact(message))
}

// answer serves a request for whose answer the server waits.
func (r *Relay) answer(ctx context.Context, request *wire.Message) *wire.Message {
	params, err := r.admit(ctx, upstream.Question{Method: request.Method, Params: request.Params}, true)
	if err != nil {
		return &wire.Message{Error: &wire.Error{Code: jsonrpc.CodeMethodNotFound, Message: "host_denied: " + err.Error()}}
	}
	result, err := r.Client.Ask(ctx, request.Method, params)
	if refusal, isClients := errors.AsType[*wire.Error](err); isClients {
		return &wire.Message{Error: refusal}
	}
	if err != nil {
		return &wire.Message{Error: &wire.Error{Code: jsonrpc.CodeInternalError, Message: "the client did not answer"}}
	}
	return &wire.Message{Result: result}
}

// Pages returns the pages that a server wants the user to visit before it takes a call.
// That is an elicitation, so it returns none without the grant.
func (r *Relay) Pages(ctx context.Context, failure *wire.Error) []upstream.URLElicitation {
	pages := upstream.URLElicitations(failure, r.Cleaner.Masker)
	var obstacle *policy.Refusal
	if pages == nil || !r.Client.OpensPages {
		obstacle = policy.Refuse(policy.NotSupported, "the error is malformed, or the client's revision does not have it")
	}
	if r.permit(ctx, Elicit, obstacle) != nil {
		return nil
	}
	for i := range pages {
		pages[i].Message = r.introduce(pages[i].Message)
	}
	return pages
}

func (r *Relay) log(ctx context.Context, params wire.Object) {
	isWanted := slices.Index(LogLevels, params.String("level")) >= slices.Index(LogLevels, r.Client.LogLevel)
	if !isWanted || params["data"] == nil {
		return
	}
	said := wire.Object{"data": params["data"], "logger": wire.JSON(params.String("logger"))}
	if r.withholds(ctx, wire.JSON(said)) {
		return
	}
	data := r.Cleaner.Data(params["data"])
	if !r.Cleaner.Plain {
		data = wire.JSON(r.Cleaner.Text(cmp.Or(params.String("data"), string(data))))
	}
	logger := strings.TrimSuffix(r.Server.Name+"/"+r.Cleaner.Label(params.String("logger")), "/")
	r.Client.Log(wire.Object{"level": params["level"], "logger": wire.JSON(logger), "data": data})
}

func (r *Relay) progress(ctx context.Context, params wire.Object) {
	var report Progress
	if json.Unmarshal(wire.JSON(params), &report, wire.Lenient) != nil {
		return
	}
	if report.Message != "" && r.withholds(ctx, wire.JSON(wire.Object{"message": wire.JSON(report.Message)})) {
		report.Message = ""
	}
	if report.Message != "" {
		report.Message = r.Cleaner.Text(report.Message)
	}
	r.Client.Progress(report)
}
