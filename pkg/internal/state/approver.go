package state

import (
	"database/sql"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// An Approver is who answered a call that waited. The zero value is nobody.
type Approver struct {
	ID       string
	Verified bool     // a token proved the id and the groups
	Groups   []string // kept only if Verified
}

// groupsColumn returns the value of approver_groups.
func (a Approver) groupsColumn() sql.NullString {
	return sql.NullString{String: string(wire.JSON(a.Groups)), Valid: a.Verified}
}

// queryApprover runs a query that returns approved_by and approver_groups.
func (t *tx) queryApprover(query string, values ...any) (by Approver, found bool) {
	var groups sql.NullString
	found = t.queryRow([]any{&by.ID, &groups}, query, values...)
	by.Verified = groups.Valid
	if groups.Valid {
		t.fail(json.Unmarshal([]byte(groups.String), &by.Groups))
	}
	return by, found
}
