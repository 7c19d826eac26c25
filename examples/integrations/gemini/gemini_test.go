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
	"github.com/toolreg/toolreg/internal/test/testkit"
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

func TestATurnIsWrittenAsTheSDKsChatKeepsIt(t *testing.T) {
	client := clientOf(t, loopback.Start(t, providercheck.Gemini, loopback.Talkative))
	chat := testkit.Must(client.Chats.Create(t.Context(), "m", nil, nil))
	whole := testkit.Must(chat.SendMessage(t.Context(), genai.Part{Text: "Go."}))
	chunks := testkit.Must(Streamed(client, "m")(t.Context(), genai.Text("Go."), nil))
	loopback.WritesAs(t, toolreg.Gemini, chat.History(false)[1:], whole, chunks)
}

func TestAnInteractionIsWrittenAsItsSteps(t *testing.T) {
	client := clientOf(t, loopback.Start(t, providercheck.Interactions, loopback.Talkative))
	ask := func(streamed bool) any {
		request := interactions.CreateModelInteraction{Model: "m", Stream: &streamed, Input: new(interactions.NewInteractionsInput("Go."))}
		reply, _, err := interact(t.Context(), client, request)
		require.NoError(t, err)
		return reply
	}
	whole := ask(false).(*interactions.Interaction)
	loopback.WritesAs(t, toolreg.GeminiInteractions, whole.Steps, whole, ask(true))
}

func TestAnotherProvidersTurnKeepsItsSignatureInTheSDKsType(t *testing.T) {
	written := toolreg.New().For(toolreg.Gemini).WriteTurn(toolreg.Turn{Calls: testkit.CallsTo("t")})
	content := toolreg.As(written, decode[genai.Content])[0]
	assert.Equal(t, "skip_thought_signature_validator", string(content.Parts[0].ThoughtSignature))
}

func TestAnIntegerThatTheSDKHasRoundedIsRefused(t *testing.T) {
	var reply genai.GenerateContentResponse
	require.NoError(t, json.Unmarshal([]byte(`{"candidates":[{"finishReason":"STOP","content":{"parts":[
		{"functionCall":{"name":"t","args":{"id":1234567890123456789}}}]}}]}`), &reply))
	loopback.RefusesRounded(t, toolreg.Gemini, &reply)
}
