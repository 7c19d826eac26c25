package toolgenkit_test

import (
	"context"
	"testing"

	"github.com/firebase/genkit/go/ai"
	"github.com/firebase/genkit/go/genkit"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	toolgenkit "github.com/toolreg/toolreg/examples/integrations/genkit"
)

func TestASlipReachesTheRegistry(t *testing.T) {
	binding := toolreg.New().MustRegister(toolreg.Func("math.double", "Double a number.",
		func(_ context.Context, in struct{ N int }) (int, error) { return 2 * in.N, nil })).For(toolreg.Gemini)
	name, _ := binding.Name("math.double")
	g := genkit.Init(t.Context())
	model := genkit.DefineModel(g, "test/script", &ai.ModelOptions{Supports: &ai.ModelSupports{Tools: true, Multiturn: true}},
		func(_ context.Context, req *ai.ModelRequest, _ ai.ModelStreamCallback) (*ai.ModelResponse, error) {
			assert.Equal(t, "Double a number.", req.Tools[0].Description)
			return &ai.ModelResponse{Request: req, Message: ai.NewModelMessage(
				ai.NewToolRequestPart(&ai.ToolRequest{Ref: "1", Name: req.Tools[0].Name, Input: map[string]any{"N": "21"}}),
				ai.NewToolRequestPart(&ai.ToolRequest{Ref: "2", Name: req.Tools[0].Name, Input: map[string]any{"N": "many"}}),
			)}, nil
		})
	tools := toolgenkit.Tools(binding)

	_, err := genkit.Generate(t.Context(), g, ai.WithModel(model), ai.WithPrompt("Go."), ai.WithTools(tools...))
	require.ErrorContains(t, err, "schema", "left to itself, genkit refuses the call before any tool sees it")

	reply, err := genkit.Generate(t.Context(), g, ai.WithModel(model), ai.WithPrompt("Go."), ai.WithTools(tools...), ai.WithReturnToolRequests(true))
	require.NoError(t, err)
	answer := toolgenkit.Answer(t.Context(), binding, reply.ToolRequests())
	assert.Equal(t, &ai.ToolResponse{Ref: "1", Name: name, Output: "42"}, answer.Content[0].ToolResponse)
	assert.Contains(t, answer.Content[1].ToolResponse.Output, "/N: expected an integer")
}
