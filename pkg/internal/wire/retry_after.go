package wire

import (
	"errors"
	"net/http"
	"strconv"
	"time"
)

const maxRetryAfter = time.Hour // the longest wait that one response can ask for

// RetryAfter returns the wait that a response asks for, in seconds or by a date, or else 0.
// A date counts from the server's own clock, where the response has it.
func RetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}
