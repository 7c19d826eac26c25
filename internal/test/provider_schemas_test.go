package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/schema/document"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// pinned compares got with a file in testdata/providers.
func pinned(t *testing.T, name, got string) {
	path := testkit.Data("providers", name)
	if os.Getenv("TOOLREG_UPDATE_EXPORTS") != "" {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(want), got, "a change here misses every user's prompt cache; if it is meant, set TOOLREG_UPDATE_EXPORTS=1")
}

// The pinned exports answer the cases' notes, and show that the bytes are the same from run to run.
func TestSchemaCasesAreExportedAsPinned(t *testing.T) {
	var all strings.Builder
	var refused []string
	for _, c := range testkit.SchemaCases(t) {
		if c.ID == "B07-dangling" { // It registers only as a server's tool, and is then exported as it has been mended.
			c.Schema = testkit.Must(document.Read(c.Schema)).Append(nil)
		}
		r := toolreg.New()
		if _, err := r.Register(testkit.Echo("t", c.Schema)); err != nil {
			refused = append(refused, c.ID)
			continue
		}
		fmt.Fprintf(&all, "%s\n", c.ID)
		for _, f := range []wireFormat{chatFormat, responsesFormat, chatStrictFormat, anthropicFormat, anthropicStrictFormat, geminiFormat, ollamaFormat} {
			offered := f.offered(t, r)
			require.Len(t, offered, 1, c.ID)
			fmt.Fprintf(&all, "  %-16s %s\n", f.name, strings.TrimSpace(fmt.Sprintf("%s %s", offered[0].Schema, offered[0].Description)))
			for _, w := range r.For(f.Format).Warnings() {
				for _, field := range testkit.Failure(t, w, toolreg.ErrInvalidSchema).Fields {
					fmt.Fprintf(&all, "    ! %s\n", strings.TrimSpace(field.Path+" "+field.Message))
				}
			}
		}
		assert.Equal(t, chatStrictFormat.offered(t, r), responsesStrictFormat.offered(t, r))
		assert.Equal(t, anthropicFormat.offered(t, r), bedrockFormat.offered(t, r))
		assert.Equal(t, geminiFormat.offered(t, r), interactionsFormat.offered(t, r))
	}
	assert.Equal(t, []string{"B14-string-root"}, refused)
	pinned(t, "schemas.txt", all.String())
}

func withProperty(schema string) string {
	return `{"type":"object","properties":{"v":` + schema + `},"required":["v"]}`
}

func joined(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func numbered(n int, format string) string {
	return joined(n, func(i int) string { return fmt.Sprintf(format, i) })
}

func TestWhatIsLeftOutIsToldWarnedOfAndEnforced(t *testing.T) {
	for _, c := range []struct {
		wireFormat
		schema, told, warning, bad string
	}{
		{chatFormat, `{"type":"string","pattern":"^(?!tmp)"}`, "regular expression ^(?!tmp)", "left out pattern", `"tmp"`},
		{chatFormat, `{"type":"string","not":{"pattern":"(a)\\1"}}`, "must not match", "left out not", `"aa"`},
		{chatFormat, `{"if":{"pattern":"(?=a)"},"then":{"minLength":3}}`, "conditions", "left out then", `"a"`},
		{chatFormat, `{"patternProperties":{"(?=a)":{"type":"integer"}},"additionalProperties":false}`, "pattern of their key", "left out additionalProperties", `{"b":1}`},
		{chatStrictFormat, `{"type":"array","items":{"type":"integer"},"uniqueItems":true}`, "no item twice", "left out uniqueItems", `[1,1]`},
		{chatStrictFormat, `{"type":"string","enum":["a\"b"]}`, "one of", "left out enum", `"a"`},
		{chatStrictFormat, `{"type":"string","pattern":"^\\p{L}$"}`, "regular expression", "left out pattern", `"1"`},
		{anthropicFormat, `{"properties":{"a b":{}},"propertyNames":{"maxLength":3}}`, "each key", "left out propertyNames", `{"long":1}`},
		{anthropicFormat, `{"properties":{"a b":{}},"enum":[{"a b":1}]}`, "one of", "left out enum", `{"a b":2}`},
		{anthropicFormat, `{"items":{"properties":{"a b":{}}},"const":[{"a b":1}]}`, "must be", "left out const", `[]`},
		{anthropicStrictFormat, `{"type":"integer","maximum":9007199254740993}`, "at most 9007199254740993", "left out maximum", `9007199254740994`},
		{anthropicStrictFormat, `{"type":"array","items":{"type":"integer"},"minItems":2}`, "items at least 2", "left out minItems", `[1]`},
		{anthropicStrictFormat, `{"type":"string","pattern":"\\bx"}`, "regular expression", "left out pattern", `"ax"`},
		{anthropicStrictFormat, `{"type":"string","pattern":"^x{1,500}$"}`, "x{1,500}", "left out pattern", `""`},
		{geminiFormat, `{"const":true}`, "one of [true]", "left out enum", `false`},
		{geminiFormat, `{"type":"number","multipleOf":5}`, "a multiple of 5", "left out multipleOf", `7`},
		{interactionsFormat, `{"type":"string","minLength":2}`, "length at least 2", "left out minLength", `"a"`},
		{ollamaFormat, `{"type":"integer","minimum":1,"default":3}`, "at least 1; default: 3", "left out minimum", `0`},
		{ollamaFormat, `{"type":"string","pattern":"^a","format":"email"}`, "^a; format: email", "left out pattern", `"b"`},
		{ollamaFormat, `{"enum":[9007199254740993]}`, "one of [9007199254740993]", "left out enum", `9007199254740992`},
		{ollamaFormat, `{"type":"object","additionalProperties":false}`, "no other keys", "left out additionalProperties", `{"a":1}`},
		{ollamaFormat, `{"type":"object","additionalProperties":{"type":"integer"}}`, `other keys match {"type":"integer"}`, "left out additionalProperties", `{"a":[]}`},
		{ollamaFormat, `{"type":"array","prefixItems":[{"type":"boolean"}]}`, "in order", "left out prefixItems", `[[]]`},
	} {
		r := testkit.Holding(t, testkit.Echo("t", withProperty(c.schema)))
		assert.Contains(t, parseTree(t, c.offered(t, r)[0].Schema).Get("properties").Get("v").Get("description").Str(), c.told, c.schema)
		assert.Contains(t, c.warned(r), "/v: "+c.warning, c.schema)
		testkit.Refused(t, c.call(t, r, `{"v":`+c.bad+`}`))
	}
}

func TestPatternsThatOnlyLookUnsupportedAreKept(t *testing.T) {
	for _, pattern := range []string{`^\(\?=x$`, `[(?=]`, `^(?:a|b){1,3}$`, `\\b`, `[\b]`} {
		r := testkit.Holding(t, testkit.Echo("t", withProperty(`{"type":"string","pattern":`+quoteJSON(pattern)+`}`)))
		assert.Empty(t, anthropicStrictFormat.warned(r), pattern)
	}
}

func TestToldRulesAreSanitized(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", withProperty(`{"type":"string","description":"key","minLength":77}`)), toolreg.WithSecrets("key (length"))
	assert.Contains(t, string(geminiFormat.offered(t, r)[0].Schema), `"[REDACTED] at least 77)"`)
}

func TestAToolThatCannotBeStrictGoesOutWithoutIt(t *testing.T) {
	t.Parallel()
	deep := `{"type":"string"}`
	for range 10 {
		deep = withProperty(deep)
	}
	for _, c := range []struct {
		wireFormat
		schema, because string
	}{
		{chatStrictFormat, `{}`, "keys that its schema does not name"},
		{chatStrictFormat, withProperty(`{"type":"object","properties":{}}`), "keys that its schema does not name"},
		{chatStrictFormat, `{"properties":{"a":{"type":"string"}},"additionalProperties":true}`, "keys that its schema does not name"},
		{chatStrictFormat, `{"anyOf":[{"properties":{"a":{"type":"string"}}},{"additionalProperties":{"type":"string"}}]}`, "keys that its schema does not name"},
		{chatStrictFormat, `{"properties":{"a":{"type":"string"}},"required":["b"]}`, "/b: the tool is not strict, because this value may be of any type"},
		{chatStrictFormat, `{"if":{"required":["a"]},"then":{"properties":{"b":{"const":1}}},"else":{"required":["b"]}}`, "/b: the tool is not strict, because this value may be of any type"},
		{chatStrictFormat, `{"properties":{"a\"":{"type":"string"}}}`, "a quote"},
		{chatStrictFormat, withProperty(deep), "11 levels"},
		{chatStrictFormat, withProperty(`{"enum":[` + numbered(1001, "%d") + `]}`), "1001 enum members"},
		{chatStrictFormat, withProperty(`{"enum":[` + numbered(251, `"%060d"`) + `]}`), "15000 characters"},
		{chatStrictFormat, withProperty(`{"enum":[` + numbered(200, `"%0601d"`) + `]}`), "the limit is 120000"},
		{chatStrictFormat, `{"properties":{` + numbered(5001, `"p%d":{"type":"string"}`) + `}}`, "5001 properties"},
		{chatStrictFormat, `{"oneOf":[{"properties":{"a":{"type":["string","null"]}},"required":["a"]},{"properties":{"b":{"type":"string"}},"required":["b"]}]}`, "null could not be told from absence"},
		{anthropicStrictFormat, `{"properties":{"next":{"$ref":"#"}}}`, "recursive"},
		{anthropicStrictFormat, `{"properties":{` + numbered(25, `"p%d":{"type":"string"}`) + `}}`, "25 optional properties"},
		{anthropicStrictFormat, `{"properties":{` + numbered(17, `"p%d":{"type":["string","null"]}`) + `}}`, "17 unions"},
	} {
		r := testkit.Holding(t, testkit.Echo("t", c.schema))
		assert.False(t, c.offered(t, r)[0].Strict, c.because)
		assert.Contains(t, c.warned(r), c.because)
	}
	assert.True(t, chatStrictFormat.offered(t, testkit.Holding(t, testkit.Echo("t", deep)))[0].Strict, "ten levels are allowed")
}

func alikeTools(tb testing.TB, n int, schema string) *toolreg.Registry {
	tb.Helper()
	tools := make([]toolreg.Tool, n)
	for i := range tools {
		tools[i] = testkit.Echo(fmt.Sprintf("t%03d", i), schema)
	}
	return testkit.Holding(tb, tools)
}

func TestAnthropicsLimitsAreSharedByARequest(t *testing.T) {
	for schema, want := range map[string]int{
		withProperty(`{"type":"string"}`):                                 20,
		withProperty(`{"type":["string","null"]}`):                        16,
		`{"properties":{` + numbered(5, `"p%d":{"type":"string"}`) + `}}`: 4,
	} {
		r := alikeTools(t, 25, schema)
		for i, f := range anthropicStrictFormat.offered(t, r) {
			assert.Equal(t, i < want, f.Strict, schema)
		}
		assert.Len(t, r.For(toolreg.AnthropicStrict).Warnings(), 25-want)

		r.MustRegister(testkit.Echo("a map", `{"properties":{"m":{"type":["object","null"]}}}`))
		assert.True(t, anthropicStrictFormat.offered(t, r)[want].Strict, "a tool that cannot be strict uses none of the limits")
	}
}

func TestMoreToolsThanAProviderTakesAreSentWithAWarning(t *testing.T) {
	for f, most := range map[wireFormat]int{chatFormat: 128, geminiFormat: 512} {
		r := alikeTools(t, most+1, `{}`)
		assert.Contains(t, f.warned(r), fmt.Sprintf("there are %d tools", most+1))
		assert.Equal(t, most+1, strings.Count(fmt.Sprintf("%s", r.For(f.Format).Tools()), `"name"`))
		r.Remove("t000")
		assert.Empty(t, f.warned(r))
		assert.Len(t, f.offered(t, r), most)
	}
}

// chainOfDefinitions returns a schema of n links and then last. In a link, SELF and NEXT stand for references.
func chainOfDefinitions(n int, link, last string) string {
	return `{"properties":{"v":{"$ref":"#/$defs/d0"}},"$defs":{` + joined(n, func(i int) string {
		return fmt.Sprintf(`"d%d":`, i) + strings.NewReplacer("SELF", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i), "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)).Replace(link)
	}) + fmt.Sprintf(`,"d%d":%s}}`, n, last)
}

func TestInliningIsBounded(t *testing.T) {
	testkit.Sweep(t)
	chain := func(n int, link string) string {
		return chainOfDefinitions(n, link, `{"type":"object","properties":{"end":{"type":"string"}}}`)
	}
	for name, schema := range map[string]string{
		"each definition uses the next twice": chain(60, `{"type":"object","properties":{"a":NEXT,"b":NEXT}}`),
		"through allOf":                       chain(60, `{"allOf":[NEXT,{"properties":{"a":NEXT}}]}`),
		"through unions":                      chain(60, `{"anyOf":[NEXT,{"type":"array","items":NEXT}]}`),
		"a long chain of unions":              chain(100, `{"anyOf":[{"type":"array","items":SELF},NEXT]}`),
		"a long chain":                        chain(1000, `{"type":"object","properties":{"a":NEXT}}`),
		"each refers to all": `{"$ref":"#/$defs/d0","$defs":{` + joined(25, func(i int) string {
			return fmt.Sprintf(`"d%d":{"type":"object","properties":{%s}}`, i, numbered(25, `"p%[1]d":{"$ref":"#/$defs/d%[1]d"}`))
		}) + `}}`,
		"keywords beside nested unions": withProperty(strings.Repeat(`{"type":"array","anyOf":[{"minItems":1},{"maxItems":9}],"items":`, 40) + `{"type":"string"}` + strings.Repeat(`}`, 40)),
		"nested tuples":                 withProperty(strings.Repeat(`{"type":"array","items":false,"prefixItems":[`, 40) + `{"type":"string"}` + strings.Repeat(`]}`, 40)),
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Holding(t, testkit.Echo("t", schema))
			for _, f := range []wireFormat{chatStrictFormat, anthropicStrictFormat, geminiFormat, ollamaFormat} {
				offered := f.offered(t, r)
				require.Len(t, offered, 1)
				assert.Less(t, len(offered[0].Schema), 1<<20, f.name)
				assert.NotEmpty(t, parseTree(t, offered[0].Schema).Get("properties").Fields(), f.name)
			}
		})
	}
}

func TestAnExportCostsInProportionToItsSchema(t *testing.T) {
	alternatives := `"anyOf":[` + numbered(1000, `{"maxLength":%d}`) + `]`
	for name, schema := range map[string]string{
		"a pattern beside alternatives": withProperty(`{"type":"string","pattern":"` + strings.Repeat("[a-c]x", 2000) + `",` + alternatives + `}`),
		"an enum that is left out":      withProperty(`{"type":"string","enum":["","\"",` + numbered(10_000, `"v%d"`) + `],` + alternatives + `}`),
		"a chain of references":         chainOfDefinitions(1000, "NEXT", `{`+numbered(10_000, `"x%d":1`)+`}`),
	} {
		r := testkit.Holding(t, testkit.Echo("t", schema))
		for _, f := range []wireFormat{chatStrictFormat, geminiFormat} {
			assert.Less(t, allocatedBy(func() { r.For(f.Format).Tools() }), 64<<20, "%s, %s", name, f.name)
			assert.Less(t, len(f.offered(t, r)[0].Schema), 1<<20, "%s, %s", name, f.name)
		}
	}
}

func TestAKeywordThatAProviderLacksCostsNothing(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{`+numbered(60, `"p%d":{"$ref":"#/$defs/Node"}`)+`},
		"$defs":{"Node":{"type":"object","properties":{"next":{"$ref":"#/$defs/Node"}},"examples":[`+numbered(1000, `"example %06d"`)+`]}}}`))
	assert.NotContains(t, ollamaFormat.warned(r), "too large")
}

func TestTheOutlineOfALargeSchemaNamesEveryArgument(t *testing.T) {
	t.Parallel()
	parts := numbered(1000, `{"properties":{"p%[1]d":{"type":"string","description":"number %[1]d"}},"required":["p%[1]d"]}`)
	for _, schema := range []string{`{"allOf":[` + parts + `]}`, `{"$ref":"#/$defs/all","$defs":{"all":{"anyOf":[{"allOf":[` + parts + `]},{"required":["p0"]}]}}}`} {
		r := testkit.Holding(t, testkit.Echo("t", schema))
		properties := parseTree(t, chatFormat.offered(t, r)[0].Schema).Get("properties")
		assert.Contains(t, chatFormat.warned(r), "too large")
		assert.Len(t, properties.Fields(), 1000)
		assert.Equal(t, "number 999", properties.Get("p999").Get("description").Str())
	}
}

func TestBothKindsOfDependenciesAreShown(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", withProperty(`{"dependencies":{"a":["b"],"e":{"required":["f"]}},"dependentRequired":{"c":["d"]},"dependentSchemas":{"g":false}}`)))
	for _, rule := range []string{`{"a":["b"]}`, `{"c":["d"]}`, `{"e":{"required":["f"]}}`, `{"g":`} {
		assert.Contains(t, string(anthropicFormat.offered(t, r)[0].Schema), rule)
	}
}

func TestARecursiveFormWithinAnotherIsShown(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"f":{"$ref":"#/$defs/Filter"}},"$defs":{
		"Filter":{"type":"object","properties":{"sub":{"$ref":"#/$defs/Filter"},"test":{"$ref":"#/$defs/Test"}},"required":["test"]},
		"Test":{"type":"object","properties":{"operator":{"type":"string"},"not":{"$ref":"#/$defs/Test"}},"required":["operator"]}}}`))
	for _, f := range wireFormats {
		assert.Contains(t, string(f.offered(t, r)[0].Schema), `"operator"`, f.name)
	}
	assert.Empty(t, geminiFormat.warned(r))
}

func TestMergingGivesNoMeaningToAnIdleKeyword(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", withProperty(`{"else":false,"maxContains":0,"allOf":[{"if":{"type":"string"},"contains":{}}]}`)), toolreg.WithExactArgs())
	assert.True(t, keepsMeaning(t, r, []string{`{"v":1}`, `{"v":[1]}`, `{"v":[]}`}, "idle keywords"))
}

func TestARecursiveUnionIsNotUnrolled(t *testing.T) {
	for _, node := range []string{
		`{"type":"object","properties":{"label":{"type":"string"}},"oneOf":[{"required":["label"]},{"$ref":"#/$defs/Branch"}]}`,
		`{"$ref":"#/$defs/Branch","anyOf":[{"$ref":"#/$defs/Branch"}]}`,
	} {
		r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"v":{"$ref":"#/$defs/Branch"},"w":`+node+`},
			"$defs":{"Branch":{"type":"object","properties":{"children":{"type":"array","items":`+node+`}}}}}`))
		for _, f := range wireFormats {
			assert.Contains(t, string(f.offered(t, r)[0].Schema), `"children"`, f.name)
			assert.NotContains(t, f.warned(r), "too large", f.name)
		}
	}
}

func TestOllamaIsShownOneRoundOfARecursiveSchema(t *testing.T) {
	offered := ollamaFormat.offered(t, testkit.Holding(t, testkit.Echo("t", `{"description":"A tree.","properties":{"root":{"$ref":"#/$defs/Node"}},
		"$defs":{"Node":{"type":"object","properties":{"kind":{"const":"leaf"},"kids":{"type":"array","items":{"$ref":"#/$defs/Node"}}}}}}`)))[0]
	assert.Equal(t, "(A tree.)", offered.Description)
	assert.JSONEq(t, `{"type":"object","properties":{"root":{"type":"object","description":"(this form is called Node)","properties":{
		"kind":{"type":"string","enum":["leaf"]},
		"kids":{"type":"array","items":{"type":"object","properties":{},"description":"(has the form of Node)"}}}}}}`, string(offered.Schema))
}

func TestARecursiveSchemaIsUndoneAtAnyDepth(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"type":"object","properties":{"a b":{"type":"string"},"next":{"$ref":"#","description":"and so on"}}}`), toolreg.WithExactArgs())
	nested := func(innermost string) string {
		return strings.Repeat(`{"next":`, 50) + innermost + strings.Repeat(`}`, 50)
	}
	assert.True(t, chatStrictFormat.offered(t, r)[0].Strict)
	assert.Equal(t, nested(`{}`), echoed(t, chatStrictFormat.call(t, r, nested(`{"a b":null,"next":null}`))))
	assert.Equal(t, nested(`{"a b":"x"}`), echoed(t, anthropicFormat.call(t, r, nested(`{"`+propertyAlias(t, "a b")+`":"x"}`))))
}

func TestClosingAnObjectNeverShutsOutAKeyThatItNeeds(t *testing.T) {
	for rule, strict := range map[string]bool{
		`"anyOf":[{"required":["b"]},{"required":["c"]}]`:                              false,
		`"dependentRequired":{"a":["b"]}`:                                              false,
		`"if":{"required":["a"]},"then":{"required":["b"]}`:                            false,
		`"minProperties":2`:                                                            false,
		`"minProperties":1`:                                                            true,
		`"anyOf":[{"required":["a"]},{"required":["b"]}],"additionalProperties":false`: true,
	} {
		object := `{"type":"object","properties":{"a":{"type":"string"}},` + rule + `}`
		for _, schema := range []string{object, `{"properties":{"inner":` + object + `}}`} {
			for _, f := range strictFormats {
				assert.Equal(t, strict, f.offered(t, testkit.Holding(t, testkit.Echo("t", schema)))[0].Strict, "%s: %s", f.name, schema)
			}
		}
	}
}
