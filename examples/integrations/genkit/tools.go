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
func Tools(registry *toolreg.Registry) (tools []ai.ToolRef, err error) {
	for _, def := range registry.Definitions() {
		var schema map[string]any
		if err := json.Unmarshal(def.InputSchema, &schema); err != nil {
			return nil, err
		}
		tools = append(tools, ai.NewTool[any, string](def.Name, def.Description, nil, ai.WithInputSchema(schema)))
	}
	return tools, nil
}

// Answer runs a turn's requests, and returns the message that answers them.
func Answer(ctx context.Context, registry *toolreg.Registry, requests []*ai.ToolRequest) (*ai.Message, error) {
	calls := make([]toolreg.Call, len(requests))
	for i, request := range requests {
		var err error
		if calls[i], err = toolreg.NewCall(request.Ref, request.Name, request.Input); err != nil {
			return nil, err
		}
	}
	message := &ai.Message{Role: ai.RoleTool}
	for _, res := range registry.DispatchBatch(ctx, calls, toolreg.ParallelReads) {
		message.Content = append(message.Content, ai.NewToolResponsePart(&ai.ToolResponse{Ref: res.CallID, Name: res.Name, Output: res.Text()}))
	}
	return message, nil
}
