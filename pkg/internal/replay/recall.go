package replay

import (
	stdjson "encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/launch"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

// A loggedInput is a record's input, which lacks the arguments. Many calls share one, so it never changes.
type loggedInput struct {
	policy.Input
	Client *string `json:"client"` // nil in a record from before input.client

	startsContainer bool
}

// parseInput returns nil for an input that can't be read.
func parseInput(text jsontext.Value) *loggedInput {
	logged := new(loggedInput)
	if json.Unmarshal(text, logged) != nil {
		return nil
	}
	logged.startsContainer = launch.StartsContainer(logged.Server.Launch)
	return logged
}

// madeAt returns the input with another time, unless that is zero or the input is nil.
func (l *loggedInput) madeAt(at time.Time) *loggedInput {
	if l == nil || at.IsZero() {
		return l
	}
	timed := *l
	timed.Time = at
	return &timed
}

// recall puts a record's input together again. It returns nil if that can't be read.
func recall(record *audit.Record, logged *loggedInput) *call {
	if logged == nil {
		return nil
	}
	c := &call{Record: record, input: logged.Input, predatesClient: logged.Client == nil, startsContainer: logged.startsContainer}
	if logged.Client != nil {
		c.input.Client = *logged.Client
	}
	// An older record does not say whether its user was verified. Only a token has claims.
	c.input.User.Verified = c.input.User.Verified || slices.Contains(record.Redacted, "/user/claims")
	if c.input.Kind == policy.KindEgress {
		return c // a connection has no arguments
	}
	c.input.Args, c.standIns = recallArguments(record)
	if c.input.Args == nil {
		return nil
	}
	return c
}

// recallArguments returns a record's arguments, and the names of those that are stand-ins. It returns nil if they can't be read.
func recallArguments(record *audit.Record) (arguments args.Object, standIns []string) {
	arguments, err := args.Parse(record.Args)
	if err != nil {
		return nil, nil
	}
	for _, pointer := range record.Redacted {
		if isArgument(pointer) {
			name := jsontext.Pointer(pointer).LastToken()
			arguments[name] = standIn(arguments[name])
			standIns = append(standIns, name)
		}
	}
	return arguments, standIns
}

// isArgument reports whether a JSON pointer is that of one argument.
func isArgument(pointer string) bool { return strings.HasPrefix(pointer, "/args/") }

// standIn returns a value of the type that a record gives in place of a withheld one.
func standIn(logged any) any {
	text, _ := logged.(string)
	withheld, isWithheld := args.ParseWithheld(text)
	if !isWithheld {
		return logged // only a part of it was masked
	}
	switch withheld.Type {
	case args.StringType:
		return ""
	case args.NumberType:
		if withheld.Size <= 2 {
			return stdjson.Number("0") // too short for a fraction
		}
		return someNumber
	case args.ArrayType:
		return []any{}
	case args.ObjectType:
		return map[string]any{}
	case args.BooleanType:
		return false
	}
	return nil
}
