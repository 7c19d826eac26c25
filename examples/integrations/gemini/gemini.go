// Package gemini runs a registry's tools in a loop with Google's genai SDK, on
// generateContent and on Interactions.
package gemini

import (
	"context"
	"encoding/json"
	"errors"

	"google.golang.org/genai"

	"github.com/toolreg/toolreg"
)

const maxTurns = 20

// A Model takes one turn of a conversation. It returns the chunks of its reply,
// or the whole as one.
type Model func(context.Context, []*genai.Content, *genai.GenerateContentConfig) ([]*genai.GenerateContentResponse, error)

// Converse lets the model call tools until it stops, and returns the whole
// conversation. The binding is for [toolreg.Gemini].
func Converse(ctx context.Context, model Model, binding *toolreg.Binding, contents []*genai.Content) ([]*genai.Content, error) {
	config := &genai.GenerateContentConfig{Tools: toolreg.As(binding.Tools(), decode[genai.Tool])}
	for range maxTurns {
		reply, err := model(ctx, contents, config)
		if err != nil {
			return nil, err
		}
		turn, err := binding.ReadTurn(reply)
		if err != nil {
			return contents, err // without the turn that failed, so that they can be sent again
		}
		contents = append(contents, toolreg.As(binding.WriteTurn(turn), decode[genai.Content])...)
		answers, err := binding.Run(ctx, turn, toolreg.ParallelReads)
		if err != nil || len(answers) == 0 {
			return contents, err
		}
		contents = append(contents, toolreg.As(answers, decode[genai.Content])...)
	}
	return nil, errors.New("the model is still calling tools after its last turn")
}

// decode stands in for the other SDKs' param.Override, which genai lacks.
func decode[T any](raw any) *T {
	v := new(T)
	_ = json.Unmarshal(raw.(json.RawMessage), v) // a binding writes the JSON of these very types
	return v
}

// Whole asks for each reply in one piece.
func Whole(client *genai.Client, name string) Model {
	return func(ctx context.Context, contents []*genai.Content, config *genai.GenerateContentConfig) ([]*genai.GenerateContentResponse, error) {
		reply, err := client.Models.GenerateContent(ctx, name, contents, config)
		return []*genai.GenerateContentResponse{reply}, err
	}
}

// Streamed collects the chunks of each reply.
func Streamed(client *genai.Client, name string) Model {
	return func(ctx context.Context, contents []*genai.Content, config *genai.GenerateContentConfig) ([]*genai.GenerateContentResponse, error) {
		var chunks []*genai.GenerateContentResponse
		for chunk, err := range client.Models.GenerateContentStream(ctx, name, contents, config) {
			if err != nil {
				return nil, err
			}
			chunks = append(chunks, chunk)
		}
		return chunks, nil
	}
}
