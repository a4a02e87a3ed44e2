package serve

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

const maxBatch = 100

var null = jsontext.Value("null")

// parse reads a frame in one pass. Whatever is wrong with it, the result is a
// request with a fault, so that a call in it is refused and recorded like any other.
// The request shares no memory with the frame.
func parse(frame wire.Frame) *request {
	if frame.TooLarge {
		return faulty(frame.Data, tooLarge)
	}
	var whole struct {
		wire.Message
		Params params `json:"params"`
	}
	err := json.Unmarshal(frame.Data, &whole, wire.Lenient)
	switch id := whole.ID.Kind(); {
	case err == nil && whole.Version == "2.0" && (id == '"' || id == '0' || id == 0) && (whole.Method != "" || whole.Result != nil || whole.Error != nil):
		return &request{message: &whole.Message, params: &whole.Params}
	case wire.Depth(frame.Data) > args.MaxDepth:
		return faulty(frame.Data, tooDeep)
	case !jsontext.Value(frame.Data).IsValid(wire.Lenient):
		return faulty(frame.Data, notJSON)
	}
	return faulty(frame.Data, malformed)
}

func faulty(text []byte, reason fault) *request {
	message := wire.Envelope(text)
	if message == nil {
		message = new(wire.Message)
	}
	if kind := message.ID.Kind(); kind != '"' && kind != '0' && (kind != 0 || message.Method == "") {
		message.ID = null
	}
	message.Method = cmp.Or(message.Method, "unreadable")
	members := wire.AsObject(message.Params)
	return &request{message: message, params: &params{Name: members.String("name"), URI: members.String("uri")}, fault: reason}
}

// parseBatch returns the requests of a frame that is a batch, each to be refused.
func parseBatch(frame wire.Frame) (requests []*request) {
	var items []jsontext.Value
	if frame.TooLarge || jsontext.Value(frame.Data).Kind() != '[' {
		return nil
	}
	if err := json.Unmarshal(frame.Data, &items, wire.Lenient); err != nil || len(items) > maxBatch {
		return nil
	}
	for _, item := range items {
		requests = append(requests, faulty(item, inBatch))
	}
	return requests
}

// refuseBatch returns the answer to a batch, or nil if it held no request.
func (s *session) refuseBatch(user policy.User, requests []*request) []byte {
	var answers []jsontext.Value
	for _, r := range requests {
		r.session = s
		r.user = user
		if r.message.IsRequest() {
			answers = append(answers, r.dispatch(s.ctx).Encode())
		}
	}
	if answers == nil {
		return nil
	}
	return wire.JSON(answers)
}
