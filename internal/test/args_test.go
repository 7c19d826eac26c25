package test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestNoKeySlipsPastValidation(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{
		"limit":{"maximum":10},"kind":{},"Kind":{},
		"opt":{"properties":{"max":{"maximum":10}}},
		"list":{"items":{"$ref":"#/properties/opt"}},
		"either":{"anyOf":[{"type":"null"},{"allOf":[{"$ref":"#/properties/opt"}]}]}}}`))
	for args, path := range map[string]string{
		`{"opt":{"max":999},"opt":{}}`:   "/opt",
		`{"limit":1,"l\u0069mit":999}`:   "/limit",
		`{"free":[{"a":1,"a":2}]}`:       "/free/0/a",
		`{"limit":1,"limit":999,}`:       "/limit",
		`{"MAX":999}`:                    "/MAX",
		`{"LIMIT":999}`:                  "/LIMIT",
		`{"limit":1,"Limit":999}`:        "/Limit",
		`{"li\u017ft":[]}`:               "/liſt",
		`{"\u212Aind":1}`:                "/\u212Aind",
		`{"list":[{},{"MAX":999}]}`:      "/list/1/MAX",
		`{"either":{"Max":999}}`:         "/either/Max",
		`{"either":{"max":1,"Max":999}}`: "/either/Max",
	} {
		assert.Equal(t, path, testkit.Refused(t, testkit.Send(r, args)).Fields[0].Path, args)
	}
	for _, args := range []string{`{"kind":1,"Kind":2}`, `{"limit":1,"free":{"MAX":999}}`, `{"opt":{"LIMIT":999}}`, `{"a":1,"A":2}`} {
		assert.Equal(t, args, echoed(t, testkit.Send(r, args)))
	}
}

func TestADuplicateIsFoundAmongAnyNumberOfKeys(t *testing.T) {
	var declared, members []string
	for i := range 140 {
		declared, members = append(declared, fmt.Sprintf(`"k%d":{}`, i)), append(members, fmt.Sprintf(`"k%d":0`, i))
	}
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{`+strings.Join(declared[:100], ",")+`}}`))
	all := "{" + strings.Join(members, ",")
	require.NoError(t, testkit.Send(r, all+"}").Err)
	for i, member := range members {
		assert.Equal(t, fmt.Sprint("/k", i), testkit.Refused(t, testkit.Send(r, all+","+member+"}")).Fields[0].Path)
	}
}

func TestATagRulesOutOnlyWhatItsSchemaWould(t *testing.T) {
	testkit.Verdicts(t, testkit.Holding(t, testkit.Echo("t", testkit.WithV(`{"oneOf":[
		{"properties":{"op":{"const":"a"}},"required":["a"]},
		{"properties":{"op":{"enum":["b","c"]}},"required":["b"]}]}`)), toolreg.WithExactArgs()),
		[]string{`{"a":1}`, `{"op":"a","a":1,"b":1}`, `{"op":"c","a":1,"b":1}`},
		[]string{`{"a":1,"b":1}`, `{"op":"a","b":1}`, `{"op":1,"a":1}`})
}

func TestValidArgumentsArriveByteForByte(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{"properties":{"i":{"type":"integer"},"n":{"type":"number"}}}`), toolreg.WithExactArgs())
	for args, want := range map[string]string{
		` { "n" : 5.0, "s":"\u00e9", "i":7311000000000000123 }`: "",
		`{"i":5.0,"n":5.0}`:              `{"i":5,"n":5.0}`,
		`{"i":-7.311000000000000123e18}`: `{"i":-7311000000000000123}`,
		`{"i":-0.0}`:                     `{"i":0}`,
		" null\n":                        `{}`,
	} {
		if want == "" {
			want = args
		}
		assert.Equal(t, want, echoed(t, testkit.Send(r, args)))
	}
}

func TestAnErrorSaysWhereWhatWasExpectedAndWhatCame(t *testing.T) {
	shapes := `{"oneOf":[
		{"type":"object","properties":{"op":{"const":"seal"},"lot":{"type":"integer"}},"required":["op","lot"]},
		{"type":"object","properties":{"op":{"const":"list"},"shelf":{"type":"string"}},"required":["op","shelf"]}]}`
	for _, c := range [][3]string{
		{`{"type":"integer"}`, `"five"`, `/v: expected an integer, got the string "five"`},
		{`{"type":["null","array"]}`, `true`, `/v: expected an array or null, got true`},
		{`{"maximum":14000}`, `14000.5`, `/v: expected at most 14000, got the number 14000.5`},
		{`{"minimum":0.5,"multipleOf":2}`, `0.25`, `/v: expected a multiple of 2, got the number 0.25; expected at least 0.5, got the number 0.25`},
		{`{"exclusiveMinimum":1}`, `1`, `/v: expected more than 1, got the number 1`},
		{`{"exclusiveMaximum":1}`, `1`, `/v: expected less than 1, got the number 1`},
		{`{"enum":["a",1]}`, `null`, `/v: expected one of "a", 1, got null`},
		{`{"maxLength":1}`, `"éé"`, `/v: expected at most 1 character, got 2`},
		{`{"pattern":"^a","examples":["ab"]}`, `"b"`, `/v: expected a string such as "ab" that matches ^a, got the string "b"`},
		{`{"minItems":2}`, `[1]`, `/v: expected at least 2 items, got 1`},
		{`{"maxItems":0}`, `[1]`, `/v: expected at most 0 items, got 1`},
		{`{"uniqueItems":true}`, `[1,2,1.0]`, `/v: expected distinct items, but 0 and 2 are equal`},
		{`{"contains":{"const":"a"}}`, `[1]`, `/v: expected an item that is "a", got none`},
		{`{"contains":{},"minContains":2}`, `[1]`, `/v: expected at least 2 matching items, got 1`},
		{`{"contains":{},"maxContains":1}`, `[1,2]`, `/v: expected at most 1 matching item, got 2`},
		{`{"minProperties":1}`, `{}`, `/v: expected at least 1 field, got 0`},
		{`{"maxProperties":0}`, `{"a":1}`, `/v: expected at most 0 fields, got 1`},
		{`{"properties":{"a/b":{"enum":[1,2]}},"required":["a/b"]}`, `{}`, `/v/a~1b: required, but missing; expected one of 1, 2`},
		{`{"dependentRequired":{"a":["b"]}}`, `{"a":1}`, `/v/b: required with "a", but missing`},
		{`{"properties":{"aaa":{},"max_rows":{}},"additionalProperties":false}`, `{"maxRows":1}`, `/v/maxRows: unknown field; the fields are "max_rows", "aaa"`},
		{`{"properties":{"max":{}},"additionalProperties":false}`, `{"Max":1}`, `/v/Max: wrong letter case; write "max"`},
		{`{"items":{"propertyNames":{"pattern":"^a"}}}`, `[{"b":1},{}]`, `/v/0/b: this key is not allowed; expected a string that matches ^a`},
		{`false`, `1`, `/v: not allowed; leave it out`},
		{`{"not":{"const":1}}`, `1`, `/v: this form is ruled out by the schema; got the number 1`},
		{`{"$ref":"#/properties/v"}`, `1`, `/v: the tool's schema refers to itself without end, so nothing can match it`},
		{`{"anyOf":[{"type":"null"},{"type":"string"}]}`, `[]`, `/v: expected null or a string, got an array`},
		{`{"anyOf":[{"type":"null"},{"type":"integer","minimum":1}]}`, `0`, `/v: expected at least 1, got the number 0`},
		{`{"oneOf":[{},{"minimum":0}]}`, `1`, `/v: expected exactly one alternative to match, but 1 and 2 both do`},
		{`{"type":"string","enum":["a","b"]}`, `1`, `/v: expected one of "a", "b", got the number 1`},
		{`{"required":["a"],"properties":{"a":{"anyOf":[{"allOf":[{"const":1}]},{"type":"null"}]}}}`, `{}`, `/v/a: required, but missing; expected 1 or null`},
		{`{"enum":["a","b","c","d","e","f","g","h","i","j","k","l","m","n","o","p","Paris"]}`, `"paris"`, `/v: expected one of "Paris", "a", "i", "b", "c", "d", "e", "f", "g", "h", "j", "k", "l", "m", "n", "o", "p", got the string "paris"`},
		{shapes, `{"op":"list","shelf":1}`, `/v/shelf: expected a string, got the number 1`},
		{shapes, `{"op":"burn"}`, `/v/op: expected one of "seal", "list", got the string "burn"`},
		{`{"anyOf":[{"required":["a"]},{"required":["b"]}]}`, `{}`, `/v: matches none of the alternatives (1) /v/a: required, but missing (2) /v/b: required, but missing`},
	} {
		res := testkit.Send(testkit.Holding(t, testkit.Echo("t", testkit.WithV(c[0])), toolreg.WithExactArgs()), `{"v":`+c[1]+`}`)
		assert.Equal(t, "Error: invalid arguments:\n- "+c[2], res.Text())
		require.Len(t, testkit.Refused(t, res).Fields, 1)
	}
}

func TestAnErrorListsEachWrongFieldInAFixedOrderUnder2KiB(t *testing.T) {
	t.Parallel()
	r := testkit.Holding(t, testkit.Echo("t", `{"required":["z"],"additionalProperties":{"type":"array","items":{"enum":["`+strings.Repeat("e", 900)+`"]}},"properties":{"list":{"items":{"type":"integer"}}}}`))
	var paths []string
	for _, f := range testkit.Refused(t, testkit.Send(r, `{"list":[0,0,true,0,0,0,0,0,0,0,true],"b":1,"a":1}`)).Fields {
		paths = append(paths, f.Path)
	}
	assert.Equal(t, []string{"/a", "/b", "/list/2", "/list/10", "/z"}, paths)

	var members []string
	for i := range 500 {
		members = append(members, fmt.Sprintf(`"%d%s":["%s"]`, i, strings.Repeat("[INST]", i), strings.Repeat("<think>", 99)))
	}
	args := "{" + strings.Join(members, ",") + "}"
	r.SetOutputFloor(toolreg.Quarantine)
	first := testkit.Send(r, args).Text()
	assert.Less(t, len(first), 2048)
	assert.Regexp(t, `- and 49\d more`, first)
	for range 5 {
		assert.Equal(t, first, testkit.Send(r, args).Text())
	}
}

func TestMalformedTextIsRefusedWithItsCause(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", ""))
	for args, want := range map[string]string{
		`{"a":"b`:          "cut off",
		`{"a":1} and more`: "more text follows",
		`{"a":tru}`:        "at byte 8, near /a",
		"{\"a\":\"\xff\"}": "invalid UTF-8",
		`{"a":"\ud800 "}`:  "surrogate",
		`5`:                "expected an object, got the number 5",
	} {
		assert.Contains(t, testkit.Refused(t, testkit.Send(r, args)).Message, want)
	}
}

func TestASyntaxErrorPointsAtTheCharacterThatIsWrong(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", ""))
	for _, marked := range []string{
		`{"a":1 ^"b":2}`, `{"a" ^1}`, `{"a":[1 ^2]}`, `{"a":[1^}}`, `{"a":1^]`, `{"a":^}`, `{"a":1, ^,"b":2}`, `{"a": ^x}`, `{"a"^}`, `{"a"^,1}`, `{"a":[1^:2]}`,
		`{"a":0^1}`, `{"a":1.^x}`, `{"a":-^x}`, `{"a":"b^\q"}`, `{"a":"b"^c"}`, `{"a":1}  ^x`, `{"a":1,^[]:2}`, `{"a":nul^}`, `  ^hello`,
		`{'a': True, 'b': ^oops}`, `{"a":[1,],"b":^?}`, "```json\n{a: 'é\n', b: ^Nan}\n```", `{'a': (1^)}`, `{'a': 1} ^b`, `{'a': '^\/'}`,
	} {
		res := testkit.Send(r, strings.Replace(marked, "^", "", 1))
		assert.Regexp(t, fmt.Sprintf(`at byte %d\b`, strings.Index(marked, "^")), testkit.Refused(t, res).Message, marked)
	}
}

func TestASyntaxErrorQuotesTheCharacterAsItWasWritten(t *testing.T) {
	r := testkit.Holding(t, testkit.Echo("t", `{}`))
	for args, want := range map[string]string{`{'a': 1 'b': 2}`: `'\''`, `{'a': [1] (2,)}`: `'('`, `{'a': 1 é}`: `'é'`} {
		assert.Contains(t, testkit.Send(r, args).Text(), "invalid character "+want+" after", args)
	}
}

func TestAnErrorSaysWhenNothingCanSatisfyASchema(t *testing.T) {
	for schema, asks := range map[string]string{
		`{"type":"boolean","enum":["true","false"]}`:                      `a boolean and also one of "true", "false"`,
		`{"type":"integer","const":1.5}`:                                  `an integer and also 1.5`,
		`{"type":"number","minimum":5,"exclusiveMaximum":5}`:              `a number and also at least 5 and also less than 5`,
		`{"type":"string","minLength":2,"maxLength":1}`:                   `a string and also at least 2 characters and also at most 1 character`,
		`{"allOf":[{"type":"string"},{"type":"boolean"}]}`:                `a string and also a boolean`,
		`{"type":"boolean","anyOf":[{"const":"a"},{"const":1}]}`:          `a boolean and also "a" or 1`,
		`{"type":"object","required":["a"],"additionalProperties":false}`: `an object and also the field "a" and also no such field`,
	} {
		r := testkit.Holding(t, testkit.Echo("t", testkit.WithV(schema, `"required":["v"]`)))
		for _, args := range []string{`{"v":"true"}`, `{"v":true}`, `{"v":5}`, `{}`} {
			assert.Contains(t, testkit.Refused(t, testkit.Send(r, args)).Message, "no value can satisfy the tool's schema here, since it asks for "+asks)
		}
		assert.NoError(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", testkit.WithV(schema))), `{"v":null}`).Err, "the rest of the tool works")
	}
	r := testkit.Holding(t, testkit.Echo("t", testkit.WithV(`{"type":"integer","enum":[1,"any",2]}`)))
	assert.Equal(t, `expected one of 1, 2, got the string "any"`, testkit.Refused(t, testkit.Send(r, `{"v":"any"}`)).Fields[0].Message)
}

func nested(depth int) string {
	return `{"v":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func TestJustBelowEachLimitWorksAndJustAboveIsRefused(t *testing.T) {
	t.Parallel()
	padded := func(size int) string { return `{"v":"` + strings.Repeat("x", size-8) + `"}` }
	digits := func(n int) string { return `{"v":` + strings.Repeat("9", n) + `}` }
	// "not" keeps a schema off the fast path, so both paths are held to the limits.
	for _, schema := range []string{testkit.WithV(`{}`), testkit.WithV(`{"minimum":0,"items":{"$ref":"#/properties/v"},"not":{"const":0}}`)} {
		r := testkit.Holding(t, testkit.Echo("t", schema))
		for want, args := range map[string][2]string{
			"the limit is 8388608":  {padded(8 << 20), padded(8<<20 + 1)},
			"more than 128 levels":  {nested(128), nested(129)},
			"at most 400 character": {digits(400), digits(401)},
			"exponent within ±400":  {`{"v":1e400}`, `{"v":1e401}`},
			"an exponent":           {`{"v":1e-400}`, `{"v":1e-401}`},
		} {
			assert.NoError(t, testkit.Send(r, args[0]).Err, want)
			assert.Contains(t, testkit.Refused(t, testkit.Send(r, args[1])).Message, want)
		}
		assert.NoError(t, testkit.Send(r.Subset(nil, toolreg.WithMaxArgsBytes(0)), padded(8<<20+1)).Err)
	}
}

// costlyInputs would each keep the validator busy for many seconds, or for ever.
// BenchmarkCostlyInput shows how long their refusal takes.
var costlyInputs = []struct{ name, schema, v, want string }{
	{"huge exponent", `{"maximum":1}`, `1e1000001`, "exponent"},
	{"tiny exponent", `{"minimum":1}`, `1e-1000001`, "exponent"},
	{"exponents under uniqueItems", `{"uniqueItems":true}`, `[` + strings.Repeat("1e999999,", 20) + `1]`, "exponent"},
	{"integers that expand", `{"items":{"type":"integer"}}`, `[` + strings.Repeat("1e399,", 20_000) + `1]`, "too many steps"},
	{
		"recursive oneOf", `{"oneOf":[{"type":"array","items":{"$ref":"#/properties/v"}},{"type":"array","minItems":2,"items":{"$ref":"#/properties/v"}}]}`,
		strings.Repeat("[", 100) + strings.Repeat("]", 100), "too many steps",
	},
	{
		"recursive anyOf that fails", `{"anyOf":[{"type":"array","items":{"$ref":"#/properties/v"}},{"type":"array","maxItems":2,"items":{"$ref":"#/properties/v"}}]}`,
		strings.Repeat("[", 100) + "1" + strings.Repeat("]", 100), "too many steps",
	},
	{
		"recursive dynamic reference", `{"$id":"a","$dynamicAnchor":"x","not":{"$id":"b","$defs":{"x":{"$dynamicAnchor":"x"}},"allOf":[{"items":{"$dynamicRef":"#x"}},{"items":{"$dynamicRef":"#x"}}]}}`,
		strings.Repeat("[", 100) + strings.Repeat("]", 100), "too many steps",
	},
	{"references that fan out", fanOut(60), `1`, "too many steps"},
	{"backtracking", `{"not":{"pattern":"^(?=a)(a|a?)+\\1$"}}`, `"` + strings.Repeat("a", 60) + `!"`, "takes too long"},
	{"backtracking on many strings", `{"items":{"pattern":"^(?=a)(a|a?)+\\1$"}}`, `[` + strings.Repeat(`"aaaaaaaaaaaaaa!",`, 3000) + `""]`, "takes too long"},
	{"backtracking on a key", `{"patternProperties":{"^(?=a)(a|a?)+\\1$":{}}}`, `{"` + strings.Repeat("a", 60) + `!":1}`, "takes too long"},
	{"a large count", `{"pattern":"[a-z]{1,1000}@"}`, `"` + strings.Repeat("a", 400_000) + `"`, "takes too long"},
	{"items that hash alike", `{"uniqueItems":true}`, signedLists(13), "are equal"},
}

func fanOut(levels int) string {
	var defs []string
	for i := range levels {
		defs = append(defs, fmt.Sprintf(`"%d":{"allOf":[{"$ref":"#/properties/v/$defs/%d"},{"$ref":"#/properties/v/$defs/%[2]d"}]}`, i, i+1))
	}
	return fmt.Sprintf(`{"$ref":"#/properties/v/$defs/0","$defs":{%s,"%d":{}}}`, strings.Join(defs, ","), levels)
}

// signedLists returns every list of n ones and minus ones, and the first again.
func signedLists(n int) string {
	var lists []string
	for i := range 1<<n + 1 {
		bits := fmt.Sprintf("%0*b", n, i%(1<<n))
		lists = append(lists, "["+strings.NewReplacer("0", "1,", "1", "-1,").Replace(bits)+"0]")
	}
	return "[" + strings.Join(lists, ",") + "]"
}

func TestCostlyInputGetsAClearRefusal(t *testing.T) {
	t.Parallel()
	for _, c := range costlyInputs {
		t.Run(c.name, func(t *testing.T) {
			assert.Contains(t, testkit.Refused(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", testkit.WithV(c.schema))), `{"v":`+c.v+`}`)).Message, c.want)
		})
	}
}

func TestWhatRealToolsTakeIsNotCostly(t *testing.T) {
	filter := `{"oneOf":[{"type":"string"},
		{"type":"object","properties":{"op":{"const":"and"},"of":{"items":{"$ref":"#/properties/v"}}}},
		{"type":"object","properties":{"op":{"const":"or"},"of":{"items":{"$ref":"#/properties/v"}}}}]}`
	anyJSON := `{"oneOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#/properties/v"}},{"type":"object","additionalProperties":{"$ref":"#/properties/v"}}]}`
	counting := "[0"
	for i := range 2000 {
		counting += fmt.Sprint(",", i+1)
	}
	counting += "]"
	for schema, v := range map[string]string{
		filter: strings.Repeat(`{"op":"or","of":["a",`, 60) + `"b"` + strings.Repeat("]}", 60),
		`{"uniqueItems":true,"items":{"enum":` + counting + `}}`: counting,
		`{"pattern":"^[a-z]{1,1000}$"}`:                          `"` + strings.Repeat("a", 1000) + `"`,
		anyJSON:                                                  strings.Repeat(`[{"a":`, 60) + "1" + strings.Repeat("}]", 60),
		`{"items":{"pattern":"^(?=a)a+"}}`:                       "[" + strings.Repeat(`"aaaa",`, 5000) + `"a"]`,
	} {
		assert.NoError(t, testkit.Send(testkit.Holding(t, testkit.Echo("t", testkit.WithV(schema, `"not":false`))), `{"v":`+v+`}`).Err)
	}
}
