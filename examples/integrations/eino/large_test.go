package tooleino_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/filesystem"
	files "github.com/cloudwego/eino/adk/middlewares/filesystem"
	"github.com/cloudwego/eino/adk/middlewares/reduction"
	"github.com/cloudwego/eino/components/tool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	tooleino "github.com/toolreg/toolreg/examples/integrations/eino"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// The tests here look for one order among 30,000, in 5 MB of JSON on one line. The manual gives what they log.
const soughtOrder = "A-0023456"

func runNamed(t *testing.T, tools []tool.BaseTool, name, args string) string {
	for _, candidate := range tools {
		if testkit.Must(candidate.Info(t.Context())).Name == name {
			return testkit.Must(candidate.(tool.InvokableTool).InvokableRun(t.Context(), args))
		}
	}
	require.Fail(t, "there is no tool "+name)
	return ""
}

func TestALargeResultUnderEinosOwnMiddleware(t *testing.T) {
	orders := testkit.Orders(30_000)
	backend := filesystem.NewInMemoryBackend()
	reduce := testkit.Must(reduction.New(t.Context(), &reduction.Config{Backend: backend}))
	reader := testkit.Must(files.New(t.Context(), &files.MiddlewareConfig{Backend: backend}))
	_, agent, err := reader.BeforeAgent(t.Context(), &adk.ChatModelAgentContext{})
	require.NoError(t, err)
	reduced := func(callID, result string) string {
		endpoint := func(context.Context, string, ...tool.Option) (string, error) { return result, nil }
		wrapped := testkit.Must(reduce.WrapInvokableToolCall(t.Context(), endpoint, &adk.ToolContext{Name: "any", CallID: callID}))
		return testkit.Must(wrapped(t.Context(), "{}"))
	}

	shown := reduced("first", orders)
	t.Logf("the result: %d bytes", len(shown))
	assert.False(t, json.Valid([]byte(shown)))
	require.True(t, strings.Contains(shown, "/tmp/trunc/first"))

	for name, args := range map[string]string{
		"read_file": `{"file_path":"/tmp/trunc/first","offset":1,"limit":1}`,
		"grep":      `{"pattern":"` + soughtOrder + `","path":"/tmp/trunc/first","output_mode":"content"}`,
	} {
		answer := runNamed(t, agent.Tools, name, args)
		again := reduced(name, answer)
		t.Logf("%s: %d bytes, or %d through the middleware", name, len(answer), len(again))
		assert.Greater(t, len(answer), len(orders), name)
		assert.False(t, strings.Contains(again, soughtOrder), name)
	}
}

func TestALargeResultUnderPaging(t *testing.T) {
	registry := testkit.Holding(t, testkit.Returning("orders", testkit.Orders(30_000), nil), toolreg.WithPaging())
	tools := testkit.Must(tooleino.Config(registry)).Tools

	shown := runNamed(t, tools, "orders", "{}")
	assert.True(t, json.Valid([]byte(shown)))
	answer := runNamed(t, tools, "read_result", fmt.Sprintf(`{"ref":%q,"path":"/rows","find":%q}`, testkit.RefIn(t, shown), soughtOrder))
	t.Logf("the result: %d bytes; read_result: %d bytes", len(shown), len(answer))
	assert.Contains(t, answer, soughtOrder)
	assert.Less(t, len(answer), 300)
}
