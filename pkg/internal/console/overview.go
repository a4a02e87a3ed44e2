package console

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/audit/search"
	"github.com/mcpgate/mcpgate/pkg/internal/core"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

// An overview is what the header and the approvals page show.
type overview struct {
	User      string         `json:"user"`
	Policy    bundle         `json:"policy"`
	Baselines []bundle       `json:"baselines"`
	Shadow    *bundle        `json:"shadow"`
	Running   []string       `json:"running"` // the revision of each host that is running
	Approvals []web.Approval `json:"approvals"`
	// StateError says why the calls that wait can't be read.
	StateError string `json:"state_error,omitzero"`
}

// A bundle leaves out the times of a [release.Status], so that the overview changes only when there is news.
type bundle struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Digest   string `json:"digest"`
	Active   bool   `json:"active"`
	Problem  string `json:"problem"`
}

func bundleOf(status release.Status) bundle {
	return bundle{status.Name, status.Revision, status.Digest, status.Active(), status.LastError}
}

func (c console) overview(w http.ResponseWriter, r *http.Request) {
	status := c.Status()
	view := overview{User: c.User.ID, Policy: bundleOf(status.Policy)}
	for _, baseline := range status.Baselines {
		view.Baselines = append(view.Baselines, bundleOf(baseline))
	}
	if status.Shadow != nil {
		view.Shadow = new(bundleOf(*status.Shadow))
	}
	for _, running := range core.Running(c.Settings) {
		view.Running = append(view.Running, cmp.Or(running.Policy.Revision, "none"))
	}
	waiting, err := c.State.Waiting(r.Context())
	if err != nil {
		view.StateError = c.Masker.Text(err.Error())
	}
	for _, a := range waiting {
		view.Approvals = append(view.Approvals, web.ApprovalOf(a.ForOperator(), a.CheckApprover(state.Approver{})))
	}
	_ = web.Send(w, view)
}

const (
	answersSpan  = time.Hour
	shownAnswers = 20
)

// An answer is a person's yes or no to a call that waited.
type answer struct {
	Time     time.Time `json:"time"`
	Name     string    `json:"name"`
	User     string    `json:"user"`
	By       string    `json:"by"`
	Approved bool      `json:"approved"`
}

// answers sends the latest answers, oldest first, and again whenever there is another. The state forgets a declined
// call, so they come from the audit log.
func (c console) answers(w http.ResponseWriter, r *http.Request) {
	var latest []answer
	isSent := false
	// The audit page says why a log can't be read.
	_ = core.OpenAudit(c.Settings).Follow(r.Context(), search.Follower{
		Filter: audit.Filter{Events: true, Since: time.Now().Add(-answersSpan)},
		Visit: func(record *audit.Record) error {
			if record.Event == audit.ApprovalEvent {
				given := answer{record.Time, record.Subject(), record.User, record.By, record.Decision == audit.Verdict(true)}
				latest = append(latest[max(0, len(latest)-shownAnswers+1):], given)
				isSent = false
			}
			return nil
		},
		CaughtUp: func() error {
			if isSent {
				return nil
			}
			isSent = true
			return errors.Join(web.Send(w, latest), http.NewResponseController(w).Flush())
		},
	})
}
