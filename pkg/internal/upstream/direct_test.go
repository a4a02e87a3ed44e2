//go:build unix

package upstream

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/url"
	"strings"
	"testing"
	"time"
)

// A directRig is a server, and a direct transport to it. Unless a path says otherwise, the server names the connection.
type directRig struct {
	*httptest.Server
	*testing.T
	transport *directTransport
}

func newDirectRig(t *testing.T) directRig {
	t.Helper()
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/hint":
			w.WriteHeader(http.StatusEarlyHints)
		case "/close":
			w.Header().Set("Connection", "close")
		case "/headers":
			w.Header().Set("Padding", strings.Repeat("a", maxHeaderBytes))
		case "/stream":
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case "/silent":
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, r.RemoteAddr)
	}))
	t.Cleanup(server.Close)
	origin, _ := url.Parse(server.URL)
	transport := transportTo(origin, newGeneralTransport()).(*directTransport)
	t.Cleanup(transport.CloseIdleConnections)
	return directRig{server, t, transport}
}

func (r directRig) post(ctx context.Context, path string) (*http.Response, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+path, strings.NewReader("{}"))
	return r.transport.RoundTrip(request)
}

func (r directRig) connectionOf(path string) string {
	r.Helper()
	response, err := r.post(r.Context(), path)
	if err != nil {
		r.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		r.Fatal(response.Status, err)
	}
	return string(text)
}

func TestADirectConnectionIsUsedAgainUntilTheServerEndsIt(t *testing.T) {
	rig := newDirectRig(t)
	first := rig.connectionOf("/")
	if rig.connectionOf("/hint") != first || rig.connectionOf("/close") != first {
		t.Error("the connection was not used again")
	}
	second := rig.connectionOf("/")
	if second == first {
		t.Error("a connection was used after Connection: close")
	}
	rig.CloseClientConnections()
	_, _ = rig.transport.idle[0].Read(make([]byte, 1)) // waits until the end has arrived
	if rig.connectionOf("/") == second {
		t.Error("a connection was used after the server hung up")
	}
}

func TestAnUnfinishedDirectResponseEndsItsConnection(t *testing.T) {
	rig := newDirectRig(t)
	response, err := rig.post(t.Context(), "/stream")
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()

	ctx, cancel := context.WithCancel(t.Context())
	response, err = rig.post(ctx, "/stream")
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); !errors.Is(err, net.ErrClosed) {
		t.Errorf("reading a cancelled response: %v", err)
	}

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { time.AfterFunc(20*time.Millisecond, cancel) },
	})
	if _, err := rig.post(ctx, "/silent"); !errors.Is(err, context.Canceled) { //nolint:bodyclose // there is none
		t.Errorf("waiting for a silent server: %v", err)
	}
	if _, err := rig.post(t.Context(), "/headers"); err == nil { //nolint:bodyclose // there is none
		t.Error("headers past the limit were read")
	}
	if count := len(rig.transport.idle); count > 0 {
		t.Errorf("%d of these connections are kept", count)
	}
}

func TestTLSAndProxiesAreLeftToTheGeneralTransport(t *testing.T) {
	t.Parallel()
	general := newGeneralTransport()
	if transportTo(&url.URL{Scheme: "https", Host: "a.test"}, general) != general {
		t.Error("https goes direct")
	}
	general.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.test"})
	if transportTo(&url.URL{Scheme: "http", Host: "a.test"}, general) != general {
		t.Error("the proxy is passed by")
	}
}
