package report

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/open-policy-agent/opa/v1/plugins/rest"

	"github.com/mcpgate/mcpgate/pkg/internal/config"
	"github.com/mcpgate/mcpgate/pkg/internal/release"
	"github.com/mcpgate/mcpgate/pkg/internal/report/format"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const requestTimeout = time.Minute

// A collector is the server at report.url.
type collector struct {
	client  rest.Client // without headers of its own, since its copies would share them
	address *url.URL
}

// parseURL returns report.url with its variables filled in.
func parseURL(settings *config.Settings, vars config.Vars) (*url.URL, error) {
	expanded, err := vars.Expand(settings.Report.URL)
	if err != nil {
		return nil, fmt.Errorf("%s: report.url: %w", settings.File, err)
	}
	address, err := url.Parse(expanded)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s: report.url must be a URL, such as https://collector.example.com/opa", settings.File)
	}
	return address, nil
}

func newCollector(settings *config.Settings, vars config.Vars) (*collector, error) {
	address, err := parseURL(settings, vars)
	if err != nil {
		return nil, err
	}
	client, err := release.NewServiceClient(address, settings.Report.Service, vars)
	return &collector{client, address}, err
}

// name is the URL without userinfo and query, which may hold credentials.
func (c *collector) name() string {
	return c.address.Scheme + "://" + c.address.Host + c.address.EscapedPath()
}

// compressors are kept for the next batch, since each holds a megabyte of tables.
// The fastest level would save little time, and send half as much again.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (c *collector) sendEvents(ctx context.Context, events []format.Event) error {
	var body bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&body)
	// Labels compress better in one order.
	if err := json.MarshalWrite(compressor, events, wire.Lenient, json.Deterministic(true)); err != nil {
		return err
	}
	_ = compressor.Close() // a buffer takes everything
	return c.post(ctx, c.client.WithHeader("Content-Encoding", "gzip").WithBytes(body.Bytes()), "logs")
}

func (c *collector) sendStatus(ctx context.Context, status *format.Status) error {
	return c.post(ctx, c.client.WithBytes(wire.JSON(status)), "status")
}

func (c *collector) post(ctx context.Context, client rest.Client, resource string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	client = client.WithHeader("Content-Type", "application/json")
	client = client.WithHeader("Connection", "close") // an idle connection would outlive the host
	response, err := client.Do(ctx, http.MethodPost, c.address.JoinPath(resource).RequestURI())
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // its URL may hold a credential
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Request.Method != http.MethodPost {
		return errors.New("the collector redirects to a page, such as a login, and has not taken the report")
	}
	if response.StatusCode/100 != 2 {
		return httpError{response.StatusCode, wire.RetryAfter(response.Header)}
	}
	return nil
}

// An httpError is an answer other than success.
type httpError struct {
	code       int
	retryAfter time.Duration
}

func (e httpError) Error() string { return fmt.Sprintf("HTTP %d %s", e.code, http.StatusText(e.code)) }

// mayBlameContent reports whether other events might have been taken. A web firewall says 403 to text that it dislikes.
func mayBlameContent(err error) bool {
	codes := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	failure, ok := errors.AsType[httpError](err)
	return ok && slices.Contains(codes, failure.code)
}
