// Package openai runs a registry's tools in a loop with OpenAI's SDK, on Chat
// Completions and on Responses.
package openai

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

var errTooManyTurns = errors.New("the model is still calling tools after its last turn")

// A ChatModel takes one turn of a conversation. It returns its reply for the binding to read.
type ChatModel func(context.Context, openai.ChatCompletionNewParams) (reply any, err error)

// Chat lets the model call tools until it answers in words. The binding is for
// [toolreg.OpenAIChat] or [toolreg.OpenAIChatStrict].
func Chat(ctx context.Context, model ChatModel, binding *toolreg.Binding, params openai.ChatCompletionNewParams) (string, error) {
	params.Tools = toolreg.As(binding.Tools(), param.Override[openai.ChatCompletionToolUnionParam])
	asMessage := param.Override[openai.ChatCompletionMessageParamUnion]
	for range maxTurns {
		reply, err := model(ctx, params)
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
		params.Messages = append(params.Messages, toolreg.As(binding.WriteTurn(turn), asMessage)...)
		params.Messages = append(params.Messages, toolreg.As(answers, asMessage)...)
	}
	return "", errTooManyTurns
}

// WholeChat asks for each reply in one piece.
func WholeChat(client openai.Client) ChatModel {
	return func(ctx context.Context, params openai.ChatCompletionNewParams) (any, error) {
		return client.Chat.Completions.New(ctx, params)
	}
}

// StreamedChat collects the chunks of each reply. Only they show whether the stream ended.
func StreamedChat(client openai.Client) ChatModel {
	return func(ctx context.Context, params openai.ChatCompletionNewParams) (any, error) {
		stream := client.Chat.Completions.NewStreaming(ctx, params)
		var chunks []openai.ChatCompletionChunk
		for stream.Next() {
			chunks = append(chunks, stream.Current())
		}
		return chunks, errors.Join(stream.Err(), stream.Close())
	}
}
