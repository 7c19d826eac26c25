// Package anthropic runs a registry's tools in a loop with Anthropic's SDK.
package anthropic

import (
	"context"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// A Model takes one turn of a conversation. It returns its reply for the binding to read.
type Model func(context.Context, anthropic.MessageNewParams) (reply any, err error)

// Converse lets the model call tools until it answers in words. The binding is
// for [toolreg.Anthropic] or [toolreg.AnthropicStrict].
func Converse(ctx context.Context, model Model, binding *toolreg.Binding, params anthropic.MessageNewParams) (string, error) {
	params.Tools = toolreg.As(binding.Tools(), param.Override[anthropic.ToolUnionParam])
	asMessage := param.Override[anthropic.MessageParam]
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
	return "", errors.New("the model is still calling tools after its last turn")
}

// Whole asks for each reply in one piece.
func Whole(client anthropic.Client) Model {
	return func(ctx context.Context, params anthropic.MessageNewParams) (any, error) {
		return client.Messages.New(ctx, params)
	}
}

// Streamed collects the events of each reply.
func Streamed(client anthropic.Client) Model {
	return func(ctx context.Context, params anthropic.MessageNewParams) (any, error) {
		stream := client.Messages.NewStreaming(ctx, params)
		var events []anthropic.MessageStreamEventUnion
		for stream.Next() {
			events = append(events, stream.Current())
		}
		return events, errors.Join(stream.Err(), stream.Close())
	}
}
