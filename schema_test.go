package toolreg_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const (
	draft4 = `"$schema":"http://json-schema.org/draft-04/schema#"`
	draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`
)

func TestHarmlessFaultsAreMended(t *testing.T) {
	type list = []string
	for name, c := range map[string]struct {
		given, shown       string
		root               list
		accepted, refusals list
	}{
		"null keywords":          {`{"properties":null,"required":null,"default":null}`, `{"default":null}`, nil, list{`{}`}, nil},
		"the type any":           {`{"type":"any","minimum":1}`, `{"minimum":1}`, nil, list{`"a"`, `1`}, list{`0`}},
		"any among types":        {`{"type":["string","any"]}`, `{}`, nil, list{`1`}, nil},
		"a type in capitals":     {`{"type":["STRING","String"]}`, `{"type":["string"]}`, nil, list{`"a"`}, list{`1`}},
		"PHP's empty objects":    {`{"properties":{"a":[],"b":{"properties":[],"items":[]}},"additionalProperties":[],"required":[]}`, `{"properties":{"a":{},"b":{"properties":{},"items":{}}},"additionalProperties":{},"required":[]}`, list{draft7}, list{`{"a":1}`}, nil},
		"a language's types":     {`{"type":["Dict","int","long","None"]}`, `{"type":["object","integer","null"]}`, nil, list{`1`, `{}`}, list{`1.5`}},
		"an enum on an array":    {`{"type":"list","items":{"type":"str"},"enum":["a"],"nullable":true}`, `{"type":["array","null"],"items":{"type":"string","enum":["a"]}}`, nil, list{`["a"]`, `null`}, list{`["b"]`, `"a"`, `[null]`}},
		"an enum and no items":   {`{"type":"array","enum":[1]}`, `{"type":"array","items":{"enum":[1]}}`, nil, list{`[1]`}, list{`[2]`}},
		"an enum of arrays":      {`{"type":"array","enum":[[1],2]}`, "", nil, list{`[1]`}, list{`[2]`}},
		"nullable":               {`{"type":"string","enum":["a"],"nullable":true}`, `{"type":["string","null"],"enum":["a",null]}`, nil, list{`null`}, list{`1`}},
		"repeated members":       {`{"enum":["a",1,"a",1.0],"required":["k","k"]}`, `{"enum":["a",1],"required":["k"]}`, list{draft7}, list{`1`}, list{`2`}},
		"a stray required":       {`{"properties":{"a":{},"required":["a"]}}`, `{"properties":{"a":{}},"required":["a"]}`, nil, list{`{"a":1}`}, list{`{}`}},
		"required as a flag":     {`{"properties":{"a":{"required":true},"b":{"required":false}}}`, `{"properties":{"a":{},"b":{}},"required":["a"]}`, nil, list{`{"a":1}`}, list{`{}`}},
		"an empty required":      {`{"type":"object","required":[]}`, `{"type":"object"}`, list{draft4}, list{`{}`}, nil},
		"exclusive as a flag":    {`{"minimum":2,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`, `{"exclusiveMinimum":2,"maximum":9}`, nil, list{`2.5`, `9`}, list{`2`}},
		"a flag alone":           {`{"type":"number","exclusiveMinimum":true}`, `{"type":"number"}`, list{draft4}, list{`0`}, nil},
		"a number in draft 4":    {`{"exclusiveMaximum":9,"minimum":3,"exclusiveMinimum":1}`, `{"exclusiveMaximum":true,"minimum":3,"maximum":9}`, list{draft4}, list{`3`}, list{`9`, `2`}},
		"a limit beyond int":     {`{"maxLength":18446744073709551615}`, `{}`, nil, list{`"a"`}, nil},
		"a tuple under items":    {`{"items":[{"type":"string"},{"$ref":"#/properties/v/items/0"}],"additionalItems":false}`, `{"prefixItems":[{"type":"string"},{"$ref":"#/properties/v/prefixItems/0"}],"items":false}`, nil, list{`["a","b"]`}, list{`["a",1]`, `["a","b","c"]`}},
		"renamed definitions":    {`{"$ref":"#/definitions/A%20b"}`, `{"$ref":"#/$defs/A%20b"}`, list{`"$defs":{"A b":{"type":"integer"}}`}, list{`1`}, list{`true`}},
		"a hidden character":     {`{"pattern":"^[^\u0000-\u001f\\\u202e]*$"}`, `{"pattern":"^[^\\x00-\\x1F\\u202E]*$"}`, nil, list{`"a"`}, list{`"\u0001"`, `"\u202e"`}},
		"nullable around a part": {`{"allOf":[{"type":"object"}],"nullable":true}`, `{"anyOf":[{"allOf":[{"type":"object"}]},{"type":"null"}]}`, nil, list{`null`, `{}`}, list{`1`}},
		"nullable in a union":    {`{"anyOf":[{"const":1}],"nullable":true}`, `{"anyOf":[{"const":1},{"type":"null"}]}`, nil, list{`null`}, list{`2`}},
		"behind an unknown word": {`{"$ref":"#/properties/v/parts/a","parts":{"a":{"type":"ARRAY","items":{"$ref":"#/properties/v/parts/a"}}}}`, `{"$ref":"#/properties/v/parts/a","parts":{"a":{"type":"array","items":{"$ref":"#/properties/v/parts/a"}}}}`, nil, list{`[[]]`}, list{`[1]`}},
		"keywords as names":      {`{"properties":{"type":{"const":{"type":"ANY","enum":null}},"required":{}}}`, "", nil, list{`{"type":{"type":"ANY","enum":null}}`}, list{`{"type":{}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Holding(t, testkit.Echo("t", testkit.WithV(c.given, c.root...)), toolreg.WithExactArgs())
			if c.shown == "" {
				c.shown = c.given
			}
			assert.Equal(t, testkit.WithV(c.shown, c.root...), string(testkit.DefinitionOf(t, r, "t").InputSchema))
			testkit.Verdicts(t, r, c.accepted, c.refusals)
		})
	}
}

func TestAServersDanglingReferenceIsDropped(t *testing.T) {
	for given, shown := range map[string]string{
		`{"$ref":"#/$defs/Gone","title":"t"}`:                                                   `{"title":"t"}`,
		`{"oneOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}],"not":{"$ref":"#/$defs/Ox"}}`: `{"anyOf":[{},{}]}`,
	} {
		r := testkit.Served(t, testkit.WithV(given), toolreg.WithExactArgs())
		assert.JSONEq(t, testkit.WithV(shown), string(testkit.DefinitionOf(t, r, "t").InputSchema))
		assert.NoError(t, testkit.Send(r, `{"v":1}`).Err)
	}
}

func TestSchemasThatBrokeClientsRegister(t *testing.T) {
	calls := map[string]map[string]bool{
		"B01-null-properties":           {`{"a":1}`: true},
		"B02-false-property":            {`{"retired":1}`: false},
		"B03-nullable-array":            {`{"labels":null}`: true, `{"labels":["a"]}`: true},
		"B04-root-anyof-required":       {`{}`: false, `{"lot":1}`: true},
		"B04-root-oneof-no-type":        {`{"op":"seal","lot":1}`: true, `{"op":"seal","shelf":"a"}`: false},
		"B06-root-ref":                  {`{"crates":1}`: true, `{}`: false},
		"B06-renamed-defs":              {`{"box":{"width":1}}`: true},
		"B11-unknown-keywords":          {`{"kg":0}`: false, `{"tags":{"much too long":1}}`: false},
		"B12-lookahead":                 {`{"slug":"pears"}`: true, `{"slug":"tmpa"}`: false, `{"slug":"pearspearspears"}`: false},
		"B12-positive-lookahead":        {`{"code":"AB12"}`: true, `{"code":"ABCD"}`: false},
		"B12-identity-escape":           {`{"slot":"bay:4"}`: true},
		"B12-unanchored":                {`{"query":"4x4"}`: true},
		"B13-tuple":                     {`{"spot":["N",4]}`: true, `{"spot":[4,"N"]}`: false},
		"B13-prefix-items":              {`{"spot":["N",4]}`: true},
		"B13-boolean-exclusive-in-2020": {`{"kg":2}`: false, `{"kg":2.5}`: true},
		"B13-draft-04":                  {`{"kg":9}`: false, `{"kg":8}`: true},
	}
	for _, c := range testkit.SchemaCases(t) {
		if c.ID == "B14-string-root" || c.ID == "B07-dangling" {
			testkit.Rejected(t, testkit.Echo("t", c.Schema), toolreg.ErrInvalidSchema)
			continue
		}
		r := testkit.Holding(t, testkit.Echo("t", c.Schema))
		shown := testkit.DefinitionOf(t, r, "t").InputSchema
		assert.Equal(t, "object", testkit.Exact(t, shown).(map[string]any)["type"], c.ID)
		assert.Equal(t, shown, testkit.DefinitionOf(t, testkit.Holding(t, testkit.Echo("t", shown)), "t").InputSchema, "%s is sound once mended", c.ID)
		if !strings.Contains(c.ID, "look") {
			testkit.Authority(t, shown)
		}
		for args, want := range calls[c.ID] {
			assert.Equal(t, want, testkit.Send(r, args).Ran, "%s: %s", c.ID, args)
		}
		delete(calls, c.ID)
		toolreg.New().MustRegister(testkit.Echo("t", ""), toolreg.Edit(func(d *toolreg.Definition) { d.OutputSchema = c.Schema }))
	}
	assert.Empty(t, calls)
}

func TestTheRootIsShownAsAnObject(t *testing.T) {
	for _, schema := range []string{"", "{}", `{"type":"OBJECT"}`, `{"type":["object"]}`, "\uFEFF{}"} {
		r := testkit.Holding(t, testkit.Echo("t", schema))
		assert.Equal(t, `{"type":"object"}`, string(testkit.DefinitionOf(t, r, "t").InputSchema))
		assert.Contains(t, testkit.Refused(t, testkit.Send(r, "[]")).Message, "expected an object")
	}
	testkit.Verdicts(t, testkit.Holding(t, testkit.Echo("t", `{"properties":{"v":{"$ref":"#"}}}`)), []string{`1`}, nil)
}

func TestAnUnusableSchemaNamesTheCause(t *testing.T) {
	for want, schema := range map[string]string{
		"cannot be read as JSON":                         `{"type":`,
		"appears twice":                                  `{"type":"object","type":"object"}`,
		"not of type array":                              `[]`,
		"not of type null":                               `null`,
		"{} takes any arguments":                         `true`,
		"arguments are an object":                        `{"type":["object","null"]}`,
		`/properties/v/type: expected one of "array"`:    testkit.WithV(`{"type":"text"}`),
		"/properties/v/minimum: expected a number":       testkit.WithV(`{"minimum":"1"}`),
		"/properties/v/pattern: expected a valid regex":  testkit.WithV(`{"pattern":"(a"}`),
		"/properties/v/multipleOf: expected more than 0": testkit.WithV(`{"multipleOf":0}`),
		"/properties/required: expected a boolean or an": `{"properties":{"required":["absent"]}}`,
		"anchor":                     testkit.WithV(`{"$ref":"#nowhere"}`),
		"a ( is not closed":          `{"patternProperties":{"(":{}}}`,
		"/parts/a/enum holds":        `{"$ref":"#/parts/a","parts":{"a":{"enum":["[INST]"]}}}`,
		"none of drafts":             `{"$schema":"json-schema.org/draft-07/schema"}`,
		"exponent":                   testkit.WithV(`{"maximum":1e999999}`),
		"nested more than 128":       testkit.WithV(strings.Repeat(`{"not":`, 200) + "{}" + strings.Repeat("}", 200)),
		"more than 10000 subschemas": testkit.WithV(`{"anyOf":[` + strings.Repeat("true,", 10000) + `{}]}`),
		"the limit is 4194304":       testkit.WithV(`{"title":"` + strings.Repeat("x", 4<<20) + `"}`),
	} {
		assert.ErrorContains(t, testkit.Rejected(t, testkit.Echo("t", schema), toolreg.ErrInvalidSchema), want)
	}
	assert.ErrorContains(t, testkit.Rejected(t, testkit.Echo("t", ""), toolreg.ErrInvalidSchema,
		toolreg.Edit(func(d *toolreg.Definition) { d.OutputSchema = json.RawMessage(`{"type":1}`) })), "its output schema")
}

func TestNothingIsLoaded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()

	for _, ref := range []string{"file://" + filepath.ToSlash(file), filepath.ToSlash(file), "schema.json#/a", server.URL} {
		for _, schema := range []string{testkit.WithV(fmt.Sprintf(`{"$ref":%q}`, ref)), fmt.Sprintf(`{"$schema":%q}`, ref), testkit.WithV(fmt.Sprintf(`{"$dynamicRef":%q}`, ref))} {
			assert.ErrorContains(t, testkit.Rejected(t, testkit.Echo("t", schema), toolreg.ErrInvalidSchema), "nothing is loaded", schema)
		}
	}
}

func TestEachDraftKeepsItsOwnRules(t *testing.T) {
	type list = []string
	for _, c := range []struct {
		draft, schema      string
		accepted, refusals list
	}{
		{draft4, `{"const":1,"maximum":9,"exclusiveMaximum":true}`, list{`8`}, list{`9`}},
		{`"$schema":"http://json-schema.org/draft-06/schema#"`, `{"const":1,"if":true,"then":false}`, list{`1`}, list{`2`}},
		{draft7, `{"format":"uri-template"}`, list{`"/a{?q,lang}{&n:3}{#x.y*}"`, `"{+base}/é%20"`, `"http://{host}/"`}, list{`"/{a"`, `"a}"`, `"{}"`, `"{a b}"`}},
		{draft7, `{"format":"email"}`, list{`"a@example.com"`}, list{`"a"`}},
		{`"$schema":"https://json-schema.org/draft/2019-09/schema"`, `{"$id":"list","$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`, list{`[[[]]]`}, list{`[[1]]`}},
		{`"title":"none, so 2020-12"`, `{"format":"email","prefixItems":[false]}`, list{`"a"`}, list{`[1]`}},
	} {
		testkit.Verdicts(t, testkit.Holding(t, testkit.Echo("t", testkit.WithV(c.schema, c.draft))), c.accepted, c.refusals)
	}
}

func TestPatternsAreECMAScript(t *testing.T) {
	for pattern, texts := range map[string][2]string{ // one that matches, one that does not
		`^\s$`:             {"\u00a0", "\u0085"},
		`^\S$`:             {"a", "\u2003"},
		`^[\s-a]+$`:        {"\ufeff-a", "B"},
		`^[^\S]$`:          {"\v", "0"},
		`^.$`:              {"😀", "\r"},
		`^a$`:              {"a", "a\n"},
		`^(?=a)a$`:         {"a", "a\n"},
		`^\u0041\u{1F600}`: {"A😀", "u0041"},
		`^\uD83D\uDE00$`:   {"😀", "a"},
		`^[^][\b]$|[]`:     {"\n\b", "ab"},
		`^(a|b)\1$`:        {"bb", "ab"},
		`(?<!a)b`:          {"cb", "ab"},
		`^a{2,1001}$`:      {strings.Repeat("a", 1001), "a"},
		`^(?is)A.$`:        {"a\n", "b\n"},
		`^[[:alpha:].]+$`:  {"a.b", "1"},
		`^(?P<x>a)(?!b)`:   {"ac", "ab"},
		`^(?!x)(a|b)*$`:    {strings.Repeat("ab", 20_000), "c"},
	} {
		quote := func(s string) string { return string(testkit.Must(json.Marshal(s))) }
		testkit.Verdicts(t, testkit.Holding(t, testkit.Echo("t", testkit.WithV(`{"pattern":`+quote(pattern)+`}`))), []string{quote(texts[0])}, []string{quote(texts[1])})
	}
}

func TestJustBelowEachLimitOfASchemaWorksAndJustAboveIsRefused(t *testing.T) {
	for limit, schemaOf := range map[int]func(n int) string{
		4 << 20: func(size int) string { return `{"title":"` + strings.Repeat("x", size-12) + `"}` },
		10_000:  func(count int) string { return `{"anyOf":[` + strings.Repeat("true,", count-2) + `{}]}` },
		128: func(depth int) string {
			return strings.Repeat(`{"items":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
		},
		64 << 10: func(size int) string { return `{"pattern":"` + strings.Repeat("a", size) + `"}` },
	} {
		assert.NoError(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", schemaOf(limit))), "").Err, limit)
		testkit.Rejected(t, testkit.Echo("t", schemaOf(limit+1)), toolreg.ErrInvalidSchema)
	}
}
