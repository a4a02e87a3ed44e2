package untrusted

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgate/mcpgate/pkg/wire"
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
	message.Rest = c.Data(message.Rest)
}

// Sampling cleans the params of sampling/createMessage. It drops the request for the
// client's own context and for tools, neither of which the host declares.
func (c Cleaner) Sampling(params jsontext.Value) (wire.Object, error) {
	var request struct {
		Messages     []Message      `json:"messages"`
		SystemPrompt string         `json:"systemPrompt,omitzero"`
		MaxTokens    int64          `json:"maxTokens"`
		Temperature  *float64       `json:"temperature,omitzero"`
		Stop         []string       `json:"stopSequences,omitzero"`
		Preferences  jsontext.Value `json:"modelPreferences,omitzero"`
	}
	if err := json.Unmarshal(c.Data(params), &request, mended); err != nil {
		return nil, err
	}
	for i := range request.Messages {
		c.message(&request.Messages[i])
	}
	if request.SystemPrompt != "" {
		request.SystemPrompt = c.Text(request.SystemPrompt)
	}
	return wire.AsObject(wire.JSON(request)), nil
}
