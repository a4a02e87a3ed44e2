package replay

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

type sum = [sha256.Size]byte

var timeMember = []byte(`"time":"`)

// splitTime returns the sum of all of a logged input but its time, and that time. The rest is the same for most of
// a user's calls of a name. If the time is not plain to see, it is zero, and the sum is that of the whole input.
func splitTime(input jsontext.Value) (rest sum, at time.Time) {
	before, after, _ := bytes.Cut(input, timeMember)
	text, after, _ := bytes.Cut(after, []byte(`"`))
	if bytes.Contains(after, timeMember) || at.UnmarshalText(text) != nil {
		return sha256.Sum256(input), time.Time{}
	}
	var buffer [1024]byte
	return sha256.Sum256(append(append(buffer[:0], before...), after...)), at
}

// A question is all that a verdict depends on.
type question struct {
	input  sum
	record sum
	at     int64 // zero unless a rule reads the time
}

// recordSum covers all that a verdict depends on in a record, but for its input.
func recordSum(record *audit.Record) sum {
	arguments := record.Args
	if slices.ContainsFunc(record.Redacted, isArgument) {
		if recalled, _ := recallArguments(record); recalled != nil {
			arguments = args.Encode(recalled) // without the sizes of withheld values, which would tell most calls apart
		}
	}
	var baselines jsontext.Value
	if len(record.BaselineDigests) > 0 {
		baselines = wire.JSON(record.BaselineDigests)
	}

	text := make([]byte, 0, 1024)
	add := func(parts ...string) {
		for _, part := range parts {
			text = binary.AppendUvarint(text, uint64(len(part)))
			text = append(text, part...)
		}
	}
	add(record.PolicyDigest, string(baselines), record.Layer, record.Method, record.Decision, record.Reason, string(arguments))
	add(record.Redacted...)
	return sha256.Sum256(text)
}
