package test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func throughJSON[T any](t *testing.T, v T) (read T) {
	require.NoError(t, json.Unmarshal([]byte(marshaled(t, v)), &read))
	return read
}

func TestABindingReadsANameThatHasOneMeaning(t *testing.T) {
	var tools []toolreg.Tool
	for _, name := range []string{"read", "math.roots.cubic", "get_user", "getUser", "list", "functions_list", "天气", "_"} {
		tools = append(tools, testkit.Returning(name, "I am "+name, nil))
	}
	r := testkit.Holding(t, tools, toolreg.WithControlTokens("@@end"))
	exact := []*toolreg.Registry{r.Subset(nil, toolreg.WithExactArgs()), testkit.Holding(t, testkit.Holding(t, tools, toolreg.WithExactArgs()))}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for written, meant := range map[string]string{
			"read<|channel|>commentary": "read", "read<|channel|>": "read", "read</s>": "read", "read[TOOL_CALLS]": "read", "read@@end": "read",
			"functions.read": "read", "READ": "read", "functions.Read<|channel|>json<|channel|>json": "read", "functions.天气": "天气",
			"math_roots.cubic": "math.roots.cubic", "MathRootsCubic": "math.roots.cubic", "functions." + toolAlias(t, "math.roots.cubic"): "math.roots.cubic",
			"functions.getUser": "getUser", "get_user<|call|>": "get_user",
			"GetUser": "", "functions.list": "", "reads": "", "read<b>": "", "tools.read": "", "<|channel|>read": "", "-": "", "": "",
			"read<|channel|>commentary to=functions.list": "",
		} {
			call, b := toolreg.Call{ID: "id", Name: written, Args: "{}"}, r.For(f.Format)
			calls := throughJSON(t, testkit.Must(b.Calls(f.reply(call))))
			results := append(b.DispatchBatch(t.Context(), []toolreg.Call{call, calls[0]}, toolreg.Parallel), r.Dispatch(t.Context(), calls[0]))
			for _, res := range results {
				if meant == "" {
					testkit.Failure(t, res.Err, toolreg.ErrNotRegistered)
					continue
				}
				assert.Equal(t, []string{meant, "I am " + meant}, []string{res.Name, res.Text()}, written)
				require.Len(t, res.Notes, 1, written)
				assert.Contains(t, res.Notes[0], "repaired the name")
				assert.NotContains(t, res.Notes[0], "<|")
			}

			testkit.Failure(t, r.Dispatch(t.Context(), call).Err, toolreg.ErrNotRegistered)
			for _, r := range exact {
				testkit.Failure(t, r.For(f.Format).DispatchBatch(t.Context(), []toolreg.Call{call}, toolreg.Parallel)[0].Err, toolreg.ErrNotRegistered)
			}
		}
	})
}

func TestTheRepairsThatCallsMadeAreNotedOnAnyReplica(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"a":{"type":"string"}}}`))
	calls := testkit.Must(r.For(toolreg.OpenAIChatStrict).Calls(chatFormat.reply(toolreg.Call{Name: "t", Args: "```json\n{\"a\":null}\n```"})))
	assert.Equal(t, "{}", calls[0].Args)
	assert.True(t, calls[0] == throughJSON(t, calls)[0])
	assert.Equal(t, []string{"repaired the arguments: removed a code fence"}, r.Dispatch(t.Context(), throughJSON(t, calls)[0]).Notes)
}
