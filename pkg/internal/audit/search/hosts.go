package search

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A Host is the latest that a log says of one installation, in its statuses or its records.
type Host struct {
	Host string `json:"host"` // NAME/ID
	// User is the one that it runs for. A service has none; without a status, it is the last that a record names.
	User    string            `json:"user,omitzero"`
	Version string            `json:"version,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	// Revisions are by bundle: main, shadow and baseline/NAME.
	Revisions map[string]string `json:"revisions"`
	// Sandbox is the weakest of Sandboxes, which are the levels of its stdio servers, by name.
	Sandbox    string            `json:"sandbox,omitzero"`
	Sandboxes  map[string]string `json:"sandboxes,omitempty"`
	Problems   []string          `json:"problems,omitempty"` // with its bundles and its reports
	LastReport time.Time         `json:"last_report"`        // the later of the next two
	LastStatus time.Time         `json:"last_status,omitzero"`
	LastRecord time.Time         `json:"last_record,omitzero"`
}

// A sighting is a value, and when it was seen.
type sighting[T any] struct {
	Value T
	Time  time.Time
}

func (s *sighting[T]) update(other sighting[T]) {
	if !other.Time.Before(s.Time) {
		*s = other
	}
}

// hostFacts are the latest sightings of one host. They come to the same in any order, and with duplicates.
type hostFacts struct {
	Name      sighting[string]
	User      sighting[string]
	Revisions sighting[map[string]string] // of its last record
	Status    sighting[*format.Status]
	Sandboxes map[string]sighting[string]
}

// A hostSet is by the host's id, since its machine may be renamed.
type hostSet map[string]*hostFacts

func (s *hostSet) of(host string, at time.Time) *hostFacts {
	if *s == nil {
		*s = hostSet{}
	}
	_, id, _ := strings.Cut(host, "/")
	if (*s)[id] == nil {
		(*s)[id] = &hostFacts{Sandboxes: map[string]sighting[string]{}}
	}
	(*s)[id].Name.update(sighting[string]{host, at})
	return (*s)[id]
}

func (f *hostFacts) sawSandbox(server string, level sighting[string]) {
	if level.Value != "" && !level.Time.Before(f.Sandboxes[server].Time) {
		f.Sandboxes[server] = level
	}
}

func (s *hostSet) addRecord(r *audit.Record) {
	facts := s.of(r.Host, r.Time)
	facts.Revisions.update(sighting[map[string]string]{revisionsOf(r), r.Time})
	if r.User != "" {
		facts.User.update(sighting[string]{r.User, r.Time})
	}
	if r.Event != audit.ServerAdmittedEvent {
		return
	}
	var input struct {
		Server struct {
			Launch  []string `json:"launch"`
			Sandbox string   `json:"sandbox"`
		} `json:"server"`
	}
	if json.Unmarshal(r.Input, &input, wire.Lenient) == nil && len(input.Server.Launch) > 0 {
		facts.sawSandbox(r.Server, sighting[string]{input.Server.Sandbox, r.Time})
	}
}

func revisionsOf(r *audit.Record) map[string]string {
	revisions := map[string]string{format.MainBundle: r.Revision}
	for name, revision := range r.Baselines {
		revisions[format.BaselinePrefix+name] = revision
	}
	return revisions
}

func (s *hostSet) addStatus(status *format.Status) {
	at := status.Host.Time
	facts := s.of(status.Labels.Host(), at)
	facts.Status.update(sighting[*format.Status]{status, at})
	for _, server := range status.Host.Servers {
		facts.sawSandbox(server.Name, sighting[string]{server.Sandbox, at})
	}
}

func (s *hostSet) merge(other hostSet) {
	for _, theirs := range other {
		facts := s.of(theirs.Name.Value, theirs.Name.Time)
		facts.User.update(theirs.User)
		facts.Revisions.update(theirs.Revisions)
		facts.Status.update(theirs.Status)
		for server, level := range theirs.Sandboxes {
			facts.sawSandbox(server, level)
		}
	}
}

// Hosts lists the hosts in the log, by name. Records of the first release name none, and count as one without a name.
func (v *View) Hosts() []Host {
	var all hostSet
	for _, file := range v.files {
		all.merge(file.Hosts)
	}
	hosts := make([]Host, 0, len(all))
	for _, facts := range all {
		hosts = append(hosts, facts.host())
	}
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Host, b.Host) })
	return hosts
}

func (f *hostFacts) host() Host {
	host := Host{
		Host: f.Name.Value, User: f.User.Value, Revisions: map[string]string{}, Sandboxes: map[string]string{},
		LastReport: f.Name.Time, LastStatus: f.Status.Time, LastRecord: f.Revisions.Time,
	}
	for server, level := range f.Sandboxes {
		host.Sandboxes[server] = level.Value
	}
	if f.Status.Value != nil {
		host.takeStatus(f.Status.Value)
	}
	if host.LastRecord.After(host.LastStatus) {
		maps.Copy(host.Revisions, f.Revisions.Value)
	}
	weakestFirst := []string{"none", "shield", "full"}
	if levels := slices.Collect(maps.Values(host.Sandboxes)); len(levels) > 0 {
		host.Sandbox = slices.MinFunc(levels, func(a, b string) int { return slices.Index(weakestFirst, a) - slices.Index(weakestFirst, b) })
	}
	return host
}

func (h *Host) takeStatus(status *format.Status) {
	h.User = status.Host.User
	h.Version = status.Labels[format.VersionLabel]
	h.Labels = maps.Clone(status.Labels)
	for _, own := range []string{format.IDLabel, format.VersionLabel, format.HostnameLabel, format.AppLabel} {
		delete(h.Labels, own)
	}
	for _, name := range slices.Sorted(maps.Keys(status.Bundles)) {
		h.Revisions[name] = status.Bundles[name].ActiveRevision
		h.addProblem(name, status.Bundles[name].Failure)
	}
	h.addProblem("reports", status.DecisionLogs)
	if len(status.Host.Servers) > 0 { // a server that it no longer has does not count
		maps.DeleteFunc(h.Sandboxes, func(name, _ string) bool {
			return !slices.ContainsFunc(status.Host.Servers, func(server format.ServerStatus) bool { return server.Name == name })
		})
	}
}

func (h *Host) addProblem(subject string, failure format.Failure) {
	if why := cmp.Or(failure.Message, failure.Code); why != "" {
		h.Problems = append(h.Problems, subject+": "+why)
	}
}
