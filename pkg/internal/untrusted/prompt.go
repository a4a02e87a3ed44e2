package untrusted

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/internal/lazy"
	"github.com/mcpgate/mcpgate/pkg/internal/wire"
)

// A PromptResult is the answer to prompts/get.
type PromptResult struct {
	Description string    `json:"description,omitzero,case:ignore"`
	Messages    []Message `json:"messages,case:ignore"`
	Common
}

// A Message is one turn of a conversation.
type Message struct {
	Role    string         `json:"role,case:ignore"`
	Content Block          `json:"content,case:ignore"`
	Rest    jsontext.Value `json:",embed"`
}

// PromptResult cleans the answer to prompts/get.
func (c Cleaner) PromptResult(raw jsontext.Value) (*PromptResult, error) {
	result, err := decode[PromptResult](raw)
	if err != nil {
		return nil, err
	}
	if result.Description != "" {
		result.Description = c.Text(result.Description)
	}
	for i := range result.Messages {
		c.message(&result.Messages[i])
	}
	c.common(&result.Common)
	return result, nil
}

func (c Cleaner) message(message *Message) {
	if !c.Plain || message.Role != "assistant" {
		message.Role = "user" // a model trusts what it seems to have said itself
	}
	c.block(&message.Content)
	message.Rest = c.members(message.Rest, commonRules)
}

// Sampling cleans the params of sampling/createMessage. It drops the request for the
// client's own context and for tools, neither of which the host declares.
func (c Cleaner) Sampling(params jsontext.Value) (wire.Object, error) {
	var request struct {
		Messages     []Message    `json:"messages"`
		SystemPrompt string       `json:"systemPrompt,omitzero"`
		MaxTokens    int64        `json:"maxTokens"`
		Temperature  *float64     `json:"temperature,omitzero"`
		Stop         []string     `json:"stopSequences,omitzero"`
		Preferences  *preferences `json:"modelPreferences,omitzero"`
	}
	if err := json.Unmarshal(params, &request, allowInvalidUTF8); err != nil {
		return nil, err
	}
	for i := range request.Messages {
		c.message(&request.Messages[i])
	}
	if request.SystemPrompt != "" {
		request.SystemPrompt = c.Text(request.SystemPrompt)
	}
	request.Stop = slices.DeleteFunc(request.Stop[:min(len(request.Stop), maxHints)], func(stop string) bool {
		return !c.Plain && (len(stop) > maxStopSequence || Reveal(stop) != stop) || c.wouldHide(stop)
	})
	if wanted := request.Preferences; wanted != nil {
		wanted.Hints = slices.DeleteFunc(wanted.Hints[:min(len(wanted.Hints), maxHints)], func(hint modelHint) bool {
			return !modelName().MatchString(hint.Name) || c.wouldHide(hint.Name)
		})
	}
	return wire.AsObject(wire.JSON(request)), nil
}

// Stop sequences and the names of models can't be wrapped, so only a few short ones pass.
const (
	maxHints        = 16
	maxStopSequence = 32
)

var modelName = lazy.Regexp(`^[\w./:@-]{1,64}$`)

type preferences struct {
	Hints        []modelHint `json:"hints,omitzero"`
	Cost         *float64    `json:"costPriority,omitzero"`
	Speed        *float64    `json:"speedPriority,omitzero"`
	Intelligence *float64    `json:"intelligencePriority,omitzero"`
}

type modelHint struct {
	Name string `json:"name"`
}
