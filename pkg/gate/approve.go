package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/state"
	"github.com/mcpgate/mcpgate/pkg/untrusted"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

const (
	elicit      = "elicitation/create"
	approvalKey = "approval"
	// Nobody can judge more than this in a client's dialog, and cutting it could hide what matters.
	maxElicitedArgs = 8 << 10
)

// errJustApproved sends a call through the pipeline again, with its approval.
var errJustApproved = errors.New("approved")

// binding is all that an approval, or a sealed state, is good for.
func (c *call) binding() string { return digest(c.User.ID, c.Method, c.server, c.name, c.argsDigest()) }

// approve gets a person's yes for a call that needs one: given beforehand, or now in their client.
func (c *call) approve(ctx context.Context) error {
	if c.approver != "" && c.approved != c.binding() {
		return c.overrule(policy.ApprovalRequired, "the name means another tool now than when it was approved")
	}
	if c.decision.Allow {
		return nil
	} else if c.approver != "" {
		return errRefused
	}
	store := c.gate.opts.State
	if wait, err := store.Wait(ctx, c.rate()); err != nil {
		return c.stateFailed(err)
	} else if wait > 0 {
		return c.rateLimited(wait)
	}
	if answer := c.InputResponses[approvalKey]; c.resumed.Approval != "" && answer != nil {
		if err := c.heed(ctx, c.resumed.Approval, answer); err != nil {
			return err
		}
	}
	if err := c.spend(ctx); err != nil {
		return err
	}
	id, err := store.Hold(ctx, c.binding(), c.approval())
	if err != nil {
		return c.stateFailed(err)
	}
	if c.Client.can(elicit) && len(c.Args) <= maxElicitedArgs && c.resumed.Approval == "" {
		if err := c.askForApproval(ctx, id); err != nil || c.answer != nil {
			return err
		}
	}
	who := "a person"
	if c.gate.shared() {
		who = "an operator of the service"
	}
	c.decision.Messages = append(c.decision.Messages, fmt.Sprintf(
		"%s must approve it at a terminal with `mcpgate approve %s --config %s`, after which this same call passes once",
		who, id, untrusted.ShellWord(c.gate.opts.Settings.File)))
	return errRefused
}

func (c *call) approval() state.Approval {
	return state.Approval{
		ID: c.id, User: c.User.ID, Server: c.server, Name: c.gate.masker.Text(c.listedAs()),
		Args: c.gate.masker.JSON(policy.Encode(c.input.Args)), Reasons: c.gate.masked(c.decision).Messages,
	}
}

// spend returns errJustApproved if the call has an approval.
func (c *call) spend(ctx context.Context) (err error) {
	if c.approver, err = c.gate.opts.State.Spend(ctx, c.binding()); err != nil {
		return c.stateFailed(err)
	} else if c.approved = c.binding(); c.approver != "" {
		return errJustApproved
	}
	return nil
}

// askForApproval returns nil, and sets no answer, if the client could not ask.
func (c *call) askForApproval(ctx context.Context, id string) error {
	a := c.approval()
	question := wire.JSON(wire.Object{
		"message": wire.JSON(fmt.Sprintf("mcpgate: allow %s?\nReason: %s\nArguments: %s",
			untrusted.Line(a.Name), untrusted.Line(strings.Join(a.Reasons, "; ")), untrusted.RevealJSON(a.Args))),
		"requestedSchema": jsontext.Value(`{"type":"object","properties":{"approve":{"type":"boolean","title":"Allow this one call"}},"required":["approve"]}`),
	})
	if !c.Client.Legacy {
		return c.requireInput(ctx, map[string]inputRequest{approvalKey: {elicit, question}}, carried{Approval: id})
	}
	asking, cancel := context.WithTimeout(ctx, state.ApprovalLifetime)
	defer cancel()
	answer, err := c.Client.Ask(asking, elicit, question)
	if err != nil {
		return nil //nolint:nilerr // a terminal is the other way
	}
	if err := c.heed(ctx, id, answer); err != nil {
		return err
	}
	return c.spend(ctx)
}

// heed takes a person's answer from their client. Only an explicit yes counts.
func (c *call) heed(ctx context.Context, id string, answer jsontext.Value) error {
	members := wire.AsObject(answer)
	yes := members.String("action") == "accept" && string(members.Object("content")["approve"]) == "true"
	a := c.approval()
	a.ID = id
	err := c.gate.Answer(ctx, a, c.User.ID, yes)
	switch {
	case errors.Is(err, ErrAudit):
		return c.overrule(AuditUnavailable, "%s", auditUnavailable.Messages[0])
	case err != nil && !errors.Is(err, state.ErrNotWaiting):
		return c.stateFailed(err)
	case !yes:
		return c.overrule(policy.ApprovalRequired, "the person who was asked did not approve it")
	}
	return nil
}

// Answer approves or declines a call that waits, in the name of a person. It is recorded before it takes effect.
func (g *Gate) Answer(ctx context.Context, a state.Approval, by string, yes bool) error {
	record := audit.Record{
		Event: "approval", Call: a.ID, User: a.User, Server: a.Server, Name: withoutQueries(strings.TrimPrefix(a.Name, a.Server+".")),
		Decision: audit.Verdict(yes), By: by,
	}
	if g.event(g.current(ctx), record) != nil {
		return ErrAudit
	}
	return g.opts.State.Answer(ctx, a.ID, by, yes)
}
