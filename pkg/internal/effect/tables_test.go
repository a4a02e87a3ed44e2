package effect

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

func TestWhatWidens(t *testing.T) {
	t.Parallel()
	// Each pair widens one way, and not the other.
	for _, pair := range [][2]string{
		{`"groups":["a"]`, ``},
		{`"groups":["a"]`, `"groups":["a","b"]`},
		{`"groups":["a"]`, `"groups":["a"],"users":["ann"]`},
		{`"expires":"2027-01-01T00:00:00Z"`, `"expires":"2027-02-01T00:00:00Z"`},
		{`"expires":"2027-01-01T09:00:00Z"`, `"expires":"2027-02-01"`},
		{`"risk":"destructive"`, `"risk":"write"`},
		{`"approval":"required"`, ``},
		{`"approvers":["a"]`, ``},
		{`"approvers":["a"]`, `"approvers":["a","b"]`},
		{`"labels":["private"]`, ``},
		{`"rate":"5/h"`, `"rate":"5/m"`},
		{`"timeout":"50s"`, `"timeout":"2m"`},
		{`"redact":["secret"]`, `"redact":[]`},
		{``, `"allow_root":true`},
		{``, `"sandbox":"none"`},
		{`"sandbox":{}`, ``},
		{`"sandbox":{}`, `"sandbox":{"net":["a.test"]}`},
		{`"env":{"A":"1"}`, `"env":{"A":"*"}`},
		{`"launch":["a","b"]`, `"launch":["a","*"]`},
		{`"schema":{"maxLength":5}`, `"schema":{"maxLength":6}`},
		{`"schema":{"minimum":5}`, `"schema":{}`},
		{`"schema":{"enum":[1]}`, `"schema":{"enum":[1,2]}`},
		{`"schema":{"additionalProperties":false}`, `"schema":{"additionalProperties":false,"properties":{"a":{}}}`},
	} {
		narrow, wide := wire.AsObject([]byte("{"+pair[0]+"}")), wire.AsObject([]byte("{"+pair[1]+"}"))
		if change := objectChange("s", "row", narrow, wide); change.Widens == nil {
			t.Errorf("%q does not widen: %+v", pair, change)
		}
		if change := objectChange("s", "row", wide, narrow); change.Widens != nil || change.Empty() {
			t.Errorf("%q, undone: %+v", pair, change)
		}
	}
}

func TestAKeyOfALaterReleaseIsShown(t *testing.T) {
	t.Parallel()
	change := objectChange("s", "row", wire.Object{}, wire.Object{"later": wire.JSON("anything")})
	if got := fmt.Sprint(change.MayWiden); !strings.Contains(got, "later: {+anything+}") {
		t.Errorf("got %+v", change)
	}
}
