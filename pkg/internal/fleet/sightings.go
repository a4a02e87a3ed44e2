package fleet

import (
	"cmp"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/upstream"
)

// A Sighting is what one user's instance of a server shows at the moment.
type Sighting struct {
	Server  string
	User    policy.User
	Offer   *upstream.Offer
	Refused []RefusedConnection // the latest that its sandbox did not let out
}

// Sightings returns one for each lease, by server and user. It starts no server, and waits for none.
func (f *Fleet) Sightings() (sightings []Sighting) {
	for key, held := range f.roster.allLeases() {
		offer := held.instance.upstream().Last()
		sightings = append(sightings, Sighting{key.server, held.user, offer, held.instance.egress.latestRefusals()})
	}
	slices.SortFunc(sightings, func(a, b Sighting) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.User.ID, b.User.ID))
	})
	return sightings
}
