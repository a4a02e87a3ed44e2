package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mcpgate/mcpgate/pkg/internal/guard"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
)

func (r *ruling) hasApprovers() bool { return r.target.Row != nil && len(r.target.Row.Approvers) > 0 }

// referToApprovers refuses a call that only a second person can approve, and gives the link to pass on to them.
func (g *Gate) referToApprovers(ctx context.Context, r *ruling) *ending {
	refuse := func(how string) *ending {
		message := strings.Join(append(r.verdict.Messages(), how), "; ")
		return g.refuse(ctx, r, &policy.Refusal{Reason: policy.ApprovalRequired, Message: message})
	}
	if !g.Settings.HasPages() {
		return refuse("nobody can do so through this mcpgate: make the call through a shared service that has auth.client_id")
	}
	row := r.target.Row
	approval, refusal := g.Guard.AwaitApproval(ctx, r.guarded(), guard.Hold{
		Reasons: r.verdict.Messages(),
		Second: &state.SecondPerson{
			Approvers: row.Approvers, Kind: string(r.target.Kind), Row: cmp.Or(row.URI, r.target.Name.Name),
			UserLabel: r.User.Label(), Person: r.User.Person(g.Settings.Auth.PersonClaim),
		},
	})
	if refusal != nil {
		return g.refuse(ctx, r, refusal)
	}
	return refuse(fmt.Sprintf("pass them the link %s and, once they have approved, this same call passes once", g.Settings.PageURL("approvals/"+approval.ID)))
}
