package ollama

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/ollama/ollama/api"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/examples/integrations/internal/loopback"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestChat(t *testing.T) {
	t.Setenv("OLLAMA_AUTH", "") // or the client would sign its requests with the user's key

	loopback.Test(t, providercheck.Ollama, toolreg.Ollama, func(t *testing.T, s *loopback.Server, binding *toolreg.Binding, streamed bool) (string, error) {
		return Chat(t.Context(), api.NewClient(testkit.Must(url.Parse(s.URL)), s.Client()), binding, api.ChatRequest{
			Model: "m", Stream: &streamed, Messages: []api.Message{{Role: "user", Content: "Tidy the depot."}},
		})
	})
}

// The server decodes each tool into api.Tool, and drops in silence what that cannot hold.
func TestTheServersTypeLosesNothingOfAPublishedTool(t *testing.T) {
	checked := 0
	for _, tool := range testkit.MCPTools(t) {
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo(tool.Name, tool.InputSchema)); err != nil {
			continue
		}
		sent := r.For(toolreg.Ollama).Tools()[0]
		var kept api.Tool
		require.NoError(t, json.Unmarshal(sent, &kept), tool.Name)
		require.Equal(t, meaning(t, sent), meaning(t, testkit.Must(json.Marshal(kept))), tool.Name)
		checked++
	}
	require.GreaterOrEqual(t, checked, 5725)
}

// meaning decodes JSON without the keywords that say nothing, which the type omits.
func meaning(t *testing.T, data []byte) (v any) {
	require.NoError(t, json.Unmarshal(data, &v))
	var prune func(any)
	prune = func(v any) {
		items, _ := v.([]any)
		for _, item := range items {
			prune(item)
		}
		members, _ := v.(map[string]any)
		for key, value := range members {
			if list, isList := value.([]any); key == "description" && value == "" || key == "required" && isList && len(list) == 0 {
				delete(members, key)
			}
			prune(value)
		}
	}
	prune(v)
	return v
}

// The client has no accumulator, so a stream is held to the whole reply's message.
func TestATurnIsWrittenAsTheWholeMessage(t *testing.T) {
	t.Setenv("OLLAMA_AUTH", "")
	s := loopback.Start(t, providercheck.Ollama, loopback.Talkative)
	client := api.NewClient(testkit.Must(url.Parse(s.URL)), s.Client())
	ask := func(streamed bool) (lines []api.ChatResponse) {
		request := api.ChatRequest{Model: "m", Stream: &streamed, Messages: []api.Message{{Role: "user", Content: "Go."}}}
		require.NoError(t, client.Chat(t.Context(), &request, func(line api.ChatResponse) error {
			lines = append(lines, line)
			return nil
		}))
		return lines
	}
	whole := ask(false)[0]
	loopback.WritesAs(t, toolreg.Ollama, []api.Message{whole.Message}, whole, ask(true))
}

func TestAnIntegerThatTheClientHasRoundedIsRefused(t *testing.T) {
	var reply api.ChatResponse
	require.NoError(t, json.Unmarshal([]byte(`{"done":true,"done_reason":"stop","message":{"tool_calls":[
		{"function":{"name":"t","arguments":{"a":1,"id":1234567890123456789}}}]}}`), &reply))
	loopback.RefusesRounded(t, toolreg.Ollama, reply)
}
