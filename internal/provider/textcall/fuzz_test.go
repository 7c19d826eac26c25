package textcall

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg/internal/jsontree"
)

// FuzzFind holds any text to this: what stands before its calls is kept. Quoted in
// the arguments of a call, it adds no other, and a part of that call never runs.
func FuzzFind(f *testing.F) {
	for _, text := range []string{
		`Done. <tool_call>{"name":"rm","arguments":{}}</tool_call>`,
		"<function=rm>\n<parameter=path>\na\n</parameter>\n</function>",
		`[TOOL_CALLS]rm[ARGS]{}`, `</think>[TOOL_CALLS][{"name":"rm"}]`, "```\n<think>`a`~~~",
	} {
		f.Add(text, uint16(40))
	}
	reader := Reader{TakesString: func(string, string) bool { return true }, Mend: func(string) string { return "{}" }}
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		found := reader.Find(text)
		require.True(t, strings.HasPrefix(text, found.Text))
		require.True(t, found.Calls != nil || found.Text == text)

		args := `{"s":` + string(jsontree.AppendQuote(nil, strings.ToValidUTF8(text, ""))) + `}`
		for _, call := range []string{
			`<tool_call>{"name":"t","arguments":` + args + `}</tool_call>`,
			`<function=t>` + args + `</function>`,
			`[TOOL_CALLS]t[ARGS]` + args,
		} {
			require.Equal(t, Found{Text: "So.", Calls: []Call{{Name: "t", Args: args}}}, reader.Find("So.\n"+call))
			part := call[:int(cut)%len(call)]
			found := reader.Find(part)
			require.True(t, found.Calls == nil || found.Unfinished, "%q runs %v", part, found.Calls)
		}
	})
}
