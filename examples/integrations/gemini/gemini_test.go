package gemini

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"
	"google.golang.org/genai/interactions/models/interactions"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
)

func clientOf(t *testing.T, s *loopback.Server) *genai.Client {
	// The SDK reads these whatever it is given.
	t.Setenv("GOOGLE_API_KEY", loopback.Key)
	t.Setenv("GEMINI_API_KEY", "")
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: loopback.Key, HTTPClient: s.Client(), HTTPOptions: genai.HTTPOptions{BaseURL: s.URL},
	})
	require.NoError(t, err)
	return client
}

func TestInteract(t *testing.T) {
	loopback.Test(t, providercheck.Interactions, toolreg.GeminiInteractions, func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		id, err := Interact(t.Context(), clientOf(t, s), binding, interactions.CreateModelInteraction{
			Model: "m", Stream: &streamed, Input: new(interactions.NewInteractionsInput("Tidy the depot.")),
		})
		return s.Said(id), err
	})
}

func TestConverse(t *testing.T) {
	loopback.Test(t, providercheck.Gemini, toolreg.Gemini, func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		client := clientOf(t, s)
		model := Whole(client, "m")
		if streamed {
			model = Streamed(client, "m")
		}
		contents, err := Converse(t.Context(), model, binding, genai.Text("Tidy the depot."))
		if err != nil {
			return "", err
		}
		return contents[len(contents)-1].Parts[0].Text, nil
	})
}

// The manual warns of this: the SDK holds arguments as float64.
func TestOnlyTheBodyKeepsALargeInteger(t *testing.T) {
	const body = `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"t","args":{"n":9007199254740993}}}]}}]}`
	var reply genai.GenerateContentResponse
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	for want, given := range map[string]any{`{"n":9007199254740993}`: body, `{"n":9007199254740992}`: &reply} {
		calls, err := toolreg.New().For(toolreg.Gemini).Calls(given)
		require.NoError(t, err)
		assert.Equal(t, []toolreg.Call{{Name: "t", Args: want}}, calls)
	}
}

func TestAFailedTurnStaysOutOfTheConversation(t *testing.T) {
	model := func(context.Context, []*genai.Content, *genai.GenerateContentConfig) ([]*genai.GenerateContentResponse, error) {
		return []*genai.GenerateContentResponse{{Candidates: []*genai.Candidate{{FinishReason: genai.FinishReasonMalformedFunctionCall}}}}, nil
	}
	contents, err := Converse(t.Context(), model, toolreg.New().For(toolreg.Gemini), genai.Text("Tidy the depot."))
	require.ErrorContains(t, err, "send the request again")
	assert.Equal(t, genai.Text("Tidy the depot."), contents)
}
