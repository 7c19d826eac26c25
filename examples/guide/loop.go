package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolreg/toolreg"
)

// converse is the loop of the README and of the guide's second step.
func converse(ctx context.Context, model Model, registry *toolreg.Registry, messages []json.RawMessage) (string, error) {
	for range 20 {
		binding := registry.For(toolreg.OpenAIChat)
		reply, err := model.Complete(ctx, messages, binding.Tools()) // your request to the model
		if err != nil {
			return "", err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil || len(turn.Calls) == 0 {
			return turn.Text, err
		}
		results := binding.DispatchBatch(ctx, turn.Calls, toolreg.ParallelReads)
		messages = append(messages, binding.WriteTurn(turn)...)
		messages = append(messages, binding.Messages(results)...)
	}
	return "", errors.New("the model is still calling tools after 20 turns")
}
