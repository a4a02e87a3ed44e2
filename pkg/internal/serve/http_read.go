package serve

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/mcpgate/mcpgate/pkg/internal/gate"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// These requests stay in memory for long, so they must be small.
var longLivedLimits = map[string]int{"initialize": 64 << 10, "subscriptions/listen": 128 << 10, gate.Subscribe: 8 << 10}

// readRequest returns the message in a body, or else those of a batch. hasSlot is false if too many calls are in flight.
func readRequest(w http.ResponseWriter, in *http.Request, memory *reservation, hasSlot bool) (r *request, batch []*request, err error) {
	buffer := wire.BorrowBuffer()
	defer wire.ReturnBuffer(buffer)
	frame, noRoom, err := readBody(w, in, buffer, memory, hasSlot)
	if err != nil {
		return nil, nil, err
	}
	if batch := parseBatch(frame); batch != nil {
		return nil, batch, nil
	}
	r = parse(frame)
	if noRoom.exists() {
		r.fault = noRoom
	}
	if limit := longLivedLimits[r.message.Method]; limit > 0 && len(frame.Data) > limit {
		r.refuse(fault{faultInvalid, policy.Refuse(policy.TooLarge, "the limit for %s is %d KiB", r.message.Method, limit>>10)})
	}
	return r, nil, nil
}

// readBody reads a request into a buffer, as far as there is room. Without room it returns a fault,
// and enough of the request to refuse it or to take a cancellation.
func readBody(w http.ResponseWriter, in *http.Request, buffer *bytes.Buffer, memory *reservation, hasSlot bool) (wire.Frame, fault, error) {
	// The length need not be declared, so only reading tells whether a request is small.
	if _, err := buffer.ReadFrom(io.LimitReader(in.Body, smallFrameBytes+1)); err != nil {
		return wire.Frame{}, fault{}, err
	}
	isSmall := buffer.Len() <= smallFrameBytes
	size := int(min(in.ContentLength, gate.MaxRequestBytes+1))
	if size < 0 {
		size = gate.MaxRequestBytes
	}

	var noRoom fault
	limit := smallFrameBytes
	switch {
	case !hasSlot:
		noRoom = serviceFull
	case isSmall, size > gate.MaxRequestBytes:
	case memory.reserveFrame(in.Context(), size):
		limit = gate.MaxRequestBytes
	default:
		noRoom = memoryFull
	}
	frame := wire.Frame{Data: buffer.Bytes()}
	if !isSmall {
		var err error
		frame, err = wire.ReadFrame(buffer, in.Body, in.ContentLength, limit)
		if err != nil {
			return wire.Frame{}, fault{}, err
		}
	}
	if !frame.TooLarge {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	}
	hasRoom := memory.reserveParsed(in.Context(), frame)
	if !hasRoom {
		return outlineOf(frame), memoryFull, nil
	}
	return frame, noRoom, nil
}
