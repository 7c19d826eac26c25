package anthropic

import (
	"encoding/json"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func clientOf(s *loopback.Server) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(s.URL), option.WithAPIKey(loopback.Key), option.WithHTTPClient(s.Client()), option.WithMaxRetries(0))
}

func TestConverse(t *testing.T) {
	loop := func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		client := clientOf(s)
		model := Whole(client)
		if streamed {
			model = Streamed(client)
		}
		return Converse(t.Context(), model, binding, anthropic.MessageNewParams{
			Model: "m", MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Tidy the depot."))},
		})
	}
	t.Run("plain", func(t *testing.T) { loopback.Test(t, providercheck.Anthropic, toolreg.Anthropic, loop) })
	t.Run("strict", func(t *testing.T) { loopback.Test(t, providercheck.Anthropic, toolreg.AnthropicStrict, loop) })
}

func TestAMessageWithoutRawJSONIsRead(t *testing.T) {
	calls, err := toolreg.New().For(toolreg.Anthropic).Calls(anthropic.Message{
		StopReason: anthropic.StopReasonToolUse,
		Content:    []anthropic.ContentBlockUnion{{Type: "tool_use", ID: "a", Name: "t", Input: json.RawMessage(`{"n":9007199254740993}`)}},
	})
	require.NoError(t, err)
	assert.Equal(t, []toolreg.Call{{ID: "a", Name: "t", Args: `{"n":9007199254740993}`}}, calls)
}

func TestATurnIsWrittenAsTheAccumulatorHasIt(t *testing.T) {
	client := clientOf(loopback.Start(t, providercheck.Anthropic, loopback.Talkative))
	params := anthropic.MessageNewParams{Model: "m", MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Go."))}}
	whole := testkit.Must(Whole(client)(t.Context(), params))
	events := testkit.Must(Streamed(client)(t.Context(), params)).([]anthropic.MessageStreamEventUnion)
	var accumulated anthropic.Message
	for _, event := range events {
		require.NoError(t, accumulated.Accumulate(event))
	}
	rebuilt := anthropic.Message{StopReason: accumulated.StopReason, Content: accumulated.Content} // It has no RawJSON.
	loopback.WritesAs(t, toolreg.Anthropic, []anthropic.MessageParam{accumulated.ToParam()}, whole, events, accumulated, rebuilt)
}
