package test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// functions returns the tools of b as the provider reads them, having passed its rules.
func (f wireFormat) functions(t *testing.T, b *toolreg.Binding) []providercheck.Function {
	require.NoError(t, providercheck.Tools(f.api, b.Tools()))
	return testkit.Must(providercheck.Functions(f.api, b.Tools()))
}

func namesWhere(functions []providercheck.Function, is func(providercheck.Function) bool) (names []string) {
	for _, f := range functions {
		if is(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

func anyFunction(providercheck.Function) bool    { return true }
func isDeferred(f providercheck.Function) bool   { return f.Deferred }
func isCachePoint(f providercheck.Function) bool { return f.CachePoint }

func TestDefinitionsAndNamesAreThoseOfTools(t *testing.T) {
	r := toolreg.New().MustRegister([]toolreg.Tool{testkit.Echo("a.b", `{"properties":{"x y":{"type":"integer","maximum":9}}}`), testkit.Echo("c", `{}`)}, toolreg.ReadOnly)
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := r.For(f.Format)
		defs := b.Definitions()
		require.Len(t, defs, 2)
		for i, offered := range f.offered(t, r) {
			assert.Equal(t, toolreg.Definition{Name: offered.Name, Description: offered.Description, InputSchema: offered.Schema, Effect: toolreg.ReadOnly}, defs[i])
			name, ok := b.Name(testkit.Names(r)[i])
			assert.True(t, ok)
			assert.Equal(t, offered.Name, name)
		}
		_, ok := b.Name(defs[0].Name)
		assert.False(t, ok, "an alias is not a tool's name")

		key := parseTree(t, defs[0].InputSchema).Get("properties").Members[0].Name
		res := b.DispatchBatch(t.Context(), []toolreg.Call{{Name: defs[0].Name, Args: `{"` + key + `":1}`}}, toolreg.Parallel)[0]
		assert.Equal(t, `{"x y":1}`, echoed(t, res))

		clear(defs[0].InputSchema)
		assert.True(t, json.Valid(b.Definitions()[0].InputSchema), "each is a copy")
	})
}

func TestChoice(t *testing.T) {
	r := testkit.Holding(t, []toolreg.Tool{testkit.Echo("a.b", `{}`), testkit.Echo("c", `{}`)})
	want := map[providercheck.API][3]string{ // of any, one and several
		providercheck.Chat: {`"required"`, `{"type":"function","function":{"name":N}}`,
			`{"type":"allowed_tools","allowed_tools":{"mode":"required","tools":[{"type":"function","function":{"name":N}},{"type":"function","function":{"name":"c"}}]}}`},
		providercheck.Responses: {`"required"`, `{"type":"function","name":N}`,
			`{"type":"allowed_tools","mode":"required","tools":[{"type":"function","name":N},{"type":"function","name":"c"}]}`},
		providercheck.Anthropic:    {`{"type":"any"}`, `{"type":"tool","name":N}`},
		providercheck.Gemini:       {`{"mode":"ANY"}`, `{"mode":"ANY","allowedFunctionNames":[N]}`, `{"mode":"ANY","allowedFunctionNames":[N,"c"]}`},
		providercheck.Bedrock:      {`{"any":{}}`, `{"tool":{"name":N}}`},
		providercheck.Interactions: {`"any"`, `{"allowed_tools":{"mode":"any","tools":[N]}}`, `{"allowed_tools":{"mode":"any","tools":[N,"c"]}}`},
	}
	alias := quoteJSON(toolAlias(t, "a.b"))
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		for i, tools := range [][]string{nil, {"a.b", "a.b"}, {"a.b", "c"}} {
			choice, err := r.For(f.Format).Choice(tools...)
			assert.Equal(t, strings.NewReplacer(":N", ":"+alias, "[N", "["+alias).Replace(want[f.api][i]), string(choice))
			if choice == nil {
				assert.ErrorContains(t, err, "Subset")
			}
		}
		_, err := r.For(f.Format).Choice("c", "C")
		testkit.Failure(t, err, toolreg.ErrNotRegistered)
		_, err = toolreg.New().For(f.Format).Choice()
		assert.ErrorContains(t, err, "no tool to call")
		_, err = r.Subset(nil, toolreg.WithSearch(nil)).For(f.Format).Choice("c")
		assert.ErrorContains(t, err, "hidden")
		_, err = r.Subset(nil).MustRegister(testkit.Echo(toolAlias(t, "a.b"), `{}`)).For(f.Format).Choice("a.b")
		assert.ErrorContains(t, err, "left out")
	})
}

func TestCacheToolsMarksTheEndWhereThatIsNeeded(t *testing.T) {
	r := alikeTools(t, 3, `{}`)
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := r.For(f.Format)
		before, cached := fmt.Sprintf("%s", b.Tools()), b.With(nil, toolreg.CacheTools()).With(toolreg.CacheTools(), toolreg.NativeSearch())
		if f.api == providercheck.Anthropic || f.api == providercheck.Bedrock {
			assert.Equal(t, []string{"t002"}, namesWhere(f.functions(t, cached), isCachePoint))
		} else {
			assert.Equal(t, b.Tools(), cached.Tools())
		}
		assert.Equal(t, before, fmt.Sprintf("%s", r.Subset(nil).For(f.Format).Tools()), "the mark is the copy's alone")
		assert.Equal(t, b.Definitions(), cached.Definitions())
		assert.Nil(t, toolreg.New().For(f.Format).With(toolreg.CacheTools()).Tools())
	})
}

func TestSubsetsShareAToolsExportButNotItsFate(t *testing.T) {
	r := alikeTools(t, 25, withProperty(`{"type":"string","description":"key sk-hunter2"}`))
	last := func(d toolreg.Definition) bool { return d.Name == "t024" }
	assert.Same(t, &r.For(toolreg.OpenAIChat).Tools()[24][0], &r.Subset(last).For(toolreg.OpenAIChat).Tools()[0][0])
	assert.NotContains(t, string(r.Subset(last, toolreg.WithSecrets("sk-hunter2")).For(toolreg.OpenAIChat).Tools()[0]), "hunter2")

	assert.False(t, anthropicStrictFormat.offered(t, r)[24].Strict)
	assert.True(t, anthropicStrictFormat.offered(t, r.Subset(last))[0].Strict)
	assert.Empty(t, anthropicStrictFormat.warned(r.Subset(last)))
}

func TestAFloorThatRisesDuringRunHoldsForItsAnswers(t *testing.T) {
	r := toolreg.New()
	r.MustRegister(testkit.Doing("t", func(context.Context) (string, error) {
		r.SetOutputFloor(toolreg.Quarantine)
		return "page", nil
	}))
	assert.Equal(t, toolreg.Quarantine.Apply("page"), chatFormat.run(t, r, testkit.CallsTo("t")...)[0].Text)
}

// searchedDepot returns a registry that shows "ping" and hides the rest.
func searchedDepot(t *testing.T, opts ...toolreg.Option) *toolreg.Registry {
	return testkit.Holding(t, []toolreg.Tool{
		testkit.Returning("ping", "pong", nil), testkit.Returning("crates.count", "7 crates", nil), testkit.Returning("zip_crates", "zipped", nil),
	}, append(opts, toolreg.WithSearch(func(d toolreg.Definition) bool { return d.Name == "ping" }))...)
}

func TestEachFormatSearchesAndCallsHiddenTools(t *testing.T) {
	r := searchedDepot(t)
	calls := []toolreg.Call{
		{ID: "a", Name: "search_tools", Args: `{"query":"count"}`},
		{ID: "b", Name: "call_tool", Args: `{"name":"crates.count","arguments":{}}`},
		{ID: "c", Name: "functions.call_tool", Args: `{"name":"CratesCount"}`},
		{ID: "d", Name: "crates.count", Args: `{}`},
		{ID: "e", Name: toolAlias(t, "crates.count"), Args: `{}`},
		{ID: "f", Name: "zip_crate", Args: `{}`},
		{ID: "g", Name: "call_tool", Args: `{}`},
		{ID: "h", Name: "call_tool", Args: `{"name":"nothing"}`},
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		b := r.For(f.Format)
		assert.Equal(t, []string{"call_tool", "ping", "search_tools"}, namesWhere(f.offered(t, r), anyFunction))
		assert.Len(t, b.Definitions(), 3)
		assert.NotContains(t, f.warned(r), "_tool")
		_, shown := b.Name("zip_crates")
		assert.False(t, shown)

		answers := f.run(t, r, calls...) // which pairs them by name where the provider does
		for i, want := range []string{`"name":"crates.count"`, "7 crates", "7 crates", "7 crates", "7 crates", `nearest names are "zip_crates"`, "/name: required", "no tool named"} {
			assert.Contains(t, answers[i].Text, want)
		}
		results := b.DispatchBatch(t.Context(), throughJSON(t, testkit.Must(b.Calls(f.reply(calls...)))), toolreg.ParallelReads)
		assert.Equal(t, "crates.count", results[1].Name)
		assert.Equal(t, answers, f.answers(t, b.Messages(throughJSON(t, results)), calls...))

		if f.api != providercheck.Anthropic && f.api != providercheck.Responses {
			assert.Equal(t, b.Tools(), b.With(toolreg.NativeSearch()).Tools())
		}
	})
}

func TestTheSearchToolsNeverLoseTheirShareOfStrictness(t *testing.T) {
	searcher := func(r *toolreg.Registry) providercheck.Function {
		all := anthropicStrictFormat.offered(t, r)
		return all[slices.IndexFunc(all, func(f providercheck.Function) bool { return f.Name == "search_tools" })]
	}
	r := toolreg.New(toolreg.WithSearch(func(toolreg.Definition) bool { return true }))
	alone := searcher(r)
	assert.Equal(t, alone, searcher(r.MustRegister(alikeTools(t, 25, withProperty(`{"type":"string"}`)), toolreg.Prefix("a"))))
}

func TestNativeSearch(t *testing.T) {
	count := toolAlias(t, "crates.count")
	for _, f := range []wireFormat{anthropicFormat, anthropicStrictFormat, responsesFormat, responsesStrictFormat} {
		for _, r := range []*toolreg.Registry{searchedDepot(t), searchedDepot(t, toolreg.WithOutputFloor(toolreg.Quarantine))} {
			b := r.For(f.Format).With(toolreg.NativeSearch(), toolreg.CacheTools())
			searcher, functions := "search_tools", f.functions(t, b)
			if f.api == providercheck.Responses {
				searcher = providercheck.ToolSearch
				_, err := b.Choice("search_tools")
				assert.ErrorContains(t, err, "has no function")
			} else {
				assert.Equal(t, []string{searcher}, namesWhere(functions, isCachePoint))
			}
			assert.Equal(t, []string{count, "ping", searcher, "zip_crates"}, namesWhere(functions, anyFunction))
			assert.Equal(t, []string{count, "zip_crates"}, namesWhere(functions, isDeferred))
			assert.NotContains(t, marshaled(t, b.Tools()), "call_tool")

			calls := []toolreg.Call{
				{ID: "a", Name: "search_tools", Args: `{"query":"count crates"}`}, {ID: "b", Name: "search_tools", Args: `{"query":"xylophone"}`},
				{ID: "c", Name: "search_tools", Args: `{}`}, {ID: "d", Name: count, Args: `{}`},
			}
			native := strings.NewReplacer()
			if f.api == providercheck.Responses {
				var pairs []string
				for _, c := range calls[:3] {
					pairs = append(pairs, f.turn(c), `{"type":"tool_search_call","execution":"client","status":"completed","call_id":"`+c.ID+`","arguments":`+c.Args+`}`)
				}
				native = strings.NewReplacer(append(pairs, `"name":"`+count, `"namespace":"`+count+`","name":"`+count)...)
			}
			reply := native.Replace(f.reply(calls...))
			messages := testkit.Must(b.Run(t.Context(), reply, toolreg.ParallelReads))
			results := r.DispatchBatch(t.Context(), throughJSON(t, testkit.Must(b.Calls(reply))), toolreg.ParallelReads)
			assert.Equal(t, messages, b.Messages(throughJSON(t, results)))

			turns := native.Replace(f.turn(calls...)) + "," + strings.Trim(marshaled(t, messages), "[]")
			answers, err := providercheck.Request(f.api, fmt.Appendf(nil, `{"tools":%s,"messages":[%s],"input":[%[2]s]}`, marshaled(t, b.Tools()), turns))
			require.NoError(t, err, f.name)
			assert.Equal(t, []string{count, "zip_crates"}, answers[0].Loads)
			assert.Empty(t, answers[1].Loads)
			assert.Equal(t, f.api.FlagsFailures(), answers[2].Failed)
			assert.Contains(t, answers[3].Text, "7 crates")
		}
	}
}
