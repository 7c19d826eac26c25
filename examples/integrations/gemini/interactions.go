package gemini

import (
	"context"
	"encoding/json"
	"errors"

	"google.golang.org/genai"
	"google.golang.org/genai/interactions/models/interactions"
	"google.golang.org/genai/interactions/models/operations"

	"github.com/toolreg/toolreg"
)

// Interact lets the model call tools until it stops, and returns the id of its
// last interaction. The binding is for [toolreg.GeminiInteractions]. The request
// may be streamed or not. The server keeps the conversation, so no turn is written back.
func Interact(ctx context.Context, client *genai.Client, binding *toolreg.Binding, request interactions.CreateModelInteraction) (string, error) {
	request.Tools = toolreg.As(binding.Tools(), func(raw any) interactions.Tool { return interactions.NewToolUnknown(raw.(json.RawMessage)) })
	for range maxTurns {
		reply, id, err := interact(ctx, client, request)
		if err != nil {
			return "", err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil {
			return "", err
		}
		answers, err := binding.Run(ctx, turn, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return id, err
		}
		steps := toolreg.As(answers, func(raw any) interactions.Step { return interactions.NewStepUnknown(raw.(json.RawMessage)) })
		request.PreviousInteractionID = &id
		request.Input = new(interactions.NewInteractionsInput(steps))
	}
	return "", errors.New("the model is still calling tools after its last turn")
}

// interact returns an interaction or the events of its stream, and its id.
func interact(ctx context.Context, client *genai.Client, request interactions.CreateModelInteraction) (reply any, id string, err error) {
	response, err := client.Interactions.Create(ctx, operations.CreateInteractionRequest{Body: operations.NewCreateInteractionRequestBody(request)})
	if err != nil {
		return nil, "", err
	}
	if whole := response.Interaction; whole != nil {
		return whole, *whole.ID, nil
	}
	stream := response.InteractionSSEStreamEvent
	var events []*interactions.InteractionSSEStreamEvent
	for stream.Next() {
		event := stream.Value()
		events = append(events, event)
		if event.Data.InteractionCreatedEvent != nil {
			id = event.Data.InteractionCreatedEvent.Interaction.ID
		}
	}
	return events, id, errors.Join(stream.Err(), stream.Close())
}
