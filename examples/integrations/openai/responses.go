package openai

import (
	"context"
	"errors"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/toolreg/toolreg"
)

// A ResponsesModel takes one turn of a conversation. It returns its reply for the binding to read.
type ResponsesModel func(context.Context, responses.ResponseNewParams) (reply any, err error)

// Respond lets the model call tools until it answers in words. The binding is
// for [toolreg.OpenAIResponses] or [toolreg.OpenAIResponsesStrict], and the
// input is a list of items.
func Respond(ctx context.Context, model ResponsesModel, binding *toolreg.Binding, params responses.ResponseNewParams) (string, error) {
	params.Tools = toolreg.As(binding.Tools(), param.Override[responses.ToolUnionParam])
	input := &params.Input.OfInputItemList
	asItem := param.Override[responses.ResponseInputItemUnionParam]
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
		*input = append(*input, toolreg.As(binding.WriteTurn(turn), asItem)...)
		*input = append(*input, toolreg.As(answers, asItem)...)
	}
	return "", errTooManyTurns
}

// WholeResponses asks for each reply in one piece.
func WholeResponses(client openai.Client) ResponsesModel {
	return func(ctx context.Context, params responses.ResponseNewParams) (any, error) {
		return client.Responses.New(ctx, params)
	}
}

// StreamedResponses collects the events of each reply.
func StreamedResponses(client openai.Client) ResponsesModel {
	return func(ctx context.Context, params responses.ResponseNewParams) (any, error) {
		stream := client.Responses.NewStreaming(ctx, params)
		var events []responses.ResponseStreamEventUnion
		for stream.Next() {
			events = append(events, stream.Current())
		}
		return events, errors.Join(stream.Err(), stream.Close())
	}
}
