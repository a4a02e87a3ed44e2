package test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	. "github.com/mcpgate/mcpgate/test/harness"
)

func TestMetricsHaveNoLabelThatACallerChose(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get")
	service := p.Serve("audit: {stdout: true}")
	c := service.Connect("chosen-user")
	c.Call("s__get", `{}`).OK()
	c.Call("chosen__name", `{}`).Hidden()
	c.Request("chosen/method", "")
	Equal(t, "calls", service.Metric(`mcpgate_calls_total{decision="allow",method="tools/call",outcome="ok",reason="allowed",server="s"}`), 1)
	Lacks(t, service.Probe("/metrics").Body, "chosen")
	Equal(t, "metrics at the endpoint", service.Fetch(http.MethodGet, strings.Replace(service.URL, "mcp", "metrics", 1), "").Status, http.StatusNotFound)

	service.Stop()
	for line := range strings.Lines(p.AuditText()) {
		Contains(t, service.Log(), line)
	}
	Lacks(t, p.AuditText(), "trace_id")
}

func TestReadinessFollowsTheAuditLog(t *testing.T) {
	p := project(t)
	service := p.Serve("")
	Equal(t, "at first", service.Probe("/readyz").Status, http.StatusOK)
	Must(t, os.RemoveAll(p.Path(".mcpgate/audit")))
	p.Write(".mcpgate/audit", "a file is in the way")
	Contains(t, service.Probe("/readyz").Body, "audit_unavailable")
	Equal(t, "health", service.Probe("/healthz").Status, http.StatusOK)
	Must(t, os.Remove(p.Path(".mcpgate/audit")))
	Equal(t, "at last", service.Probe("/readyz").Status, http.StatusOK)
}

func TestATraceFollowsTheCallers(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	p := project(t)
	exported := make(chan []byte, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		spans, _ := io.ReadAll(request.Body)
		exported <- spans
	}))
	defer collector.Close()
	p.Server("s", "get").Allow("get")
	service := p.Serve("telemetry: {traces: '" + collector.URL + "/v1/traces'}")
	service.Post("ada", ModernCall("s__get", `{"text":"private"}`), "Traceparent", "00-"+trace+"-b7ad6b7169203331-01")
	Equal(t, "the record's trace", p.LastEnd().TraceID, trace)
	service.Stop()
	if len(exported) != 1 {
		t.Fatalf("%d exports", len(exported))
	}
	spans := <-exported
	Contains(t, hex.EncodeToString(spans), trace)
	Lacks(t, string(spans), "private")
}
