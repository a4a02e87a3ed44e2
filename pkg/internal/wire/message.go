// Package wire reads and writes JSON-RPC messages without interpreting their
// payloads, so that unknown fields and exact numbers survive the trip.
//
// [Lines] and [Events] cut a byte stream into frames. Neither buffers a frame
// past its limit: they keep an outline of it, which is enough to answer it.
//
// The package owns only a pool of buffers, and starts no goroutine. A Lines or an Events is for one goroutine at a time,
// and a [LineWriter] for any number.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Modern is the revision of MCP without a handshake.
const Modern = "2026-07-28"

// Legacy are the revisions with one, newest first.
var Legacy = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// An Implementation is what a client or a server calls itself.
type Implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Host is what mcpgate calls itself, on both sides.
func Host(version string) Implementation { return Implementation{"mcpgate", version} }

// CodeNoSuchResource is the error for an unknown URI before 2026-07-28. The SDK has all other codes.
const CodeNoSuchResource = -32002

// Lenient passes over faults inside a payload. Whoever interprets the payload
// judges them, so that one bad tool or argument doesn't cost the whole message.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// A Message is a request, a notification or a response.
type Message struct {
	Version string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// An Error is the error member of a response.
type Error struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// Decode parses one frame. The message shares no memory with it.
func Decode(frame []byte) (*Message, error) {
	var m Message
	if err := json.Unmarshal(frame, &m, Lenient); err != nil {
		return nil, err
	}
	if m.Version != "2.0" || m.Method == "" && m.ID == nil && m.Error == nil {
		return nil, errors.New("not a JSON-RPC 2.0 message")
	}
	return &m, nil
}

// Encode returns the message as one line, without its end. Its payloads must be valid JSON.
func (m Message) Encode() []byte { return m.EncodeIn(new(bytes.Buffer)) }

// EncodeIn is [Message.Encode], but uses the memory of an empty buffer. The line is valid until the buffer is used again.
func (m Message) EncodeIn(room *bytes.Buffer) []byte {
	room.Grow(100 + len(m.Params) + len(m.Result))
	line := append(room.AvailableBuffer(), `{"jsonrpc":"2.0"`...)
	member := func(name string, value jsontext.Value) {
		if bytes.IndexByte(value, '\n') >= 0 || bytes.IndexByte(value, '\r') >= 0 {
			value = JSON(value)
		}
		if len(value) > 0 {
			line = append(append(line, name...), value...)
		}
	}
	member(`,"id":`, m.ID)
	if m.Method != "" {
		line = AppendString(append(line, `,"method":`...), m.Method)
	}
	member(`,"params":`, m.Params)
	member(`,"result":`, m.Result)
	if m.Error != nil {
		member(`,"error":`, JSON(m.Error))
	}
	return append(line, '}')
}

// IsRequest reports whether the sender waits for an answer.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

var encoding = json.JoinOptions(Lenient, json.Deterministic(true))

// JSON encodes a value that the host built from parts it has already parsed.
// That can't fail, short of a bug.
func JSON[T any](value T) jsontext.Value {
	encoded, err := json.Marshal(&value, encoding)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", value, err))
	}
	return encoded
}

// An Object is a JSON object whose members are left as they came.
type Object map[string]jsontext.Value

// String returns a member's text, or "" if it is missing or not a string.
func (o Object) String(name string) string {
	if o[name].Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, o[name]) // broken UTF-8 is mended
	return string(text)
}

// Object returns a member's members, or nil if it is missing or not an object.
func (o Object) Object(name string) Object { return AsObject(o[name]) }

// AsObject returns a value's members, or nil if it is not an object.
func AsObject(value jsontext.Value) Object {
	var members Object
	if json.Unmarshal(value, &members, Lenient) != nil {
		return nil
	}
	return members
}

// Extend adds members to a compact JSON object that doesn't have them. It parses nothing, so their values must be valid JSON.
func Extend(object jsontext.Value, added Object) jsontext.Value {
	if len(added) == 0 {
		return object
	}
	size := len(object)
	for name, value := range added {
		size += len(`,"":`) + len(name) + len(value)
	}
	extended := append(make([]byte, 0, size), object[:len(object)-len("}")]...)
	for _, name := range slices.Sorted(maps.Keys(added)) {
		if len(extended) > len("{") {
			extended = append(extended, ',')
		}
		extended = append(AppendString(extended, name), ':')
		extended = append(extended, added[name]...)
	}
	return append(extended, '}')
}
