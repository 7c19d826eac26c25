package tooleino_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	tooleino "github.com/toolreg/toolreg/examples/integrations/eino"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestABindingServesAChain(t *testing.T) {
	binding := toolreg.New().MustRegister(weather, toolreg.Prefix("met.")).MustRegister(withSchema("plot", `{
		"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"point": {"type": "array", "items": [{"$ref": "#/definitions/n"}], "additionalItems": false}},
		"definitions": {"n": {"type": "number"}}}`)).For(toolreg.Anthropic)
	tools, err := tooleino.Tools(binding)
	require.NoError(t, err)
	for i, def := range binding.Definitions() {
		assert.Equal(t, def.Name, tools[i].Name)
		assert.JSONEq(t, string(def.InputSchema), string(testkit.Must(json.Marshal(testkit.Must(tools[i].ToJSONSchema())))))
	}

	chain, err := compose.NewChain[*schema.Message, []*schema.Message]().AppendLambda(compose.InvokableLambda(
		func(ctx context.Context, said *schema.Message) ([]*schema.Message, error) {
			return tooleino.Answer(ctx, binding, said), nil
		})).Compile(t.Context())
	require.NoError(t, err)
	answers, err := chain.Invoke(t.Context(), turn(schema.FunctionCall{Name: tools[0].Name, Arguments: `{"city":"Bergen"}`}, schema.FunctionCall{Name: "wether"}))
	require.NoError(t, err)
	assert.Equal(t, schema.ToolMessage("3 days of rain in Bergen", "call_0", schema.WithToolName(tools[0].Name)), answers[0])
	assert.Contains(t, answers[1].Content, tools[0].Name)
}
