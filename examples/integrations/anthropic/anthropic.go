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

// A Model takes one turn of a conversation. It returns its reply for the binding
// to read, and its message for the history.
type Model func(context.Context, anthropic.MessageNewParams) (reply any, said *anthropic.Message, err error)

// Converse lets the model call tools until it stops, and returns its last
// message. The binding is for [toolreg.Anthropic] or [toolreg.AnthropicStrict].
func Converse(ctx context.Context, model Model, binding *toolreg.Binding, params anthropic.MessageNewParams) (*anthropic.Message, error) {
	params.Tools = toolreg.As(binding.Tools(), param.Override[anthropic.ToolUnionParam])
	for range maxTurns {
		reply, said, err := model(ctx, params)
		if err != nil {
			return nil, err
		}
		answers, err := binding.Run(ctx, reply, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return said, err
		}
		params.Messages = append(params.Messages, said.ToParam())
		params.Messages = append(params.Messages, toolreg.As(answers, param.Override[anthropic.MessageParam])...)
	}
	return nil, errors.New("the model is still calling tools after its last turn")
}

// Whole asks for each reply in one piece.
func Whole(client anthropic.Client) Model {
	return func(ctx context.Context, params anthropic.MessageNewParams) (any, *anthropic.Message, error) {
		reply, err := client.Messages.New(ctx, params)
		return reply, reply, err
	}
}

// Streamed collects the events of each reply.
func Streamed(client anthropic.Client) Model {
	return func(ctx context.Context, params anthropic.MessageNewParams) (any, *anthropic.Message, error) {
		stream := client.Messages.NewStreaming(ctx, params)
		var events []anthropic.MessageStreamEventUnion
		var whole anthropic.Message
		var err error
		for err == nil && stream.Next() {
			events, err = append(events, stream.Current()), whole.Accumulate(stream.Current())
		}
		return events, &whole, errors.Join(err, stream.Err(), stream.Close())
	}
}
