// Package ollama runs a registry's tools in a loop with Ollama's client.
package ollama

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ollama/ollama/api"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// Chat lets the model call tools until it answers in words. The binding is for
// [toolreg.Ollama]. The request may be streamed or not.
func Chat(ctx context.Context, client *api.Client, binding *toolreg.Binding, request api.ChatRequest) (string, error) {
	request.Tools = toolreg.As(binding.Tools(), decode[api.Tool])
	for range maxTurns {
		var reply []api.ChatResponse
		err := client.Chat(ctx, &request, func(line api.ChatResponse) error {
			reply = append(reply, line)
			return nil
		})
		if err != nil {
			return "", err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil {
			return "", err
		}
		answers, err := binding.Run(ctx, turn, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return turn.Text, err
		}
		request.Messages = append(request.Messages, toolreg.As(binding.WriteTurn(turn), decode[api.Message])...)
		request.Messages = append(request.Messages, toolreg.As(answers, decode[api.Message])...)
	}
	return "", errors.New("the model is still calling tools after its last turn")
}

func decode[T any](raw any) (v T) {
	_ = json.Unmarshal(raw.(json.RawMessage), &v) // a binding writes the JSON of these very types
	return v
}
