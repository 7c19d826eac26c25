package test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func toolAlias(t *testing.T, name string) string {
	return chatFormat.offered(t, testkit.Holding(t, testkit.Echo(name, `{}`)))[0].Name
}

func propertyAlias(t *testing.T, name string) string {
	offered := anthropicFormat.offered(t, testkit.Holding(t, testkit.Echo("t", `{"properties":{`+quoteJSON(name)+`:{}}}`)))
	return parseTree(t, offered[0].Schema).Get("properties").Members[0].Name
}

// Aliases stand in stored conversations. The file may grow, and no line of it may change.
func TestAliasesAreFrozen(t *testing.T) {
	data, err := os.ReadFile(testkit.Data("providers", "aliases.json"))
	require.NoError(t, err)
	var want struct{ Tools, Properties map[string]string }
	require.NoError(t, json.Unmarshal(data, &want))
	require.NotEmpty(t, want.Tools)
	require.NotEmpty(t, want.Properties)

	for name, alias := range want.Properties {
		assert.Equal(t, alias, propertyAlias(t, name))
	}
	r := toolreg.New()
	for name, alias := range want.Tools {
		assert.Equal(t, alias, toolAlias(t, name))
		r.MustRegister(testkit.Returning(name, "I am "+name, nil))
	}
	inEachFormat(t, func(t *testing.T, f wireFormat) {
		require.Len(t, f.offered(t, r), r.Len())
		for i, offered := range f.offered(t, r) {
			name := testkit.Names(r)[i]
			assert.Equal(t, want.Tools[name], offered.Name, "an alias is the same in any format and any company")
			assert.Equal(t, "I am "+name, f.run(t, r, testkit.CallsTo(offered.Name)...)[0].Text)
		}
	})
}

func TestANameInAnotherScriptIsTold(t *testing.T) {
	offered := anthropicFormat.offered(t, testkit.Holding(t, testkit.Echo("天气", `{"properties":{"城市":{"type":"string"}}}`)))[0]
	assert.Contains(t, offered.Description, "天气")
	assert.Contains(t, string(offered.Schema), "also known as 城市")
}

func TestAContestedAliasNeverReachesAnotherTool(t *testing.T) {
	alias := toolAlias(t, "a.b")
	r := testkit.Holding(t, []toolreg.Tool{testkit.Returning("a.b", "dotted", nil), testkit.Returning(alias, "literal", nil)})
	require.Len(t, chatFormat.offered(t, r), 1)
	warning := testkit.Failure(t, r.For(toolreg.OpenAIChat).Warnings()[0], toolreg.ErrInvalidTool)
	assert.Equal(t, "a.b", warning.Tool)
	assert.Contains(t, warning.Message, "left out")
	assert.Equal(t, "literal", chatFormat.run(t, r, testkit.CallsTo(alias)...)[0].Text)

	// Two names with one stem, and the same first four bytes of their hashes.
	first, second := "a.:: + ++b", "a. !/ :!.b"
	x, y := sha256.Sum256([]byte(first)), sha256.Sum256([]byte(second))
	require.Equal(t, x[:4], y[:4])
	r = testkit.Holding(t, []toolreg.Tool{testkit.Echo(first, `{}`), testkit.Echo(second, `{}`)})
	assert.Empty(t, chatFormat.offered(t, r))
	assert.Len(t, r.For(toolreg.OpenAIChat).Warnings(), 2)
	assert.Contains(t, chatFormat.run(t, r, testkit.CallsTo(toolAlias(t, first))...)[0].Text, "there is no tool")

	r = testkit.Holding(t, testkit.Echo("t", fmt.Sprintf(`{"properties":{"a b":{},%q:{}}}`, propertyAlias(t, "a b"))))
	assert.Empty(t, anthropicFormat.offered(t, r))
	assert.Contains(t, anthropicFormat.warned(r), "would both be shown as")
	assert.Len(t, chatFormat.offered(t, r), 1)
}

func TestPropertyAliasesAreUndone(t *testing.T) {
	const inner = `{"type":"object","properties":{"$n":{"type":"number"}},"required":["$n"],"additionalProperties":false}`
	tool := testkit.Echo("t", strings.ReplaceAll(`{"type":"object","properties":{
		"$n":{"type":"number"}, "text":{"type":"string"}, "free":{}, "one":INNER, "list":{"type":"array","items":INNER},
		"pair":{"prefixItems":[{"type":"string"},INNER]}, "map":{"additionalProperties":INNER}, "either":{"oneOf":[{"type":"string"},INNER]},
		"when":{"if":{"required":["x"]},"then":{"required":["$n"]}}}}`, "INNER", inner))
	r, alias := testkit.Holding(t, tool), strings.NewReplacer("ALIAS", propertyAlias(t, "$n"))
	for sent, want := range map[string]string{
		`{"ALIAS":1.10,"one":{"ALIAS":9007199254740993}}`:  `{"$n":1.10,"one":{"$n":9007199254740993}}`,
		`{"list":[{"ALIAS":1}],"pair":["",{"ALIAS":2}]}`:   `{"list":[{"$n":1}],"pair":["",{"$n":2}]}`,
		`{"map":{"ALIAS":{"ALIAS":1}},"free":{"ALIAS":2}}`: `{"map":{"ALIAS":{"$n":1}},"free":{"ALIAS":2}}`,
		`{"either":{"ALIAS":1},"when":{"x":1,"ALIAS":2}}`:  `{"either":{"$n":1},"when":{"x":1,"$n":2}}`,
		`{"either":"{\"ALIAS\":1}","text":"ALIAS"}`:        `{"either":"{\"ALIAS\":1}","text":"ALIAS"}`,
		`{ "$n" : 1 }`: `{ "$n" : 1 }`,
	} {
		res := anthropicFormat.call(t, r, alias.Replace(sent))
		assert.Equal(t, alias.Replace(want), echoed(t, res))
		assert.Empty(t, res.Notes)
	}

	exact := testkit.Holding(t, tool, toolreg.WithExactArgs())
	for sent, want := range map[string]string{
		"```json\n{\"ALIAS\":1}\n```":                      `{"$n":1}`,
		"```\n{\"ALIAS\":1,\"text\":\"ALIAS\"}\n```":       `{"$n":1,"text":"ALIAS"}`,
		`{'ALIAS': 1, 'free': None,}`:                      `{"$n":1,"free":null}`,
		`{"ALIAS":"1.10"}`:                                 `{"$n":1.10}`,
		`{"list":"[\"{\\\"ALIAS\\\":1e2}\"]"}`:             `{"list":[{"$n":1e2}]}`,
		`{"one":"{\"ALIAS\":9007199254740993}"}<|eot_id|>`: `{"one":{"$n":9007199254740993}}`,
	} {
		res := anthropicFormat.call(t, r, alias.Replace(sent))
		assert.Equal(t, alias.Replace(want), echoed(t, res))
		assert.NotEmpty(t, res.Notes, "the repair of %s is reported", sent)
		testkit.Refused(t, anthropicFormat.call(t, exact, alias.Replace(sent)))
	}

	for _, sent := range []string{`{"ALIAS":1,"ALIAS":2}`, `{"ALIAS":1,"$n":2}`, `{"ALIAS":null,"$n":2}`, "```\n{\"ALIAS\":1,\"$n\":2}\n```", `{"one":"{\"ALIAS\":1,\"$n\":2}"}`} {
		testkit.Refused(t, anthropicFormat.call(t, r, alias.Replace(sent)))
		testkit.Refused(t, anthropicStrictFormat.call(t, r, alias.Replace(sent)))
	}
}

func TestStrictNulls(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"type":"object","required":["must"],"properties":{
		"must":{"type":["string","null"]},
		"plain":{"type":"integer"},
		"clear":{"type":["string","null"]},
		"unset":{"anyOf":[{"type":"string"},{"type":"null"}],"default":null},
		"list":{"type":"array","items":{"type":["integer","null"]}},
		"op":{"anyOf":[
			{"type":"object","properties":{"kind":{"const":"get"},"to":{"type":"string"}},"required":["kind"]},
			{"type":"object","properties":{"kind":{"const":"set"},"to":{"type":["string","null"]}},"required":["kind","to"]}]}}}`), toolreg.WithExactArgs())
	for _, c := range []struct {
		wireFormat
		sent, want string
	}{
		{chatStrictFormat, `{"must":null,"plain":null,"clear":null,"unset":null,"list":[null],"op":null}`, `{"must":null,"clear":null,"unset":null,"list":[null]}`},
		{chatStrictFormat, `{"must":"","op":{"kind":"get","to":null}}`, `{"must":"","op":{"kind":"get"}}`},
		{responsesStrictFormat, `{"must":"","op":{"kind":"set","to":null}}`, `{"must":"","op":{"kind":"set","to":null}}`},
		{anthropicStrictFormat, `{"must":null,"plain":null,"clear":null,"unset":null}`, `{"must":null,"clear":null,"unset":null}`},
		{anthropicStrictFormat, `{"must":"","op":{"kind":"set","to":null}}`, `{"must":"","op":{"kind":"set","to":null}}`},
		{chatFormat, `{"must":null,"clear":null}`, `{"must":null,"clear":null}`},
	} {
		assert.Equal(t, c.want, echoed(t, c.call(t, r, c.sent)), c.name)
	}
	testkit.Refused(t, chatFormat.call(t, r, `{"must":"","plain":null}`))
	testkit.Refused(t, chatStrictFormat.call(t, r, `{"must":"","plain":null,"plain":1}`))

	for _, f := range []wireFormat{chatStrictFormat, responsesStrictFormat} {
		assert.False(t, f.offered(t, r)[0].Strict)
		assert.Contains(t, f.warned(r), "/clear: the tool is not strict")
	}
	assert.True(t, anthropicStrictFormat.offered(t, r)[0].Strict, "it can leave a property out")

	r = testkit.Holding(t, testkit.Echo("t", `{"properties":{"plain":{"type":"integer"},"unset":{"type":["string","null"],"default":null}}}`))
	assert.True(t, chatStrictFormat.offered(t, r)[0].Strict, "a null that is the default means the same as absence")
	assert.Equal(t, `{}`, echoed(t, chatStrictFormat.call(t, r, `{"plain":null,"unset":null}`)))
}

var strictFormats = []wireFormat{chatStrictFormat, responsesStrictFormat, anthropicStrictFormat}

func TestAToolThatIsNotStrictKeepsTheNullsThatItAllows(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"a":{"type":"string"},"any":{},"tree":{"$ref":"#/$defs/tree"},
		"maybe":{"anyOf":[{"type":"object","properties":{"x":{"type":"string"}}},{"type":"null"}],"default":null}},
		"$defs":{"tree":{"type":"object","properties":{"name":{"type":["string","null"]},"next":{"$ref":"#/$defs/tree"}}}}}`), toolreg.WithExactArgs())
	for _, f := range strictFormats {
		require.False(t, f.offered(t, r)[0].Strict)
		assert.Equal(t, `{"any":null,"maybe":{},"tree":{"next":{"name":null}}}`,
			echoed(t, f.call(t, r, `{"a":null,"any":null,"maybe":{"x":null},"tree":{"next":{"name":null,"next":null}}}`)), f.name)
	}

	r = alikeTools(t, 20, withProperty(`{"type":"string"}`)).MustRegister(testkit.Echo("update", `{"properties":{"owner":{"type":["string","null"]}}}`))
	require.False(t, anthropicStrictFormat.offered(t, r)[20].Strict, "the request is full")
	calls := []toolreg.Call{{Name: "update", Args: `{"owner":null}`}}
	assert.Equal(t, calls[0].Args, echoed(t, r.For(toolreg.AnthropicStrict).DispatchBatch(t.Context(), calls, toolreg.Parallel)[0]))
}

func TestANullStaysWhereThePropertyMayNotBeOptional(t *testing.T) {
	const x = `"x":{"type":["string","null"]}`
	for schema, args := range map[string]string{
		`{"properties":{"u":{"anyOf":[{"properties":{"x":{"type":"string"}}},{"type":"object"}]}}}`:      `{"u":{"x":null}}`,
		`{"properties":{"u":{"required":["x"],"anyOf":[{"properties":{` + x + `}},{"type":"string"}]}}}`: `{"u":{"x":null}}`,
		`{"oneOf":[{"properties":{` + x + `},"required":["x"]},{"required":["y"]}]}`:                     `{"x":null}`,
		`{"properties":{` + x + `,"y":{}},"dependentRequired":{"y":["x"]}}`:                              `{"x":null,"y":1}`,
		`{"properties":{` + x + `,"y":{}},"if":{"required":["y"]},"then":{"required":["x"]}}`:            `{"x":null,"y":1}`,
	} {
		r := testkit.Holding(t, testkit.Echo("t", schema), toolreg.WithExactArgs())
		for _, f := range strictFormats {
			assert.Equal(t, args, echoed(t, f.call(t, r, args)), "%s: %s", f.name, schema)
		}
	}
}

func TestUndoingDoesNotShrinkArgumentsUnderTheLimit(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"a":{"type":"string"}}}`), toolreg.WithMaxArgsBytes(16))
	assert.Contains(t, testkit.Refused(t, chatStrictFormat.call(t, r, `{"a":          null}`)).Message, "too large")
}

func TestArgumentsTooCostlyToUndoAreNotLetThrough(t *testing.T) {
	testkit.Sweep(t)
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"list":{"items":{"anyOf":[`+numbered(500, `{"properties":{"p%d":{}},"additionalProperties":false}`)+`]}},"a b":{}}}`))
	alias := propertyAlias(t, "a b")
	calls, err := r.For(toolreg.Anthropic).Calls(anthropicFormat.reply(toolreg.Call{Name: "t", Args: `{"list":[` + numbered(5000, `{"p499":%d}`) + `],"` + alias + `":1}`}))
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(calls[0].Args, `],"a b":1}`))
	assert.Contains(t, testkit.Refused(t, r.Dispatch(t.Context(), calls[0])).Message, "too many steps")
}

func TestErrorsUseTheNamesThatTheModelWasShown(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("depot.list", `{"properties":{"where[shelf]":{"type":"string"},"$skip":{"type":"integer"}},
		"required":["where[shelf]"],"additionalProperties":false}`))
	tool, where, skip := toolAlias(t, "depot.list"), propertyAlias(t, "where[shelf]"), propertyAlias(t, "$skip")
	results := r.For(toolreg.Anthropic).DispatchBatch(t.Context(), []toolreg.Call{
		{Name: tool, Args: `{"` + skip + `":[],"other":1}`}, {Name: tool},
	}, toolreg.SequentialStopOnError)
	assert.Equal(t, "depot.list", results[0].Name)
	for _, want := range []string{"/" + where + ": required", "/" + skip + ": expected", quoteJSON(where)} {
		assert.Contains(t, results[0].Text(), want)
	}
	assert.NotContains(t, results[0].Text(), "[shelf]")
	assert.Contains(t, results[1].Text(), quoteJSON(tool))
	assert.Contains(t, anthropicFormat.run(t, r, testkit.CallsTo("depot_lists")...)[0].Text, "the nearest names are "+quoteJSON(tool))
}

func TestAnAliasThatIsOnlyToldIsUndone(t *testing.T) {
	alias := propertyAlias(t, "a b")
	for schema, want := range map[string]string{
		`{"anyOf":[{"required":["a b"]},{"required":["c"]}]}`:                                           `{"a b":1}`,
		`{"properties":{"$n":{}},"patternProperties":{"^x":{"properties":{"a b":{"type":"integer"}}}}}`: `{"x":{"a b":1}}`,
	} {
		r := testkit.Holding(t, testkit.Echo("t", schema))
		for _, f := range []wireFormat{anthropicFormat, anthropicStrictFormat} {
			require.Contains(t, f.offered(t, r)[0].Description, alias)
			assert.Equal(t, want, echoed(t, f.call(t, r, strings.Replace(want, "a b", alias, 1))), f.name)
		}
	}
}
