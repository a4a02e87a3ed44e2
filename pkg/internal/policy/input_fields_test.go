package policy

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// setEachLeaf gives each part of a value another value in turn, and calls check after each.
func setEachLeaf(value reflect.Value, check func()) {
	switch {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf(time.Date(2026, 1, 7, 9, 0, 0, 0, time.UTC)))
	case value.Type() == reflect.TypeFor[args.Object]():
		value.Set(reflect.ValueOf(args.Object{"a": []any{json.Number("1.0"), nil, true, "\x00\n\""}}))
	case value.Kind() == reflect.Struct:
		for field, part := range value.Fields() {
			if field.Tag.Get("json") != "-" && field.IsExported() {
				setEachLeaf(part, check)
			}
		}
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		check()
		setEachLeaf(value.Elem(), check)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		check()
		setEachLeaf(value.Index(0), check)
	case value.Kind() == reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		check()
		value.SetMapIndex(reflect.ValueOf("email").Convert(value.Type().Key()), reflect.Zero(value.Type().Elem()))
	case value.Kind() == reflect.String:
		value.SetString("é\x01\"")
	case value.Kind() == reflect.Bool:
		value.SetBool(true)
	default:
		value.SetInt(7)
	}
	check()
}

// The table of fields must keep up with the type, or a decision would be kept for an input that differs.
func TestEachFormOfTheInputFollowsItsJSON(t *testing.T) {
	in := new(Input)
	jsonByKey := map[string]string{}
	setEachLeaf(reflect.ValueOf(in).Elem(), func() {
		parsed, err := args.Parse(wire.JSON(in))
		if err != nil {
			t.Fatal(err)
		}
		if in.Args == nil {
			parsed["args"] = map[string]any{}
		}
		if box := in.Sandbox; box != nil { // its own JSON is the table's form
			lists, _ := args.Parse(wire.JSON(map[string][]string{"read": box.Read, "write": box.Write, "net": box.Net}))
			parsed["sandbox"] = map[string]any(lists)
		}
		whole := string(args.Encode(parsed))
		if got := in.Value(); got.Compare(ast.MustInterfaceToValue(map[string]any(parsed))) != 0 {
			t.Fatalf("Rego gets\n%v\nfor\n%s", got, whole)
		}

		key := string((&question{Input: in}).AppendKey(nil, allFields))
		if other, isTaken := jsonByKey[key]; isTaken && other != whole {
			t.Fatalf("these have the same key:\n%s\n%s", other, whole)
		}
		jsonByKey[key] = whole

		delete(parsed, "args")
		delete(parsed, "result")
		recorded, err := args.Parse(in.RecordJSON())
		if diff := cmp.Diff(parsed, recorded); diff != "" || err != nil {
			t.Fatalf("the record differs (%v):\n%s", err, diff)
		}
	})
}
