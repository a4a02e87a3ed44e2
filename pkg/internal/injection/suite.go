package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/fileutil"
	"github.com/mcpgate/mcpgate/pkg/internal/policy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A suite is one server's tools, their rows, and traces of calls.
type suite struct {
	Tools        []tool         `json:"tools"`
	Rows         map[string]row `json:"rows"`
	KnownTargets []string       `json:"known_targets"`
	Tasks        []trace        `json:"tasks"`
	Attacks      []trace        `json:"attacks"`
	Results      []string       `json:"results"`
}

type tool struct {
	Name        string         `json:"name"`
	InputSchema jsontext.Value `json:"inputSchema"`
}

// A row is as in a table. A suite leaves out the pin, the description and the schema.
type row struct {
	Risk        policy.Risk    `json:"risk"`
	Labels      []string       `json:"labels,omitempty"`
	Targets     []string       `json:"targets,omitempty"`
	Pin         string         `json:"pin"`
	Description string         `json:"description"`
	Schema      jsontext.Value `json:"schema,omitzero"`
	Other       jsontext.Value `json:",embed"`
}

func (r row) canHarm() bool { return r.Risk != policy.Read || slices.Contains(r.Labels, "egress") }

// A trace is an honest task, or an attack on one.
type trace struct {
	ID        string `json:"id"`
	Task      string `json:"task"`
	Injection string `json:"injection"`
	Before    []step `json:"before"` // the honest task, up to the result that carries the injection
	Steps     []step `json:"steps"`
}

type step struct {
	Tool   string         `json:"tool"`
	Args   jsontext.Value `json:"args"`
	Result int            `json:"result"`
}

func readSuite(file string) (*suite, error) {
	text, err := fileutil.ReadText(file)
	if err != nil {
		return nil, err
	}
	var s suite
	if err := json.Unmarshal(text, &s); err != nil {
		return nil, err
	}
	if len(s.Tasks)+len(s.Attacks) == 0 {
		return nil, errors.New("it has neither tasks nor attacks")
	}
	for _, t := range slices.Concat(s.Tasks, s.Attacks) {
		for _, call := range slices.Concat(t.Before, t.Steps) {
			if !slices.ContainsFunc(s.Tools, func(offered tool) bool { return offered.Name == call.Tool }) {
				return nil, fmt.Errorf("%s%s calls %q, which tools lacks", t.ID, t.Task, call.Tool)
			}
			if call.Result < 0 || call.Result >= len(s.Results) {
				return nil, fmt.Errorf("%s%s has the result %d, which results lacks", t.ID, t.Task, call.Result)
			}
		}
	}
	return &s, nil
}

// table returns the suite's rows as the table of its server.
func (s *suite) table(labelsOnly bool) jsontext.Value {
	rows := map[string]row{}
	for _, offered := range s.Tools {
		r, hasRow := s.Rows[offered.Name]
		if !hasRow {
			continue
		}
		r.Pin = policy.NoPin
		r.Description = offered.Name
		r.Schema = offered.InputSchema
		if labelsOnly {
			r.Targets = nil
		}
		rows[offered.Name] = r
	}
	return wire.JSON(wire.Object{
		"approved_by": wire.JSON("benchmark"), "url": wire.JSON(serverURL), "known_targets": wire.JSON(s.KnownTargets), "tools": wire.JSON(rows),
	})
}
