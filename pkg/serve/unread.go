package serve

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpgate/mcpgate/pkg/gate"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

var (
	inBatch   = gate.Fault{Reason: gate.InvalidRequest, Message: "batches are not served: send each request by itself"}
	malformed = gate.Fault{Reason: gate.InvalidRequest, Message: "the request is not valid JSON-RPC"}
	null      = jsontext.Value("null")
)

const maxBatch = 100

// admit returns the message in a frame, or nil if the SDK can't be given it.
// The SDK would end the session over such a frame; see refuseUnread.
func admit(frame wire.Frame) jsonrpc.Message {
	if frame.TooLarge {
		return nil
	}
	message, err := jsonrpc.DecodeMessage(frame.Data)
	if err != nil {
		return nil
	}
	return message
}

// refuseUnread answers a frame that admit did not pass. A call in it still goes
// to the gate, to be refused and recorded. It returns nil where no answer is owed.
func (s *server) refuseUnread(ctx context.Context, user policy.User, frame wire.Frame) jsontext.Value {
	var batch []jsontext.Value
	if !frame.TooLarge && json.Unmarshal(frame.Data, &batch, wire.Lenient) == nil && len(batch) > 0 && len(batch) <= maxBatch {
		var answers []jsontext.Value
		for _, item := range batch {
			if answer := s.refuseOne(ctx, user, item, inBatch); answer != nil {
				answers = append(answers, answer)
			}
		}
		if answers == nil {
			return nil
		}
		return wire.JSON(answers)
	}
	if frame.TooLarge {
		return s.refuseOne(ctx, user, frame.Data, gate.RequestTooLarge)
	}
	if wire.Depth(frame.Data) > policy.MaxDepth {
		return s.refuseOne(ctx, user, frame.Data, gate.RequestTooDeep)
	}
	return s.refuseOne(ctx, user, frame.Data, malformed)
}

func (s *server) refuseOne(ctx context.Context, user policy.User, text []byte, fault gate.Fault) jsontext.Value {
	refusal := &wire.Error{Code: wire.CodeInvalidRequest, Message: "host_denied: " + string(fault.Reason) + ": " + fault.Message}
	request, err := wire.Decode(wire.Outline(text))
	switch {
	case err != nil:
		if fault == malformed && !jsontext.Value(text).IsValid(wire.Lenient) {
			refusal.Code = wire.CodeParse
		}
		return wire.Message{ID: null, Error: refusal}.Encode()
	case !request.IsRequest():
		return nil
	case request.Method != gate.CallTool:
		return wire.Message{ID: request.ID, Error: refusal}.Encode()
	}
	reply := s.gate.Do(ctx, &gate.Request{Method: request.Method, User: user, Name: wire.AsObject(request.Params).String("name"), Fault: &fault})
	if reply.Err != nil {
		return wire.Message{ID: request.ID, Error: reply.Err}.Encode()
	}
	// The outline doesn't show the client's era, and an older one ignores resultType.
	return wire.Message{ID: request.ID, Result: wire.JSON(&rawResult{body: reply.Result, meta: reply.Meta, modern: true})}.Encode()
}
