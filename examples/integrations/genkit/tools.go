// Package toolgenkit gives a registry's tools to genkit.
package toolgenkit

import (
	"context"
	"encoding/json"

	"github.com/firebase/genkit/go/ai"

	"github.com/toolreg/toolreg"
)

// Tools describes the tools to genkit. They have no handlers: genkit would
// validate each call first, and end the whole generation at a model's slip.
// Pass ai.WithReturnToolRequests(true), and give the requests to Answer.
//
// The binding is for the format of the model's provider.
func Tools(binding *toolreg.Binding) (tools []ai.ToolRef) {
	for _, def := range binding.Definitions() {
		var schema map[string]any
		_ = json.Unmarshal(def.InputSchema, &schema) // it is always an object
		tools = append(tools, ai.NewTool[any, string](def.Name, def.Description, nil, ai.WithInputSchema(schema)))
	}
	return tools
}

// Answer runs a turn's requests, and returns the message that answers them.
func Answer(ctx context.Context, binding *toolreg.Binding, requests []*ai.ToolRequest) *ai.Message {
	calls, answer := make([]toolreg.Call, len(requests)), &ai.Message{Role: ai.RoleTool}
	for i, r := range requests {
		calls[i], _ = toolreg.NewCall(r.Ref, r.Name, r.Input) // the input has come from JSON
	}
	for i, res := range binding.DispatchBatch(ctx, calls, toolreg.ParallelReads) {
		answer.Content = append(answer.Content, ai.NewToolResponsePart(&ai.ToolResponse{Ref: requests[i].Ref, Name: requests[i].Name, Output: res.Text()}))
	}
	return answer
}
