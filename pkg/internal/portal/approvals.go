package portal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
)

var (
	errOwnCall  = errors.New("it is your own call, so pass the link to one of its approvers")
	errPairwise = errors.New("the issuer may give one person several ids, so an operator must set auth.person_claim to tell you from the caller")
)

func (p *portal) addApprovals() {
	p.page("approvals", "Approvals")
	p.api("GET /api/approvals", p.listApprovals)
	p.api("POST /api/approval", p.answerApproval)
}

// waitingFor returns the calls with approvers that someone has made, or may approve under the policy of the moment.
// With an id, it returns at most that call.
func (p *portal) waitingFor(ctx context.Context, who visitor, id string) ([]state.Approval, error) {
	waiting, err := p.State.Waiting(ctx)
	if err != nil {
		p.Log.Error().Err(err).Msg("can't read the calls that wait")
		return nil, errNoDatabase
	}
	decider := p.Catalog.Current(ctx).Decider
	return slices.DeleteFunc(waiting, func(call state.Approval) bool {
		if call.Second == nil || id != "" && call.ID != id {
			return true
		}
		approvers := decider.Approvers(policy.Kind(call.Second.Kind), call.Server, call.Second.Row)
		isMember := slices.ContainsFunc(who.Groups, func(group string) bool { return slices.Contains(approvers, group) })
		return !isMember && !p.isCaller(who, call)
	}), nil
}

func (p *portal) isCaller(who visitor, call state.Approval) bool {
	person := who.Person(p.Settings.Auth.PersonClaim)
	return who.ID == call.User || person != "" && person == call.Second.Person
}

// checkSecondPerson returns an error unless someone is known not to be the caller. Rego can only compare their ids.
func (p *portal) checkSecondPerson(who visitor, call state.Approval) error {
	claim := p.Settings.Auth.PersonClaim
	switch {
	case p.isCaller(who, call):
		return errOwnCall
	case claim == "" && who.isPairwise:
		return errPairwise
	case claim != "" && (who.Person(claim) == "" || call.Second.Person == ""):
		return fmt.Errorf("your token or the caller's lacks the claim %s, which auth.person_claim names to tell you apart", claim)
	}
	return nil
}

func (p *portal) listApprovals(w http.ResponseWriter, r *http.Request, who visitor) {
	waiting, err := p.waitingFor(r.Context(), who, r.URL.Query().Get("id"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	views := []web.Approval{}
	for _, call := range waiting {
		views = append(views, web.ApprovalOf(call, p.checkSecondPerson(who, call)))
	}
	_ = web.Send(w, views)
}

type answer struct {
	ID  string `json:"id"` // a call's arguments never change under its id
	Yes bool   `json:"yes"`
}

// answerApproval lets the caller too decline, which withdraws the call.
func (p *portal) answerApproval(w http.ResponseWriter, r *http.Request, who visitor) {
	web.Act(w, r, func(given answer) error {
		waiting, err := p.waitingFor(r.Context(), who, given.ID)
		if err != nil {
			return err
		}
		if given.ID == "" || len(waiting) == 0 {
			return errors.New("no call waits for you under this id")
		}
		if err := p.checkSecondPerson(who, waiting[0]); given.Yes && err != nil {
			return err
		}
		return p.AnswerAs(r.Context(), waiting[0], who.User, given.Yes)
	})
}
