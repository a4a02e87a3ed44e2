package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/guard"
	"github.com/mcpgate/mcpgate/pkg/internal/journal"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/relay"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// cleaner returns what prepares a server's text for the client, as the verdict on a request obliges the host to.
// All that a server says passes through one: results, errors, progress, log messages and stored answers.
func (g *Gate) cleaner(r *ruling) untrusted.Cleaner {
	source := r.target.Server
	if r.target.Kind != policy.KindResource {
		source = r.target.String()
	}
	cleaner := untrusted.Cleaner{
		Source: source, Masker: g.Masker, Plain: !*r.verdict.Obligations.Row.Wrap,
		Redact: r.verdict.Obligations.Redact, Tally: &r.replaced,
	}
	if r.arguments.writeKey != "" {
		cleaner.Seed = cmp.Or(r.firstTry, r.id) // so that a retry gets the very same text
	}
	return cleaner
}

// inspect turns what became of a request into what the client is told.
func (g *Gate) inspect(ctx context.Context, r *ruling, delivered delivery) *ending {
	var end *ending
	failure, isServers := errors.AsType[*wire.Error](delivered.err)
	switch {
	case delivered.status == upstream.NotSent:
		end = g.refuse(ctx, r, whyNotSent(delivered.err))
	case delivered.questions != nil:
		end = g.passQuestionsOn(ctx, r, delivered.questions)
	case isServers:
		end = g.inspectAnswer(ctx, r, nil, failure)
	case delivered.err != nil:
		end = g.giveUp(ctx, r, delivered.err)
	default:
		end = g.inspectAnswer(ctx, r, delivered.result, nil)
	}
	end.resultBytes = len(delivered.result)
	end.reply = g.withSandboxNote(r, end.reply)
	return end
}

// inspectAnswer takes a server's result, or else its error. The withhold rules come first, if there are any.
func (g *Gate) inspectAnswer(ctx context.Context, r *ruling, result jsontext.Value, failure *wire.Error) *ending {
	var facts policy.ResultFacts
	isHostsOwn := r.Method == Subscribe && failure == nil
	if r.decider().Withholds() && !isHostsOwn {
		facts = g.answerFacts(r, result, failure)
		if end := g.screen(ctx, r, facts); end != nil {
			return end
		}
	}
	var end *ending
	if failure != nil {
		end = g.inspectError(ctx, r, failure)
	} else {
		end = g.inspectResult(ctx, r, result)
	}
	end.resultFound = facts.Found
	return end
}

// inspectStored treats the first answer to a write key like a new one, and marks it as repeated.
func (g *Gate) inspectStored(ctx context.Context, r *ruling, stored *guard.StoredAnswer) *ending {
	retry := *r
	retry.firstTry = stored.FirstCall
	r = &retry
	result := stored.Result
	if stored.Meta != nil {
		result = wire.Extend(result, wire.Object{"_meta": wire.JSON(stored.Meta)})
	}
	if end := g.screenStored(ctx, r, stored, result); end != nil {
		return end
	}
	for kind, count := range stored.Redacted {
		r.replaced.Add(kind, count)
	}

	marks := wire.Object{"mcpgate/replayed": wire.JSON(true), "mcpgate/first_id": wire.JSON(stored.FirstCall)}
	if stored.Err != nil {
		end := g.inspectError(ctx, r, stored.Err)
		end.reply.Outcome = audit.Replayed
		if end.reply.ServerError.Data == nil {
			end.reply.ServerError.Data = wire.JSON(marks)
		}
		return end
	}
	end := g.inspectResult(ctx, r, result)
	if end.reply.Notice == nil {
		maps.Copy(marks, end.reply.Meta) // which holds none of the host's names
		end.reply.Outcome = audit.Replayed
		end.reply.Meta = marks
	}
	return end
}

func (g *Gate) inspectResult(ctx context.Context, r *ruling, raw jsontext.Value) *ending {
	switch cleaner := g.cleaner(r); r.Method {
	case CallTool:
		result, err := cleaner.ToolResult(raw, r.Client.OnlyObjects)
		end := deliver(g, r, result, err)
		if end.reply.Notice == nil && result.Failed() {
			end.reply.Outcome = audit.Failed
		}
		return end
	case GetPrompt:
		result, err := cleaner.PromptResult(raw)
		return deliver(g, r, result, err)
	case ReadResource:
		bodies := bodyFilter{gate: g, read: r, raw: raw, touched: slices.Clone(r.target.Row.Labels)}
		result, err := cleaner.ReadResult(raw, r.target.Name.Name, func(uri string) (untrusted.Cleaner, bool) { return bodies.keep(ctx, uri) })
		return deliver(g, r, result, err)
	case Complete:
		return g.inspectCompletion(ctx, r, raw)
	}
	return &ending{ruling: r, reply: Reply{Outcome: audit.OK, Result: raw}}
}

const malformedResult = "the server's result is malformed"

func deliver[Result interface{ Shared() *untrusted.Common }](g *Gate, r *ruling, result Result, err error) *ending {
	if err != nil {
		return g.fail(r, audit.Failed, malformedResult)
	}
	common := result.Shared()
	if common.ResultType != "" && common.ResultType != "complete" {
		return g.fail(r, audit.Failed, "the server's result is of a type that the host does not pass on")
	}
	reply := Reply{Outcome: audit.OK, Meta: common.Meta}
	common.Meta = nil
	common.ResultType = ""
	reply.Result = wire.JSON(result)
	return &ending{ruling: r, reply: reply}
}

func (g *Gate) inspectError(ctx context.Context, r *ruling, failure *wire.Error) *ending {
	cleaned := &ServerError{Error: *g.cleaner(r).Error(failure)}
	if upstream.NeedsPageVisit(failure) {
		cleaned.Pages = g.relay(r).Pages(ctx, failure)
	}
	// The client hears which capabilities it lacks only if the server would get to use them.
	granted := r.decider().Table(r.target.Server).Granted()
	missing := upstream.MissingCapabilities(failure)
	if !slices.ContainsFunc(missing, func(capability string) bool { return !slices.Contains(granted, capability) }) {
		cleaned.MissingCapabilities = missing
	}
	return &ending{ruling: r, reply: Reply{Outcome: audit.Failed, ServerError: cleaned}}
}

// passQuestionsOn gives the client a server's questions, which the relay has admitted.
func (g *Gate) passQuestionsOn(ctx context.Context, r *ruling, questions *upstream.Questions) *ending {
	if r.continuation.Round >= relay.MaxRequests {
		return g.fail(r, audit.Failed, relay.ErrTooManyRequests.Error())
	}
	next := guard.Continuation{ServerState: questions.State, Round: r.continuation.Round + 1}
	sealed, refusal := g.Guard.SealNextRound(ctx, r.guarded(), r.pass, next)
	if refusal != nil {
		return g.fail(r, audit.Failed, "the server asks for input, but the host's database is failing")
	}
	return askForInput(r, questions.Requests, sealed)
}

// So that a server can't fill the audit log through one read.
const maxDropRecords = 20

// A bodyFilter decides on each URI that a read returns, as if it had been asked for.
type bodyFilter struct {
	gate    *Gate
	read    *ruling
	touched []string // the labels that are noted already
	dropped int

	raw        jsontext.Value                  // the read's result
	unscreened map[string][]untrusted.Contents // its bodies by URI, until the withhold rules are asked about them
	withheld   map[string]bool
}

func (f *bodyFilter) keep(ctx context.Context, uri string) (untrusted.Cleaner, bool) {
	if uri == f.read.target.Name.Name {
		return f.gate.cleaner(f.read), true
	}
	body := f.read.aboutURI(ctx, uri, policy.Call)
	refusal := body.obstacle
	switch {
	case !body.isAllowed():
	case f.withholdsBody(ctx, body):
		refusal = policy.Refuse(policy.Withheld, "a withhold rule holds")
	default:
		refusal = f.touch(ctx, body)
	}
	if body.verdict.Allowed() && refusal == nil {
		return f.gate.cleaner(body), true
	}

	f.dropped++
	if f.dropped <= maxDropRecords {
		record := f.gate.Journal.Describe(&body.input, nil)
		journal.Conclude(&record, body.verdict, refusal)
		record.Event = audit.BodyDroppedEvent
		record.Method = body.Method
		record.Call = body.id
		f.gate.Journal.Note(body.decider(), record)
	}
	return untrusted.Cleaner{}, false
}

func (f *bodyFilter) touch(ctx context.Context, body *ruling) *policy.Refusal {
	labels := slices.DeleteFunc(slices.Clone(body.target.Row.Labels), func(label string) bool { return slices.Contains(f.touched, label) })
	refusal := f.gate.Guard.Touch(ctx, body.guarded(), labels)
	if refusal == nil {
		f.touched = append(f.touched, labels...)
	}
	return refusal
}
