package test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// FuzzArguments holds any text to this: it is refused briefly and cleanly, or the
// handler gets what the validator accepts and what needs no further repair.
func FuzzArguments(f *testing.F) {
	cases := testkit.Lines[argsCase](f, testkit.Case("args.jsonl"))
	cases = append(cases, argsCase{Schema: json.RawMessage(order), Args: `{'texts': ['a',], 'next': "{\"texts\":[],\"lot\":\"1\"}", 'kg': None}`})
	var lenient, exact []*toolreg.Registry
	for i, c := range cases {
		lenient = append(lenient, testkit.Holding(f, testkit.Echo("t", c.Schema)))
		exact = append(exact, lenient[i].Subset(nil, toolreg.WithExactArgs()))
		f.Add(uint8(i), c.Args)
	}
	f.Fuzz(func(t *testing.T, which uint8, args string) {
		i := int(which) % len(cases)
		res, strict := testkit.Send(lenient[i], args), testkit.Send(exact[i], args)
		if res.Err != nil {
			testkit.Refused(t, res)
			testkit.Refused(t, strict)
			require.Less(t, len(res.Text()), 2048)
			require.Equal(t, res.Text(), toolreg.SanitizeTokens.Apply(res.Text()))
			return
		}
		got := echoed(t, res)
		require.NoError(t, testkit.Authority(t, cases[i].Schema).Validate(testkit.Exact(t, got)))
		require.Equal(t, got, echoed(t, testkit.Send(exact[i], got)))
		require.Equal(t, strict.Err != nil, len(res.Notes) > 0, "a repair is made, and reported, only where one is needed")
		if trimmed := strings.TrimSpace(args); strict.Err == nil && trimmed != "" && trimmed != "null" {
			require.Equal(t, testkit.Values(t, args), testkit.Values(t, got))
		}
	})
}

// FuzzTags holds any tags to this: they are refused with the place named, or
// give a tool whose definition is sound and whose defaults it accepts.
func FuzzTags(f *testing.F) {
	for i, tag := range []string{
		"minimum=1,maximum=14,default=3", `pattern=^a{1,3}$,description=City, e.g. Paris,enum=a\,b`, "default=1,default=2,uniqueItems,minItems=1",
		"default=90s,example=1h", "anyof_type=string;null,nullable,title=A", `default={"summary":"a"},oneof_required=g,required`,
	} {
		f.Add("t,readonly,timeout=5s,tag=x", uint8(i), tag)
	}
	fields := []func(string) any{withField[int8], withField[string], withField[[]int], withField[span], withField[any], withField[*forecast], withField[[]bin], withField[float32]}
	f.Fuzz(func(t *testing.T, tool string, which uint8, field string) {
		for _, src := range []any{testkit.TaggedWith("tool:" + strconv.Quote(tool)), fields[int(which)%len(fields)](`json:"v,omitzero" jsonschema:` + strconv.Quote(field))} {
			r := toolreg.New()
			if _, err := r.Register(src); err != nil {
				require.Contains(t, []toolreg.Kind{toolreg.ErrInvalidTool, toolreg.ErrInvalidSchema}, testkit.Kinds([]toolreg.Result{{Err: err}})[0])
				require.NotContains(t, err.Error(), "runtime/debug.Stack", "it is no contained panic")
				continue
			}
			def := r.Definitions()[0]
			testkit.Holding(t, testkit.Echo(def.Name, def.InputSchema))
			if err := testkit.SendTo(r, def.Name, "{}").Err; err != nil {
				require.Contains(t, field, "required", "%v", err)
			}
		}
	})
}

// FuzzGivenSchema holds any schema to this: it is refused, or shown clean and in
// a form that needs no more mending, and any call to it is run or refused.
func FuzzGivenSchema(f *testing.F) {
	for _, c := range testkit.SchemaCases(f) {
		f.Add([]byte(c.Schema), `{"shelf":"a","spot":["N",4],"kg":2,"bins":[{}]}`)
	}
	for _, c := range costlyInputs[:7] {
		f.Add([]byte(testkit.WithV(c.schema)), `{"v":[[1],[1]]}`)
	}
	f.Fuzz(func(t *testing.T, schema []byte, args string) {
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo("t", schema)); err != nil {
			testkit.Failure(t, err, toolreg.ErrInvalidSchema)
			return
		}
		shown := testkit.DefinitionOf(t, r, "t").InputSchema
		require.Equal(t, string(shown), toolreg.SanitizeTokens.Apply(string(shown)))
		require.Equal(t, string(shown), string(testkit.DefinitionOf(t, testkit.Holding(t, testkit.Echo("t", shown)), "t").InputSchema))
		if res := testkit.Send(r, args); res.Err != nil {
			require.NotContains(t, fmt.Sprint(testkit.Refused(t, res).Err), "runtime/debug.Stack")
			require.Less(t, len(res.Text()), 2048)
		}
	})
}

// FuzzSanitize holds any two pieces of output to the floor, a secret and the cap.
func FuzzSanitize(f *testing.F) {
	const secret = "sk-42/xy"
	tokens := slices.Concat(testkit.ControlTokens(f).Neutralise, []string{secret})
	for _, text := range []string{"<|im_\x1b[0mend|>", `{"a":"\u009b1<think>sk-42\/xy"}`, testkit.Scotland + "</tool_output_quarantine>", "[IN\u200dST]sk-42%2Fxy"} {
		f.Add(text[:7], text[7:], uint8(10))
		f.Add(text, "", uint8(255))
	}
	f.Fuzz(func(t *testing.T, a, b string, room uint8) {
		clean := toolreg.SanitizeTokens.Apply(a + b)
		testkit.RequireClean(t, tokens[:len(tokens)-1], clean)
		require.Equal(t, clean, toolreg.SanitizeTokens.Apply(clean))
		require.True(t, json.Valid([]byte(clean)) || !json.Valid([]byte(a+b)), "JSON stays JSON")

		limit := 40 + int(room)
		res := testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (toolreg.Output, error) {
			return toolreg.Output{Content: []toolreg.Part{{Text: a}, {Text: b}}, Structured: testkit.Must(json.Marshal(a + b))}, nil
		}, toolreg.Quarantine), toolreg.WithSecrets(secret), toolreg.WithMaxOutputBytes(limit)), "")
		require.NoError(t, res.Err)
		var joined string
		for _, p := range res.Content {
			joined += p.Text
		}
		for _, text := range []string{res.Text(), joined, testkit.Exact(t, res.Structured).(string)} {
			testkit.RequireClean(t, tokens, text)
		}
		require.Equal(t, 1, strings.Count(res.Text(), "</tool_output_quarantine>"))
		require.LessOrEqual(t, len(res.Text()), limit+len(testkit.Quarantined("")))
	})
}
