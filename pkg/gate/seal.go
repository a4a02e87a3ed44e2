package gate

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/state"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

// carried is what a client of 2026-07-28 brings from one round of a request to the next.
type carried struct {
	Approval    string `json:"approval,omitzero"` // the host asked for this one
	ServerState string `json:"state,omitzero"`    // or else the server asked
	Ticket      string `json:"ticket,omitzero"`
	Round       int    `json:"round,omitzero"`
	Expires     int64  `json:"expires"`
}

type inputRequest struct {
	Method string         `json:"method"`
	Params jsontext.Value `json:"params,omitzero"`
}

type inputRequired struct {
	ResultType    string                  `json:"resultType,omitzero"`
	InputRequests map[string]inputRequest `json:"inputRequests,omitempty"`
	RequestState  string                  `json:"requestState,omitzero"`
}

// seal ties a payload to this user, name and arguments.
func (c *call) seal(ctx context.Context, payload string) (string, error) {
	key, err := c.gate.opts.State.SealKey(ctx)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(c.binding() + payload))
	return payload + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil)), err
}

// requireInput makes the call's answer a request for input.
func (c *call) requireInput(ctx context.Context, requests map[string]inputRequest, next carried) error {
	next.Expires = time.Now().Add(state.ApprovalLifetime).Unix()
	sealed, err := c.seal(ctx, base64.RawURLEncoding.EncodeToString(wire.JSON(next)))
	if err != nil {
		return c.stateFailed(err)
	}
	c.answer = &Reply{Outcome: audit.InputRequired, Result: wire.JSON(inputRequired{InputRequests: requests, RequestState: sealed})}
	return nil
}

var staleState = Fault{InvalidRequest, "requestState has expired, was altered, or belongs to another request: start again without it"}

// resume opens the state that a repeated request brings.
func (c *call) resume(ctx context.Context) *Fault {
	if c.RequestState == "" || c.row == nil {
		return nil
	}
	payload, _, _ := strings.Cut(c.RequestState, ".")
	expected, err := c.seal(ctx, payload)
	if err != nil {
		return c.stateFault(err)
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(payload) // the seal vouches for it
	if !hmac.Equal([]byte(expected), []byte(c.RequestState)) || json.Unmarshal(decoded, &c.resumed) != nil || time.Now().Unix() > c.resumed.Expires {
		c.resumed = carried{}
		return &staleState
	}
	if c.resumed.Ticket != "" && !c.prepaid {
		approver, valid, err := c.gate.opts.State.Redeem(ctx, c.resumed.Ticket)
		if err != nil {
			return c.stateFault(err)
		} else if valid {
			c.prepaid, c.approver, c.approved = true, approver, c.binding()
		}
	}
	return nil
}
