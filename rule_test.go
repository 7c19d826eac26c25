package toolreg_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// ruled returns the option of some rules, which are written as JSON.
func ruled(rules ...string) toolreg.Option {
	var p toolreg.Permissions
	if err := p.UnmarshalJSON([]byte(`{"rules":[` + strings.Join(rules, ",") + `]}`)); err != nil {
		panic(err)
	}
	return toolreg.WithPermissions(p)
}

// taking returns a tool that answers with its arguments.
func taking(name, schema string, effect toolreg.Effect, tags ...string) toolreg.Tool {
	def := toolreg.Definition{Name: name, InputSchema: []byte(schema), Effect: effect, Tags: tags}
	return toolreg.Raw(def, func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
		return toolreg.Text(string(args)), nil
	})
}

// fate returns "ran", "asks" with the number of approvals, or the kind of the failure.
func fate(res toolreg.Result) string {
	switch {
	case res.Err == nil:
		return "ran"
	case res.Pending != nil:
		return fmt.Sprint("asks ", res.Pending.Approvals)
	default:
		return string(res.Err.(*toolreg.Error).Kind) //nolint:errorlint // A result's error is one.
	}
}

func TestConditionsOnArgumentsFailClosed(t *testing.T) {
	const schema = `{"properties":{"a":{},"d":{"default":70}}}`
	for condition, cases := range map[string]map[string]bool{
		`"if":{"a":{"exclusiveMinimum":50}}`: {
			`{"a":50}`: false, `{"a":50.000000000000000001}`: true, `{"a":"50"}`: false, `{"a":"5.1e1"}`: true,
			`{"a":"1,000"}`: true, `{"a":null}`: true, `{}`: true, `{"a":[1]}`: true,
		},
		`"if":{"a":{"type":"integer","minimum":50}}`: {`{}`: true, `{"a":"60"}`: true, `{"a":49}`: false},
		`"if":{"a":{"not":{"maximum":50}}}`:          {`{"a":50}`: false, `{"a":"50"}`: false, `{"a":51}`: true, `{"a":"all"}`: true},
		`"if":{"a":{"not":{"pattern":"@acme$"}}}`:    {`{"a":"x@acme"}`: false, `{"a":"x@evil"}`: true, `{"a":["x@evil"]}`: true},
		`"if":{"a":{"const":true}}`:                  {`{}`: false, `{"a":true}`: true, `{"a":false}`: false},
		`"if":{"d":{"maximum":60}}`:                  {`{}`: false, `{"d":60}`: true},
		`"if":{"/a/0/b~1c":{"const":1}}`:             {`{"a":[{"b/c":1}]}`: true, `{"a":[{"b/c":2}]}`: false},
		`"if":{"a":{"const":1},"d":{"const":2}}`:     {`{"a":1,"d":2}`: true, `{"a":1}`: false},
		`"unless":{"a":{"maximum":50}}`:              {`{"a":50}`: false, `{"a":"50"}`: false, `{"a":51}`: true, `{"a":"all"}`: true, `{"a":null}`: true, `{}`: true},
		`"unless":{"a":{"pattern":"^ls$"}}`:          {`{"a":"ls"}`: false, `{"a":"ls\n"}`: true, `{"a":["rm"]}`: true},
		`"unless":{"a":{"items":{"pattern":"^x"}}}`:  {`{"a":["x1"]}`: false, `{"a":["x1",2]}`: true, `{"a":"y"}`: true},
		`"unless":{"a":{"const":1},"d":{"const":2}}`: {`{"a":1,"d":2}`: false, `{"a":1}`: true},
		`"unless":{"a":{}}`:                          {`{"a":1}`: true},
		`"unless":{}`:                                {`{}`: true},
	} {
		r := testkit.Holding(t, taking("t", schema, toolreg.ReadOnly), ruled(`{"tools":["t"],`+condition+`,"then":"refuse"}`))
		for args, applies := range cases {
			want := map[bool]string{true: "denied", false: "ran"}[applies]
			assert.Equal(t, want, fate(testkit.Send(r, args)), "%s of %s", condition, args)
		}
	}
}

func TestARuleSeesTheRepairsOfAnInnerRegistry(t *testing.T) {
	inner := testkit.Holding(t, taking("t", `{"properties":{"force":{"type":"boolean"}}}`, toolreg.Mutating))
	lax := toolreg.Edit(func(d *toolreg.Definition) { d.InputSchema = []byte(`{"properties":{"force":{}}}`) })
	r := toolreg.New(ruled(`{"tools":["t"],"if":{"force":{"const":true}},"then":"refuse"}`)).MustRegister(inner, lax)
	assert.Equal(t, "denied", fate(testkit.Send(r, `{"force":"true"}`)))
	assert.Equal(t, "ran", fate(testkit.Send(r, `{"force":"false"}`)))
}

func TestARefusalWinsAndAPauseShowsEveryReason(t *testing.T) {
	rules := []string{
		`{"tools":["pay"],"then":"ask","reason":"one"}`,
		`{"tools":["pay"],"if":{"amount":{"minimum":2}},"then":"ask","approvals":3,"reason":"two"}`,
		`{"tools":["pay"],"if":{"amount":{"minimum":9}},"then":"refuse","reason":"nine"}`,
	}
	for _, opt := range []toolreg.Option{ruled(rules...), ruled(rules[2], rules[0], rules[1])} {
		r := testkit.Holding(t, bankThat().tool(), opt)
		paused := pay(t.Context(), r, `{"order":"1","amount":2}`)
		assert.Equal(t, "asks 3", fate(paused))
		assert.Equal(t, "one; two", paused.Pending.Reason)
		assert.Equal(t, "Error: this call was denied: nine", pay(t.Context(), r, `{"order":"1","amount":9}`).Text())
	}
}

func TestAWhenThatFailsHolds(t *testing.T) {
	for _, fault := range []func(){func() { panic("boom") }, runtime.Goexit} {
		when := func(context.Context, toolreg.Invocation) bool {
			fault()
			return false
		}
		rule := toolreg.Rule{Tools: []string{"*"}, When: when, Then: toolreg.RuleRefuse}
		r := testkit.Holding(t, bankThat().tool(), toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{rule}}))
		assert.Equal(t, "denied", fate(pay(t.Context(), r, order1)))
	}
}

func TestACodingAgentsPolicy(t *testing.T) {
	var policy toolreg.Permissions
	require.NoError(t, policy.UnmarshalJSON(testkit.Must(os.ReadFile("testdata/rules/agent.json"))))
	const withPath = `{"properties":{"path":{"type":"string"}}}`
	r := testkit.Holding(t, []toolreg.Tool{
		taking("shell", `{"properties":{"command":{"type":"string"}}}`, toolreg.Destructive),
		taking("edit", withPath, toolreg.Mutating), taking("delete", withPath, toolreg.Destructive), taking("read_file", withPath, toolreg.ReadOnly),
	}, toolreg.WithPermissions(policy))
	assert.Empty(t, r.Warnings())

	for call, want := range map[string]string{
		`shell {"command":"git status"}`:           "ran",
		`shell {"command":"git status; rm -rf ~"}`: "asks 1",
		`shell {}`:                             "asks 1",
		`edit {"path":"a"}`:                    "ran",
		`delete {"path":"a"}`:                  "asks 1",
		`read_file {"path":"my.env"}`:          "ran",
		`read_file {"path":"app\\.ENV.local"}`: "denied",
		`read_file {"path":"./\u002eenv"}`:     "denied",
	} {
		name, args, _ := strings.Cut(call, " ")
		assert.Equal(t, want, fate(testkit.SendTo(r, name, args)), call)
	}
}

func TestAMistakeInARuleNamesTheRuleAndThePlace(t *testing.T) {
	for rule, want := range map[string]string{
		`{"tool":["t"],"then":"ask"}`:               `rule 2: the key "tool" is unknown; a rule has "tools"`,
		`{"tools":"t","then":"ask"}`:                `rule 2: "tools" must be a list`,
		`{"tools":["t"],"beyond":"3","then":"ask"}`: `rule 2: "beyond" must be a whole number`,
		`"t"`:  `rule 2: it must be an object`,
		`null`: `rule 2, for []: "tools" is empty`,
		`{"tools":["t"],"then":"ask","then":"refuse"}`:                        `duplicate object member name "then" within "/rules/1"`,
		`{"tools":["t"],"then":"deny"}`:                                       `rule 2, for ["t"]: "then" is "deny"; write "ask" or "refuse"`,
		`{"tools":["t"],"then":"refuse","approvals":2}`:                       `rule 2, for ["t"]: it has "approvals"`,
		`{"tools":["t"],"then":"ask","beyond":-1}`:                            `"beyond" is negative`,
		`{"tools":["t"],"after":["tags:x"],"then":"ask"}`:                     `in "after", "tags:x" cannot be read`,
		`{"tools":["t"],"if":{"a":50},"then":"ask"}`:                          `"a" of "if": it must be a JSON Schema, which is an object; to compare with a value, write {"const": 50}`,
		`{"tools":["t"],"if":{"a":{"not":{"minimim":1}}},"then":"ask"}`:       `"a" of "if": /not/minimim: "minimim" is no keyword of JSON Schema; the nearest is "minimum"`,
		`{"tools":["t"],"if":{"a":{"minimum":"1"}},"then":"ask"}`:             `rule 2, for ["t"]: "a" of "if": `,
		`{"tools":["t"],"unless":{"a":{"pattern":"("}},"then":"ask"}`:         `rule 2, for ["t"]: "a" of "unless": `,
		`{"tools":["t"],"if":{"a":{"format":"e-mail"}},"then":"ask"}`:         `the format "e-mail" is unknown`,
		`{"tools":["t"],"if":{"a":{"pattern":"\brm\b"}},"then":"ask"}`:        `"a" of "if": /pattern: in JSON, \b is a backspace; write \\b`,
		`{"tools":["t"],"if":{"a":{"minimum":500,"maximum":5}},"then":"ask"}`: `a lower bound is above an upper one`,
		`{"tools":["t"] "then":"ask"}`:                                        `line 2, column 16`,
	} {
		var p toolreg.Permissions
		assert.ErrorContains(t, p.UnmarshalJSON([]byte(`{"rules":[{"tools":["t"],"then":"ask"},`+"\n"+rule+`]}`)), want, rule)
		assert.Zero(t, p)
	}
	assert.ErrorContains(t, json.Unmarshal([]byte(`[{"tools":["t"],"unles":{}}]`), new([]toolreg.Rule)), `"unles" is unknown`)

	unreadable := toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{{Tools: []string{"t"}}}})
	_, err := toolreg.New(unreadable).Register(bankThat().tool())
	assert.ErrorContains(t, err, `rule 1, for ["t"]: "then" is ""`)
	assert.Empty(t, testkit.Holding(t, bankThat().tool()).Subset(nil, unreadable).Definitions())
}

func TestAFileOfRulesIsReadAsPeopleSaveIt(t *testing.T) {
	clean := string(testkit.Must(os.ReadFile("testdata/rules/desk.json")))
	var want toolreg.Permissions
	require.NoError(t, json.Unmarshal([]byte(clean), &want))
	for name, file := range map[string]string{
		"a byte order mark": "\ufeff" + clean,
		"UTF-16":            testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"comments":          "// Reviewed.\n" + strings.Replace(clean, "}\n]", "}, /* more */\n]", 1) + "// The end.",
		"written by Go":     string(testkit.Must(json.Marshal(want))),
	} {
		var read toolreg.Permissions
		require.NoError(t, read.UnmarshalJSON([]byte(file)), name)
		assert.JSONEq(t, string(testkit.Must(json.Marshal(want))), string(testkit.Must(json.Marshal(read))), name)
	}
	assert.ErrorContains(t, new(toolreg.Permissions).UnmarshalJSON([]byte(strings.Replace(clean, "above", "\xfcber", 1))), "UTF-8")
	assert.Error(t, new(toolreg.Permissions).UnmarshalJSON(nil))
}

func TestARuleMustFitTheToolsThatItNamesExactly(t *testing.T) {
	for rest, want := range map[string]string{
		`"if":{"amuont":{"minimum":1}}`:    `it tests "amuont", but the tool has no such argument; the nearest is "amount"`,
		`"if":{"amount":{"pattern":"^9"}}`: `the argument is of type number, and these keywords are for string`,
		`"beyond":3`:                       `need a journal`,
	} {
		misfit := ruled(`{"tools":["pay"],` + rest + `,"then":"ask"}`)
		_, err := toolreg.New(misfit).Register(bankThat().tool())
		assert.ErrorIs(t, err, toolreg.ErrInvalidTool)
		assert.ErrorContains(t, err, want)

		subset := testkit.Holding(t, bankThat().tool()).Subset(nil, misfit)
		assert.Empty(t, subset.Definitions())
		require.Len(t, subset.Warnings(), 1)
		assert.ErrorContains(t, subset.Warnings()[0], want)
	}
	general := testkit.Holding(t, bankThat().tool(), ruled(`{"tools":["p*"],"if":{"size":{"minimum":1}},"then":"ask"}`))
	assert.Equal(t, "asks 1", fate(pay(t.Context(), general, order1)))
}

func TestWarningsListThePatternsThatMatchNoTool(t *testing.T) {
	var l till
	r := l.registry(
		toolreg.WithPermissions(toolreg.Permissions{Deny: []string{"drop", "dorp"}, Ask: []string{"pay note"}}),
		ruled(`{"tools":["Pay","tag:money"],"except":["Note"],"then":"ask"}`))
	want := []string{
		`toolreg: ask: "pay note" matches no tool`,
		`toolreg: deny: "dorp" matches no tool`,
		`toolreg: rule 1, for ["Pay" "tag:money"]: "tag:money" matches no tool`,
		`toolreg: rule 1, for ["Pay" "tag:money"]: "Note" matches no tool`,
	}
	for _, r := range []*toolreg.Registry{r, r.Subset(func(toolreg.Definition) bool { return false })} {
		var texts []string
		for _, warning := range r.Warnings() {
			texts = append(texts, warning.Error())
		}
		assert.Equal(t, want, texts)
	}
}

// BenchmarkRules reports the time of a call under 100 rules, of which 5 cover its tool,
// over the time of one under none.
func BenchmarkRules(b *testing.B) {
	rules := []string{
		`{"tools":["pay"],"if":{"amount":{"exclusiveMinimum":50}},"then":"ask"}`,
		`{"tools":["pay"],"if":{"amount":{"exclusiveMinimum":500}},"then":"ask","approvals":2}`,
		`{"tools":["pay"],"if":{"order":{"pattern":"^test-"}},"then":"refuse"}`,
		`{"tools":["p*"],"unless":{"currency":{"enum":["EUR","USD"]}},"then":"refuse"}`,
		`{"tools":["effect:mutating"],"if":{"force":{"const":true}},"then":"ask"}`,
	}
	for i := range 95 {
		rules = append(rules, fmt.Sprintf(`{"tools":["tool_%d"],"if":{"a":{"minimum":%d}},"then":"ask"}`, i, i))
	}
	timeOf := func(r *toolreg.Registry) time.Duration {
		began := time.Now()
		for range 1000 {
			if res := pay(b.Context(), r, `{"order":"A-1042","amount":20}`); res.Err != nil {
				b.Fatal(res.Err)
			}
		}
		return time.Since(began)
	}
	without := toolreg.New().MustRegister(bankThat().tool())
	with := without.Subset(nil, ruled(rules...))
	var ratios []float64
	for b.Loop() {
		ratios = append(ratios, float64(timeOf(with))/float64(timeOf(without)))
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], "with/without")
}

func TestConditionsSeeTheDefaultsOfAGoType(t *testing.T) {
	type options struct {
		Depth int `json:"depth,omitempty" jsonschema:"default=7"`
	}
	type input struct {
		Limit   int     `json:"limit,omitempty" jsonschema:"default=70"`
		Options options `json:"options"`
	}
	tool := toolreg.Func("t", "", func(context.Context, input) (string, error) { return "", nil })
	for condition, lower := range map[string]string{
		`{"limit":{"const":70}}`:         `{"limit":1,"options":{}}`,
		`{"/options/depth":{"const":7}}`: `{"options":{"depth":1}}`,
		`{"options":{"required":["depth"],"properties":{"depth":{"const":7}}}}`: `{"options":{"depth":1}}`,
	} {
		r := testkit.Holding(t, tool, ruled(`{"tools":["t"],"if":`+condition+`,"then":"refuse"}`))
		assert.Equal(t, "denied", fate(testkit.Send(r, `{"options":{}}`)), condition)
		assert.Equal(t, "ran", fate(testkit.Send(r, lower)), condition)
	}
}

func TestWhenGetsTheArgumentsAsAPendingSpellsThem(t *testing.T) {
	var allowed []string
	isNew := func(_ context.Context, inv toolreg.Invocation) bool { return !slices.Contains(allowed, inv.Call.Args) }
	policy := toolreg.Permissions{Rules: []toolreg.Rule{{Tools: []string{"t"}, When: isNew, Then: toolreg.RuleAsk}}}
	r := testkit.Holding(t, taking("t", `{"properties":{"c":{},"n":{"default":1}}}`, toolreg.Mutating), toolreg.WithPermissions(policy))
	for _, args := range []string{`{"c": "ls"}`, "{\n  \"c\": \"pwd\",\n  \"n\": 2\n}", "{\"c\":\"a\u200db\"}"} {
		paused := testkit.Send(r, args)
		require.Equal(t, "asks 1", fate(paused), args)
		allowed = append(allowed, paused.Pending.Call.Args)
		assert.Equal(t, "ran", fate(testkit.Send(r, args)), args)
	}
}

func TestASupportDesksPolicy(t *testing.T) {
	var policy toolreg.Permissions
	require.NoError(t, policy.UnmarshalJSON(testkit.Must(os.ReadFile("testdata/rules/desk.json"))))
	r := testkit.Holding(t, []toolreg.Tool{
		taking("refund", `{"properties":{"amount":{"type":"number"}}}`, toolreg.Mutating),
		taking("open", `{}`, toolreg.ReadOnly, "untrusted"), taking("mail", `{}`, toolreg.Mutating, "sends"),
	}, toolreg.WithPermissions(policy), scopedMemory())
	assert.Empty(t, r.Warnings())

	for _, step := range [][3]string{
		{"refund", `{"amount":51}`, "asks 1"}, {"refund", `{"amount":501}`, "asks 2"},
		{"refund", `{"amount":50}`, "ran"}, {"refund", `{"amount":1}`, "ran"}, {"refund", `{"amount":1}`, "ran"},
		{"refund", `{"amount":501}`, "denied"},
		{"mail", `{}`, "ran"}, {"open", `{}`, "ran"}, {"mail", `{}`, "asks 1"},
	} {
		assert.Equal(t, step[2], fate(r.Dispatch(talking("a"), toolreg.Call{Name: step[0], Args: step[1]})), step)
	}
}
