package replay

import (
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/audit"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
)

func TestInputsThatDifferOnlyInTheirTimeShareASum(t *testing.T) {
	t.Parallel()
	const noon, night = `"time":"2027-01-02T12:00:00Z"`, `"time":"2027-01-02T23:00:00Z"`
	for _, test := range []struct {
		first, second string
		areShared     bool
	}{
		{`{"name":"a",` + noon + `}`, `{"name":"a",` + night + `}`, true},
		{`{"name":"a",` + noon + `}`, `{"name":"b",` + noon + `}`, false},
		{`{` + noon + `,"risk":"read"}`, `{` + noon + `,"risk":"write"}`, false},
		{`{"user":{"claims":{` + noon + `}},` + noon + `}`, `{"user":{"claims":{` + night + `}},` + noon + `}`, false},
		{`{"user":{"claims":{` + noon + `}},` + noon + `}`, `{"user":{"claims":{` + noon + `}},` + night + `}`, false},
	} {
		first, _ := splitTime(jsontext.Value(test.first))
		second, at := splitTime(jsontext.Value(test.second))
		if (first == second) != test.areShared {
			t.Errorf("%s and %s: want shared to be %t", test.first, test.second, test.areShared)
		}
		want := parseInput(jsontext.Value(test.second)).Time
		if test.areShared && !parseInput(jsontext.Value(test.first)).madeAt(at).Time.Equal(want) {
			t.Errorf("%s: the time is %s", test.second, at.Format(time.RFC3339))
		}
	}
}

func TestOnlyLoggedValuesTellCallsApart(t *testing.T) {
	t.Parallel()
	sumOf := func(arguments string, redacted ...string) sum {
		return recordSum(&audit.Record{Args: jsontext.Value(arguments), Redacted: redacted})
	}
	withheld := sumOf(`{"a":"[string, 3 bytes]","b":1}`, "/args/a")
	if withheld != sumOf(`{"a":"[string, 12 bytes]","b":1}`, "/args/a") {
		t.Error("the size of a withheld value makes another question")
	}
	if withheld == sumOf(`{"a":"[string, 3 bytes]","b":2}`, "/args/a") || withheld == sumOf(`{"a":"","b":1}`) {
		t.Error("a logged value makes no other question")
	}
}

func TestWhatIsAssumedOfOneCallDoesNotReachTheNext(t *testing.T) {
	t.Parallel()
	logged := parseInput(jsontext.Value(`{"server":{"env":["MODE"],"env_values":{}}}`))
	var table policy.Table
	table.Env.Pinned = map[string]string{"MODE": "safe"}
	for try := range 2 {
		if !recall(&audit.Record{Args: jsontext.Value(`{}`)}, logged).assumeAsPinned(&table) {
			t.Errorf("call %d took the pinned value for a recorded one", try+1)
		}
	}
}
