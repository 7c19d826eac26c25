// Package bedrock runs a registry's tools in a loop with the AWS SDK's Converse API.
package bedrock

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// A Model takes one turn of a conversation. It returns its reply for the binding to read.
type Model func(context.Context, []types.Message, *types.ToolConfiguration) (reply any, err error)

// Converse lets the model call tools until it stops, and returns the whole
// conversation. The binding is for [toolreg.Bedrock].
func Converse(ctx context.Context, model Model, binding *toolreg.Binding, messages []types.Message) ([]types.Message, error) {
	config, err := ToolConfig(binding.Tools(), nil)
	if err != nil {
		return nil, err
	}
	for range maxTurns {
		reply, err := model(ctx, messages, config)
		if err != nil {
			return nil, err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil {
			return nil, err
		}
		messages, err = Append(messages, binding.WriteTurn(turn))
		if err != nil {
			return nil, err
		}
		answers, err := binding.Run(ctx, turn, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return messages, err
		}
		messages, err = Append(messages, answers)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the model is still calling tools after its last turn")
}

// Whole asks for each reply in one piece.
func Whole(client *bedrockruntime.Client, id string) Model {
	return func(ctx context.Context, messages []types.Message, config *types.ToolConfiguration) (any, error) {
		return client.Converse(ctx, &bedrockruntime.ConverseInput{ModelId: &id, Messages: messages, ToolConfig: config})
	}
}

// Streamed collects the events of each reply.
func Streamed(client *bedrockruntime.Client, id string) Model {
	return func(ctx context.Context, messages []types.Message, config *types.ToolConfiguration) (any, error) {
		reply, err := client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{ModelId: &id, Messages: messages, ToolConfig: config})
		if err != nil {
			return nil, err
		}
		stream := reply.GetStream()
		var events []types.ConverseStreamOutput
		for event := range stream.Events() {
			events = append(events, event)
		}
		return events, errors.Join(stream.Err(), stream.Close())
	}
}
