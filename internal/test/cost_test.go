package test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// costPaths returns a registry for a schema as it is, and one that is kept off the fast path.
func costPaths(tb testing.TB, schema string) []*toolreg.Registry {
	tb.Helper()
	return []*toolreg.Registry{
		testkit.Holding(tb, testkit.Echo("t", testkit.WithV(schema))),
		testkit.Holding(tb, testkit.Echo("t", testkit.WithV(schema, `"not":false`))),
	}
}

func TestAVerdictDoesNotDependOnLoad(t *testing.T) {
	t.Parallel()
	const email = `^(?!\\.)(?!.*\\.\\.)([A-Za-z0-9_'+\\-\\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\\-]*\\.)+[A-Za-z]{2,}$`
	text := `"` + strings.Repeat(`a line of text\n`, 60_000) + `"`
	for _, c := range []struct {
		schema, v string
		calls     int
	}{
		{`{"items":{"pattern":"` + email + `"}}`, "[" + strings.Repeat(`"ada.lovelace@example.org",`, 19) + `"a@b.no"]`, 256},
		{`{"pattern":"^(?!\\s*$)(.|\\n)*$"}`, text, 16},
		{`{"pattern":"^(?!\\s*$)(?:[^\\\\]|\\\\.)*$"}`, text, 2},
		{`{"pattern":"^(?:\\w{1,64}\\s)*$"}`, text, 2},
	} {
		for _, r := range costPaths(t, c.schema) {
			var calls sync.WaitGroup
			for range c.calls {
				calls.Go(func() { assert.NoError(t, testkit.Send(r, `{"v":`+c.v+`}`).Err, c.schema) })
			}
			calls.Wait()
		}
	}
}

func TestCallsThatAreRepairedTogetherShareNothing(t *testing.T) {
	r := costPaths(t, `{"properties":{"a":{"type":"string"},"b":{"type":"array","items":{"type":"integer"}}}}`)[0]
	var calls sync.WaitGroup
	for i := range 16 {
		for _, send := range bothWays(r, fmt.Sprintf(`{"v":{"a":null,"b":"[1, '2', 3.0, %d]"}}`, i)) {
			calls.Go(func() { assert.Equal(t, fmt.Sprintf(`{"v":{"b":[1,2,3,%d]}}`, i), echoed(t, send())) })
		}
	}
	calls.Wait()
}

func TestACatastrophicPatternIsRefusedWhileTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, r := range costPaths(t, `{"pattern":"^(?=a)(a|a?)+\\1$"}`) {
			assert.ErrorContains(t, testkit.Send(r, `{"v":"`+strings.Repeat("a", 60)+`!"}`).Err, "takes too long")
		}
	})
}

func titledEnum(keyword string, n int, more ...string) string {
	for i := range n {
		more = append(more, fmt.Sprintf(`{"const":"c_%d","title":"Colour %[1]d"}`, i))
	}
	return `{"` + keyword + `":[` + strings.Join(more, ",") + `]}`
}

func TestATitledEnumIsAnEnum(t *testing.T) {
	t.Parallel()
	many := "[" + strings.Repeat(`"c_249",`, 5000) + `"c_0"]`
	for _, keyword := range []string{"oneOf", "anyOf"} {
		for _, other := range []string{`{"type":"null"}`, `{"type":"integer","const":7}`, `{"type":"integer","minimum":7}`} {
			for _, r := range costPaths(t, `{"items":`+titledEnum(keyword, 250, other)+`}`) {
				testkit.Verdicts(t, r, []string{many}, []string{`["c_250"]`, `[6]`, `[{}]`})
				assert.Equal(t, `{"v":["c_7"]}`, echoed(t, testkit.Send(r, `{"v":["C 7"]}`)))
				assert.Contains(t, testkit.Send(r, `{"v":["c_2499"]}`).Text(), `/v/0: expected one of "c_249"`)
			}
		}
	}
	for _, twice := range []string{`{"const":"c_1"}`, `{"pattern":"1$"}`} {
		for _, r := range costPaths(t, titledEnum("oneOf", 9, twice)) {
			testkit.Verdicts(t, r, []string{`"c_2"`}, []string{`"c_1"`})
		}
	}
}

const textList = `{"type":"array","items":{"type":"string"}}`

// A costShape gives the arguments for a number of items. Two million make about 4 MB.
type costShape struct {
	name, schema string
	v            func(n int) string
}

var wrongItems = []costShape{
	{"types", textList, listOf("[", `1,`, "1]")},
	{"after a repair", `{"items":{"type":"integer","minimum":5}}`, listOf("[", `"1",`, "1]")},
	{"missing keys", `{"items":{"required":["a"]}}`, listOf("[", `{},`, "{}]")},
	{"nested", `{"items":{"items":{"enum":["a"]}}}`, listOf("[", `[1,1],`, "[]]")},
	{"in a union", `{"anyOf":[` + textList + `,{"type":"null"}]}`, listOf("[", `1,`, "1]")},
	{"each in a union", `{"items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`, listOf("[", `1,`, "1]")},
	{"beside a condition", `{"if":{"minItems":1},"then":{},"unevaluatedItems":false,"items":{"type":"string"}}`, listOf("[", `1,`, "1]")},
	{"under a condition", `{"if":{"maxItems":1},"else":` + textList + `}`, listOf("[", `1,`, "1]")},
	{"in Python", `{"items":{"type":"string"}}`, listOf("(", `1,`, ")")},
	{"before a trailing comma", textList, listOf("[", `12,`, "]")},
	{"inside a string", `{"anyOf":[` + textList + `,{"type":"null"},{"type":"integer"}]}`, listOf(`"[`, `1,`, `1]"`)},
	{"in the second half", `{"items":{"type":"integer","minimum":1}}`, func(n int) string {
		return listOf("[", "1,", "")(n/2) + listOf("", "0,", "0]")(n/2)
	}},
	{"after a strict null", `{"type":"object","properties":{"a":{"type":"string"},"b":` + textList + `}}`, listOf(`{"a":null,"b":[`, `1,`, "1]}")},
	{"dense, after a strict null", `{"type":"object","properties":{"a":{"type":"string"},"b":` + textList + `}}`, listOf(`{"a":null,"b":[`, `[[1]],`, "1]}")},
}

// wrongInManyWays have faults under each of many alternatives.
var wrongInManyWays = []costShape{
	{"many lists", `{"anyOf":[` + strings.Repeat(textList+",", 100) + textList + `]}`, listOf("[", `1,`, "1]")},
}

// wrongAfterRepairs make a check read on, and find more faults than an error shows.
var wrongAfterRepairs = []costShape{
	{"after nothing but nulls", besideAnOption(optionalText), listOf(`{"b":[`, `{"a":null},`, "0]}")},
	{"after many quoted numbers", besideAnOption(`{"type":"integer","minimum":1}`), inHalves(`"1",`)},
	{"after many misspelt members", besideAnOption(`{"enum":["yes","no"]}`), inHalves(`"Yes",`)},
	{"after many nulls", besideAnOption(optionalText), inHalves(`{"a":null},`)},
	{"each in a wide union, after many repairs", besideAnOption(wideUnion), inHalves(`"1",`)},
	{"each in a wide union, after nothing but repairs", besideAnOption(wideUnion), listOf(`{"b":[`, `"100",`, "0]}")},
	{"in one of several lists, after many repairs", `{"properties":{"b":{"anyOf":[{"items":{"type":"boolean"}},{"items":{"type":"null"}},{"items":` +
		wideUnion + `}]}}}`, inHalves(`"1",`)},
	{"beside nulls", besideAnOption(`{"type":"object","required":["z"],"properties":{"a":{"type":"string"},"z":{"type":"string"}}}`), listOf(`{"b":[`, `{"a":null},`, "0]}")},
	{"deep, after many repairs", `{"type":["array","integer"],"minimum":1,"items":{"$ref":"#/properties/v"}}`, func(n int) string {
		return listOf(strings.Repeat("[", 12), `"1",`, "")(n/4) + listOf("", "0,", "0"+strings.Repeat("]", 12))(n-n/4)
	}},
}

const wideUnion = `{"anyOf":[{"type":"integer","minimum":1},{"type":"null"},{"type":"boolean"},{"type":"array"},{"type":"object"}]}`

const optionalText = `{"type":"object","properties":{"a":{"type":"string"}}}`

// besideAnOption returns the schema of a list "b", in an object that a strict format spells otherwise.
func besideAnOption(items string) string {
	return `{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"array","items":` + items + `}}}`
}

// inHalves returns a function that fills the list "b" with one item and then with zeros.
func inHalves(first string) func(n int) string {
	return func(n int) string { return listOf(`{"b":[`, first, "")(n/2) + listOf("", "0,", "0]}")(n/2) }
}

// listOf returns a function that repeats an item until it takes two bytes for each of n.
func listOf(open, item, end string) func(n int) string {
	return func(n int) string { return open + strings.Repeat(item, 2*n/len(item)) + end }
}

// bothWays returns a direct call of the tool "t", and one through a strict binding.
func bothWays(r *toolreg.Registry, args string) []func() toolreg.Result {
	b := r.For(toolreg.OpenAIChatStrict)
	return []func() toolreg.Result{
		func() toolreg.Result { return testkit.Send(r, args) },
		func() toolreg.Result {
			return b.DispatchBatch(context.Background(), []toolreg.Call{{Name: "t", Args: args}}, toolreg.ParallelReads)[0]
		},
	}
}

func TestARefusalStopsOnceItsErrorIsFull(t *testing.T) {
	testkit.Sweep(t)
	for _, c := range wrongItems {
		for _, r := range costPaths(t, c.schema) {
			for _, send := range bothWays(r, `{"v":`+c.v(100_000)+"}") {
				assert.Regexp(t, `(?s):\n- /v/.*- and \d+ more\n- the rest was not checked$`, send().Text(), c.name)
			}
		}
	}
}

func TestAFullErrorDoesNotHideARepair(t *testing.T) {
	testkit.Sweep(t)
	const numbers = `{"type":"array","items":{"type":"integer"}}`
	quoted := listOf("[", `"1",`, `"1"]`)(150_000)
	for _, schema := range []string{numbers, `{"anyOf":[{"type":"null"},` + numbers + `]}`, `{"oneOf":[{"items":{"type":"boolean"}},` + numbers + `]}`} {
		res := testkit.Send(costPaths(t, schema)[0], `{"v":`+quoted+"}")
		assert.True(t, echoed(t, res) == `{"v":`+strings.ReplaceAll(quoted, `"`, "")+"}", schema)
	}
	res := testkit.Send(costPaths(t, numbers)[0], `{"v":`+listOf("[", `"1",`, `"x"]`)(20_000)+"}")
	assert.Equal(t, "Error: invalid arguments:\n- /v/10000: expected an integer, got the string \"x\"", res.Text())
}

func TestAnAlternativeThatIsGivenUpDoesNotHideARepair(t *testing.T) {
	const numbers, answers = `{"items":{"type":"integer"}}`, `{"items":{"enum":["yes","no"]}}`
	misspelt := `{"v":` + listOf("[", `"Yes",`, `"Yes"]`)(15_000) + "}"
	for _, alternatives := range []string{numbers + "," + answers, answers + "," + numbers} {
		res := testkit.Send(costPaths(t, `{"anyOf":[`+alternatives+`]}`)[0], misspelt)
		assert.True(t, echoed(t, res) == strings.ToLower(misspelt), alternatives)
	}
}

func TestANoteNamesTheFirstPlacesOfAnyRound(t *testing.T) {
	r := costPaths(t, `{"items":{"type":"array","items":{"type":"integer"}}}`)[0]
	assert.Equal(t, []string{
		"repaired the arguments: read a quoted number at /v/0/0, /v/1/0, /v/1/1, /v/1/2, /v/1/3, /v/1/4, /v/1/5, /v/1/6, and 2994 more",
		"repaired the arguments: read the JSON inside a string at /v/0",
	}, testkit.Send(r, `{"v":["[\"1\"]",`+listOf("[", `"1",`, `"1"]`)(6000)+"]}").Notes)
}

func TestAStrictNullIsFoundBehindAnEscapedBrace(t *testing.T) {
	r := costPaths(t, `{"type":"array","items":{"type":"object","properties":{"a":{"type":["string","null"],"default":null}}}}`)[0]
	args := testkit.Must(json.Marshal(map[string]string{"v": `["\u007b\"a\":null}"]`}))
	assert.Equal(t, `{"v":[{}]}`, echoed(t, bothWays(r, string(args))[1]()))
}

func TestAWrongResultIsCheckedOnlyUntilItsErrorIsFull(t *testing.T) {
	tool := toolreg.Func("t", "", func(context.Context, struct{}) (toolreg.Output, error) {
		return toolreg.Output{Structured: json.RawMessage(`{"v":[` + strings.Repeat("1,", 20_000) + "1]}")}, nil
	}, toolreg.Edit(func(d *toolreg.Definition) { d.OutputSchema = json.RawMessage(testkit.WithV(wrongItems[0].schema)) }))
	assert.ErrorContains(t, testkit.Send(testkit.Holding(t, tool), "").Err, "the rest was not checked")
}

func TestTheBeginningOfValidArgumentsIsNotHeldAgainstThem(t *testing.T) {
	testkit.Sweep(t)
	list := func(item string) string { return "[" + strings.Repeat(item+",", 20_000) + item + "]" }
	const texts, numbers = `{"properties":{"list":{"items":{"type":"string"}}}}`, `{"properties":{"list":{"items":{"type":"integer"}}}}`
	for schema, v := range map[string]string{
		`{"minItems":20001,"contains":{"const":1},"items":{"type":"integer"}}`:                                                                          list(`"1"`),
		`{"if":{"required":["z"]},"else":{"additionalProperties":{"items":{"anyOf":[false,{"type":"null"}]}}}}`:                                         `{"list":` + list("1") + `,"z":1}`,
		`{"if":{"required":["z"]},"else":` + texts + `}`:                                                                                                `{"list":` + list("1") + `,"z":1}`,
		`{"anyOf":[` + texts + `,{"required":["z"]}]}`:                                                                                                  `{"list":` + list("1") + `,"z":1}`,
		`{"anyOf":[{"required":["z"],"properties":{"list":true}},{}],"unevaluatedProperties":{"items":false}}`:                                          `{"list":` + list("1") + `,"z":1}`,
		`{"anyOf":[{"allOf":[` + numbers + `],"required":["z"]},{"type":"null"}]}`:                                                                      `{"list":` + list(`"1"`) + `,"z":1}`,
		`{"anyOf":[{"properties":{"z":{"const":1},"list":{"items":{"const":"aB"}}}},{"properties":{"z":{"const":2},"list":{"items":{"const":"Ab"}}}}]}`: `{"list":` + list(`"ab"`) + `,"z":1}`,
	} {
		assert.NoError(t, testkit.Send(costPaths(t, schema)[1], `{"v":`+v+`}`).Err, schema)
	}
}

// BenchmarkWrongItems shows what refusing 3.8 MB takes.
func BenchmarkWrongItems(b *testing.B) {
	for _, c := range slices.Concat(wrongItems, wrongInManyWays, wrongAfterRepairs) {
		for i, send := range bothWays(costPaths(b, c.schema)[0], `{"v":`+c.v(1_900_000)+"}") {
			b.Run([]string{"direct/", "strict/"}[i]+c.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					send()
				}
			})
		}
	}
}

// BenchmarkTitledEnum compares a titled enum with a plain one, on the fast path and off it.
func BenchmarkTitledEnum(b *testing.B) {
	var members []string
	for i := range 250 {
		members = append(members, fmt.Sprintf(`"c_%d"`, i))
	}
	list := strings.Join(members, ",")
	for name, items := range map[string]string{"plain": `{"enum":[` + list + `]}`, "titled": titledEnum("oneOf", 250)} {
		for i, r := range costPaths(b, `{"items":`+items+`}`) {
			b.Run([]string{"fast/", "full/"}[i]+name, func(b *testing.B) {
				for args := `{"v":[` + list + "," + list + `]}`; b.Loop(); {
					testkit.Send(r, args)
				}
			})
		}
	}
}
