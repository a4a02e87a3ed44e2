package review

import (
	"errors"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

// Never in place of an expiry makes a row permanent.
const Never policy.Expiry = "never"

// renewAccess stages whom a row that exists is for, and until when. An expiry that a person gives ends a trial.
//
// A row has one expiry for all its users. So it refuses to make an exception for one user that would
// change the expiry for others, or shut them out.
func renewAccess(table *yamledit.Document, name Name, old *policy.Row, terms Terms) error {
	if terms.Expires != "" && len(terms.Users)+len(terms.Groups) > 0 && servesOthers(old, terms) {
		return errors.New("its row is for others too, and --until would hold for all of them: " +
			"give --until alone if you mean that, or else write the exception as a rule beside the row")
	}
	addToList(table, name, "users", terms.Users)
	addToList(table, name, "groups", terms.Groups)
	switch terms.Expires {
	case "":
	case Never:
		makePermanent(table, name)
	default:
		table.Delete(name.section(), name.Name, "trial")
		table.Set(yamledit.Text(string(terms.Expires)), name.section(), name.Name, "expires")
	}
	return nil
}

func servesOthers(row *policy.Row, terms Terms) bool {
	hasMore := func(have, given []string) bool {
		return slices.ContainsFunc(have, func(one string) bool { return !slices.Contains(given, one) })
	}
	return len(row.Users)+len(row.Groups) == 0 || hasMore(row.Users, terms.Users) || hasMore(row.Groups, terms.Groups)
}

func makePermanent(table *yamledit.Document, name Name) {
	table.Delete(name.section(), name.Name, "trial")
	table.Delete(name.section(), name.Name, "expires")
}
