package test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// saying returns a whole Chat response that has only text.
func saying(text string) string {
	return `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":` + quoteJSON(text) + `}}]}`
}

func textDesk(t *testing.T) *toolreg.Registry {
	return testkit.Holding(t, testkit.Echo("t", `{"properties":{"s":{"type":"string"},"n":{"type":"integer"}}}`), toolreg.WithExactArgs())
}

const textArgs = `{"s":"7","n":7}`

var markups = []string{
	"<tool_call>\n" + `{"name":"t","arguments":` + textArgs + "}\n</tool_call>",
	`<tool_call>{"name":"t","arguments":` + quoteJSON(textArgs) + `}</tool_call>`,
	`<tool_call>[{"name":"t","arguments":` + textArgs + `}]</tool_call>`,
	`<tool_call>{'name':'t','arguments':{'s':'7','n':7}}</tool_call>`,
	"<function=t>\n<parameter=s>\n7\n</parameter>\n<parameter=n>\n7\n</parameter>\n</function>",
	"<tool_call>\n<function=t><parameter=s>7</parameter><parameter=n>7</parameter></function>\n</tool_call>",
	`<function=t>` + textArgs + `</function>`,
	`[TOOL_CALLS]t[ARGS]` + textArgs,
	`[TOOL_CALLS]t` + textArgs,
	`[TOOL_CALLS] [{"name":"t","arguments":` + textArgs + `}]`,
}

func TestCallsInTheTextAreReadAndWrittenBackAsCalls(t *testing.T) {
	r := textDesk(t)
	for _, markup := range markups {
		text := "<think>" + markup + "</think>\n```\nls\n```\nI use <tool_call> tags.\n" + markup + "\n" + markup + "\n"
		for f, reply := range map[wireFormat]string{
			chatFormat:   saying(text),
			ollamaFormat: `{"done":true,"done_reason":"stop","message":{"content":` + quoteJSON(text) + `}}`,
		} {
			_, err := r.For(f.Format).ReadTurn(reply)
			require.ErrorContains(t, err, "TextCalls", markup)

			b := r.For(f.Format).With(toolreg.TextCalls())
			turn := testkit.Must(b.ReadTurn(reply))
			require.Len(t, turn.Calls, 2, markup)
			assert.True(t, strings.HasSuffix(turn.Text, "tags."), turn.Text)
			assert.Equal(t, turn.Calls, testkit.Must(b.Calls(reply)))
			results := b.DispatchBatch(t.Context(), turn.Calls, toolreg.ParallelReads)
			assert.Equal(t, textArgs, echoed(t, results[1]))
			f.accepts(t, b.WriteTurn(turn), b.Messages(results))
			assert.Contains(t, string(b.WriteTurn(turn)[0]), `tags."`)
		}
	}
}

func TestEachCallOfAListInTheTextIsRead(t *testing.T) {
	b := textDesk(t).For(toolreg.OpenAIChat).With(toolreg.TextCalls())
	calls := testkit.Must(b.Calls(saying("<tool_call>\n[\n" + `{"name":"t","arguments":{"n":1}}, {"name":"t","arguments":{"n":2}}` + "\n]\n</tool_call>")))
	require.Len(t, calls, 2)
	assert.Equal(t, toolreg.Call{ID: calls[0].ID, Name: "t", Args: `{"n":1}`}, calls[0])
	assert.Equal(t, toolreg.Call{ID: calls[1].ID, Name: "t", Args: `{"n":2}`}, calls[1])
}

func TestMarkupThatIsUnfinishedNeverRuns(t *testing.T) {
	b := textDesk(t).For(toolreg.OpenAIChat).With(toolreg.TextCalls())
	for _, markup := range markups {
		replies := []string{strings.Replace(saying(markup), `"stop"`, `"length"`, 1)}
		for n := range len(markup) {
			replies = append(replies, saying(markup[:n]), saying(markup+markup[:max(n, 1)]))
		}
		quoting := "<function=t><parameter=s>" + `[TOOL_CALLS]t[ARGS]{}`
		for _, reply := range append(replies, saying(quoting)) {
			for _, call := range testkit.Must(b.Calls(reply)) {
				assert.True(t, call.CutOff, reply)
			}
		}
	}
}

func TestMarkupThatIsQuotedIsNoCall(t *testing.T) {
	plain := textDesk(t).For(toolreg.OpenAIChat)
	for _, markup := range markups {
		for _, text := range []string{
			"```xml\n" + markup + "\n```", "```\n" + markup, "~~~~\n~~~\n" + markup, "`" + markup + "`",
			"<think>" + markup, markup + "</think>", markup + " is how a call looks.", "Write `" + markup[:12] + "` first.",
			`It opens with <tool_call>{"name":"t"} and goes on.`,
			`Write <tool_call>{"name":"t","arguments":{...}}</tool_call> to call it.`,
			"```go\nconst fence = \"```\"\n" + markup, "```\n```xml\n" + markup,
			markup[:len(markup)-3] + " is not needed.</think>It is 4.",
		} {
			for _, b := range []*toolreg.Binding{plain, plain.With(toolreg.TextCalls())} {
				turn, err := b.ReadTurn(saying(text))
				require.NoError(t, err, text)
				assert.Empty(t, turn.Calls, text)
				assert.Equal(t, text, turn.Text)
			}
		}
	}
}

func TestACallInTheTextIsFoundAmongOtherMarks(t *testing.T) {
	const call = `<tool_call>{"name":"t","arguments":` + textArgs + `}</tool_call>`
	plain := textDesk(t).For(toolreg.OpenAIChat)
	for _, text := range []string{
		"<function=t>\n<parameter=s>\n7\n</parameter>\n<parameter=n>\n7\n</parameter>\n</function>\n</tool_call>\n",
		"```\nls\n```[TOOL_CALLS]t[ARGS]" + textArgs,
		"I ran ```ls``` first.\n" + call,
		`<tool_call>{"name":"t","arguments":` + textArgs + `}}</tool_call>`,
		"Perhaps <function=t><parameter=s> will do.</think>" + call,
		`Perhaps <tool_call>{"name":"t",...}</tool_call> will do.</think>` + call,
	} {
		_, err := plain.Calls(saying(text))
		require.ErrorContains(t, err, "TextCalls", text)
		calls := testkit.Must(plain.With(toolreg.TextCalls()).Calls(saying(text)))
		require.Len(t, calls, 1, text)
		assert.Equal(t, toolreg.Call{ID: calls[0].ID, Name: "t", Args: textArgs}, calls[0], text)
	}
}

func TestFaultyMarkupNeitherRunsNorIsAFinalAnswer(t *testing.T) {
	const object = `{"name":"t","arguments":` + textArgs + `}`
	plain := textDesk(t).For(toolreg.OpenAIChat)
	for _, text := range []string{
		`<tool_call>{"name":"t","arguments":{"s":"7"},"n":7}}</tool_call>`,
		"<tool_call>" + object + "\n" + object + "</tool_call>",
		`<tool_call>{"arguments":{},"name":"t"}`,
		"<tool_call>[" + object + ",7]</tool_call>",
		"<tool_call>[" + object + "," + object + "</tool_call>",
		`<tool_call>{"name":"t","arguments":{"s":"</tool_call> and <tool_call>` + object + "</tool_call>",
		"<function=t>\n<parameter=s>\n7\n<parameter=n>\n7\n</parameter>\n</function>",
	} {
		_, err := plain.Calls(saying(text))
		require.ErrorContains(t, err, "TextCalls", text)
		calls := testkit.Must(plain.With(toolreg.TextCalls()).Calls(saying(text)))
		require.Len(t, calls, 1, text)
		assert.True(t, calls[0].CutOff, text)
	}
}
