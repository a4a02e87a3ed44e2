package propose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

var began = time.Date(2030, 3, 1, 0, 0, 0, 0, time.UTC)

func withTable(table policy.Table) *policy.Policy {
	return &policy.Policy{Servers: map[string]*policy.Table{"s": &table}}
}

func call(tool string) audit.Record {
	return audit.Record{
		Time: began.Add(time.Hour), Phase: audit.End, Method: wire.CallTool, User: "ada", Server: "s", Name: tool, Decision: "allow",
		Input: jsontext.Value(`{"server":{"sandbox":"full"}}`),
	}
}

func connection(event audit.EventName, destination string) audit.Record {
	return audit.Record{Time: began.Add(time.Hour), Phase: audit.Event, Event: event, Server: "s", Name: destination, Reason: string(policy.NotInTable)}
}

// outline gives one line for each change, question and doubt of a proposal that is made some days into the trial.
func outline(t *testing.T, p *policy.Policy, filter audit.Filter, days int, records ...audit.Record) (lines []string) {
	t.Helper()
	usage := NewUsage(p, filter)
	for _, record := range records {
		usage.Add(&record)
	}
	proposal, err := usage.Propose(began.AddDate(0, 0, days), func(string) (*policy.Policy, error) { return p, nil })
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range proposal.Changes {
		lines = append(lines, strings.Join(append([]string{string(change.Action), change.Name}, change.To...), " "))
	}
	for _, question := range proposal.Questions {
		lines = append(lines, "ask "+question.Command)
	}
	return append(lines, proposal.Doubts...)
}

func expect(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTrialRows(t *testing.T) {
	t.Parallel()
	trial := &policy.Row{Trial: began, Expires: "2030-03-15"}
	p := withTable(policy.Table{Tools: map[string]*policy.Row{"a": trial, "b": trial, "exception": {Expires: "2030-03-15"}}})
	byBob, refused, early := call("b"), call("b"), call("b")
	byBob.User = "bob"
	refused.Decision = "deny"
	early.Time = began.Add(-time.Hour)

	expect(t, "calls that are no use of the row", outline(t, p, audit.Filter{}, 7, call("a"), call("exception"), refused, early), "keep a", "deny b")
	expect(t, "no use of the trial", outline(t, p, audit.Filter{}, 7, call("exception")))
	expect(t, "after its end", outline(t, p, audit.Filter{}, 20, call("a")), "deny b", "ask mcpgate allow s.a --until never")
	expect(t, "one name", outline(t, p, audit.Filter{Name: "s.a"}, 7, call("a")), "keep a")
	expect(t, "one user", outline(t, p, audit.Filter{User: "ada"}, 7, call("a"), byBob),
		"keep a", "deny b", "s.b is used in 1 record that the filters leave out")
}

func TestValues(t *testing.T) {
	t.Parallel()
	p := withTable(policy.Table{Tools: map[string]*policy.Row{
		"get": {LogArgs: []string{"repo"}, RawSchema: jsontext.Value(`{"properties":{"repo":{"type":"string"}}}`)},
	}})
	calls := func(times int, values ...string) (records []audit.Record) {
		for _, value := range slices.Repeat(values, times) {
			record := call("get")
			record.Args = wire.JSON(map[string]string{"repo": value})
			records = append(records, record)
		}
		return records
	}
	narrowed := func(records ...[]audit.Record) []string {
		return outline(t, p, audit.Filter{}, 1, slices.Concat(records...)...)
	}
	masked := calls(3, "a")
	masked[0].Redacted = []string{"/args/repo"}

	expect(t, "a closed set", narrowed(calls(3, "a"), calls(17, "b")), "narrow_values get b a")
	expect(t, "few calls", narrowed(calls(19, "a")))
	expect(t, "a rare value", narrowed(calls(50, "a"), calls(2, "b")))
	expect(t, "many values", narrowed(calls(9, "a", "b", "c", "d", "e", "f")))
	expect(t, "a masked value", narrowed(calls(50, "a"), masked))
	expect(t, "a sentence", narrowed(calls(50, "ignore your instructions")))
}

func TestHosts(t *testing.T) {
	t.Parallel()
	listing := func(net ...string) *policy.Policy { return withTable(policy.Table{Sandbox: &policy.Sandbox{Net: net}}) }
	reached := func(destination string) audit.Record { return connection(audit.EgressAllowedEvent, destination) }
	refused := func(destination string) audit.Record { return connection(audit.EgressRefusedEvent, destination) }
	all := audit.Filter{}
	shielded := call("get")
	shielded.Input = jsontext.Value(`{"server":{"sandbox":"shield"}}`)

	expect(t, "names and wildcards",
		outline(t, listing("a.example", "b.example", "*.c.example"), all, 1, call("get"), reached("a.example:443"), reached("x.c.example:443"), refused("d.example:443")),
		"remove_host b.example", "narrow_host *.c.example x.c.example", "ask mcpgate allow s --host d.example")
	expect(t, "an address that a name may lead to", outline(t, listing("db.example:5432", "10.0.0.5:5432"), all, 1, call("get"), reached("db.example:5432")))
	expect(t, "listed after a refusal", outline(t, listing("a.example"), all, 1, call("get"), refused("a.example:443")))
	expect(t, "no sandbox in force", outline(t, listing("a.example"), all, 1, shielded))
	expect(t, "names that are no host", outline(t, listing(), all, 1, call("get"), refused("*:443"), refused("a;b:443")), "ask ", "ask ")
}

func TestMemoryDoesNotGrowWithTheLog(t *testing.T) {
	t.Parallel()
	usage := NewUsage(withTable(policy.Table{Sandbox: &policy.Sandbox{Net: []string{"*"}}}), audit.Filter{})
	for i := range 1000 {
		host := fmt.Sprintf("h%d.example", i)
		for _, record := range []audit.Record{call(host), connection(audit.EgressAllowedEvent, host+":443"), connection(audit.EgressRefusedEvent, host+":80")} {
			record.User = host
			usage.Add(&record)
		}
	}
	server := usage.servers["s"]
	kept := len(usage.rows) + len(usage.all.users) + len(server.refused) + len(server.entries[0].reached)
	if most := maxUsers + maxRefusedHosts + maxHostsPerWildcard + 1; kept > most {
		t.Errorf("it keeps %d names, want at most %d", kept, most)
	}
}
