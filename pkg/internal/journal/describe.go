package journal

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/credential"
	"github.com/mcpgate/mcpgate/pkg/internal/detect"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/untrusted"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// What a caller can make one record hold.
const (
	maxLoggedArgs  = 100
	maxLoggedName  = 256
	maxLoggedValue = 16 << 10
)

var (
	uriUserinfo = regexp.MustCompile(`(://)[^/?#\s]*@`)
	uriQuery    = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*:[^?#\s]*[?#])\S+`)
)

// A redactor takes out of a decision's input what must not be logged, and notes where.
type redactor struct {
	masker   credential.Masker
	found    detect.Counts // in the arguments
	pointers []string
}

// Describe returns a record from which a question can be decided again, as far as that is safe.
// The row says which arguments are logged, and may be nil.
func (j *Journal) Describe(in *policy.Input, row *policy.Row) audit.Record {
	r := redactor{masker: j.masker, found: in.Found}
	logged := in.Completed(row)
	logged.Client = r.name("/client", logged.Client)
	// A name from the table or mcp.json is no secret, even if a password happens to equal it.
	if row == nil {
		logged.Name = r.name("/name", in.Name)
	}
	if len(in.Server.Launch) == 0 && in.Server.URL == "" {
		logged.Server.Name = r.name("/server/name", in.Server.Name)
	}
	logged.Server.Version = r.name("/server/version", in.Server.Version)
	logged.Server.URL = r.note("/server/url", in.Server.URL, r.masker.Text(in.Server.URL))
	logged.Server.Launch = r.launch(in.Server.Launch)
	logged.URI = r.note("/uri", in.URI, untrusted.Shorten(r.text(in.URI), maxLoggedValue))
	logged.User.Claims = r.claims(in.User.Claims, j.claims)
	if len(in.History.Targets) > 0 { // they are arguments of earlier calls
		logged.History.Targets = nil
		r.pointers = append(r.pointers, "/history/targets")
	}

	record := audit.Record{User: in.User.ID, Server: logged.Server.Name, Name: cmp.Or(logged.Name, logged.URI), Input: logged.RecordJSON()}
	if in.Phase != policy.Connect {
		record.Args = r.arguments(in.Args, row)
	}
	record.Client = logged.Client
	record.Claims = claimsForRecord(logged.User.Claims)
	record.Found = in.Found
	record.Redacted = r.pointers
	return record
}

// Outline returns as much of a call's arguments as a record needs, without parsing the rest.
func Outline(raw jsontext.Value) args.Object {
	return args.Outline(raw, maxLoggedArgs+1, maxLoggedValue) // one more tells that some are left out
}

func (r *redactor) note(pointer, original, logged string) string {
	if logged != original {
		r.pointers = append(r.pointers, pointer)
	}
	return logged
}

func (r *redactor) name(pointer, name string) string {
	return r.note(pointer, name, untrusted.Shorten(WithoutSecrets(r.masker).Text(name), maxLoggedName))
}

func (r *redactor) launch(words []string) []string {
	logged := make([]string, len(words))
	for i, word := range words {
		logged[i] = r.masker.Text(word)
		if logged[i] != word {
			r.pointers = append(r.pointers, "/server/launch/"+strconv.Itoa(i))
		}
	}
	return logged
}

func (r *redactor) text(text string) string {
	return WithoutQueries(WithoutSecrets(r.masker).Text(text))
}

// WithoutSecrets returns what takes credentials and well-known secrets out of text that the host keeps.
func WithoutSecrets(masker credential.Masker) untrusted.Cleaner {
	return untrusted.Cleaner{Masker: masker, Redact: detect.Default, Plain: true}
}

// WithoutQueries masks the userinfo and the query of each URL in a text.
func WithoutQueries(text string) string {
	if strings.Contains(text, ":") {
		text = uriUserinfo.ReplaceAllString(text, "${1}"+credential.Masked+"@")
		text = uriQuery.ReplaceAllString(text, "${1}"+credential.Masked)
	}
	return text
}

// withoutNamedSecrets cleans an argument together with its name, by which alone some secrets can be told.
func (r *redactor) withoutNamedSecrets(name string, value jsontext.Value) jsontext.Value {
	if len(r.found) == 0 {
		return value
	}
	return wire.AsObject(WithoutSecrets(r.masker).Data(wire.JSON(wire.Object{name: value})))[name]
}

// arguments gives the value of each that the row logs, and the type and size of the others.
func (r *redactor) arguments(arguments args.Object, row *policy.Row) jsontext.Value {
	names := slices.Sorted(maps.Keys(arguments))
	names = slices.DeleteFunc(names[:min(len(names), maxLoggedArgs)], func(name string) bool {
		return len(name) > maxLoggedName || r.text(name) != name
	})
	logged := append(make([]byte, 0, 128), '{')
	for i, name := range names {
		logged = wire.AppendString(wire.AppendComma(logged, i), name)
		logged = append(logged, ':')
		logged = append(logged, r.argument(name, arguments[name], row)...)
	}
	if arguments == nil || len(names) < len(arguments) {
		r.pointers = append(r.pointers, "/args")
	}
	return append(logged, '}')
}

func (r *redactor) argument(name string, value any, row *policy.Row) jsontext.Value {
	var original, logged jsontext.Value
	if _, isUnread := value.(args.Withheld); !isUnread && row != nil && slices.Contains(row.LogArgs, name) {
		original = args.Encode(value)
	}
	if original != nil && len(original) <= maxLoggedValue {
		logged = untrusted.MapStrings(r.withoutNamedSecrets(name, original), r.text)
	} else {
		logged = wire.AppendString(nil, args.Withhold(value).String())
	}
	if !bytes.Equal(logged, original) {
		r.pointers = append(r.pointers, string(jsontext.Pointer("/args").AppendToken(name)))
	}
	return logged
}
