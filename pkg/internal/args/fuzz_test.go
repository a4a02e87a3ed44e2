package args_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/args"
)

// Arguments that pass must mean the same to another parser.
func FuzzArguments(f *testing.F) {
	f.Add([]byte(`{"path":"/a","n":[9007199254740993,1e3,null,{"é\u00e9":true}]}`))
	f.Add([]byte(`{"a":1,"A":2,"a":"\ud800"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		ours, err := args.Parse(raw)
		if err != nil {
			return
		}
		for _, text := range [][]byte{raw, args.Encode(ours)} {
			var theirs map[string]any
			decoder := json.NewDecoder(bytes.NewReader(text))
			decoder.UseNumber()
			if decoder.Decode(&theirs) != nil || !reflect.DeepEqual(map[string]any(ours), theirs) {
				t.Errorf("%s is %v here, and %v there", text, ours, theirs)
			}
		}
	})
}
