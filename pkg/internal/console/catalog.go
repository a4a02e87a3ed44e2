package console

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpgate/mcpgate/pkg/internal/catalog"
	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/fleet"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/review"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/web"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A status is what the policy makes of a name while its server runs.
type status string

const (
	allowed    status = "allowed"
	denied     status = "denied"
	unreviewed status = "unreviewed"
	changed    status = "changed"
	gone       status = "gone" // it has a row, and the server no longer offers it
)

// previewBytes is how much of a description a row of the list holds. The row opens to all of it.
const previewBytes = 300

func (s surveyed) statusOf(name catalog.PreviewedName) status {
	switch {
	case name.Offered == nil && s.Basis != unseen:
		return gone
	case name.Allow, name.Reason == policy.ServerUnavailable: // an unseen server is taken to be as reviewed
		return allowed
	case name.Denied:
		return denied
	case name.Reason == policy.DefinitionChanged:
		return changed
	case name.Reason == policy.NotInTable && name.Kind != policy.KindResource, name.Reason == policy.ServerNotAllowed:
		return unreviewed
	}
	return denied
}

type nameRow struct {
	ID          string      `json:"id"` // the name itself may not survive being shown
	Name        string      `json:"name"`
	Kind        policy.Kind `json:"kind"`
	Status      status      `json:"status"`
	Outage      fleet.State `json:"outage,omitzero"` // its server's state, if no call can reach that
	Risk        policy.Risk `json:"risk"`
	Reason      string      `json:"reason"`
	Description string      `json:"description"`
}

func idOf(name catalog.Name) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", name.Kind, name.Server, name.Name))
	return fmt.Sprintf("%x", sum[:12])
}

func (s surveyed) rowOf(name catalog.PreviewedName) nameRow {
	row := nameRow{
		ID: idOf(name.Own), Name: name.Name, Kind: name.Kind, Status: s.statusOf(name), Risk: name.Risk,
		Description: wire.AsObject(name.Offered).String("description"),
	}
	if slices.Contains([]fleet.State{off, fleet.Down, fleet.Refused, fleet.Unconnected}, s.State) {
		row.Outage = s.State
	}
	switch {
	case row.Status == allowed:
		row.Reason = "Approved by " + name.ApprovedBy
	case row.Status == changed:
		row.Reason = "Its definition is not the one that was reviewed"
	case row.Status == gone:
		row.Reason = "The server no longer offers it"
	case row.Status == unreviewed:
		row.Reason = "Nobody has reviewed it, so it is refused"
	case name.Denied:
		row.Reason = "Reviewed and refused"
	default:
		row.Reason = name.String()
	}
	return row
}

type catalogPage struct {
	Source  source     `json:"source"`
	Servers []standing `json:"servers"`
	Names   []nameRow  `json:"names"`
}

func (c console) catalog(w http.ResponseWriter, r *http.Request) {
	report, from := c.pickReport(r.URL.Query().Get("host"))
	all, err := c.survey(r.Context(), report)
	if err != nil {
		return // nobody waits for the answer
	}
	page := catalogPage{Source: from}
	for _, s := range all {
		page.Servers = append(page.Servers, s.standing)
		for _, name := range s.preview.Names {
			row := s.rowOf(name)
			row.Description = untrusted.Shorten(row.Description, previewBytes)
			page.Names = append(page.Names, row)
		}
	}
	_ = web.Send(w, page)
}

// A nameDetail is all that a reviewer needs to know about one name.
type nameDetail struct {
	nameRow
	Basis   basis            `json:"basis"`
	Changes []compare.Detail `json:"changes"`
	// Unrecorded says that the bundle lacks the reviewed definition, so there is nothing to compare with.
	Unrecorded bool     `json:"unrecorded"`
	Schema     string   `json:"schema"`     // the row's, which calls must fit
	Definition string   `json:"definition"` // the server's
	Labels     []string `json:"labels"`
	Targets    []string `json:"targets"`
	Next       []step   `json:"next"`
}

type step struct {
	Command string `json:"command"`
	Purpose string `json:"purpose"`
}

func (c console) name(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	report, _ := c.pickReport(query.Get("host"))
	all, _ := c.survey(r.Context(), report) // it fails only once nobody waits for the answer
	for _, s := range all {
		i := slices.IndexFunc(s.preview.Names, func(name catalog.PreviewedName) bool { return idOf(name.Own) == query.Get("id") })
		if i >= 0 {
			_ = web.Send(w, s.detailOf(s.preview.Names[i]))
			return
		}
	}
	http.Error(w, "This name is no longer in the catalog.", http.StatusNotFound)
}

func (s surveyed) detailOf(name catalog.PreviewedName) nameDetail {
	detail := nameDetail{nameRow: s.rowOf(name), Basis: s.Basis, Next: s.nextSteps(name)}
	if name.Offered != nil {
		detail.Definition = web.IndentedJSON(name.Offered)
	}
	if row := s.rowInTable(name); row != nil {
		detail.Labels = row.Labels
		detail.Targets = row.Targets
		if row.RawSchema != nil {
			detail.Schema = web.IndentedJSON(row.RawSchema)
		}
	}
	if detail.Status != changed {
		return detail
	}
	if reviewed := s.decider.PinnedDefinition(name.Kind, s.Server, name.Own.Name); reviewed != nil {
		detail.Changes = compare.Definitions(reviewed, name.Offered)
	} else {
		detail.Unrecorded = true
	}
	return detail
}

func (s surveyed) rowInTable(name catalog.PreviewedName) *policy.Row {
	table := s.decider.Table(s.Server)
	if name.Pattern != "" {
		return table.Row(policy.KindResource, name.Pattern)
	}
	return table.Rows(name.Kind)[name.Own.Name]
}

func (s surveyed) nextSteps(name catalog.PreviewedName) []step {
	server, typed := untrusted.ShellWord(s.Server), review.Name(name.Own)
	snapshot := step{"mcpgate snapshot " + server, "Record what the server offers now."}
	diff := step{"mcpgate diff", "Read all that has changed."}
	allow := typed.Command("allow") + " --risk RISK"
	switch status := s.statusOf(name); {
	case name.Kind == policy.KindResource:
		return []step{{fmt.Sprintf("mcpgate explain %s --resource %s", server, untrusted.ShellWord(name.Own.Name)), "See which row and rules decide."}}
	case status == changed, status == gone:
		return []step{snapshot, diff, {"mcpgate accept " + server, "Accept all of this server's changes."}}
	case name.Reason == policy.ServerNotAllowed:
		return []step{snapshot, diff, {"mcpgate accept " + server, "Admit the server. Its names stay refused until each is allowed."}}
	case status == unreviewed:
		return []step{snapshot, {allow, "Allow it. RISK is read, write or destructive."}, {typed.Command("deny"), "Or refuse it."}}
	case name.Denied:
		return []step{{allow, "Allow it after all. RISK is read, write or destructive."}}
	}
	return []step{{typed.Command("explain"), "See which row and rules decide."}}
}
