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
		said := api.Message{Role: "assistant"}
		if err := client.Chat(ctx, &request, func(line api.ChatResponse) error {
			reply = append(reply, line)
			said.Content, said.Thinking = said.Content+line.Message.Content, said.Thinking+line.Message.Thinking
			said.ToolCalls = append(said.ToolCalls, line.Message.ToolCalls...)
			return nil
		}); err != nil {
			return "", err
		}
		answers, err := binding.Run(ctx, reply, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return said.Content, err
		}
		request.Messages = append(append(request.Messages, said), toolreg.As(answers, decode[api.Message])...)
	}
	return "", errors.New("the model is still calling tools after its last turn")
}

func decode[T any](raw any) (v T) {
	_ = json.Unmarshal(raw.(json.RawMessage), &v) // a binding writes the JSON of these very types
	return v
}
