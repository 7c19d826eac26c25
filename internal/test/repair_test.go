package test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/jsontree"
	"github.com/toolreg/toolreg/internal/provider/alias"
	"github.com/toolreg/toolreg/internal/test/providercheck"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestValuesAreRepairedWhereOneReadingIsPossible(t *testing.T) {
	const (
		row       = `{"type":"object","properties":{"n":{"type":"integer"}}}`
		rows      = `{"type":"array","items":` + row + `}`
		tagged    = `{"oneOf":[{"properties":{"op":{"const":"a"},"n":{"type":"integer"}}},{"properties":{"op":{"const":"b"},"n":{"type":"string"}}}]}`
		ambiguous = `{"anyOf":[{"properties":{"a":{"type":"integer"},"b":{"type":"string"}}},{"properties":{"a":{"type":"string"},"b":{"type":"integer"}}}]}`
	)
	for _, c := range [][3]string{ // schema, given, wanted; nothing for a refusal
		{`{"type":"integer"}`, `"12.0"`, `12`},
		{`{"type":"number"}`, `"1.10"`, `1.10`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"const":true}`, `"TRUE"`, `true`},
		{`{"prefixItems":[{"type":"string"},{"type":"integer"}]}`, `["1","1"]`, `["1",1]`},
		{`{"additionalProperties":{"type":"boolean"}}`, `{"a":"true"}`, `{"a":true}`},
		{`{"allOf":[{"type":"integer"},{"type":"number"}]}`, `"1"`, `1`},
		{`{"type":"array","items":{"type":"object","properties":{"n":{"type":"integer"}}}}`, `"[\"{\\\"n\\\":\\\"1\\\"}\"]"`, `[{"n":1}]`},
		{tagged, `{"op":"a","n":"1"}`, `{"op":"a","n":1}`},
		{tagged, `{"op":"b","n":"1"}`, `{"op":"b","n":"1"}`},
		{ambiguous, `{"a":"1","b":"2"}`, ""},
		{`{"anyOf":[{"enum":["auto"]},{"type":"integer"}]}`, `"5"`, `5`},
		{`{"anyOf":[{"type":"string","pattern":"^[0-9]{5}$"},{"type":"integer"}]}`, `"1234"`, ""},
		{`{"properties":{"a":{"type":"integer"},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{"a":null,"b":1}`, `{"b":1}`},
		{`{"oneOf":[{"properties":{"id":{"type":"string"}},"required":["id"]},{"additionalProperties":false}]}`, `{"id":null}`, ""},
		{`{"type":"array"}`, `" ['it\\'s', None, (1.0,)] "`, `["it's",null,[1.0]]`},
		{`{"type":"array"}`, `"(1, 2)"`, `[1,2]`},
		{`{"type":"object"}`, `"{a: \"b\nc\",}"`, `{"a":"b\nc"}`},
		{`{"type":"array"}`, `"(1)"`, ""},
		{`{"type":"array"}`, `"['a'"`, ""},
		{`{"type":"array"}`, `"['a'], ['b']"`, ""},
		{`{"type":"array"}`, `"[a, b]"`, ""},
		{`{"type":"array"}`, `"{'a'}"`, ""},

		{rows, `{"n":"1"}`, `[{"n":1}]`},
		{rows, `"{'n': 1}"`, `[{"n":1}]`},
		{`{"anyOf":[` + rows + `,{"type":"null"}]}`, `{"n":1}`, `[{"n":1}]`},
		{`{"anyOf":[` + rows + `,` + row + `]}`, `{"n":"1"}`, `{"n":1}`},
		{`{"anyOf":[` + rows + `,{"type":"object","required":["id"]}]}`, `{"n":1}`, ""},
		{rows, `{}`, ""},
		{rows, `{"items":[{"n":1}]}`, ""},
		{rows, `{"0":{"n":1}}`, ""},
		{`{"type":"array"}`, `{"n":1}`, ""},

		{`{"enum":["dry_run","apply"]}`, `"dryRun"`, `"dry_run"`},
		{`{"enum":["Économie Verte","utf-8"]}`, `"éCONOMIE-verte"`, `"Économie Verte"`},
		{`{"items":{"enum":["utf-8","a"]}}`, `["UTF8","A"]`, `["utf-8","a"]`},
		{`{"oneOf":[{"const":"a_b","title":"A"},{"const":"c"}]}`, `"A B"`, `"a_b"`},
		{tagged, `{"op":"A","n":"1"}`, `{"op":"a","n":1}`},
		{`{"oneOf":[{"const":"mB"},{"const":"MB"}]}`, `"mb"`, ""},
		{`{"anyOf":[{"enum":["mB","MB"]},{"const":"Mb"}]}`, `"mb"`, ""},
		{`{"oneOf":[{"properties":{"op":{"const":"a"}},"required":["n"]},{"properties":{"op":{"const":"A"}}}]}`, `{"op":"a"}`, ""},
		{`{"anyOf":[{"const":"true"},{"type":"boolean"}]}`, `"True"`, ""},
		{`{"enum":["1","A","id"]}`, `"-1"`, ""},
		{`{"enum":["1","A","id"]}`, `"A-"`, ""},
		{`{"enum":["15","1.5"]}`, `"1-5"`, ""},
		{`{"enum":["UTC-5","UTC+5"]}`, `"utc-5"`, `"UTC-5"`},
		{`{"enum":["UTC-5","UTC+5"]}`, `"UTC 5"`, ""},
		{`{"enum":["c++"]}`, `"C"`, ""},

		{`{"type":"integer"}`, `"007"`, ""},
		{`{"type":"integer"}`, `"1.5"`, ""},
		{`{"type":"integer"}`, `" 1"`, ""},
		{`{"type":"integer","maximum":5}`, `"6"`, ""},
		{`{"type":"integer"}`, `"1e999999"`, ""},
		{`{"type":"boolean"}`, `1`, ""},
		{`{"type":"string"}`, `1`, ""},
		{`{"type":"array"}`, `"a"`, ""},
		{`{"type":"object"}`, `"{\"a\":1,\"a\":2}"`, ""},
		{`{"type":"object","properties":{"max":{}}}`, `"{\"MAX\":1}"`, ""},
		{`{"type":"object"}`, string(testkit.Must(json.Marshal(nested(128)))), ""},
		{`{"additionalProperties":{"type":"integer"}}`, `{"a":null}`, ""},
		{`{"properties":{},"additionalProperties":false}`, `{"a":null}`, ""},
	} {
		res := testkit.Send(testkit.Holding(t, testkit.Echo("t", testkit.WithV(c[0]))), `{"v":`+c[1]+`}`)
		if c[2] == "" {
			assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, c[1])
		} else {
			assert.Equal(t, `{"v":`+c[2]+`}`, echoed(t, res))
		}
	}
}

func TestTextIsRepairedWhereOneReadingIsPossible(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", ""), toolreg.WithControlTokens("<done>"))
	for args, want := range map[string]string{
		"```JSONC {'a': [1E2, -0.50,],}```<|eot_id|>": `{"a":[1E2,-0.50]}`,
		`{'a': '\xe9\u00e9', "b": "it\'s"}`:           `{"a":"éé","b":"it's"}`,
		`{"a":"\/",}`:                                 `{"a":"/"}`,
		"{}\n</function></tool_call>[/INST]<done>":    `{}`,
		`{'a': '\/'}`:                                 "",
		`{"a":"it\'s"}`:                               "",
		`{"a":"\xe9",}`:                               "",
		`{"a":[,]}`:                                   "",
		`{"a":1,,}`:                                   "",
		`{"a":Nan}`:                                   "",
		`{a:1, $b_2 :{größe:(1,),x-y:()}, 3:(None,'c')}`: `{"a":1,"$b_2":{"größe":[1],"x-y":[]},"3":[null,"c"]}`,
		`{a:b}`:                   "",
		`{a b:1}`:                 "",
		`{True:1}`:                "",
		`{01:1}`:                  "",
		`{a:1,"a":2}`:             "",
		`{"a":(1)}`:               "",
		`{"a":(1,2]}`:             "",
		`{"a":[1,2)}`:             "",
		`{"a":(,)}`:               "",
		`{'a': 'b' 'c'}`:          "",
		"```json\n{}":             "",
		"```json\n{}\n```\nDone!": "",
		`{}</div>`:                "",
		`{}<function=delete>`:     "",
		`{}<tool_call>{"a":1}`:    "",
	} {
		if res := testkit.Send(r, args); want == "" {
			assert.Contains(t, testkit.Refused(t, res).Message, "JSON", args)
		} else {
			assert.Equal(t, want, echoed(t, res))
		}
	}
}

func TestAWrapperIsRemovedOnlyIfItIsNoArgument(t *testing.T) {
	const shelf = `"required":["shelf"],"properties":{"shelf":{"type":"string"}`
	for _, c := range [][3]string{ // schema, given, wanted; nothing for a refusal
		{`{` + shelf + `}}`, `{"parameters":{"shelf":"n"}}`, `{"shelf":"n"}`},
		{`{` + shelf + `}}`, `{"t":{"arguments":"{'shelf': 'n'}"}}`, `{"shelf":"n"}`},
		{`{"additionalProperties":false}`, `{"arguments":{}}`, `{}`},
		{`{` + shelf + `,"headers":{"type":"object"}}}`, `{"args":{"shelf":"n"}}`, `{"shelf":"n"}`},
		{`{` + shelf + `,"headers":{"type":"object"}}}`, `{"header":{"shelf":"n"}}`, ""},
		{`{` + shelf + `,"parameters":{"type":"object"}}}`, `{"params":{"shelf":"n"}}`, ""},
		{`{"additionalProperties":false}`, `{"filter":{}}`, ""},
		{`{` + shelf + `,"input":{"type":"string"}}}`, `{"input":{"shelf":"n"}}`, ""},
		{`{` + shelf + `,"input":false}}`, `{"Input":{"shelf":"n"}}`, ""},
		{`{` + shelf + `},"patternProperties":{"^arg":{}}}`, `{"args":{"shelf":"n"}}`, ""},
		{`{` + shelf + `},"additionalProperties":{"type":"object"}}`, `{"args":{"shelf":"n"}}`, ""},
		{`{"anyOf":[{` + shelf + `}},{"$ref":"#/$defs/a"}],"$defs":{"a":{"required":["args","id"]}}}`, `{"args":{"shelf":"n"}}`, ""},
	} {
		if res := testkit.Send(testkit.Holding(t, testkit.Echo("t", c[0])), c[1]); c[2] == "" {
			assert.ErrorIs(t, res.Err, toolreg.ErrInvalidArgs, c)
		} else {
			assert.Equal(t, c[2], echoed(t, res))
		}
	}
}

func TestAnInjectedPropertyIsNoWrapperAndHidesInNone(t *testing.T) {
	r := toolreg.New()
	r.MustRegister(testkit.Echo("t", `{"type":"object","required":["shelf"],"properties":{"shelf":{"type":"string"},"n":{"type":"integer"},"tenant":{}}}`),
		toolreg.Inject("tenant", func(context.Context) (any, error) { return "acme", nil }))
	for _, args := range []string{`{"Tenant":{"shelf":"a","n":null}}`, `{"arguments":{"shelf":"a","n":null,"tenant":"x"}}`} {
		testkit.Refused(t, testkit.Send(r, args))
		testkit.Refused(t, r.For(toolreg.OpenAIChatStrict).DispatchBatch(t.Context(), []toolreg.Call{{Name: "t", Args: args}}, toolreg.ParallelReads)[0])
	}
}

func TestAValueThatWasMovedInVainIsReportedAsItWasSent(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", testkit.WithV(`{"type":"array","items":{"type":"object","required":["a","b"]}}`, `"additionalProperties":false`)))
	assert.Equal(t, []toolreg.FieldError{{Path: "/v", Message: "expected an array, got an object"}}, testkit.Refused(t, testkit.Send(r, `{"v":{"c":1}}`)).Fields)
	assert.Equal(t, []toolreg.FieldError{{Path: "/input", Message: `unknown field; the fields are "v"`}}, testkit.Refused(t, testkit.Send(r, `{"input":{"v":1}}`)).Fields)
}

func TestAProvidersSpellingIsUndoneUnderEveryRepair(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"type":"object","required":["all rows"],"properties":{"all rows":{"type":"array","items":{
		"type":"object","required":["the mode"],"properties":{"the mode":{"enum":["dry_run"]},"a note":{"type":"string"}}}}}}`))
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		spell := strings.NewReplacer()
		if f.api == providercheck.Anthropic {
			spell = strings.NewReplacer("all rows", alias.Property("all rows"), "the mode", alias.Property("the mode"), "a note", alias.Property("a note"))
		}
		for _, args := range []string{
			`{"arguments":{"all rows":[{"the mode":"dry_run","a note":null}]}}`,
			`{"all rows":{"the mode":"Dry Run","a note":null}}`,
			`{"all rows":"({'the mode': 'dry_run', 'a note': None},)"}`,
			`{t: {'all rows': "{'the mode': 'DRY-RUN', 'a note': None}"}}`,
		} {
			res := r.For(f.Format).DispatchBatch(t.Context(), []toolreg.Call{{Name: "t", Args: spell.Replace(args)}}, toolreg.ParallelReads)[0]
			assert.Equal(t, `{"all rows":[{"the mode":"dry_run"}]}`, echoed(t, res), args)
			assert.NotEmpty(t, res.Notes)
		}
	})
}

func TestNotesReportRepairsAndErrorsReportWhatIsLeft(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"required":["id"],"properties":{"id":{"type":"string"},"n":{"type":"integer"},"list":{"items":{"type":"integer"}}}}`))
	assert.Equal(t, []string{
		"repaired the arguments: removed a trailing comma",
		"repaired the arguments: left out a null at /n",
		"repaired the arguments: read a quoted number at /list/0, /list/1, /list/2, /list/3, /list/4, /list/5, /list/6, /list/7, and 2 more",
	}, testkit.Send(r, `{"id":"","n":null,"list":[`+strings.Repeat(`"1",`, 10)+`]}`).Notes)
	assert.Equal(t, []toolreg.FieldError{{Path: "/id", Message: "expected a string, got null"}}, testkit.Refused(t, testkit.Send(r, `{"id":null,"n":"1",}`)).Fields)

	r = testkit.Holding(t, testkit.Echo("t", `{"properties":{"n":{"type":"integer"}},"dependentRequired":{"unit":["n"]}}`))
	assert.Equal(t, []toolreg.FieldError{{Path: "/n", Message: "expected an integer, got null"}}, testkit.Refused(t, testkit.Send(r, `{"unit":"kg","n":null}`)).Fields,
		"a null that was left out in vain is reported as it was sent")
}

// order has strings that could be taken for anything, beside what they could be taken for.
const order = `{"type":"object","additionalProperties":false,"required":["texts"],"properties":{
	"texts":{"type":"array","items":{"anyOf":[{"type":"string"},{"enum":["1","true","null","[1,]","{'a': None}","` + "```" + `","}</s>","\\n\n"]}]}},
	"lot":{"type":"integer"},"kg":{"type":"number"},"sealed":{"type":"boolean"},
	"free":{},"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`

func TestRepairNeverTouchesValidArguments(t *testing.T) {
	lenient, exact := testkit.Holding(t, testkit.Echo("t", order)), testkit.Holding(t, testkit.Echo("t", order), toolreg.WithExactArgs())
	instances := testkit.Instances(t, order)
	testkit.Property(t, func(rt *rapid.T) {
		args := instances.Draw(rt, "args")
		res := testkit.Send(lenient, args)
		require.Equal(rt, echoed(t, testkit.Send(exact, args)), echoed(t, res))
		require.Empty(rt, res.Notes)
	})
}

// garbler writes valid arguments of the order schema with a model's slips.
type garbler struct {
	*rapid.T
	python, commas, rawLines bool
}

func garble(t *rapid.T, args string) (prefix, object, suffix string) {
	g := garbler{t, rapid.Bool().Draw(t, "python"), rapid.Bool().Draw(t, "commas"), rapid.Bool().Draw(t, "raw lines")}
	around := rapid.SampledFrom([][2]string{{}, {"```json\n", "\n```"}, {"", "<|im_end|>"}, {"{}", ""}}).Draw(t, "around")
	doc := testkit.Must(jsontree.Parse(args))
	g.slip(doc, 0)
	return around[0], g.write(doc), around[1]
}

// slip quotes values, and adds nulls.
func (g garbler) slip(object *jsontree.Node, layers int) {
	for _, name := range []string{"texts", "lot", "kg", "sealed", "next"} {
		v, slips := object.Get(name), rapid.Bool().Draw(g.T, name)
		quotes := slips && v != nil && !v.Is(jsontree.Null) && layers < 2
		if v.Is(jsontree.Object) {
			g.slip(v, layers+map[bool]int{true: 1}[quotes])
		}
		if quotes {
			object.Set(name, jsontree.NewString(v.String()))
		} else if slips && v == nil && name != "next" {
			object.Set(name, jsontree.NewNull())
		}
	}
}

func (g garbler) write(n *jsontree.Node) string {
	var items []string
	for _, item := range n.Items {
		items = append(items, g.write(item))
	}
	for _, m := range n.Members {
		items = append(items, g.write(jsontree.NewString(m.Name))+": "+g.write(m.Value))
	}
	if g.commas && items != nil {
		items = append(items, "")
	}
	switch {
	case n.Kind == jsontree.Array:
		return "[" + strings.Join(items, ", ") + "]"
	case n.Kind == jsontree.Object:
		return "{" + strings.Join(items, ", ") + "}"
	case n.Kind == jsontree.String:
		return g.quote(n.Text)
	case g.python && n.Kind != jsontree.Number:
		return map[string]string{"true": "True", "false": "False", "null": "None"}[n.Text]
	default:
		return n.Text
	}
}

func (g garbler) quote(s string) string {
	quote := map[bool]rune{false: '"', true: '\''}[g.python]
	out := string(quote)
	for _, r := range s {
		switch {
		case r == quote || r == '\\':
			out += `\` + string(r)
		case r >= ' ' || g.rawLines && strings.ContainsRune("\n\r\t", r):
			out += string(r)
		default:
			out += fmt.Sprintf(`\u%04x`, r)
		}
	}
	return out + string(quote)
}

func TestRepairAltersNoNumberAndNoString(t *testing.T) {
	r, instances := testkit.Holding(t, testkit.Echo("t", order)), testkit.Instances(t, order)
	testkit.Property(t, func(rt *rapid.T) {
		args := instances.Draw(rt, "args")
		prefix, object, suffix := garble(rt, args)
		res := testkit.Send(r, prefix+object+suffix)
		require.NoError(rt, res.Err, prefix+object+suffix)
		require.Equal(rt, testkit.Values(t, args), testkit.Values(t, echoed(t, res)))
	})
}

func TestNoProperPrefixOfAnObjectRuns(t *testing.T) {
	t.Parallel()
	r, instances := testkit.Holding(t, testkit.Echo("t", "")), testkit.Instances(t, order)
	testkit.Property(t, func(rt *rapid.T) {
		args := instances.Draw(rt, "args")
		prefix, object, _ := garble(rt, args)
		for end := 1; end < min(len(object), 300); end++ {
			require.False(rt, testkit.Send(r, prefix+object[:end]).Ran, prefix+object[:end])
		}
		require.False(rt, testkit.Send(r, prefix+object[:len(object)-1]).Ran)
		require.False(rt, testkit.Send(r, args[:len(args)-1]).Ran)
	})
}
