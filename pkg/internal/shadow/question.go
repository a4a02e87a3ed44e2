package shadow

import (
	"context"
	"slices"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
)

const (
	// A call that has ended waits for its answer until this long after it was decided.
	maxWait = 50 * time.Millisecond
	// After so many slow answers in a row, no call waits at all, until an answer is quick again.
	slowAnswer     = 10 * time.Millisecond
	maxSlowAnswers = 2
	// Parsed arguments can take fifty times their size.
	maxWaitingBytes = 8 << 20
)

// An Answer is what one policy makes of a call, its schema included.
type Answer struct {
	Verdict policy.Verdict
	Refusal *policy.Refusal // of the name or the arguments; nil if they fit
}

func (a Answer) effect() policy.Effect {
	if a.Refusal != nil {
		return policy.Deny
	}
	return a.Verdict.Effect
}

func (a Answer) decision() policy.Decision { return a.Verdict.Decision(a.Refusal) }

// A Call is one that the shadow bundle is to be asked about.
type Call struct {
	User     string
	Bytes    int // of its arguments
	Revision *catalog.Revision
	// Decide runs on a worker, perhaps after the call has ended.
	Decide func(context.Context, *View) (enforced, supposed Answer, err error)
}

// A Question is a call on its way to the shadow bundle. Its methods are for the call's goroutine.
// A nil question is that of a host without a shadow bundle.
type Question struct {
	runner  *Runner
	user    string
	asked   time.Time
	wasLate bool

	answered chan struct{} // closed once the fields below are set
	said     audit.Shadow
	row      *policy.Row // nil if the shadow bundle would refuse the call
}

// Ask queues a call, and returns at once.
func (r *Runner) Ask(call Call) *Question {
	q := &Question{runner: r, user: call.User, asked: time.Now(), answered: make(chan struct{})}
	finish := func() {
		r.waitingBytes.Add(-int64(call.Bytes))
		close(q.answered)
	}
	job := func(ctx context.Context) {
		defer finish()
		q.answer(ctx, call)
	}
	waitingBytes := r.waitingBytes.Add(int64(call.Bytes))
	isQueued := waitingBytes <= maxWaitingBytes && r.enqueue(call.User, job)
	if !isQueued {
		q.said.Unanswered = audit.ShadowBusy
		finish()
	}
	return q
}

func (q *Question) answer(ctx context.Context, call Call) {
	q.said.Unanswered = audit.ShadowFailed // this stays if the evaluation fails or panics
	view := q.runner.view(call.Revision)
	if view == nil {
		q.said.Unanswered = audit.ShadowMissing
		q.runner.slowAnswers.Store(0)
		return
	}
	began := time.Now()
	enforced, supposed, err := call.Decide(ctx, view)
	if time.Since(began) < slowAnswer {
		q.runner.slowAnswers.Store(0)
	} else {
		q.runner.slowAnswers.Add(1)
	}
	if err != nil || ctx.Err() != nil {
		return
	}

	decision := supposed.decision()
	q.said = audit.Shadow{
		Decision: audit.Verdict(decision.Allow), Reason: string(decision.Reason), EnforcedReason: string(enforced.decision().Reason),
		Differs: supposed.effect() != enforced.effect(), Revision: view.policy.Revision, PolicyDigest: view.policy.Digest,
	}
	rules := supposed.Verdict.Rules
	if i := slices.IndexFunc(rules, func(rule policy.FiredRule) bool { return rule.Name != policy.WarnRule }); i >= 0 && !decision.Allow {
		q.said.Rule = policy.InLayer(rules[i].Layer, rules[i].InBundle.String())
	}
	if supposed.effect() != policy.Deny {
		q.row = supposed.Verdict.Obligations.Row
	}
}

// ForRecord returns what the call's end record says about the shadow bundle: nil if that agrees.
func (q *Question) ForRecord() *audit.Shadow {
	if q == nil {
		return nil
	}
	if !q.await() {
		q.wasLate = true
		return &audit.Shadow{Unanswered: audit.ShadowLate}
	}
	if !q.said.Differs && q.said.Unanswered == "" {
		return nil
	}
	return &q.said
}

// await reports whether the answer came in time.
func (q *Question) await() bool {
	select {
	case <-q.answered:
		return true
	default:
	}
	if q.runner.slowAnswers.Load() >= maxSlowAnswers {
		return false
	}
	select {
	case <-q.answered:
		return true
	case <-time.After(maxWait - time.Since(q.asked)):
		q.runner.slowAnswers.Add(1)
		return false
	}
}

// Close is called once the call's end record is written. It has a worker record an answer that came late,
// and store the labels that the shadow bundle's row gives a forwarded call.
func (q *Question) Close(decider *policy.Decider, end *audit.Record, wasForwarded bool) {
	if q == nil {
		return
	}
	givesLabels := func() bool { return wasForwarded && q.row != nil && len(q.row.Labels) > 0 } // needs the answer
	if !q.wasLate && !givesLabels() {
		return
	}
	event := audit.Record{Event: audit.ShadowLateEvent, Call: end.ID, Method: end.Method, User: end.User, Server: end.Server, Name: end.Name}
	// The same worker has the question, so it is answered by then. If the queue is full, the record stays late.
	q.runner.enqueue(q.user, func(ctx context.Context) {
		if q.wasLate {
			event.Shadow = &q.said
			q.runner.opts.Journal.Note(decider, event)
		}
		if givesLabels() {
			labels := state.Reservation{User: labelOwner(q.user), Labels: q.row.Labels, Timeout: time.Duration(q.row.Timeout)}
			_, _, _ = q.runner.opts.State.Reserve(ctx, labels) // the poll for switched-off servers logs a failing database
		}
	})
}
