package format

import "testing"

func TestAnEventsInputHasTheLoggedArguments(t *testing.T) {
	t.Parallel()
	for members, want := range map[string]string{
		`"args":{"n":1.0},"input":{"kind":"tool"}`: `{"kind":"tool","args":{"n":1.0}}`,
		`"input": { } ,"args":[]`:                  `{"args":[]}`,
		`"input":{"kind":"server"}`:                `{"kind":"server"}`,
		"\"input\":{},\"args\":\"\xff\"":           "{\"args\":\"\ufffd\"}",
		`"input":null,"args":{}`:                   "",
		`"input":"}","args":{}`:                    "",
	} {
		line := `{"time":"2000-01-01T00:00:00Z",` + members + `}`
		if got := RecordEvent("chain", []byte(line), nil).Input; string(got) != want {
			t.Errorf("%s gives the input %s", line, got)
		}
	}
}
