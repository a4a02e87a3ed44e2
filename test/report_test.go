package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/plugins/logs"
	"github.com/open-policy-agent/opa/v1/plugins/status"

	. "github.com/mcpgate/mcpgate/test/harness"
)

// reporting returns a project with the tool s.read, which reports to a collector.
func reporting(t *testing.T, settings string) (*Project, *Collector) {
	t.Parallel()
	collector := NewCollector(t)
	p := New(t)
	p.Server("s", "read").Allow("read")
	p.Write(".env", "COLLECTOR_TOKEN=example-collector-token\n")
	p.Write("collector.yaml", `credentials: {bearer: {token: "${COLLECTOR_TOKEN}"}}`)
	p.Settings(fmt.Sprintf("report: {url: %q, labels: {team: support}, service: collector.yaml, interval: 50ms}\n", collector.URL) + settings)
	return p, collector
}

func decodeAs[T any](t *testing.T, document Map, strict bool) (value T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(JSON(document)))
	if strict {
		decoder.DisallowUnknownFields()
	}
	Must(t, decoder.Decode(&value))
	return value
}

// reportsOfStockOPA returns a collector to which OPA has reported one decision, and a status with its bundle.
func reportsOfStockOPA(t *testing.T) *Collector {
	collector := NewCollector(t)
	bundle := Files{
		".manifest": []byte(`{"revision": "r1"}`), "p.rego": []byte("package p\nallow := true\n"),
		"mask.rego": []byte("package system.log\nmask contains \"/input/secret\"\n"),
	}
	bundles := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bundle.Archive()) }))
	t.Cleanup(bundles.Close)
	p := Empty(t)
	p.Write("opa.json", JSON(Map{
		"services":      Map{"collector": Map{"url": collector.URL}, "bundles": Map{"url": bundles.URL}},
		"bundles":       Map{"main": Map{"service": "bundles"}},
		"labels":        Map{"team": "support"},
		"status":        Map{"service": "collector"},
		"decision_logs": Map{"service": "collector", "reporting": Map{"min_delay_seconds": 1, "max_delay_seconds": 1}},
	}))
	address := FreeAddress(t)
	p.Background(p.Command(Need(t, "opa"), "run", "--server", "--skip-version-check", "--addr", address, "--config-file", "opa.json"))
	Eventually(t, "OPA has its bundle", func() bool {
		return strings.Contains(JSON(collector.Received("status")), "active_revision") && Listening(address)
	})
	response, err := http.Post("http://"+address+"/v1/data/p/allow", "application/json", strings.NewReader(`{"input": {"secret": 1}}`))
	Must(t, err)
	Must(t, response.Body.Close())
	Eventually(t, "OPA reports its decision", func() bool { return len(collector.Received("logs")) > 0 })
	return collector
}

func last(documents []Map) Map { return documents[len(documents)-1] }

// fieldsLacking returns the keys of theirs that ours has not.
func fieldsLacking(ours, theirs any) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(theirs.(Map))), func(key string) bool { return ours.(Map)[key] != nil })
	return strings.Join(keys, " ")
}

func TestReportsHaveTheShapeOfStockOPAs(t *testing.T) {
	p, ours := reporting(t, "")
	p.Run(0, "call", "s.read", "--args", `{"note": "a private note"}`)
	p.Run(0, "audit", "send")
	Eventually(t, "a status", func() bool { return p.Run(0, "status").Code == 0 && len(ours.Received("status")) > 0 })
	theirs := reportsOfStockOPA(t)

	var start Map
	for _, document := range ours.Received("logs") {
		if event := decodeAs[logs.EventV1](t, document, true); event.Path == "mcpgate/decision" && start == nil {
			start = document
			Equal(t, "the id", event.DecisionID, p.LastEnd().ID)
			Equal(t, "the rest", fmt.Sprint(event.RequestedBy, event.Bundles, event.Erased), "adamap[main:{r1}] [/input/args/note]")
			Equal(t, "the host", event.Labels["hostname"]+"/"+event.Labels["id"], p.LastEnd().Host)
		}
	}
	Contains(t, JSON(start["result"]), `"allow":true`)
	Lacks(t, JSON(ours.Received("logs")), "a private note")
	stock := last(theirs.Received("logs"))
	Equal(t, "an event's missing fields", fieldsLacking(start, stock), "")
	Equal(t, "its missing labels", fieldsLacking(start["labels"], stock["labels"]), "")

	own, stock := last(ours.Received("status")), last(theirs.Received("status"))
	Equal(t, "the revision", decodeAs[status.UpdateRequestV1](t, own, false).Bundles["main"].ActiveRevision, "r1")
	Equal(t, "a status's missing fields", fieldsLacking(own, stock), "")
	// OPA's own type can't decode a bundle's metrics, and size is that of an archive, which a folder is not.
	Equal(t, "a bundle's missing fields", fieldsLacking(own["bundles"].(Map)["main"], stock["bundles"].(Map)["main"]), "metrics size")
	Contains(t, JSON(own["mcpgate"]), `"user":"ada"`, `"name":"s"`)
	for _, resource := range []string{"logs", "status"} {
		Equal(t, "credentials", ours.Header(resource, "Authorization"), "Bearer example-collector-token")
		for _, header := range []string{"Content-Type", "Content-Encoding"} {
			Equal(t, header, ours.Header(resource, header), theirs.Header(resource, header))
		}
	}
}

func TestTheNextHostSendsWhatOneLeft(t *testing.T) {
	p, collector := reporting(t, "policy: {poll: 50ms}\n")
	collector.Down.Store(true)
	p.Run(0, "call", "s.read")
	Contains(t, p.Run(1, "audit", "send").Stderr, "HTTP 503")
	Contains(t, p.Run(0, "status").Stdout, "bytes of records", "last error")
	Contains(t, p.Exec("mcpgate", "doctor").Stdout, "the last report to "+collector.URL+" failed")

	collector.Down.Store(false)
	p.Start().Call("s__read", `{}`).OK()
	Eventually(t, "all records arrive", func() bool { return collector.Lacks(p) == 0 })
	p.Rules("this is not Rego")
	Eventually(t, "the status has the error", func() bool { return strings.Contains(JSON(collector.Received("status")), "bundle_error") })
}

func TestRetentionSaysWhatItDeletesUnsent(t *testing.T) {
	p, collector := reporting(t, "catalog_refresh: 50ms\naudit: {keep_days: 1}\n")
	p.Run(0, "audit", "send")
	collector.Down.Store(true)
	const name = "20200101T000000Z-00000000-000001.jsonl"
	p.Write(".mcpgate/audit/"+name, `{"v":1,"seq":1,"time":"2020-01-01T00:00:00Z"}`+"\n")
	Must(t, os.Chtimes(p.Path(".mcpgate/audit/"+name), time.Time{}, time.Now().Add(-48*time.Hour)))
	c := p.Start()
	Eventually(t, "the file is deleted", func() bool {
		_, err := os.Stat(p.Path(".mcpgate/audit/" + name))
		return err != nil
	})
	Contains(t, c.Log(), "the collector never got", name)
	Contains(t, p.Events("report_lost")[0].Detail, name, "46 bytes")
}

func TestBadReportSettingsAreNamed(t *testing.T) {
	t.Parallel()
	p := New(t)
	for settings, message := range map[string]string{
		"{url: collector.example.com}": "report.url must be a URL",
		"{labels: [a]}":                "mcpgate.yaml:2: report.labels must be names with values",
		"{labels: {id: a}}":            "mcpgate sets by itself",
		"{labels: {Team: a}}":          "only small letters",
		"{labels: {floor: 3}}":         "put it in quotes",
	} {
		p.Settings("report: " + settings)
		Contains(t, p.Run(2, "run").Stderr, message)
	}
}
