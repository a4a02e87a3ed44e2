package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/state"
)

func (a *app) approveCommand() *cobra.Command {
	var decline, asJSON bool
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "Let one waiting call pass; without an id, list those that wait",
		Long: "Show a call that waits for approval, and ask whether it may pass once.\n" +
			"It needs a terminal and has no --yes: the approval must be a person's, not a script's or an agent's.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.approve(cmd, args, decline, asJSON)
		},
	}
	cmd.Flags().BoolVar(&decline, "decline", false, "drop the call instead")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON")
	return cmd
}

func (a *app) approve(cmd *cobra.Command, args []string, decline, asJSON bool) error {
	h, err := a.openHost(cmd, "warn")
	if err != nil {
		return err
	}
	defer a.closeHost(h)
	waiting, err := h.State.Waiting(cmd.Context())
	if err != nil {
		return failure{err}
	}
	for i := range waiting {
		waiting[i] = waiting[i].ForOperator()
	}
	if waiting == nil && !fileutil.IsURL(h.Settings.State) {
		a.say("The state database is " + displayPath(h.Settings.State) + ". If the running mcpgate uses another, set MCPGATE_STATE.")
	}
	if len(args) == 0 {
		return a.printWaiting(waiting, asJSON)
	}
	i := slices.IndexFunc(waiting, func(approval state.Approval) bool { return approval.ID == args[0] })
	if i < 0 {
		return failure{state.ErrNotWaiting}
	}
	var remember bool
	if !decline {
		if err := waiting[i].CheckApprover(state.Approver{}); err != nil {
			return failure{err}
		}
		remember, err = a.confirmApproval(cmd.Context(), waiting[i])
		if err != nil {
			return err
		}
	}
	if err := h.Answer(cmd.Context(), waiting[i], config.Operator(), !decline); err != nil {
		return failure{err}
	}
	if decline {
		a.printf("Declined.")
	} else {
		a.printf("Approved. The same call now passes once, within %v.", state.ApprovalLifetime)
	}
	if !remember {
		return nil
	}
	if err := h.RememberTargets(cmd.Context(), waiting[i], config.Operator()); err != nil {
		return failure{fmt.Errorf("its targets were not remembered: %w", err)}
	}
	a.printf("Remembered %s. mcpgate targets lists and forgets them.", count(len(waiting[i].Targets), "target"))
	return nil
}

func (a *app) confirmApproval(ctx context.Context, approval state.Approval) (remember bool, err error) {
	a.printf("%s wants to call %s", approval.User, approval.Name)
	a.printf("Reason: %s", strings.Join(approval.Reasons, "; "))
	fmt.Fprint(a.out, "Arguments: ")
	if err := printJSON(a.out, approval.Args); err != nil {
		return false, err
	}
	question, choices := "Allow this one call? [y/N]", []string{"y", "yes"}
	if len(approval.Targets) > 0 {
		a.printf("%s", approval.OfferToRemember())
		question = "Allow this one call? [y/N, or r to allow and remember]"
		choices = append(choices, "r")
	}
	answer, err := a.choose(ctx, question, choices...)
	if errors.Is(err, errNoTerminal) {
		return false, errors.New("not approved: a person must run this at a terminal")
	}
	return answer == "r", err
}

func (a *app) printWaiting(waiting []state.Approval, asJSON bool) error {
	if asJSON {
		return printJSON(a.out, waiting)
	}
	if waiting == nil {
		a.printf("No call waits for approval.")
		return nil
	}
	var rows [][]string
	for _, w := range waiting {
		rows = append(rows, []string{w.ID, w.User, w.Name, time.Until(w.Expires).Round(time.Second).String(), strings.Join(w.Reasons, "; ")})
	}
	return printTable(a.out, []string{"ID", "USER", "NAME", "EXPIRES IN", "REASON"}, rows)
}
