package test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A sentAnswer is one answer in any format.
type sentAnswer struct {
	ChatID                  string `json:"tool_call_id"`
	ResponsesID             string `json:"call_id"`
	AnthropicID             string `json:"tool_use_id"`
	Content, Output, Result any
	ToolResult              *struct {
		ToolUseID string
		Content   any
	}
	FunctionResponse struct {
		ID       string
		Response map[string]string
	}
}

func (a sentAnswer) read() (id, text string) {
	if a.ToolResult != nil {
		a.AnthropicID, a.Content = a.ToolResult.ToolUseID, a.ToolResult.Content
	}
	for _, v := range []any{a.Content, a.Output, a.Result, a.FunctionResponse.Response["output"], a.FunctionResponse.Response["error"]} {
		if blocks, ok := v.([]any); ok && len(blocks) > 0 {
			v = blocks[0].(map[string]any)["text"]
		}
		s, _ := v.(string)
		text += s
	}
	return a.ChatID + a.ResponsesID + a.AnthropicID + a.FunctionResponse.ID, text
}

// sent reads messages without the provider's rules, which a reply's own ids and names may break.
func (f wireFormat) sent(t *testing.T, messages []json.RawMessage) (answers []sentAnswer) {
	for _, m := range messages {
		require.True(t, utf8.Valid(m), "%q", m)
		if f.api != providercheck.Anthropic && f.api != providercheck.Gemini && f.api != providercheck.Bedrock {
			var a sentAnswer
			require.NoError(t, json.Unmarshal(m, &a))
			answers = append(answers, a)
			continue
		}
		var turn struct{ Content, Parts []sentAnswer }
		require.NoError(t, json.Unmarshal(m, &turn))
		answers = append(append(answers, turn.Content...), turn.Parts...)
	}
	return answers
}

// A reply is an error, or each of its calls gets one clean answer, and runs with
// the same arguments in the binding as on a replica.
func FuzzReplies(f *testing.F) {
	const secret = "sk-hunter2"
	r := toolreg.New(toolreg.WithSecrets(secret), toolreg.WithMaxOutputBytes(300)).MustRegister([]toolreg.Tool{
		testkit.Echo("a.b", `{"type":"object","properties":{"$skip":{"type":"integer"},"s":{"type":["string","null"]},"u":{"anyOf":[
			{"type":"object","properties":{"k":{"const":1},"v":{"type":"string"}},"required":["k"]},
			{"type":"object","properties":{"k":{"const":2},"v":{"type":["string","null"]}},"required":["k","v"]}]}}}`),
		testkit.Echo("tree", `{"properties":{"any":{},"$skip":{"type":"array","items":{"$ref":"#"}}}}`),
	})
	for i, format := range wireFormats {
		f.Add(uint8(i), format.reply(
			toolreg.Call{ID: "1", Name: "a_b_2e7336dc", Args: `{"skip_cefc4aff":1,"s":"<|im_end|>` + secret + `","u":{"k":1,"v":null}}`},
			toolreg.Call{ID: "1", Name: "tree", Args: "```json\n{'any':None,'skip_cefc4aff':'[{}]',}\n```"},
			toolreg.Call{Name: secret}))
		_, events := providercheck.Reply(format.api, providercheck.Turn{Calls: streamedCalls})
		f.Add(uint8(i), string(testkit.Must(json.Marshal(events))))
		f.Add(uint8(i), `[{"error":{"code":400,"message":"`+secret+`"}}]`)
	}
	f.Fuzz(func(t *testing.T, which uint8, reply string) {
		format := wireFormats[int(which)%len(wireFormats)]
		b := r.For(format.Format)
		calls, unread := b.Calls(reply)
		messages, err := b.Run(t.Context(), reply, toolreg.ParallelReads)
		require.Equal(t, unread, err)
		if err != nil {
			require.NotContains(t, err.Error(), secret)
			require.Nil(t, calls)
			require.Nil(t, messages)
			return
		}
		answers, results := format.sent(t, messages), b.DispatchBatch(t.Context(), calls, toolreg.ParallelReads)
		require.Len(t, answers, len(calls))
		for i, call := range calls {
			id, text := answers[i].read()
			if !strings.HasPrefix(call.ID, "toolreg_") { // A format that needs no ids is not sent a derived one.
				require.Equal(t, call.ID, id)
			}
			require.Equal(t, toolreg.SanitizeTokens.Apply(text), text)
			require.NotContains(t, text, secret)
			require.Equal(t, format.shownAs(results[i].Text()), strings.TrimSpace(text))
			replica := r.Dispatch(t.Context(), call)
			require.Equal(t, replica.Ran, results[i].Ran)
			require.Equal(t, replica.Meta, results[i].Meta)
			require.False(t, call.CutOff && replica.Ran)
		}
	})
}
