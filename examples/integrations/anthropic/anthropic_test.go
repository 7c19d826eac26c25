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
)

func TestConverse(t *testing.T) {
	loop := func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		client := anthropic.NewClient(option.WithoutEnvironmentDefaults(),
			option.WithBaseURL(s.URL), option.WithAPIKey(loopback.Key), option.WithHTTPClient(s.Client()), option.WithMaxRetries(0))
		model := Whole(client)
		if streamed {
			model = Streamed(client)
		}
		last, err := Converse(t.Context(), model, binding, anthropic.MessageNewParams{
			Model: "m", MaxTokens: 1024, Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Tidy the depot."))},
		})
		if err != nil {
			return "", err
		}
		return last.Content[len(last.Content)-1].Text, nil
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
