package test

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/config"
	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/host"
	. "github.com/mcpgate/mcpgate/test/harness"
	"github.com/mcpgate/mcpgate/test/mock"
)

func inProcess(t *testing.T, p *Project, observer gate.Observer) *host.Host {
	t.Helper()
	settings, err := config.Parse(p.Path(config.DefaultFile), nil, nil)
	Must(t, err)
	h, err := host.Open(t.Context(), host.Options{Settings: settings, Log: zerolog.Nop(), Observer: observer})
	Must(t, err)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func TestAModelsArgumentsMustBeAnObject(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	h := inProcess(t, p, nil)
	for _, arguments := range []string{"not JSON", `null,"x":1`, "true", "[]", "{", "{}{}", " "} {
		Contains(t, h.Call(t.Context(), "s__get", []byte(arguments)).Text, "host_denied: invalid_args")
	}
	s.Got(0)
	for _, none := range []string{"", " null\n", "{}"} {
		Contains(t, h.Call(t.Context(), "s__get", []byte(none)).Text, "get {}")
	}
}

func TestAModelIsToldOfEveryBlock(t *testing.T) {
	p := project(t)
	p.Server("s", "get").Allow("get")
	content := `{"content":[{"type":"resource","resource":{"uri":"a:b","text":"the body"}},{"type":"image","data":"AA==","mimeType":"image/png"}]}`
	result := inProcess(t, p, nil).Call(t.Context(), "s__get", []byte(JSON(mock.Orders{Result: content})))
	Contains(t, result.Text, "<untrusted-", "the body", "[image]")
}

func TestACallThatIsCancelledAlreadyIsNotSent(t *testing.T) {
	p := project(t)
	s := p.Server("s", "get").Allow("get")
	h := inProcess(t, p, nil)
	Equal(t, "failed", h.Call(t.Context(), "s__get", nil).IsError, false)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	Contains(t, h.Call(ctx, "s__get", nil).Text, "host_denied", "cancelled before it was sent")
	s.Got(1)
}

// A dawdler says that a request has begun, and then holds it up.
type dawdler chan struct{}

func (d dawdler) Begin(*gate.Request) (string, func(*audit.Record)) {
	close(d)
	time.Sleep(300 * time.Millisecond)
	return "", nil
}

func TestCloseWaitsForTheRecordOfACallInFlight(t *testing.T) {
	p, begun := project(t), make(dawdler)
	s := p.Server("s", "get").Allow("get")
	h := inProcess(t, p, begun)
	go h.Call(t.Context(), "s__get", nil)
	<-begun
	Must(t, h.Close())
	p.Ended("server_unavailable", audit.Denied)
	s.Got(0)
}
