package state

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// ApprovalLifetime is how long a call waits for a person, and how long their yes then holds.
const ApprovalLifetime = 15 * time.Minute

const maxWaiting = 50 // for one user; a new one pushes out the oldest

// An Approval is a call that waits for a person.
type Approval struct {
	ID      string         `json:"id"`
	User    string         `json:"user"`
	Server  string         `json:"server"`
	Name    string         `json:"name"`
	Args    jsontext.Value `json:"args"`
	Reasons []string       `json:"reasons"`
	Targets []string       `json:"targets,omitempty"` // unknown ones, which the person may have remembered
	Expires time.Time      `json:"expires_at,omitzero"`

	Second *SecondPerson `json:"second_person,omitzero"` // nil unless its row has approvers
}

// SecondPerson is what the service's page must know about a call that its caller can't approve.
type SecondPerson struct {
	Approvers []string `json:"approvers"` // as they were when the call was made
	Kind      string   `json:"kind"`
	Row       string   `json:"row"` // its name or URI pattern, by which the approvers of the moment are found
	UserLabel string   `json:"user_label"`
	Person    string   `json:"person,omitzero"` // the caller's value of auth.person_claim
}

// ForOperator returns the call without its arguments, if only its caller and its approvers may see them.
func (a Approval) ForOperator() Approval {
	if a.Second != nil {
		a.Args = jsontext.Value("null")
	}
	return a
}

// CheckApprover says why someone can't approve the call for lack of a verified identity, if that is so.
func (a Approval) CheckApprover(by Approver) error {
	if a.Second == nil || by.Verified {
		return nil
	}
	return fmt.Errorf("only a member of %s can approve it, on the service's page", strings.Join(a.Second.Approvers, " or "))
}

// ErrNotWaiting is for an id that no call waits under.
var ErrNotWaiting = errors.New("no call waits under this id: it has expired, or has been answered already")

// Hold makes a call wait, and returns its id: that of the same call if it waits already.
// binding is the digest of all that the approval is good for.
func (s *Store) Hold(ctx context.Context, binding string, a Approval) (id string, err error) {
	err = s.transactFor(ctx, a.User, func(t *tx) {
		t.lock(a.User)
		var request string
		isWaiting := t.queryRow([]any{&id, &request},
			"SELECT id, request FROM approvals WHERE binding = $1 AND approved_by IS NULL AND expires > $2", binding, t.after(time.Minute))
		if isWaiting {
			var earlier Approval
			t.fail(json.Unmarshal([]byte(request), &earlier))
			if reflect.DeepEqual(earlier.Second, a.Second) {
				return
			}
			t.exec("DELETE FROM approvals WHERE id = $1 AND approved_by IS NULL", id) // it waits for other people now
		}
		id = a.ID
		t.exec(`DELETE FROM approvals WHERE user_id = $1 AND approved_by IS NULL AND id NOT IN
			(SELECT id FROM approvals WHERE user_id = $1 AND approved_by IS NULL ORDER BY expires DESC LIMIT $2)`, a.User, maxWaiting-1)
		t.exec("INSERT INTO approvals VALUES ($1, $2, $3, $4, NULL, $5, NULL)", id, binding, a.User, string(wire.JSON(a)), t.after(ApprovalLifetime))
	})
	return id, err
}

// Waiting returns the calls that wait for a person, oldest first.
func (s *Store) Waiting(ctx context.Context) (waiting []Approval, err error) {
	var request string
	var expires int64
	err = s.peek(ctx, func(t *tx) {
		waiting = nil
		t.queryRows([]any{&request, &expires}, func() {
			var a Approval
			t.fail(json.Unmarshal([]byte(request), &a))
			a.Expires = time.UnixMilli(expires).UTC()
			waiting = append(waiting, a)
		}, "SELECT request, expires FROM approvals WHERE approved_by IS NULL AND expires > $1 ORDER BY expires", t.now())
	})
	return waiting, err
}

// Answer lets a waiting call pass once, or drops it.
func (s *Store) Answer(ctx context.Context, id string, by Approver, yes bool) error {
	var changed int64
	err := s.transact(ctx, func(t *tx) {
		const waiting = " WHERE id = $1 AND approved_by IS NULL AND expires > $2"
		if yes {
			t.execCounting(&changed, "UPDATE approvals SET approved_by = $3, approver_groups = $4, expires = $5"+waiting,
				id, t.now(), by.ID, by.groupsColumn(), t.after(ApprovalLifetime))
		} else {
			t.execCounting(&changed, "DELETE FROM approvals"+waiting, id, t.now())
		}
	})
	if err == nil && changed == 0 {
		return ErrNotWaiting
	}
	return err
}

// Spend uses up an approval, and returns who gave it: nobody if there is none.
func (s *Store) Spend(ctx context.Context, binding string) (by Approver, err error) {
	err = s.transact(ctx, func(t *tx) {
		by, _ = t.queryApprover(`DELETE FROM approvals WHERE id =
			(SELECT id FROM approvals WHERE binding = $1 AND approved_by IS NOT NULL AND expires > $2 LIMIT 1)
			RETURNING approved_by, approver_groups`, binding, t.now())
	})
	return by, err
}
