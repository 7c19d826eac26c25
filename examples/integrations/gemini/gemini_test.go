package gemini

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
)

func TestConverse(t *testing.T) {
	// The SDK reads these whatever it is given.
	t.Setenv("GOOGLE_API_KEY", loopback.Key)
	t.Setenv("GEMINI_API_KEY", "")

	loopback.Test(t, providercheck.Gemini, toolreg.Gemini, func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
			Backend: genai.BackendGeminiAPI, APIKey: loopback.Key, HTTPClient: s.Client(), HTTPOptions: genai.HTTPOptions{BaseURL: s.URL},
		})
		require.NoError(t, err)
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
