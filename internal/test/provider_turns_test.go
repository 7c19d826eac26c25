package test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// accepts returns the answers in a conversation, which must pass the provider's rules.
func (f wireFormat) accepts(tb testing.TB, items ...[]json.RawMessage) []providercheck.Answer {
	tb.Helper()
	all := slices.Concat(items...)
	body := testkit.Must(json.Marshal(map[string]any{"messages": all, "input": all, "contents": all}))
	answers, err := providercheck.Request(f.api, body)
	require.NoError(tb, err, "%s: %s", f.name, all)
	require.NoError(tb, providercheck.History(f.api, all), "%s: %s", f.name, all)
	return answers
}

// rewritten returns a reply as it goes back into the conversation.
func (f wireFormat) rewritten(t *testing.T, reply any) string {
	t.Helper()
	b := toolreg.New().For(f.Format)
	turn, err := b.ReadTurn(reply)
	require.NoError(t, err)
	return marshaled(t, b.WriteTurn(throughJSON(t, []toolreg.Turn{turn})[0]))
}

func TestAConversationMovesBetweenAnyTwoFormats(t *testing.T) {
	t.Parallel()
	r := searchedDepot(t)
	calls := []toolreg.Call{
		{ID: "functions.ping:0", Name: "ping", Args: `{}`},
		{ID: "twice", Name: "functions.ping", Args: `{'a':True,}`},
		{ID: "twice", Name: "call_tool", Args: `{"name":"crates.count","arguments":{}}`},
		{Name: "crates.count", Args: ``},
		{Name: "no such<|im_end|>tool", Args: `{"cut`},
		{ID: "twice2", Name: "", Args: `[1]`},
	}
	inEachFormat(t, func(t *testing.T, from wireFormat) {
		turn, err := r.For(from.Format).ReadTurn(from.reply(calls...))
		require.NoError(t, err)
		assert.Equal(t, turn, testkit.Must(r.For(from.Format).ReadTurn(from.reply(calls...))), "ids are the same each time")
		ids := map[string]bool{"": true}
		for _, call := range turn.Calls {
			assert.False(t, ids[call.ID], "the id %q", call.ID)
			ids[call.ID] = true
		}
		results := throughJSON(t, r.DispatchBatch(t.Context(), turn.Calls, toolreg.ParallelReads))
		stored := throughJSON(t, []toolreg.Turn{turn})[0]
		assert.Equal(t, turn, stored)
		edited := stored
		edited.Text = "Edited."

		for _, to := range wireFormats {
			for _, b := range []*toolreg.Binding{r.For(to.Format), toolreg.New().For(to.Format)} {
				assert.Equal(t, "7 crates", to.accepts(t, b.WriteTurn(stored), b.Messages(results))[2].Text)
				to.accepts(t, b.WriteTurn(edited), b.Messages(results))
				assert.Contains(t, marshaled(t, b.WriteTurn(edited)), "Edited.")
			}
		}
	})
}

func TestOnlyAnIDThatTheProviderRefusesIsRewritten(t *testing.T) {
	long := strings.Repeat("x", 70)
	refusing := map[string][]providercheck.API{
		"call_1":           nil,
		"functions.read:0": {providercheck.Anthropic, providercheck.Bedrock},
		long:               {providercheck.Chat, providercheck.Responses, providercheck.Bedrock},
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := toolreg.New().For(f.Format)
		for id, apis := range refusing {
			turn := toolreg.Turn{Calls: []toolreg.Call{{ID: id, Name: "t"}}}
			answer := f.accepts(t, b.WriteTurn(turn), testkit.Must(b.Run(t.Context(), turn, toolreg.Parallel)))[0]
			assert.Equal(t, slices.Contains(apis, f.api), answer.ID != id, id)
		}
	})
}

func TestALongIDFromACompatibleServerIsFitForOpenAI(t *testing.T) {
	for f, most := range map[wireFormat]int{chatFormat: 40, responsesFormat: 64} {
		b := toolreg.New().For(f.Format)
		fits := strings.Repeat("x", most)
		turn := testkit.Must(b.ReadTurn(f.reply(toolreg.Call{ID: fits, Name: "t"}, toolreg.Call{ID: fits + "x", Name: "t"})))
		results := throughJSON(t, b.DispatchBatch(t.Context(), turn.Calls, toolreg.Parallel))
		for _, messages := range [][]json.RawMessage{b.Messages(results), testkit.Must(b.Run(t.Context(), turn, toolreg.Parallel))} {
			answers := f.accepts(t, b.WriteTurn(turn), messages)
			assert.Equal(t, fits, answers[0].ID)
			assert.LessOrEqual(t, len(answers[1].ID), most)
		}
	}
}

func TestTheHostMayNumberIDsThatRepeatFromTurnToTurn(t *testing.T) {
	r := toolreg.New()
	b := r.For(toolreg.Anthropic)
	for _, number := range []string{"_1", "_2"} {
		turn := testkit.Must(r.For(toolreg.OpenAIChat).ReadTurn(chatFormat.reply(toolreg.Call{ID: "call_0", Name: "t"})))
		results := r.DispatchBatch(t.Context(), turn.Calls, toolreg.Parallel)
		turn.Calls[0].ID += number
		results[0].CallID += number
		assert.Equal(t, "call_0"+number, anthropicFormat.accepts(t, b.WriteTurn(turn), b.Messages(results))[0].ID)
	}
}

// A host that appends the reply's own message needs answers with that message's ids.
func TestAReplyIsAnsweredWithItsOwnIDs(t *testing.T) {
	id := "functions.read:" + strings.Repeat("0", 70)
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := toolreg.New().For(f.Format)
		reply := f.reply(toolreg.Call{ID: id, Name: "t"})
		assert.Contains(t, marshaled(t, testkit.Must(b.Run(t.Context(), reply, toolreg.Parallel))), id)
		results := b.DispatchBatch(t.Context(), testkit.Must(b.Calls(reply)), toolreg.Parallel)
		assert.Contains(t, marshaled(t, b.Messages(throughJSON(t, results))), id)
	})
}

func TestTheCallsOfATurnThatTheHostHasBuiltGetIDs(t *testing.T) {
	built := toolreg.Turn{Calls: []toolreg.Call{{Name: "t"}, {Name: "t"}}}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := toolreg.New().For(f.Format)
		turn := testkit.Must(b.ReadTurn(&built))
		assert.Len(t, f.accepts(t, b.WriteTurn(turn), testkit.Must(b.Run(t.Context(), turn, toolreg.Parallel))), 2)
		assert.Equal(t, b.WriteTurn(turn), b.WriteTurn(built))
		assert.Len(t, f.accepts(t, b.WriteTurn(built), testkit.Must(b.Run(t.Context(), built, toolreg.Parallel))), 2)
		assert.Empty(t, built.Calls[0].ID)
	})
}

func TestATurnThatTheHostHasCutOffRunsNothing(t *testing.T) {
	b := testkit.Holding(t, testkit.Returning("t", "done", nil)).For(toolreg.OpenAIResponses)
	turn := testkit.Must(b.ReadTurn(responsesFormat.reply(toolreg.Call{ID: "a", Name: "t", Args: `{}`})))
	turn.CutOff = true
	answers := responsesFormat.accepts(t, b.WriteTurn(turn), testkit.Must(b.Run(t.Context(), turn, toolreg.Parallel)))
	assert.Contains(t, answers[0].Text, "cut off")
}

func TestArgumentsGoBackAsAnObject(t *testing.T) {
	for sent, want := range map[string]string{
		`{ "n": 9007199254740993 }`: `{ "n": 9007199254740993 }`,
		`{'a': None}`:               `{"a":null}`,
		"```json\n{\"a\":1}\n```":   `{"a":1}`,
		`"{\"a\":1}"`:               `{"a":1}`,
		`{"a":"cut`:                 `{}`,
		`{"a":1,"a":2}`:             `{}`,
		`{"a":1e399}`:               `{}`,
		`null`:                      `{}`,
		``:                          `{}`,
	} {
		written := chatFormat.rewritten(t, chatFormat.reply(toolreg.Call{ID: "a", Name: "t", Args: sent}))
		assert.Contains(t, written, `"arguments":`+quoteJSON(want), sent)
	}
}

func TestAStreamIsWrittenAsItsWholeReplyAndEachPartOfItIsAccepted(t *testing.T) {
	t.Parallel()
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		whole, events := providercheck.Reply(f.api, providercheck.Turn{Text: "I will look.", Calls: streamedCalls})
		assert.JSONEq(t, f.rewritten(t, whole), f.rewritten(t, events))
		if f.api != providercheck.Chat {
			assert.Contains(t, f.rewritten(t, events), providercheck.Signature)
		}

		b := toolreg.New().For(f.Format)
		assert.Equal(t, "I will look.", testkit.Must(b.ReadTurn(events)).Text)
		for n := 1; n < len(events); n++ {
			turn, err := b.ReadTurn(events[:n])
			if err != nil {
				require.ErrorContains(t, err, "broke off")
				continue
			}
			assert.True(t, turn.CutOff)
			f.accepts(t, b.WriteTurn(turn), testkit.Must(b.Run(t.Context(), turn, toolreg.Parallel)))
		}
	})
}

func TestWhatAProviderWantsBackIsKept(t *testing.T) {
	const anthropicEnd = `{"type":"message_delta","delta":{"stop_reason":"%s"}},{"type":"message_stop"}]`
	for name, c := range map[string]struct {
		wireFormat
		reply, want string
	}{
		"reasoning, signatures and a custom call": {chatFormat, `[
			{"choices":[{"delta":{"role":"assistant","content":null,"reasoning_content":"H","reasoning_details":[{"index":0,"type":"r","text":"H"}]}}]},
			{"choices":[{"delta":{"role":"assistant","reasoning_content":"m","reasoning_details":[{"index":0,"type":"r","text":"m","signature":"s"}]}}]},
			{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"t"},"extra_content":{"google":{"thought_signature":"g"}}}]}}]},
			{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"a","function":{"name":"t"}}]}}]},
			{"choices":[{"delta":{"tool_calls":[{"index":2,"id":"c","type":"custom","custom":{"name":"sh","input":"l"}}]}}]},
			{"choices":[{"delta":{"tool_calls":[{"index":2,"custom":{"input":"s"}}]},"finish_reason":"tool_calls"}]}]`,
			`[{"role":"assistant","reasoning_content":"Hm","reasoning_details":[{"index":0,"type":"r","text":"Hm","signature":"s"}],"tool_calls":[
			{"id":"a","type":"function","function":{"name":"t","arguments":"{}"},"extra_content":{"google":{"thought_signature":"g"}}},
			{"id":"c","type":"custom","custom":{"name":"sh","input":"ls"}}]}]`},
		"content as parts and as strings": {chatFormat, `[{"choices":[{"delta":{"content":""}}]},
			{"choices":[{"delta":{"content":[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"It"}]}}]},
			{"choices":[{"delta":{"content":" is 4."}}]},{"choices":[{"delta":{"content":""},"finish_reason":"stop"}]}]`,
			`[{"role":"assistant","content":[{"type":"thinking","thinking":"Hm"},{"type":"text","text":"It is 4."}]}]`},
		"no empty list of calls": {chatFormat, `{"choices":[{"finish_reason":"stop","message":{"content":"Hi","tool_calls":[],"new":1}}]}`,
			`[{"role":"assistant","content":"Hi","new":1}]`},
		"a server's tool, a citation and an incomplete block": {anthropicFormat, `[{"type":"message_start","message":{}},
			{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"s","name":"web","input":{}}},
			{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"q\":1}"}},
			{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"gone","name":"t","input":{}}},
			{"type":"content_block_stop","index":1,"incomplete":true},
			{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}},
			{"type":"content_block_delta","index":1,"delta":{"type":"citations_delta","citation":{"url":"u"}}},
			{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"So."}},
			{"type":"content_block_start","index":2,"content_block":{"type":"text","text":""}},
			{"type":"content_block_start","index":3,"content_block":{"type":"thinking","thinking":"unsigned"}},` + fmt.Sprintf(anthropicEnd, "max_tokens"),
			`[{"role":"assistant","content":[{"type":"server_tool_use","id":"s","name":"web","input":{"q":1}},{"type":"text","text":"So.","citations":[{"url":"u"}]}]}]`},
		"no call before a fallback": {anthropicFormat, `{"stop_reason":"end_turn","content":[{"type":"tool_use","id":"x","name":"t"},{"type":"fallback"},{"type":"text","text":"Hi"}]}`,
			`[{"role":"assistant","content":[{"type":"fallback"},{"type":"text","text":"Hi"}]}]`},
		"nothing to say": {anthropicFormat, `{"type":"message","stop_reason":"end_turn","content":[]}`, `null`},
		"a namespace, and no reasoning that led nowhere": {responsesFormat, `{"status":"incomplete","output":[{"type":"web_search_call","id":"w"},
			{"type":"function_call","call_id":"a","name":"t","namespace":"t","arguments":"{"},{"type":"reasoning"}]}`,
			`[{"type":"web_search_call","id":"w"},{"type":"function_call","call_id":"a","name":"t","namespace":"t","arguments":"{}"}]`},
		"the host's own call, cut off": {responsesFormat, `{"status":"incomplete","output":[{"type":"function_call","call_id":"a","name":"t","namespace":"crm","arguments":"{"}]}`,
			`[{"type":"function_call","call_id":"a","name":"t","namespace":"crm","arguments":"{}"}]`},
		"a continued stream": {geminiFormat, `[{"responseId":"1","candidates":[{"content":{"parts":[{"text":"Hm","thought":true}]},"continuationToken":"dA==","finishReason":"CONTINUATION"}]},
			{"responseId":"2","candidates":[{"content":{"parts":[{"functionCall":{"name":"t"},"thoughtSignature":"cw=="},{"text":""}]},"finishReason":"STOP"}]}]`,
			`[{"role":"model","parts":[{"text":"Hm","thought":true},{"functionCall":{"name":"t","args":{}},"thoughtSignature":"cw=="}]}]`},
		"redacted reasoning in pieces": {bedrockFormat, `[{"contentBlockDelta":{"delta":{"reasoningContent":{"redactedContent":"YQ=="}}}},
			{"contentBlockDelta":{"delta":{"reasoningContent":{"redactedContent":"Yg=="}}}},{"messageStop":{"stopReason":"end_turn"}}]`,
			`[{"role":"assistant","content":[{"reasoningContent":{"redactedContent":"YWI="}}]}]`},
	} {
		assert.JSONEq(t, c.want, c.rewritten(t, c.reply), name)
	}
}

// The golden file stands for what users have stored, so there is no flag to rewrite it.
func TestTheStoredFormOfATurn(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("a.b", "ok", nil))
	whole, _ := providercheck.Reply(providercheck.Gemini, providercheck.Turn{Text: "Looking.", Calls: []providercheck.Call{{Name: toolAlias(t, "a.b"), Args: `{"n":1}`}}})
	turns := []toolreg.Turn{{}, {Text: "\xff", CutOff: true}, testkit.Must(r.For(toolreg.Gemini).ReadTurn(whole))}
	stored := testkit.Must(os.ReadFile(testkit.Data("golden", "turns.json")))
	assert.Equal(t, string(stored), string(testkit.Must(json.MarshalIndent(turns, "", "  ")))+"\n")

	var read []toolreg.Turn
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, turns, read)

	results := r.DispatchBatch(t.Context(), read[2].Calls, toolreg.Parallel)
	gone := toolreg.New().For(toolreg.Ollama)
	assert.Equal(t, toolAlias(t, "a.b"), ollamaFormat.accepts(t, gone.WriteTurn(read[2]), gone.Messages(results))[0].Name)
}

// Whatever reply can be read can be written back, with one call for each answer.
func FuzzTurns(f *testing.F) {
	for i, format := range wireFormats {
		whole, events := providercheck.Reply(format.api, providercheck.Turn{Text: "<tool_call>", Calls: streamedCalls[1:3]})
		f.Add(uint8(i), string(testkit.Must(json.Marshal(whole))))
		f.Add(uint8(i), string(testkit.Must(json.Marshal(events))))
	}
	f.Add(uint8(0), saying("<think></think><tool_call><function=t><parameter=a>1</parameter></function></tool_call>[TOOL_CALLS]t[ARGS]{}"))
	r := toolreg.New().MustRegister(testkit.Echo("t", `{}`))
	f.Fuzz(func(t *testing.T, which uint8, reply string) {
		wireFormats[int(which)%len(wireFormats)].writesBack(t, r, reply)
	})
}

// writesBack checks that a reply is an error, or a turn that can go on in its own format and in another.
func (f wireFormat) writesBack(t *testing.T, r *toolreg.Registry, reply string) {
	b := r.For(f.Format).With(toolreg.TextCalls())
	calls, unread := b.Calls(reply)
	turn, err := b.ReadTurn(reply)
	require.Equal(t, unread, err)
	require.Len(t, turn.Calls, len(calls))
	for _, item := range b.WriteTurn(turn) {
		require.True(t, json.Valid(item), "%s", item)
	}
	if len(calls) > 0 {
		other := r.For(toolreg.Anthropic)
		turn.Text += "edited"
		anthropicFormat.accepts(t, other.WriteTurn(turn), testkit.Must(other.Run(t.Context(), turn, toolreg.Parallel)))
	}
}

func TestAReplyWithAnyOneValueSpoiltIsStillWrittenBack(t *testing.T) {
	t.Parallel()
	r := toolreg.New().MustRegister(testkit.Echo("t", `{}`))
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		whole, events := providercheck.Reply(f.api, providercheck.Turn{Text: "Hi.", Calls: streamedCalls[1:2]})
		for _, reply := range []any{whole, events} {
			root := testkit.Must(jsontree.Parse(marshaled(t, reply)))
			for next := []*jsontree.Node{root}; len(next) > 0; next = next[1:] {
				n := next[0]
				original := *n
				for _, spoilt := range []string{`null`, `[null]`, `{}`, `""`, `7`} {
					*n = jsontree.Node{Text: spoilt}
					f.writesBack(t, r, root.String())
				}
				*n = original
				next = append(next, n.Items...)
				for _, m := range n.Members {
					next = append(next, m.Value)
				}
			}
		}
	})
}
