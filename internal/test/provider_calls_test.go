package test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func (f wireFormat) read(reply any) ([]toolreg.Call, error) {
	return toolreg.New().For(f.Format).Calls(reply)
}

func TestEveryCallGetsOneAnswerWhateverItsID(t *testing.T) {
	r := testkit.Holding(t, toolreg.Func("say", "", func(_ context.Context, a struct{ S string }) (string, error) { return a.S, nil }, toolreg.ReadOnly))
	calls := []toolreg.Call{
		{ID: "x", Name: "say", Args: `{"S":"1"}`}, {ID: "x", Name: "say", Args: `{"S":"2"}`},
		{Name: "say", Args: `{"S":"3"}`}, {Name: "say", Args: `{"S":"4"}`},
		{ID: "y", Name: "no.such tool", Args: `{}`}, {ID: "z", Name: "say", Args: `{"S":"5","S":"6"}`},
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := r.For(f.Format)
		read, err := b.Calls(f.reply(calls...))
		require.NoError(t, err)
		assert.Equal(t, calls, read)

		answers := f.run(t, r, calls...)
		assert.Equal(t, answers, f.answers(t, b.Messages(b.DispatchBatch(t.Context(), read, toolreg.Parallel)), calls...))
		for i, want := range []string{"1", "2", "3", "4", "no tool named", "duplicate key"} {
			assert.Contains(t, answers[i].Text, want)
			assert.Equal(t, calls[i].ID, answers[i].ID)
		}
	})
}

func TestGeminiGetsBackTheNameThatItUsed(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("a.b", "ok", nil))
	alias := toolAlias(t, "a.b")
	assert.Equal(t, []providercheck.Answer{{Name: "a.b", Text: "ok"}, {Name: alias, Text: "ok"}},
		geminiFormat.run(t, r, toolreg.Call{Name: "a.b"}, toolreg.Call{Name: alias}))

	results := r.For(toolreg.Gemini).DispatchBatch(t.Context(), []toolreg.Call{{Name: alias}}, toolreg.ParallelReads)
	r.Clear()
	assert.Equal(t, `[{"role":"user","parts":[{"functionResponse":{"name":"`+alias+`","response":{"output":"ok"}}}]}]`,
		marshaled(t, r.For(toolreg.Gemini).Messages(results)), "though the tool is gone")
}

func marshaled(t *testing.T, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func TestCallsAreReadFromEachShapeOfReply(t *testing.T) {
	chat := func(call string) string {
		return `{"choices":[{"finish_reason":"stop","message":{"tool_calls":[` + call + `]}},{"message":{"tool_calls":[{"function":{"name":"other"}}]}}]}`
	}
	one := func(id, args string) []toolreg.Call { return []toolreg.Call{{ID: id, Name: "t", Args: args}} }
	for name, c := range map[string]struct {
		wireFormat
		reply string
		want  []toolreg.Call
	}{
		"arguments as an object":  {chatFormat, chat(`{"id":7,"function":{"name":"t","arguments":{"n":9007199254740993}}}`), one("7", `{"n":9007199254740993}`)},
		"no arguments":            {chatFormat, chat(`{"id":null,"function":{"name":"t"}}`), one("", `{}`)},
		"half a character":        {chatFormat, chat(`{"function":{"name":"t","arguments":"{\"s\":\"\ud83d\"}"}}`), one("", `"{\"s\":\"\ud83d\"}"`)},
		"a custom call":           {chatFormat, chat(`{"id":"c","type":"custom","custom":{"name":"t","input":"x"}}`), nil},
		"an empty error":          {chatFormat, `{"error":{"code":0,"message":""},` + chat(`{"function":{"name":"t"}}`)[1:], one("", `{}`)},
		"an empty list of errors": {chatFormat, `{"error":[ ],` + chat(`{"function":{"name":"t"}}`)[1:], one("", `{}`)},
		"only words":              {chatFormat, "\uFEFF " + `{"choices":[{"finish_reason":"length","message":{"content":"hi","tool_calls":null}}]}`, nil},
		"among other items": {responsesFormat, `{"status":"completed","output":[{"type":"reasoning"},{"type":"custom_tool_call","call_id":"c","name":"t"},
			{"type":"mcp_call","name":"t","arguments":"{}"},{"type":"function_call","id":"fc","call_id":"a","name":"t","arguments":{"OfString":"x"}}]}`, one("a", `{"OfString":"x"}`)},
		"among other blocks": {anthropicFormat, `{"stop_reason":"pause_turn","content":[{"type":"thinking"},{"type":"server_tool_use","id":"s","name":"t","input":{}},
			{"type":"tool_use","id":"a","name":"t","input":{"n":1.10}}]}`, one("a", `{"n":1.10}`)},
		"nothing to say": {anthropicFormat, `{"type":"message","stop_reason":"end_turn","content":[]}`, nil},
		"a foreign namespace": {responsesFormat, `{"status":"completed","output":[{"type":"function_call","call_id":"x","namespace":"crm","name":"t"},
			{"type":"function_call","call_id":"a","namespace":"t","name":"t"}]}`, one("a", `{}`)},
		"only a foreign call": {responsesFormat, `{"status":"requires_action","output":[{"type":"function_call","namespace":"crm","name":"t"}]}`, nil},
		"the host's search":   {responsesFormat, `{"status":"completed","output":[{"type":"tool_search_call","execution":"client","call_id":"s","arguments":{}}]}`, nil},
		"action required":     {responsesFormat, `{"status":"requires_action","output":[{"type":"function_call","call_id":"a","name":"t"}]}`, one("a", `{}`)},
		"a toolset": {anthropicFormat, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"x","name":"t","toolset_name":"browser"},
			{"type":"tool_use","id":"a","name":"t","toolset_name":null}]}`, one("a", `{}`)},
		"only a toolset": {anthropicFormat, `{"stop_reason":"tool_use","content":[{"type":"tool_use","name":"t","toolset_name":"browser"}]}`, nil},
		"fallbacks": {anthropicFormat, `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"x","name":"t"},{"type":"fallback"},
			{"type":"tool_use","id":"y","name":"t"},{"type":"fallback"},{"type":"tool_use","id":"a","name":"t"}]}`, one("a", `{}`)},
		"calls in later choices": {chatFormat, `{"choices":[{"finish_reason":"tool_calls","message":{"content":"hi"}},
			{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":"a","function":{"name":"t"}}]}},
			{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":"b","function":{"name":"t"}}]}}]}`, append(one("a", `{}`), one("b", `{}`)...)},
		"an alternative that failed": {chatFormat, `{"choices":[{"message":{"tool_calls":[{"function":{"name":"t"}}]}},{"error":"upstream"}]}`, one("", `{}`)},
		"a later choice that was cut": {chatFormat, `{"choices":[{"finish_reason":"stop","message":{}},
			{"finish_reason":"length","message":{"tool_calls":[{"function":{"name":"t"}}]}}]}`, []toolreg.Call{{Name: "t", Args: `{}`, CutOff: true}}},
		"a server's own tool": {bedrockFormat, `{"stopReason":"tool_use","output":{"message":{"content":[{"toolUse":{"name":"t","type":"server_tool_use"}},
			{"toolUse":{"toolUseId":"a","name":"t","input":{"n":9007199254740993}}}]}}}`, one("a", `{"n":9007199254740993}`)},
		"lines": {ollamaFormat, `{"message":{"tool_calls":[{"function":{"name":"t","arguments":{}}}]},"done":false}` + "\n" + `{"done":true}` + "\n", one("", `{}`)},
		"a stored interaction": {interactionsFormat, `{"status":"requires_action","steps":[{"type":"function_call","id":"x","name":"t"},
			{"type":"function_result","call_id":"x"},{"type":"google_search_call"},{"type":"function_call","id":"a","name":"t"}]}`, one("a", `{}`)},
		"no args":    {geminiFormat, `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"hm"},{"functionCall":{"name":"t"}}]}}]}`, one("", `{}`)},
		"snake_case": {geminiFormat, `{"candidates":[{"finish_reason":"STOP","content":{"parts":[{"function_call":{"name":"t","args":{}}}]}}]}`, one("", `{}`)},
		"chunks that begin with another candidate": {geminiFormat, `[{"candidates":[{"index":1,"content":{"parts":[{"functionCall":{"name":"other"}}]}}]},
			{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"t"}}]}}]}]`, one("", `{}`)},
		"chunks": {geminiFormat, `[{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"}}]}}]},
			{"candidates":[{"index":1,"content":{"parts":[{"functionCall":{"name":"other"}}]}}]},{"candidates":[{"finishReason":"STOP"}]},{"usageMetadata":{}}]`, one("", `{}`)},
	} {
		calls, err := c.read(c.reply)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, calls, name)
	}
}

type sdkReply struct {
	raw     string
	Choices json.RawMessage `json:"choices"`
}

func (r sdkReply) RawJSON() string { return r.raw }

type panickingReply struct{}

func (panickingReply) MarshalJSON() ([]byte, error) { panic("boom") }

func TestAReplyMayBeTextOrAValue(t *testing.T) {
	want := []toolreg.Call{{ID: "a", Name: "t", Args: `{"s":"<b>"}`}}
	text := chatFormat.reply(want...)
	var decoded map[string]any
	var accumulated sdkReply
	require.NoError(t, json.Unmarshal([]byte(text), &decoded))
	require.NoError(t, json.Unmarshal([]byte(text), &accumulated))
	for _, reply := range []any{text, &text, []byte(text), json.RawMessage(text), decoded, sdkReply{raw: text}, &sdkReply{raw: text}, accumulated} {
		calls, err := chatFormat.read(reply)
		require.NoError(t, err, "%T", reply)
		assert.Equal(t, want, calls, "%T", reply)
	}
}

func TestATurnThatEndedEarlyRunsNothing(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{}`))
	calls := []toolreg.Call{{ID: "a", Name: "t", Args: `{"whole":1}`}, {ID: "b", Name: "t", Args: `{}`}}
	endings := map[providercheck.API][]string{
		providercheck.Chat:         {`"tool_calls"`, `"length"`, `"content_filter"`, `"MAX_TOKENS"`, `"insufficient_system_resource"`, `"model_context_window_exceeded"`, `"sensitive"`, `"repetition"`, `"content_filter: PROHIBITED_CONTENT"`, `"network_error"`, `"error"`},
		providercheck.Responses:    {`"completed"`, `"incomplete"`, `"cancelled"`, `"in_progress"`},
		providercheck.Anthropic:    {`"tool_use"`, `"max_tokens"`, `"model_context_window_exceeded"`, `"refusal"`, `null`},
		providercheck.Gemini:       {`"STOP"`, `"MAX_TOKENS"`, `"SAFETY"`, `"MALFORMED_FUNCTION_CALL"`},
		providercheck.Bedrock:      {`"tool_use"`, `"max_tokens"`, `"model_context_window_exceeded"`, `"guardrail_intervened"`, `"content_filtered"`, `"malformed_tool_use"`, `null`},
		providercheck.Ollama:       {`true,"done_reason":"stop"`, `true,"done_reason":"length"`, `false`},
		providercheck.Interactions: {`"requires_action"`, `"incomplete"`, `"budget_exceeded"`, `"cancelled"`, `"failed"`, `"in_progress"`, `"requires_continuation"`},
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		unknown := []string{`"a_reason_of_next_year"`, `null`}
		switch f.api {
		case providercheck.Chat: // Its servers need not give a reason.
			unknown = unknown[:1]
		case providercheck.Ollama:
			unknown = []string{`true,"done_reason":"a_reason_of_next_year"`}
		case providercheck.Anthropic:
			unknown = append(unknown, `"schema_enforcement_failed"`, `"server_timeout"`)
		}
		for _, ending := range append(unknown, endings[f.api][1:]...) {
			messages, err := r.For(f.Format).Run(t.Context(), strings.Replace(f.reply(calls...), endings[f.api][0], ending, 1), toolreg.Parallel)
			require.NoError(t, err)
			for _, a := range f.answers(t, messages, calls...) {
				assert.Contains(t, a.Text, "cut off", ending)
			}
		}
	})

	read, err := chatFormat.read(strings.Replace(chatFormat.reply(calls[0], toolreg.Call{Name: "t"}), `"tool_calls"`, `null`, 1))
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, []bool{read[0].CutOff, read[1].CutOff}, "with no reason given, the text decides")

	read, err = responsesFormat.read(strings.Replace(responsesFormat.reply(calls...), `"call_id":"b"`, `"call_id":"b","status":"incomplete"`, 1))
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, []bool{read[0].CutOff, read[1].CutOff})
}

func TestAReplyThatCannotBeReadIsAnError(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		type bad struct {
			reply any
			says  string
		}
		whole := f.reply(testkit.CallsTo("t")...)
		replies := []bad{
			{nil, "nil"}, {(*sdkReply)(nil), "nil"}, {"", "empty"}, {[]byte(nil), "empty"}, {"null", "empty"},
			{"<html>502</html>", "not JSON"}, {whole[:len(whole)-1], "not JSON"}, {"data: {}\n\n", "accumulate"},
			{42, "unexpected number"}, {"{}", "not a whole"}, {"[]", "not a whole"}, {f.turn(testkit.CallsTo("t")...), "not a whole"},
			{make(chan int), "cannot be written as JSON"}, {panickingReply{}, "boom"},
			{`{"error":{"message":"Rate limit reached","type":"requests","code":"rate_limit_exceeded"}}`, "from the provider: rate_limit_exceeded: Rate limit reached"},
			{`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, "from the provider: overloaded_error: Overloaded"},
			{`[{"error":{"code":400,"message":"Bad key","status":"INVALID_ARGUMENT"}}]`, "from the provider: INVALID_ARGUMENT: Bad key"},
			{`{"status":"failed","output":[],"error":{"code":"server_error","message":"Oops"}}`, "from the provider: server_error: Oops"},
			{`{"error":"model not found"}`, "from the provider: model not found"},
			{`{"object":"error","message":"too long"}`, "from the provider: too long"},
			{`{"detail":[{"msg":"field required"}]}`, "field required"},
		}
		for _, other := range wireFormats {
			if other.api != f.api {
				replies = append(replies, bad{other.reply(testkit.CallsTo("t")...), "and the binding is for"})
			}
		}
		for _, c := range replies {
			messages, err := toolreg.New().For(f.Format).Run(t.Context(), c.reply, toolreg.ParallelReads)
			assert.ErrorContains(t, err, c.says, "%v", c.reply)
			assert.Nil(t, messages)
		}
	})

	for _, c := range []struct {
		wireFormat
		reply, says string
	}{
		{chatFormat, `{"choices":[]}`, "no choices"},
		{chatFormat, `{"choices":[{}]}`, "no message"},
		{chatFormat, `{"choices":[{"delta":{"tool_calls":[]}}]}`, "accumulate"},
		{chatFormat, `[{"choices":[{"message":{}}]}]`, "accumulate"},
		{chatFormat, `{"choices":[{"error":{"message":"upstream"},"message":{}}]}`, "upstream"},
		{chatFormat, `{"choices":[{"message":{"function_call":{"name":"t"}}}]}`, "deprecated"},
		{chatFormat, `{"choices":[{"message":{"tool_calls":{}}}]}`, "unexpected object"},
		{chatFormat, `{"choices":[{"finish_reason":"error","message":{"content":"Let me"}}]}`, "ended with error"},
		{chatFormat, `{"choices":[{"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL","message":{}}]}`, "MALFORMED_FUNCTION_CALL"},
		{geminiFormat, `{"prompt_feedback":{"block_reason":"SAFETY"}}`, "blocked the prompt: SAFETY"},
		{geminiFormat, `{"candidates":[{"content":{"parts":[{"function_call":{"name":"t","will_continue":true}}]}}]}`, "in pieces"},
		{geminiFormat, `{"candidates":[{"content":{"parts":[{"function_call":{"name":"t","partial_args":[{}]}}]}}]}`, "in pieces"},
		{responsesFormat, `{"status":"queued","output":[]}`, "queued"},
		{anthropicFormat, `{"type":"message","stop_reason":null,"content":[]}`, "did not end"},
		{anthropicFormat, `{"type":"message","status":"completed","content":[{"type":"output_text"}]}`, "not a whole"},
		{bedrockFormat, `{"output":{"message":{"content":[]}},"stopReason":"malformed_tool_use"}`, "malformed_tool_use"},
		{bedrockFormat, `{"Output":{"Value":{"Content":[{"Value":{"Input":{},"Name":"f","ToolUseId":"t1"}}]}},"StopReason":"tool_use"}`, "loses every argument"},
		{bedrockFormat, `{"output":{"message":{"Content":[{"Value":{"Input":{},"Name":"f"}}]}},"stopReason":"end_turn"}`, "loses every argument"},
		{bedrockFormat, `[{"Value":{"Role":"assistant"}},{"Value":{"StopReason":"tool_use"}}]`, "loses every argument"},
		{interactionsFormat, `{"id":"i","status":"queued"}`, "queued"},
		{interactionsFormat, `{"id":"i","status":"failed","errors":[{"message":"quota"}]}`, "quota"},
		{geminiFormat, `{"candidates":[]}`, "no candidates"},
		{geminiFormat, `{"promptFeedback":{"blockReason":"SAFETY"}}`, "blocked the prompt: SAFETY"},
		{geminiFormat, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`, "MALFORMED_FUNCTION_CALL"},
		{geminiFormat, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t","willContinue":true}}]}}]}`, "in pieces"},
	} {
		_, err := c.read(c.reply)
		assert.ErrorContains(t, err, c.says, c.reply)
	}
}

func TestATurnThatSaysItCalledAndDidNotIsAnError(t *testing.T) {
	for f, reply := range map[wireFormat]string{
		chatFormat:         `{"choices":[{"finish_reason":"stop","message":{"content":"Let me"}},{"finish_reason":"tool_calls","message":{"tool_calls":[]}}]}`,
		chatStrictFormat:   `[{"choices":[{"finish_reason":"tool_calls","delta":{"content":"Let me"}}]}]`,
		responsesFormat:    `{"status":"requires_action","output":[{"type":"message"}]}`,
		anthropicFormat:    `{"stop_reason":"tool_use","content":[{"type":"text","text":"Let me"}]}`,
		bedrockFormat:      `{"stopReason":"tool_use","output":{"message":{"content":[{"text":"Let me"}]}}}`,
		ollamaFormat:       `{"done":true,"done_reason":"tool_calls","message":{}}`,
		interactionsFormat: `{"status":"requires_action","steps":[{"type":"model_output"}]}`,
	} {
		_, err := f.read(reply)
		assert.ErrorContains(t, err, "holds no call", f.name)
	}
}

func TestAProvidersErrorIsRedactedAndShort(t *testing.T) {
	_, err := toolreg.New(toolreg.WithSecrets("sk-hunter2")).For(toolreg.OpenAIChat).Calls(`{"error":"bad key sk-hunter2` + strings.Repeat(".", 1<<16) + `"}`)
	require.ErrorContains(t, err, "bad key [REDACTED]")
	assert.Less(t, len(err.Error()), 4096)
}

func TestABindingsCallsGoThroughMiddlewareUnderTheirOwnNames(t *testing.T) {
	var seen []toolreg.Call
	r := testkit.Holding(t, testkit.Echo("a.b", `{"properties":{"x y":{"type":"integer"}}}`), toolreg.WithMiddleware(toolreg.Approve(
		func(_ context.Context, inv toolreg.Invocation) error {
			seen = append(seen, inv.Call)
			return toolreg.ErrDenied
		})))
	answers := anthropicFormat.run(t, r, toolreg.Call{ID: "1", Name: toolAlias(t, "a.b"), Args: `{"` + propertyAlias(t, "x y") + `":1}`})
	assert.True(t, answers[0].Failed)
	assert.Equal(t, []toolreg.Call{{ID: "1", Name: "a.b", Args: `{"x y":1}`}}, seen)
}
