package test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A wireFormat is a Format and what a test needs to play its provider.
type wireFormat struct {
	toolreg.Format
	name string
	api  providercheck.API
}

var (
	chatFormat            = wireFormat{toolreg.OpenAIChat, "OpenAIChat", providercheck.Chat}
	chatStrictFormat      = wireFormat{toolreg.OpenAIChatStrict, "OpenAIChatStrict", providercheck.Chat}
	responsesFormat       = wireFormat{toolreg.OpenAIResponses, "OpenAIResponses", providercheck.Responses}
	responsesStrictFormat = wireFormat{toolreg.OpenAIResponsesStrict, "OpenAIResponsesStrict", providercheck.Responses}
	anthropicFormat       = wireFormat{toolreg.Anthropic, "Anthropic", providercheck.Anthropic}
	anthropicStrictFormat = wireFormat{toolreg.AnthropicStrict, "AnthropicStrict", providercheck.Anthropic}
	geminiFormat          = wireFormat{toolreg.Gemini, "Gemini", providercheck.Gemini}
	bedrockFormat         = wireFormat{toolreg.Bedrock, "Bedrock", providercheck.Bedrock}
	ollamaFormat          = wireFormat{toolreg.Ollama, "Ollama", providercheck.Ollama}
	interactionsFormat    = wireFormat{toolreg.GeminiInteractions, "GeminiInteractions", providercheck.Interactions}

	wireFormats = []wireFormat{
		chatFormat, chatStrictFormat, responsesFormat, responsesStrictFormat, anthropicFormat, anthropicStrictFormat,
		geminiFormat, bedrockFormat, ollamaFormat, interactionsFormat,
	}
)

func inEachFormat(t *testing.T, test func(*testing.T, wireFormat)) {
	for _, f := range wireFormats {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}

// offered returns the tools of r as the provider reads them, having passed its rules.
func (f wireFormat) offered(tb testing.TB, r *toolreg.Registry) []providercheck.Function {
	tb.Helper()
	tools := r.For(f.Format).Tools()
	functions, err := providercheck.Functions(f.api, tools)
	if err == nil {
		err = providercheck.Check(f.api, functions)
	}
	require.NoError(tb, err, "%s: %.4000s", f.name, tools)
	return functions
}

func (f wireFormat) warned(r *toolreg.Registry) string {
	var all []string
	for _, w := range r.For(f.Format).Warnings() {
		all = append(all, w.Error())
	}
	return strings.Join(all, "\n")
}

func quoteJSON(s string) string { return string(jsontree.AppendQuote(nil, s)) }

// turn returns the model's turn that makes the calls, as it goes into a conversation.
func (f wireFormat) turn(calls ...toolreg.Call) string {
	items := make([]string, len(calls))
	for i, c := range calls {
		args := c.Args
		if f.api == providercheck.Chat || f.api == providercheck.Responses || !json.Valid([]byte(args)) {
			args = quoteJSON(args)
		}
		items[i] = fmt.Sprintf(map[providercheck.API]string{
			providercheck.Chat:         `{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`,
			providercheck.Responses:    `{"type":"function_call","id":"fc_1","call_id":%s,"name":%s,"arguments":%s}`,
			providercheck.Anthropic:    `{"type":"tool_use","id":%s,"name":%s,"input":%s}`,
			providercheck.Gemini:       `{"functionCall":{"id":%s,"name":%s,"args":%s}}`,
			providercheck.Bedrock:      `{"toolUse":{"toolUseId":%s,"name":%s,"input":%s}}`,
			providercheck.Ollama:       `{"id":%s,"function":{"name":%s,"arguments":%s}}`,
			providercheck.Interactions: `{"type":"function_call","id":%s,"name":%s,"arguments":%s}`,
		}[f.api], quoteJSON(c.ID), quoteJSON(c.Name), args)
		if c.ID == "" {
			items[i] = strings.NewReplacer(`"id":"",`, "", `"call_id":"",`, "").Replace(items[i])
		}
	}
	return fmt.Sprintf(map[providercheck.API]string{
		providercheck.Chat:         `{"role":"assistant","tool_calls":[%s]}`,
		providercheck.Responses:    `%s`,
		providercheck.Anthropic:    `{"role":"assistant","content":[%s]}`,
		providercheck.Gemini:       `{"role":"model","parts":[%s]}`,
		providercheck.Bedrock:      `{"role":"assistant","content":[%s]}`,
		providercheck.Ollama:       `{"role":"assistant","tool_calls":[%s]}`,
		providercheck.Interactions: `%s`,
	}[f.api], strings.Join(items, ","))
}

// reply returns a whole response that makes the calls.
func (f wireFormat) reply(calls ...toolreg.Call) string {
	turn := f.turn(calls...)
	switch f.api {
	case providercheck.Chat:
		return `{"choices":[{"finish_reason":"tool_calls","message":` + turn + `}]}`
	case providercheck.Responses:
		return `{"status":"completed","error":null,"output":[` + turn + `]}`
	case providercheck.Anthropic:
		return `{"type":"message","stop_reason":"tool_use",` + turn[1:]
	case providercheck.Bedrock:
		return `{"stopReason":"tool_use","output":{"message":` + turn + `}}`
	case providercheck.Ollama:
		return `{"done":true,"done_reason":"stop","message":` + turn + `}`
	case providercheck.Interactions:
		return `{"id":"int_1","status":"requires_action","steps":[` + turn + `]}`
	default:
		return `{"candidates":[{"finishReason":"STOP","content":` + turn + `}]}`
	}
}

// answers returns what the provider reads in messages, having paired them with the calls.
func (f wireFormat) answers(tb testing.TB, messages []json.RawMessage, calls ...toolreg.Call) []providercheck.Answer {
	tb.Helper()
	turns := f.turn(calls...)
	for _, m := range messages {
		turns += "," + string(m)
	}
	key := "messages"
	switch f.api {
	case providercheck.Responses, providercheck.Interactions:
		key = "input"
	case providercheck.Gemini:
		key = "contents"
	}
	answers, err := providercheck.Request(f.api, fmt.Appendf(nil, `{%q:[%s]}`, key, turns))
	require.NoError(tb, err, "%.4000s", messages)
	return answers
}

// run plays a turn through Run.
func (f wireFormat) run(tb testing.TB, r *toolreg.Registry, calls ...toolreg.Call) []providercheck.Answer {
	tb.Helper()
	messages, err := r.For(f.Format).Run(tb.Context(), f.reply(calls...), toolreg.ParallelReads)
	require.NoError(tb, err)
	return f.answers(tb, messages, calls...)
}

// call sends arguments to the tool "t" by each way that there is, and returns
// the result that they must agree on.
func (f wireFormat) call(tb testing.TB, r *toolreg.Registry, args string) toolreg.Result {
	tb.Helper()
	b, spelled := r.For(f.Format), toolreg.Call{ID: "id", Name: "t", Args: args}
	calls, err := b.Calls(f.reply(spelled))
	require.NoError(tb, err)
	require.Len(tb, calls, 1)
	results := b.DispatchBatch(tb.Context(), []toolreg.Call{spelled, calls[0]}, toolreg.ParallelReads)
	for _, other := range []toolreg.Result{results[1], r.Dispatch(tb.Context(), calls[0])} {
		require.Equal(tb, results[0].Ran, other.Ran, "%s: %s", f.name, args)
		require.Equal(tb, results[0].Meta, other.Meta, "%s: %s", f.name, args)
	}
	return results[0]
}

func TestABindingIsCachedUntilTheRegistryChanges(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		r := testkit.Holding(t, testkit.Echo("a", `{}`))
		got := make([]*toolreg.Binding, 8)
		var all sync.WaitGroup
		for i := range got {
			all.Go(func() { got[i] = r.For(f.Format) })
		}
		all.Wait()
		for _, b := range got {
			assert.Same(t, got[0], b)
		}
		assert.Zero(t, testing.AllocsPerRun(10, func() { r.For(f.Format).Tools() }))

		r.MustRegister(testkit.Echo("b", `{}`))
		assert.Len(t, f.offered(t, r), 2)
		kinds := func() []toolreg.Kind {
			return testkit.Kinds(got[0].DispatchBatch(t.Context(), testkit.CallsTo("a", "b"), toolreg.Parallel))
		}
		assert.Equal(t, []toolreg.Kind{"", toolreg.ErrNotRegistered}, kinds(), "an earlier binding reaches only its own tools")
		r.Remove("a")
		assert.Equal(t, []toolreg.Kind{toolreg.ErrNotRegistered, toolreg.ErrNotRegistered}, kinds())
	})
}

func TestAppendingToToolsLeavesTheBindingAlone(t *testing.T) {
	b := testkit.Holding(t, []toolreg.Tool{testkit.Echo("a", `{}`), testkit.Echo("b", `{}`), testkit.Echo("c", `{}`)}).For(toolreg.OpenAIChat)
	first, second := append(b.Tools(), json.RawMessage("1")), append(b.Tools(), json.RawMessage("2"))
	assert.Equal(t, "1 2", fmt.Sprintf("%s %s", first[3], second[3]))
}

func TestABindingFollowsAFloorThatRises(t *testing.T) {
	raw := toolreg.Func("t", "ends <|im_end|>", func(_ context.Context, _ testkit.NoArgs) (string, error) { return "<|im_end|>", nil }, toolreg.SanitizeNone)
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		inner := testkit.Holding(t, raw, toolreg.WithOutputFloor(toolreg.SanitizeNone))
		outer := testkit.Holding(t, inner, toolreg.WithOutputFloor(toolreg.SanitizeNone))
		bindings := []*toolreg.Binding{inner.For(f.Format), outer.For(f.Format)}
		seen := func(b *toolreg.Binding) int {
			messages, err := b.Run(t.Context(), f.reply(testkit.CallsTo("t")...), toolreg.ParallelReads)
			require.NoError(t, err)
			return strings.Count(fmt.Sprintf("%s %s", b.Tools(), messages), "<|im_end|>")
		}
		for _, b := range bindings {
			assert.Equal(t, 2, seen(b))
		}
		inner.SetOutputFloor(toolreg.SanitizeTokens)
		for _, b := range bindings {
			assert.Zero(t, seen(b))
		}
	})
}

func TestNothingIsNil(t *testing.T) {
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := new(toolreg.Registry).For(f.Format)
		assert.Nil(t, b.Tools())
		assert.Nil(t, b.Warnings())
		assert.Nil(t, b.Messages(nil))
	})
	wrap := func(v any) string { return string(v.(json.RawMessage)) }
	assert.Nil(t, toolreg.As([]json.RawMessage{}, wrap))
	assert.Equal(t, []string{"1", "{}"}, toolreg.As([]json.RawMessage{[]byte("1"), []byte("{}")}, wrap))
}

func TestAnUnknownFormatSaysSo(t *testing.T) {
	for _, f := range []toolreg.Format{0, toolreg.GeminiInteractions + 1} {
		b := testkit.Holding(t, testkit.Echo("t", `{}`)).For(f)
		assert.Nil(t, b.With(toolreg.CacheTools(), toolreg.NativeSearch()).Tools())
		assert.Empty(t, b.Definitions())
		_, unchosen := b.Choice()
		assert.ErrorContains(t, unchosen, "is not a format")
		require.Len(t, b.Warnings(), 1)
		assert.ErrorContains(t, b.Warnings()[0], "is not a format")
		_, err := b.Run(t.Context(), chatFormat.reply(testkit.CallsTo("t")...), toolreg.ParallelReads)
		assert.ErrorContains(t, err, "is not a format")
		assert.Nil(t, b.Messages(b.DispatchBatch(t.Context(), testkit.CallsTo("t"), toolreg.ParallelReads)))
	}
}
