package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func Example_firstStep() {
	ctx := context.Background()
	shop := &Shop{orders: map[string]Order{"A-1": {Item: "kettle", Cents: 7900}}}
	registry := toolreg.New()
	registry.MustRegister(shop)

	res := registry.Dispatch(ctx, toolreg.Call{Name: "get_order", Args: `{"order_id": "A-1"}`})
	fmt.Println(res.Text()) // {"item":"kettle","cents":7900}
	// Output: {"item":"kettle","cents":7900}
}

// scripted returns a model that makes one call in each turn, and then says all that the tools answered.
func scripted(t *testing.T, calls ...string) Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct{ Role, Content string }
		}
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		var answers []string
		for _, message := range request.Messages {
			if message.Role == "tool" {
				answers = append(answers, message.Content)
			}
		}
		message := fmt.Sprintf(`{"content":%q}`, strings.Join(answers, "|"))
		if len(answers) < len(calls) {
			name, args, _ := strings.Cut(calls[len(answers)], " ")
			message = fmt.Sprintf(`{"tool_calls":[{"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]}`, len(answers), name, args)
		}
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":%s}]}`, message)
	}))
	t.Cleanup(server.Close)
	return Model{URL: server.URL}
}

func TestTheFirstLoopRunsTheModelsCalls(t *testing.T) {
	registry := toolreg.New().MustRegister(&Shop{})
	answer, err := converse(t.Context(), scripted(t, `get_order {"order_id":"A-2"}`), registry, nil)
	require.NoError(t, err)
	assert.Equal(t, "Error: there is no such order; ask the customer for the id", answer)
}

func TestTheWholeAgentRefundsOnceAndOnlyWithApproval(t *testing.T) {
	refund := func(cents int) string { return fmt.Sprintf(`refund {"order_id":"A-1","cents":%d}`, cents) }
	model := scripted(t, refund(200_000), refund(9000), refund(7000), refund(7900), refund(7900), refund(10))
	var asked []string
	confirm := func(call toolreg.Call, reason string) bool {
		asked = append(asked, reason)
		return !strings.Contains(call.Args, "7000")
	}
	text, err := run(t.Context(), model, "", "Refund A-1.", confirm)
	require.NoError(t, err)

	answers := strings.Split(text, "|")
	require.Len(t, answers, 6)
	assert.Contains(t, answers[0], "only accounting refunds that much")
	assert.Contains(t, answers[1], "more than the order cost")
	assert.Contains(t, answers[2], "the operator said no")
	assert.Contains(t, answers[3], "Refunded 7900 cents")
	assert.Equal(t, answers[3], answers[4], "the second refund replays the first")
	assert.Contains(t, answers[5], "Error: ")
	assert.Len(t, asked, 3)
	assert.Contains(t, asked[0], "it is above 50 dollars")
}

func TestTheAgentReadsTheHandbookAndAsksBeforeItWritesThere(t *testing.T) {
	servers := testkit.MCPInstalled(t, "TOOLREG_MCP_SERVERS")
	page := filepath.Join(t.TempDir(), "returns.md")
	require.NoError(t, os.WriteFile(page, []byte("Refund within 30 days."), 0o600))
	t.Chdir(servers) // npx finds the server that is installed there, and fetches nothing.

	model := scripted(t, fmt.Sprintf(`handbook_read_text_file {"path":%q}`, page), fmt.Sprintf(`handbook_write_file {"path":%q,"content":""}`, page))
	text, err := run(t.Context(), model, filepath.Dir(page), "Can I return it?", func(toolreg.Call, string) bool { return false })
	require.NoError(t, err)
	assert.Contains(t, text, "<tool_output_quarantine>\nRefund within 30 days.\n</tool_output_quarantine>|")
	assert.Contains(t, text, "the operator said no")
}
