package effect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/compare"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// An edit is the change of one value, with the tables or rows that hold it. A missing value is nil.
type edit struct {
	was, is  jsontext.Value
	old, now wire.Object
}

func (e edit) gains() bool { return len(compare.ItemsNotIn(e.is, e.was)) > 0 }
func (e edit) loses() bool { return len(compare.ItemsNotIn(e.was, e.is)) > 0 }

// direction says whether the change at a path of keys lets more through. Any key that it does not know may.
func direction(path string, e edit) compare.Direction {
	key, _, _ := strings.Cut(path, ".")
	was, is := compare.Spell(e.was), compare.Spell(e.is)
	switch key {
	case "approved_by", "reason", "fixtures", "denied", "denied_prompts", "description", "instructions", "log_args", "trial":
		return compare.NoWider
	case "groups", "users":
		return compare.WidensIf(!isForEveryone(e.old) && (isForEveryone(e.now) || e.gains()))
	case "grants", "known_targets":
		return compare.WidensIf(e.gains())
	case "labels":
		return compare.WidensIf(e.loses())
	case "allow_root", "allow_host_files", "shared":
		return compare.WidensIf(is == "true")
	case "write_key", "version":
		return compare.WidensIf(e.is == nil)
	case "pin":
		return compare.WidensIf(is == policy.NoPin)
	case "risk":
		order := []policy.Risk{policy.Read, policy.Write, policy.Destructive}
		return compare.WidensIf(slices.Index(order, policy.Risk(is)) < slices.Index(order, policy.Risk(was)))
	case "approval":
		return compare.WidensIf(needsApproval(e.old) && !needsApproval(e.now) || is == "none")
	case "approvers":
		return compare.WidensIf(e.was != nil && (e.is == nil || e.gains()))
	case "rate":
		return compare.WidensIf(e.is == nil || e.was != nil && allowsMore(was, is))
	case "expires":
		return expiryDirection(e)
	case "sandbox":
		return sandboxDirection(path, e)
	case "launch", "url", "env":
		if strings.Count(is, "*") > strings.Count(was, "*") || key == "env" && e.gains() {
			return compare.Widens
		}
	case "wrap":
		if e.is != nil {
			return compare.WidensIf(is == "false")
		}
	case "redact":
		if e.was != nil && e.is != nil || is == "[]" {
			return compare.WidensIf(e.loses() || is == "[]")
		}
	case "timeout", "max_result_bytes":
		if e.was != nil && e.is != nil {
			return compare.WidensIf(amount(e.is) > amount(e.was))
		}
	}
	return compare.MayWiden
}

func isForEveryone(object wire.Object) bool { return object["groups"] == nil && object["users"] == nil }

func needsApproval(row wire.Object) bool {
	if row["approvers"] != nil {
		return true
	}
	if row["approval"] == nil {
		return policy.Risk(row.String("risk")) == policy.Destructive
	}
	return row.String("approval") == "required"
}

// allowsMore reports whether a rate allows more calls at once, or more over time.
func allowsMore(was, is string) bool {
	var old, now policy.Rate
	_ = old.UnmarshalText([]byte(was)) // the table's schema has checked both
	_ = now.UnmarshalText([]byte(is))
	return now.Calls > old.Calls || float64(now.Calls)/now.Period.Seconds() > float64(old.Calls)/old.Period.Seconds()
}

// amount reads a number or a duration.
func amount(value jsontext.Value) int64 {
	var number int64
	_ = json.Unmarshal(value, &number)
	duration, _ := time.ParseDuration(compare.Spell(value))
	return cmp.Or(number, int64(duration))
}

func expiryDirection(e edit) compare.Direction {
	if e.was == nil || e.is == nil {
		return compare.WidensIf(e.is == nil)
	}
	old, now := policy.Expiry(compare.Spell(e.was)), policy.Expiry(compare.Spell(e.is))
	return compare.WidensIf(now.Time().After(old.Time()))
}

func sandboxDirection(path string, e edit) compare.Direction {
	switch path {
	case "sandbox": // from one level to another: none, the shield, or a mapping for a full one
		return compare.WidensIf(e.is.Kind() == '"' || e.was.Kind() == '{')
	case "sandbox.read", "sandbox.write", "sandbox.net":
		return compare.WidensIf(e.gains())
	case "sandbox.optional":
		return compare.WidensIf(e.is.Kind() == 't')
	}
	return compare.MayWiden
}
