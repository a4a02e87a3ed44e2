package upstream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/oauth"
)

// An endpoint makes requests to one admitted origin, and to no other.
type endpoint struct {
	url     *url.URL
	header  http.Header
	client  *http.Client
	general *http.Transport // reaches any origin, as a login must
	tokens  oauth.Source    // nil if the entry brings its own authorization
}

func newEndpoint(server config.Server, opts *Options) (*endpoint, error) {
	address, err := url.Parse(server.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("its url must begin with http:// or https:// and a host")
	}
	e := &endpoint{url: address, header: http.Header{"User-Agent": {"mcpgate/" + opts.Version}}}
	for name, value := range server.Headers {
		e.header.Set(name, string(value))
	}
	e.general = newGeneralTransport()
	e.client = &http.Client{
		Transport: transportTo(address, e.general),
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if !e.sameOrigin(next.URL) || next.Method != via[0].Method || len(via) > 3 {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	e.tokens, err = e.tokenSource(server, opts)
	return e, err
}

func newGeneralTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
	}
}

func (e *endpoint) sameOrigin(other *url.URL) bool {
	return other.Scheme == e.url.Scheme && strings.EqualFold(other.Host, e.url.Host)
}

// attempt's errors leave out the URL, which may hold a credential.
func (e *endpoint) attempt(ctx context.Context, method string, address *url.URL, header http.Header, body []byte, token string) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, "", bytes.NewReader(body))
	if err != nil {
		return nil, notSentError{err}
	}
	request.URL = address // which is parsed already
	maps.Copy(request.Header, e.header)
	maps.Copy(request.Header, header)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := e.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil && !connected.Load() {
		return nil, notSentError{err}
	}
	return response, err
}

func isEventStream(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
}

// discard reads a little of a body, so that its connection can be used again.
func discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
	_ = response.Body.Close()
}
