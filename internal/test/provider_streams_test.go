package test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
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

var streamedCalls = []providercheck.Call{
	{ID: "a", Name: "write", Args: `{"s":"}{ \"é😀\\\n","n":[9007199254740993,{"x":1.10}]}`},
	{ID: "b", Name: "write", Args: `{}`},
	{ID: "c", Name: "write", Args: `{}`},
	{ID: "d", Name: "read", Args: `{"s":"again"}`},
}

// randomTurn returns streamedCalls, cut anywhere between characters, with empty fragments among them.
func randomTurn(dice *rand.Rand) providercheck.Turn {
	return providercheck.Turn{Calls: streamedCalls, Split: func(args string) (pieces []string) {
		for rest := []rune(args); len(rest) > 0 || dice.IntN(3) == 0; {
			n := dice.IntN(min(len(rest), 12) + 1)
			pieces, rest = append(pieces, string(rest[:n])), rest[n:]
		}
		return pieces
	}}
}

// streamsAs checks that the events give the calls of the whole, and that no fewer of them run any.
func (f wireFormat) streamsAs(t *testing.T, whole any, events []map[string]any) {
	want, err := f.read(whole)
	require.NoError(t, err)
	require.Len(t, want, len(streamedCalls))
	require.False(t, want[0].CutOff)
	raw := make([]json.RawMessage, len(events))
	for i, event := range events {
		raw[i] = testkit.Must(jsontree.Marshal(event))
	}
	require.Equal(t, want, testkit.Must(f.read(raw)), "%s", raw)

	for n := 1; n < len(raw); n++ {
		calls, err := f.read(raw[:n])
		if len(calls) == 0 {
			require.ErrorContains(t, err, "broke off")
		}
		require.False(t, slices.ContainsFunc(calls, func(c toolreg.Call) bool { return !c.CutOff }), "%s", raw[:n])
		if n == len(raw)-1 {
			require.Len(t, calls, len(want), "each is answered")
		}
	}
}

// imitate makes a Chat stream as one of the servers that imitate it would.
func imitate(events []map[string]any, quirks uint8) {
	var id, name any
	for _, event := range events {
		fragments, _ := event["choices"].([]map[string]any)[0]["delta"].(map[string]any)["tool_calls"].([]map[string]any)
		for _, f := range fragments {
			function := f["function"].(map[string]any)
			if f["id"] != nil {
				id, name = f["id"], function["name"]
			}
			switch quirks % 5 {
			case 1:
				delete(f, "index")
			case 2:
				f["index"] = 0
			case 3:
				f["index"] = -1
			case 4:
				f["index"] = f["index"].(int) + 1
			}
			switch quirks / 5 % 4 {
			case 1:
				f["id"] = id
			case 2:
				delete(f, "id")
			case 3:
				f["id"] = ""
			}
			if quirks/20%2 == 1 {
				function["name"] = name
			}
		}
	}
}

func FuzzStreams(f *testing.F) {
	for i := range 40 {
		f.Add(uint64(i), uint8(0), uint8(i))
		f.Add(uint64(i), uint8(i), uint8(0))
	}
	f.Fuzz(func(t *testing.T, seed uint64, which, quirks uint8) {
		format, turn := wireFormats[int(which)%len(wireFormats)], randomTurn(rand.New(rand.NewPCG(seed, 4)))
		_, events := providercheck.Reply(format.api, turn)
		if format.api == providercheck.Chat {
			if imitate(events, quirks); quirks/5%4 >= 2 {
				turn.Calls = slices.Clone(turn.Calls)
				for i := range turn.Calls {
					turn.Calls[i].ID = ""
				}
			}
		}
		whole, _ := providercheck.Reply(format.api, turn)
		format.streamsAs(t, whole, events)
	})
}

func TestAStreamMayBeAnySliceOfEvents(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		whole, events := providercheck.Reply(f.api, providercheck.Turn{Calls: streamedCalls})
		var texts []string
		var bytes [][]byte
		var values []any
		for _, event := range events {
			text := testkit.Must(jsontree.Marshal(event))
			texts, bytes, values = append(texts, string(text)), append(bytes, text), append(values, sdkReply{raw: string(text)})
		}
		for _, stream := range []any{events, &events, append(texts, "[DONE]"), bytes, values, "[" + strings.Join(texts, ",") + "]", strings.Join(texts, "\n")} {
			assert.Equal(t, testkit.Must(f.read(whole)), testkit.Must(f.read(stream)), "%T", stream)
		}

		for _, fault := range []string{`{"error":{"message":"Overloaded"}}`, `{"type":"error","message":"Overloaded"}`} {
			_, err := f.read(append(texts[:2:2], fault))
			assert.ErrorContains(t, err, "Overloaded")
		}
		_, err := f.read([]any{texts[0], nil})
		assert.ErrorContains(t, err, "its event 1: it is nil")
		for _, other := range wireFormats {
			if _, err := other.read(texts); other.api != f.api {
				assert.ErrorContains(t, err, "and the binding is for", other.name)
			}
		}

		_, events = providercheck.Reply(f.api, providercheck.Turn{Calls: streamedCalls, CutOff: true})
		for _, call := range testkit.Must(f.read(events)) {
			assert.True(t, call.CutOff)
		}
	})
}

func chatEvents(fragments ...string) (events []string) {
	for _, f := range fragments {
		events = append(events, `{"choices":[{"delta":{"tool_calls":[`+f+`]}}]}`)
	}
	return append(events, `{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}`, `{"choices":[],"usage":{}}`)
}

func TestOddStreamsAreJoined(t *testing.T) {
	const anthropicEnd = `{"type":"message_delta","delta":{"stop_reason":"tool_use"}},{"type":"message_stop"}]`
	one, two := []toolreg.Call{{ID: "a", Name: "get", Args: `{"x":1}`}}, []toolreg.Call{{ID: "a", Name: "get", Args: `{"x":1}`}, {ID: "b", Name: "get", Args: `{}`}}
	for name, c := range map[string]struct {
		wireFormat
		events any
		want   []toolreg.Call
	}{
		"interleaved by index": {chatFormat, chatEvents(`{"index":0,"id":"a","function":{"name":"get","arguments":"{\"x\""}},{"index":1,"id":"b","function":{"name":"get"}}`,
			`{"index":0,"function":{"arguments":":1}"}}`), two},
		"interleaved by id": {chatFormat, chatEvents(`{"index":0,"id":"a","function":{"name":"get","arguments":"{\"x\""}}`, `{"index":0,"id":"b","function":{"name":"get"}}`,
			`{"index":0,"id":"a","function":{"arguments":":1}"}}`), two},
		"one id at two indexes": {chatFormat, chatEvents(`{"index":0,"id":"a","function":{"name":"get","arguments":{"x":1}}}`,
			`{"index":1,"id":"a","function":{"name":"get","arguments":{"x":1}}}`), one},
		"one tool again, without arguments": {chatFormat, chatEvents(`{"function":{"name":"t"}}`, `{"function":{"arguments":"{\"x\":1}"}}`, `{"function":{"name":"t"}}`),
			[]toolreg.Call{{Name: "t", Args: `{"x":1}`}, {Name: "t", Args: "{}"}}},
		"a name in pieces":        {chatFormat, chatEvents(`{"id":"a","function":{"name":"g"}}`, `{"function":{"name":"et","arguments":"{\"x\":1}"}}`), one},
		"an id for each fragment": {chatFormat, chatEvents(`{"id":"a","function":{"name":"get","arguments":"{\"x\""}}`, `{"id":"z","function":{"arguments":":1}"}}`), one},
		"within a character": {chatFormat, chatEvents(`{"function":{"name":"t","arguments":"\ud83d"}}`, `{"function":{"arguments":"\ude00`+"\xc3"+`"}}`, `{"function":{"arguments":"`+"\xa9"+`"}}`),
			[]toolreg.Call{{Name: "t", Args: "😀é"}}},
		"a custom call": {chatFormat, chatEvents(`{"index":0,"id":"c","type":"custom"}`, `{"index":0,"custom":{"input":"x"}}`), nil},
		"a later choice": {chatFormat, `[{"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}]},
			{"choices":[{"index":1,"delta":{"tool_calls":[{"id":"a","function":{"name":"get","arguments":{"x":1}}}]},"finish_reason":"tool_calls"}]}]`, one},
		"an alternative that ends first": {chatFormat, `[{"choices":[{"delta":{"role":"assistant"}}]},
			{"choices":[{"index":1,"delta":{"tool_calls":[{"function":{"name":"t"}}]},"finish_reason":"tool_calls"}]}]`, []toolreg.Call{{Name: "t", Args: "{}", CutOff: true}}},
		"a later choice that has only begun": {chatFormat, `[{"choices":[{"delta":{},"finish_reason":"stop"},{"index":2,"delta":{}}]},
			{"choices":[{"index":1,"delta":{"tool_calls":[{"function":{"name":"t"}}]},"finish_reason":"tool_calls"}]}]`, []toolreg.Call{{Name: "t", Args: "{}", CutOff: true}}},
		"an end without output": {responsesFormat, `[{"type":"response.output_item.added","item":{"type":"function_call","id":"fc","call_id":"a","name":"get","arguments":""}},
			{"type":"response.function_call_arguments.delta","item_id":"fc","delta":"{\"x\":1}"},{"type":"response.completed","response":{"output":[]}}]`, one},
		"a fallback and a server's tool": {anthropicFormat, `[{"type":"message_start","message":{}},{"type":"ping"},
			{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"x","name":"get","input":{}}},
			{"type":"content_block_start","index":1,"content_block":{"type":"fallback"}},
			{"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","name":"get"}},
			{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"get","input":{}}},
			{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"b","name":"get","input":{}}},
			{"type":"content_block_delta","index":2,"delta":{"partial_json":"{}"}},
			{"type":"content_block_delta","index":3,"delta":{"partial_json":"{\"x\":1}"}},` + anthropicEnd, two},
		"a reason of \"null\"": {chatFormat, `[{"choices":[{"delta":{"tool_calls":[{"function":{"name":"t"}}]},"finish_reason":"null"}]}]`,
			[]toolreg.Call{{Name: "t", Args: "{}", CutOff: true}}},
		"an id and a reason for each chunk": {chatFormat, `[{"id":"1","choices":[{"delta":{}}]},
			{"id":"2","choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"get","arguments":{"x":1}}}]},"finish_reason":"tool_calls"}]},
			{"id":"3","choices":[{"delta":{"tool_calls":[{"id":"b","function":{"name":"get"}}]},"finish_reason":"tool_calls"}]}]`, two},
		"another id for the usage": {chatFormat, `[{"id":"1","choices":[{"delta":{"tool_calls":[{"id":"a","function":{"name":"get","arguments":{"x":1}}}]}}]},
			{"id":"1","choices":[{"delta":{},"finish_reason":"tool_calls"}]},{"id":"2","choices":[{"delta":{}}],"usage":{}}]`, one},
		"items at one index": {responsesFormat, `[{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"a","name":"get","arguments":{"x":1}}},
			{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"b","name":"get"}},{"type":"response.completed","response":{}}]`, two},
		"a call after STOP": {geminiFormat, `[{"candidates":[{"finishReason":"STOP"}]},{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"}}]}}]}]`,
			[]toolreg.Call{{Name: "t", Args: "{}", CutOff: true}}},
		"STOP after the limit": {geminiFormat, `[{"candidates":[{"content":{"parts":[{"functionCall":{"name":"t"}}]},"finishReason":"MAX_TOKENS"}]},{"candidates":[{"finishReason":"STOP"}]}]`,
			[]toolreg.Call{{Name: "t", Args: "{}", CutOff: true}}},
		"other line ends":  {ollamaFormat, `{"done":false,"message":{"tool_calls":[{"id":"a","function":{"name":"get","arguments":{"x":1}}}]}}` + "\r\n\r\n" + `{"done":true}` + "\r\n", one},
		"a program's call": {anthropicFormat, `[{"type":"message_start","message":{"content":[{"type":"tool_use","id":"a","name":"get","input":{"x":1}}]}},` + anthropicEnd, one},
	} {
		calls, err := c.read(c.events)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, calls, name)
	}
}

func TestEventsThatAreNotOneStreamAreAnError(t *testing.T) {
	turn := providercheck.Turn{Calls: streamedCalls}
	for _, f := range []wireFormat{responsesFormat, anthropicFormat, bedrockFormat, ollamaFormat, interactionsFormat} {
		_, events := providercheck.Reply(f.api, turn)
		_, err := f.read(append(events, events...))
		assert.ErrorContains(t, err, "more than one turn", f.name)
		_, err = f.read(events[:0])
		assert.ErrorContains(t, err, "no events", f.name)
	}
	for _, f := range []wireFormat{responsesFormat, anthropicFormat, bedrockFormat, interactionsFormat} {
		_, events := providercheck.Reply(f.api, turn)
		_, err := f.read(slices.Concat(events[:len(events)-2], events))
		assert.ErrorContains(t, err, "more than one turn", "%s, tried again", f.name)
	}
	for f, reply := range map[wireFormat]string{
		chatFormat:   `{"id":"ID","choices":[{"delta":{"tool_calls":[{"id":"ID","function":{"name":"t"}}]}}]},{"id":"ID","choices":[{"delta":{},"finish_reason":"tool_calls"}]}`,
		geminiFormat: `{"responseId":"ID","candidates":[{"content":{"parts":[{"functionCall":{"name":"t"}}]},"finishReason":"STOP"}]}`,
	} {
		_, err := f.read("[" + strings.ReplaceAll(reply, "ID", "a") + "," + strings.ReplaceAll(reply, "ID", "b") + "]")
		assert.ErrorContains(t, err, "more than one turn", f.name)
	}
	for _, f := range []wireFormat{anthropicFormat, bedrockFormat, interactionsFormat} {
		_, events := providercheck.Reply(f.api, turn)
		_, err := f.read(events[5:])
		assert.ErrorContains(t, err, "no event opened", f.name)
		_, err = f.read(events[0])
		assert.ErrorContains(t, err, "accumulate", f.name)
	}
}

// genai continues a long turn by itself, and passes on the events of each request.
func TestAContinuedInteractionIsOneTurn(t *testing.T) {
	const (
		created    = `{"event_type":"interaction.created","interaction":{"id":"i","status":"in_progress"}}`
		stop       = `{"event_type":"step.stop","index":0}`
		handOver   = `{"event_type":"interaction.completed","interaction":{"status":"requires_continuation","continuation_token":"k"}}`
		checkpoint = `{"event_type":"interaction.status_update","status":"in_progress","continuation_token":"k"}`
		completed  = `{"event_type":"interaction.completed","interaction":{"status":"requires_action"}}`
	)
	start := func(id string) string {
		return `{"event_type":"step.start","index":0,"step":{"type":"function_call","name":"t","id":"` + id + `"}}`
	}
	a, b, cut := toolreg.Call{ID: "a", Name: "t", Args: "{}"}, toolreg.Call{ID: "b", Name: "t", Args: "{}"}, toolreg.Call{ID: "a", Name: "t", Args: "{}", CutOff: true}
	for _, c := range []struct {
		before []string
		want   []toolreg.Call
	}{
		{[]string{created, handOver}, []toolreg.Call{b}},
		{[]string{created, start("a"), stop, handOver}, []toolreg.Call{a, b}},
		{[]string{created, start("a"), stop, checkpoint}, []toolreg.Call{a, b}},
		{[]string{created, start("a"), handOver}, []toolreg.Call{cut, b}},
	} {
		events := slices.Concat(c.before, []string{created, start("b"), stop, completed})
		assert.Equal(t, c.want, testkit.Must(interactionsFormat.read(events)), c.before)
		for n := range events {
			calls, _ := interactionsFormat.read(events[:n]) // an error runs nothing either
			assert.False(t, slices.ContainsFunc(calls, func(c toolreg.Call) bool { return !c.CutOff }), events[:n])
		}
	}
}

func TestPreviewArgs(t *testing.T) {
	for text, want := range map[string]string{
		``: `{}`, `[1`: `{}`, `nonsense`: `{}`, ` {`: `{}`, `{"pa`: `{}`, `{"path"`: `{}`, `{"path": `: `{}`,
		`{"path":"`: `{"path":""}`, `{"path":"a\`: `{"path":"a"}`, `{"path":"a\u00`: `{"path":"a"}`, `{"s":"a\ud83d\ude0`: `{"s":"a"}`,
		`{"s":"a\ud83d`: `{"s":"a"}`, "{\"s\":\"a\xf0\x9f": `{"s":"a"}`, `{"s":"a\\`: `{"s":"a\\"}`, "{\"s\":\"a\nb": `{"s":"a"}`,
		`{"a":1,`: `{"a":1}`, `{"a":1,"b":12`: `{"a":1}`, `{"a":1.`: `{}`, `{"a":-`: `{}`, `{"a":1x`: `{}`, `{"a":1.10 `: `{"a":1.10}`,
		`{"a":tru`: `{}`, `{"a":true`: `{"a":true}`, `{"a":[1,2`: `{"a":[1]}`, `{"a":[{"b":["x","y`: `{"a":[{"b":["x","y"]}]}`,
		`{"a":{"b`: `{"a":{}}`, `{"a":1}{"b":2}`: `{"a":1}`, `{"a":1,"a":"b`: `{"a":1}`, `{"a" "b`: `{}`, `{"a":["b" "c`: `{"a":["b"]}`,
	} {
		assert.Equal(t, want, string(toolreg.PreviewArgs(text)), text)
	}
	assert.True(t, json.Valid(toolreg.PreviewArgs(`{"a":`+strings.Repeat("[", 1<<20))))
}

// A preview is always an object, and holds nothing that the whole will contradict.
func FuzzPreviewArgs(f *testing.F) {
	f.Add(streamedCalls[0].Args)
	f.Add(`{ "a" : [ true , null , -1e+2 , "\ud83d\ude00\u00e9" , [ ] , { } ] , "" : { "b" : 10 } }`)
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := jsontree.Parse(text)
		for n := range min(len(text), 300) + 1 {
			shown := toolreg.PreviewArgs(text[:n])
			require.True(t, json.Valid(shown) && shown[0] == '{', "%q", shown)
			if err == nil && whole.Is(jsontree.Object) {
				require.True(t, beginsWith(whole, parseTree(t, shown)), "%s", shown)
			}
		}
		if err == nil && whole.Is(jsontree.Object) {
			require.Equal(t, strings.TrimSpace(text), string(toolreg.PreviewArgs(text)))
		}
	})
}

func beginsWith(whole, part *jsontree.Node) bool {
	ok := whole.Is(part.Kind) && (whole.Text == part.Text || part.Is(jsontree.String) && strings.HasPrefix(whole.Text, part.Text))
	for i, item := range part.Items {
		ok = ok && beginsWith(whole.Child(fmt.Sprint(i)), item)
	}
	for _, m := range part.Members {
		ok = ok && beginsWith(whole.Get(m.Name), m.Value)
	}
	return ok
}
