package policy

import (
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/policy/engine"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// inputFields make up Rego's input. Those of the user and the server are listed one by one, since rules seldom read them all.
var inputFields = []inputField{
	textField("phase", engine.PerServer, func(in *Input) string { return string(in.Phase) }),
	textField("kind", engine.PerServer, func(in *Input) string { return string(in.Kind) }),
	textField("name", engine.PerName, func(in *Input) string { return in.Name }),
	textField("pin", engine.PerName, func(in *Input) string { return in.Pin }),
	textField("uri", engine.PerName, func(in *Input) string { return in.URI }),
	termField("args", engine.PerQuestion, func(in *Input) *ast.Term { return objectTerm(in.Args) }),
	flagField("approved", engine.PerName, func(in *Input) bool { return in.Approved }),
	termField("approver", engine.PerName, func(in *Input) *ast.Term { return in.Approver.term() }),
	textField("time", engine.PerQuestion, func(in *Input) string { return in.Time.Format(time.RFC3339Nano) }),
	termField("history", engine.PerName, func(in *Input) *ast.Term { return in.History.term() }),
	textField("risk", engine.PerName, func(in *Input) string { return string(in.Risk) }),
	listField("labels", engine.PerName, func(in *Input) []string { return in.Labels }),
	textField("client", engine.PerServer, func(in *Input) string { return in.Client }),
	termField("found", engine.PerName, func(in *Input) *ast.Term { return foundTerm(in.Found) }),
	termField("holds", engine.PerName, func(in *Input) *ast.Term { return in.Holds.term() }),
	termField("result", engine.PerQuestion, func(in *Input) *ast.Term { return in.Result.term() }),
	termField("sandbox", engine.PerServer, func(in *Input) *ast.Term { return in.Sandbox.term() }),

	textField("user/id", engine.PerServer, func(in *Input) string { return in.User.ID }),
	listField("user/groups", engine.PerServer, func(in *Input) []string { return in.User.Groups }),
	termField("user/claims", engine.PerServer, func(in *Input) *ast.Term { return objectTerm(in.User.Claims) }),
	flagField("user/verified", engine.PerServer, func(in *Input) bool { return in.User.Verified }),

	textField("server/name", engine.PerServer, func(in *Input) string { return in.Server.Name }),
	listField("server/launch", engine.PerServer, func(in *Input) []string { return in.Server.Launch }),
	textField("server/url", engine.PerServer, func(in *Input) string { return in.Server.URL }),
	textField("server/cwd", engine.PerServer, func(in *Input) string { return in.Server.Cwd }),
	listField("server/env", engine.PerServer, func(in *Input) []string { return in.Server.Env }),
	termField("server/env_values", engine.PerServer, func(in *Input) *ast.Term { return textsByName(in.Server.EnvValues) }),
	textField("server/version", engine.PerServer, func(in *Input) string { return in.Server.Version }),
	flagField("server/root", engine.PerServer, func(in *Input) bool { return in.Server.Root }),
	flagField("server/host_files", engine.PerServer, func(in *Input) bool { return in.Server.HostFiles }),
	textField("server/sandbox", engine.PerServer, func(in *Input) string { return in.Server.Sandbox }),
}

// An inputField is one part of Rego's input, in each form that the host needs.
type inputField struct {
	engine.Field
	term       func(*Input) *ast.Term // nil if the input lacks the field
	appendKey  func([]byte, *Input) []byte
	appendJSON func([]byte, *Input) []byte // as a member of an object, with a comma after it
}

// termField is a field of any shape. Text and list fields work the same, but save time by making no term for a key.
func termField(path string, lifetime engine.Lifetime, term func(*Input) *ast.Term) inputField {
	field := inputField{Field: engine.Field{Path: InputRef("/" + path), Lifetime: lifetime}, term: term}
	field.appendKey = func(key []byte, in *Input) []byte {
		if value := term(in); value != nil {
			key, _ = value.AppendText(key) // it fails for no value of JSON
		}
		return append(key, '\n') // which no value's text has
	}
	label := labelOf(field.name())
	field.appendJSON = func(out []byte, in *Input) []byte {
		value := term(in)
		if value == nil {
			return out
		}
		return append(appendTermJSON(append(out, label...), value), ',')
	}
	return field
}

func textField(path string, lifetime engine.Lifetime, value func(*Input) string) inputField {
	field := termField(path, lifetime, func(in *Input) *ast.Term { return ast.StringTerm(value(in)) })
	field.appendKey = func(key []byte, in *Input) []byte { return appendWithLength(key, value(in)) }
	label := labelOf(field.name())
	field.appendJSON = func(out []byte, in *Input) []byte {
		return append(wire.AppendString(append(out, label...), value(in)), ',')
	}
	return field
}

func listField(path string, lifetime engine.Lifetime, value func(*Input) []string) inputField {
	field := termField(path, lifetime, func(in *Input) *ast.Term { return texts(value(in)) })
	field.appendKey = func(key []byte, in *Input) []byte {
		key = binary.AppendUvarint(key, uint64(len(value(in))))
		for _, item := range value(in) {
			key = appendWithLength(key, item)
		}
		return key
	}
	return field
}

func flagField(path string, lifetime engine.Lifetime, value func(*Input) bool) inputField {
	return termField(path, lifetime, func(in *Input) *ast.Term { return ast.InternedTerm(value(in)) })
}

func (f *inputField) name() *ast.Term { return f.Path[len(f.Path)-1] }

// labelOf returns what comes before a member's value in JSON.
func labelOf(name *ast.Term) string { return name.String() + ":" }

func appendWithLength(key []byte, text string) []byte {
	key = binary.AppendUvarint(key, uint64(len(text)))
	return append(key, text...)
}

// engineFields returns what the engine must know of [inputFields].
func engineFields() []engine.Field {
	fields := make([]engine.Field, len(inputFields))
	for i, field := range inputFields {
		fields[i] = field.Field
	}
	return fields
}

// fieldsIn returns the fields that lie in a part of the input, given by its JSON pointer.
func fieldsIn(pointer string) (fields engine.FieldSet) {
	part := InputRef(pointer)
	for i, field := range inputFields {
		if field.Path.HasPrefix(part) {
			fields |= 1 << i
		}
	}
	return fields
}

var (
	allFields    = fieldsIn("")
	userFields   = fieldsIn("/user")
	serverFields = fieldsIn("/server")
	topFields    = allFields &^ (userFields | serverFields)

	argsField      = fieldsIn("/args")
	recordedFields = topFields &^ (argsField | fieldsIn("/result"))
)

// RecordJSON returns Rego's input as a record holds it: without the arguments and the result.
func (in *Input) RecordJSON() jsontext.Value {
	out := append(make([]byte, 0, 640), '{')
	out = in.appendMembers(out, recordedFields)
	out = append(out, `,"user":{`...)
	out = in.appendMembers(out, userFields)
	out = append(out, `},"server":{`...)
	out = in.appendMembers(out, serverFields)
	return append(out, "}}"...)
}

// appendMembers appends fields as the members of a JSON object. At least one must be a field that every input has.
func (in *Input) appendMembers(out []byte, fields engine.FieldSet) []byte {
	for i := range fields.Indexes() {
		out = inputFields[i].appendJSON(out, in)
	}
	return out[:len(out)-1] // without the last comma
}
