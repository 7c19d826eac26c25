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
