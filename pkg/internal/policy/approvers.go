package policy

import (
	"fmt"
	"slices"
	"strings"
)

// An Approver is who approved a call on the service's page. Rego holds them against the row's approvers.
type Approver struct {
	ID       string   `json:"id"`
	Groups   []string `json:"groups"`
	Verified bool     `json:"verified"`
	// Assumed stands for whichever approver the row wants, in a question about a call that will not run.
	Assumed bool `json:"assumed,omitzero"`
}

// AssumeApproval makes a question one about an approved call. It is only for a call that will not run.
func (in *Input) AssumeApproval() {
	in.Approved = true
	in.Approver = &Approver{Assumed: true}
}

// Person returns the value of the claim that is the same in all of a person's tokens, or "" if the user has none.
func (u User) Person(claim string) string {
	value, _ := u.Claims[claim].(string)
	return strings.ToLower(value) // an address may come in either case
}

// Label adds to an id, which may be a number, what people know the user by.
func (u User) Label() string {
	for _, claim := range []string{"email", "preferred_username", "upn"} {
		if name, _ := u.Claims[claim].(string); name != "" && name != u.ID {
			return fmt.Sprintf("%s (%s)", name, u.ID)
		}
	}
	return u.ID
}

// Approvers returns the groups that may approve calls of a row, which is named by its URI pattern if it is a resource's.
func (d *Decider) Approvers(kind Kind, server, name string) []string {
	if d.policy == nil {
		return nil
	}
	row := d.policy.Row(kind, server, name)
	if row == nil {
		return nil
	}
	return row.Approvers
}

func firstUseOfApprovers(t *Table) []string {
	for keys, found := range t.accesses() {
		if found.approvers != nil {
			return append(keys, "approvers")
		}
	}
	return nil
}

// approvers reports each row that both has approvers and waives approval.
func (c *tableCheck) approvers(server string, table *Table) {
	for keys, found := range table.accesses() {
		if found.approvers != nil && found.approval == "none" {
			c.report(slices.Concat([]string{server}, keys, []string{"approval"}), "is none, but the row has approvers: remove one of the two")
		}
	}
}
