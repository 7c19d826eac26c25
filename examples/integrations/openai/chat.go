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

// A ChatModel takes one turn of a conversation. It returns its reply for the
// binding to read, and its message for the history.
type ChatModel func(context.Context, openai.ChatCompletionNewParams) (reply any, said openai.ChatCompletionMessage, err error)

// Chat lets the model call tools until it answers in words. The binding is for
// [toolreg.OpenAIChat] or [toolreg.OpenAIChatStrict].
func Chat(ctx context.Context, model ChatModel, binding *toolreg.Binding, params openai.ChatCompletionNewParams) (string, error) {
	params.Tools = toolreg.As(binding.Tools(), param.Override[openai.ChatCompletionToolUnionParam])
	for range maxTurns {
		reply, said, err := model(ctx, params)
		if err != nil {
			return "", err
		}
		answers, err := binding.Run(ctx, reply, toolreg.ParallelReads)
		if err != nil {
			return "", err
		}
		if len(answers) == 0 {
			return said.Content, nil
		}
		params.Messages = append(params.Messages, said.ToParam())
		params.Messages = append(params.Messages, toolreg.As(answers, param.Override[openai.ChatCompletionMessageParamUnion])...)
	}
	return "", errTooManyTurns
}

// WholeChat asks for each reply in one piece.
func WholeChat(client openai.Client) ChatModel {
	return func(ctx context.Context, params openai.ChatCompletionNewParams) (any, openai.ChatCompletionMessage, error) {
		reply, err := client.Chat.Completions.New(ctx, params)
		if err != nil {
			return nil, openai.ChatCompletionMessage{}, err
		}
		return reply, messageOf(reply), nil
	}
}

// StreamedChat collects the chunks of each reply. Only they show whether the stream ended.
func StreamedChat(client openai.Client) ChatModel {
	return func(ctx context.Context, params openai.ChatCompletionNewParams) (any, openai.ChatCompletionMessage, error) {
		stream := client.Chat.Completions.NewStreaming(ctx, params)
		var chunks []openai.ChatCompletionChunk
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			chunks = append(chunks, stream.Current())
			whole.AddChunk(stream.Current())
		}
		return chunks, messageOf(&whole.ChatCompletion), errors.Join(stream.Err(), stream.Close())
	}
}

// messageOf returns the model's message, which some servers spread over several choices.
func messageOf(reply *openai.ChatCompletion) (said openai.ChatCompletionMessage) {
	for i, choice := range reply.Choices {
		if i > 0 {
			said.ToolCalls = append(said.ToolCalls, choice.Message.ToolCalls...)
		} else if said = choice.Message; len(said.ToolCalls) > 0 {
			break // the others are alternatives
		}
	}
	return said
}
