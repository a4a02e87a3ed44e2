package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/tasks"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const overloadTries = 3 // of the host's own messages; a client's call gets one

// A StatusError is an HTTP response that is no success. Its text holds none of the server's words.
type StatusError struct {
	Code       int
	RetryAfter time.Duration // how long the server asks to be left alone; 0 if it doesn't say
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	switch {
	case e.RetryAfter > 0:
		return fmt.Sprintf("%s; the server asks for a wait of %v", text, (e.RetryAfter + time.Second - 1).Truncate(time.Second))
	case e.Code < http.StatusBadRequest:
		return fmt.Sprintf("%v: %s; mcpgate follows no redirect to another origin", ErrRejected, text)
	case e.Is(ErrRejected):
		return fmt.Sprintf("%v: %s", ErrRejected, text)
	}
	return text
}

// Is makes a 429 [ErrNotSent]. A 503 is not, since a proxy may give one after the server has acted.
func (e *StatusError) Is(target error) bool {
	return target == ErrNotSent && e.Code == http.StatusTooManyRequests || target == ErrRejected && !e.temporary()
}

// Overloaded reports whether the server is there, but takes no requests for now.
func (e *StatusError) Overloaded() bool {
	return e.Code == http.StatusTooManyRequests || e.Code == http.StatusServiceUnavailable
}

func (e *StatusError) temporary() bool {
	return e.Code >= http.StatusInternalServerError || e.Code == http.StatusTooManyRequests || e.Code == http.StatusRequestTimeout
}

// statusError returns nil for a success.
func statusError(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	status := &StatusError{Code: response.StatusCode}
	if status.Overloaded() {
		status.RetryAfter = wire.RetryAfter(response.Header)
	}
	return status
}

func isOverloaded(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Overloaded()
}

// isTemporary reports whether err is an HTTP status after which the same session may work again.
func isTemporary(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.temporary()
}

// retryAfter returns the wait that came with an error, or 0.
func retryAfter(err error) time.Duration {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.RetryAfter
	}
	return 0
}

// A throttle holds back all requests of a link while the server's Retry-After lasts.
type throttle struct {
	mu    sync.Mutex
	until time.Time
	code  int // of the response that asked for the wait
}

// observe notes a response's Retry-After.
func (t *throttle) observe(response *http.Response) {
	wait := retryAfter(statusError(response))
	if wait == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(wait); until.After(t.until) {
		t.until = until
		t.code = response.StatusCode
	}
}

// wait returns when a request may be sent. It fails at once if that is past ctx's deadline.
func (t *throttle) wait(ctx context.Context) error {
	for ctx.Err() == nil {
		t.mu.Lock()
		until, code := t.until, t.code
		t.mu.Unlock()
		remaining := time.Until(until)
		if remaining <= 0 {
			return nil
		}
		if deadline, ok := ctx.Deadline(); ok && deadline.Before(until) {
			return notSentError{&StatusError{Code: code, RetryAfter: remaining}}
		}
		tasks.Sleep(ctx, remaining)
	}
	return notSentError{ctx.Err()}
}

// do makes a request of an endpoint once the server's wait is over.
func (t *throttle) do(ctx context.Context, send func() (*http.Response, error)) (*http.Response, error) {
	if err := t.wait(ctx); err != nil {
		return nil, err
	}
	response, err := send()
	if err == nil {
		t.observe(response)
	}
	return response, err
}
