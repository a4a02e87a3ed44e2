package yamledit_test

import (
	"strings"
	"testing"

	"github.com/mcpgate/mcpgate/pkg/internal/yamledit"
)

func TestOnlyWhatChangesIsWrittenAgain(t *testing.T) {
	edit := func(d *yamledit.Document) {
		d.Set(yamledit.Text("new"), "tools", "kept", "pin")
		d.Delete("tools", "gone")
		d.Set(yamledit.Block(map[string]int64{"n": 9007199254740993}), "tools", "007")
		d.Remove(yamledit.Is("a"), "denied")
		d.Append(yamledit.Text("true"), "denied")
	}
	for name, test := range map[string]struct{ before, after string }{
		"a person's layout": {
			"---\n# Top.\nlaunch:   [ a,  b ]\n\ntools:\n    # Why kept.\n    kept:\n        pin: old # Seen.\n        text: |\n            # Not a comment.\n\n" +
				"    # Why gone.\n    gone: {pin: x}\n\n# Refused.\ndenied:\n- a # Incident 42.\n- b   # Never.\n# End.\n",
			"---\n# Top.\nlaunch:   [ a,  b ]\n\ntools:\n    # Why kept.\n    kept:\n        pin: new # Seen.\n        text: |\n            # Not a comment.\n" +
				"    # Why gone.\n    \"007\":\n      n: 9007199254740993\n\n# Refused.\ndenied:\n# a: Incident 42.\n- b   # Never.\n- \"true\"\n# End.\n",
		},
		"empty and flow": {
			"tools: {} # None yet.\r\ndenied: [a, b] # Two.",
			"tools: # None yet.\r\n  kept:\r\n    pin: new\r\n  \"007\":\r\n    n: 9007199254740993\r\ndenied: [b, \"true\"] # Two.\r\n",
		},
		"only comments": {"# Hello.\n", "# Hello.\ntools:\n  kept:\n    pin: new\n  \"007\":\n    n: 9007199254740993\ndenied:\n  - \"true\"\n"},
	} {
		d, err := yamledit.Parse("data.yaml", []byte(test.before))
		if err != nil {
			t.Fatal(err)
		}
		edit(d)
		if got, err := d.Bytes(); err != nil || string(got) != test.after {
			t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, got, test.after)
		}
	}
}

func TestTheLastEntryLeavesAnEmptyList(t *testing.T) {
	d, _ := yamledit.Parse("data.yaml", []byte("denied: # Refused.\n  - a\nnext: 1\n"))
	d.Remove(yamledit.Is("a"), "denied")
	if got, err := d.Bytes(); err != nil || string(got) != "denied: [] # Refused.\nnext: 1\n" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatAnAnchorSharesIsLeftAlone(t *testing.T) {
	d, _ := yamledit.Parse("data.yaml", []byte("a: &row {pin: x}\nb: *row\n"))
	d.Set(yamledit.Text("y"), "a", "pin")
	if _, err := d.Bytes(); err == nil || !strings.Contains(err.Error(), "data.yaml:1: a is shared") {
		t.Errorf("got %v", err)
	}
}

func TestTheCommentsInAReplacedValueStay(t *testing.T) {
	d, _ := yamledit.Parse("data.yaml", []byte("# Above.\nschema: # Beside.\n  # Inside.\n  max: 5 # Incident 42.\nnext: 1\n"))
	d.Set(yamledit.Block(map[string]int{"max": 6}), "schema")
	const want = "# Above.\n# schema: Inside.\n# schema: Incident 42.\nschema: # Beside.\n  max: 6\nnext: 1\n"
	if got, err := d.Bytes(); err != nil || string(got) != want {
		t.Errorf("got %v\n%s\nwant\n%s", err, got, want)
	}
}
