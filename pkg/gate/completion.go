package gate

import (
	"context"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/audit"
	"github.com/mcpgate/mcpgate/pkg/policy"
	"github.com/mcpgate/mcpgate/pkg/upstream"
	"github.com/mcpgate/mcpgate/pkg/wire"
)

const maxCompletions = 100

// A Completion asks for the values that an argument of a prompt, or a variable of a template, can have.
type Completion struct {
	OfPrompt bool
	Argument string
	Typed    string
	Known    map[string]string // the other arguments
}

var expression = regexp.MustCompile(`\{([+#./;?&]?)([^{}]*)\}`)

// expand fills in the variables that have values. more leaves the end of that variable's value open.
func expand(template string, values map[string]string, more string) string {
	return expression.ReplaceAllStringFunc(template, func(whole string) string {
		parts := expression.FindStringSubmatch(whole)
		operator, name := parts[1], strings.TrimSuffix(parts[2], "*")
		value, ok := values[name]
		if !ok || value == "" {
			return whole
		}
		// Slashes stay, as they do for most servers, so that ../ is seen for what it is.
		value = strings.ReplaceAll(url.PathEscape(value), "%2F", "/")
		if name == more {
			value += "{" + name + "}"
		}
		if strings.ContainsAny(operator, ";?&") {
			value = name + "=" + value
		}
		return strings.TrimPrefix(operator, "+") + value
	})
}

// judgeExpansion asks about a template with one more variable filled in: as a read if it is then a whole URI.
func (c *call) judgeExpansion(ctx context.Context, value, more string) policy.Decision {
	values := maps.Collect(maps.All(c.Completion.Known))
	values[c.Completion.Argument] = value
	uri, phase := expand(c.name, values, more), policy.List
	if !strings.Contains(uri, "{") {
		phase = policy.Call
	}
	_, decision := c.gate.about(ctx, c.rev, c.subject, uri, phase)
	return decision
}

func (c *call) validateCompletion(ctx context.Context) error {
	var declared []string
	if c.Completion.OfPrompt {
		for _, argument := range promptArguments(c.row, c.definition()) {
			declared = append(declared, argument.Name)
		}
	}
	for _, parts := range expression.FindAllStringSubmatch(c.input.URI, -1) {
		declared = append(declared, strings.Split(strings.ReplaceAll(parts[2], "*", ""), ",")...)
	}
	for _, name := range append(slices.Collect(maps.Keys(c.Completion.Known)), c.Completion.Argument) {
		if !slices.Contains(declared, name) {
			return c.overrule(policy.InvalidArgs, "it has no argument %q", name)
		}
	}
	if c.Completion.OfPrompt {
		return nil
	}
	if _, offered := c.offer.Templates[c.name]; !offered {
		c.unrouted = &unknownName
		return c.overrule(policy.NotInTable, "the server has no such template")
	}
	if decision := c.judgeExpansion(ctx, c.Completion.Typed, c.Completion.Argument); !decision.Allow && decision.Reason != policy.ApprovalRequired {
		c.decision, c.unrouted = decision, &decision
		return errRefused
	}
	return nil
}

func (c *call) completionParams() upstream.Params {
	ref := map[string]string{"type": "ref/resource", "uri": c.name}
	if c.Completion.OfPrompt {
		ref = map[string]string{"type": "ref/prompt", "name": c.name}
	}
	params := upstream.Params{Ref: wire.JSON(ref), Argument: wire.JSON(map[string]string{"name": c.Completion.Argument, "value": c.Completion.Typed})}
	if len(c.Completion.Known) > 0 {
		params.Context = wire.JSON(map[string]map[string]string{"arguments": c.Completion.Known})
	}
	return params
}

// cleanCompletion drops the values that lead to denied URIs, and the total that would count them.
func (c *call) cleanCompletion(ctx context.Context, raw jsontext.Value) Reply {
	var result struct {
		Completion struct {
			Values  []string `json:"values"`
			HasMore bool     `json:"hasMore,omitzero"`
		} `json:"completion"`
	}
	if json.Unmarshal(raw, &result, wire.Lenient) != nil {
		return c.fail(audit.Failed, "the server's result is malformed")
	}
	offered, cleaner := result.Completion.Values, c.gate.cleaner(&c.subject)
	result.Completion.Values = nil
	for _, value := range offered[:min(len(offered), maxCompletions)] {
		if c.Completion.OfPrompt || c.judgeExpansion(ctx, value, "").Allow {
			result.Completion.Values = append(result.Completion.Values, cleaner.Label(value))
		}
	}
	return Reply{Outcome: audit.OK, Result: wire.JSON(result)}
}
