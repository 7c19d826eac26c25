package message

import (
	"encoding/json"
	"errors"
	"slices"
)

// Anthropic is the Messages API.
var Anthropic = &API{
	Name: "Anthropic Messages",
	Tools: func(tools []Tool) []json.RawMessage {
		return encode(each(tools, func(t Tool) *node {
			return object(text("name", t.Name), textIfAny("description", t.Description), member("input_schema", t.Schema), flagIfSet("strict", t.Strict))
		})...)
	},
	Messages: func(results []Result) []json.RawMessage {
		return encode(object(text("role", "user"), listIfAny("content", each(results, anthropicResult))))
	},
	calls: anthropicCalls,
}

func anthropicResult(r Result) *node {
	takes := allMedia
	if r.Failed {
		takes = nil // an error may hold only text
	}
	all, _ := blocks(r.Parts, takes)
	return object(text("type", "tool_result"), text("tool_use_id", r.ID),
		listIfAny("content", each(all, anthropicBlock)), flagIfSet("is_error", r.Failed))
}

func anthropicBlock(b block) *node {
	source := member("source", object(text("type", "base64"), text("media_type", b.mime), text("data", b.data)))
	switch b.mime {
	case "":
		return object(text("type", "text"), text("text", b.text))
	case pdf:
		return object(text("type", "document"), source)
	default:
		return object(text("type", "image"), source)
	}
}

var anthropicCuts = []string{"max_tokens", "model_context_window_exceeded", "refusal"}

func anthropicCalls(b body) ([]Call, error) {
	var reply struct {
		StopReason scalar `json:"stop_reason"`
		Content    []struct {
			Type, ID, Name scalar
			Input          json.RawMessage
		}
	}
	if err := decode(b.json, &reply); err != nil {
		return nil, err
	}
	// The SDK's accumulator puts the blocks into its RawJSON only at the last event.
	if len(reply.Content) == 0 && (reply.StopReason.undecided() || reply.StopReason.text == "tool_use") {
		return nil, errors.New("it is the start of a message whose stream did not end; check the stream's error")
	}
	cut := reply.StopReason.undecided() || slices.Contains(anthropicCuts, reply.StopReason.text)
	var calls []Call
	for _, block := range reply.Content {
		if block.Type.text == "tool_use" {
			calls = append(calls, Call{ID: block.ID.text, Name: block.Name.text, Args: arguments(block.Input), CutOff: cut})
		}
	}
	return calls, nil
}
