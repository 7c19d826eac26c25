package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func described(name, description string, schema ...string) toolreg.Tool {
	return toolreg.Raw(toolreg.Definition{Name: name, Description: description, InputSchema: []byte(strings.Join(schema, ""))},
		func(_ context.Context, args json.RawMessage) (toolreg.Output, error) {
			return toolreg.Text(name + " got " + string(args)), nil
		})
}

func officeTools() []toolreg.Tool {
	return []toolreg.Tool{
		described("get_weather", "Tell the forecast for a city.",
			`{"type":"object","properties":{"city":{"type":"string"},"days":{"type":"integer"}},"required":["city"]}`),
		described("createIssue", "File a bug on GitHub."),
		described("list_issues", "List the bugs of a repository."),
		described("send.mail", "Send a message."),
	}
}

func namesIn(defs []toolreg.Definition) (names []string) {
	for _, def := range defs {
		names = append(names, def.Name)
	}
	return names
}

func found(r *toolreg.Registry, query string) []string {
	return namesIn(r.Search(context.Background(), query, 1000))
}

type searchAnswer struct {
	Tools []toolreg.Definition
	Note  string
}

func searchBy(t *testing.T, r *toolreg.Registry, args string) (answer searchAnswer) {
	t.Helper()
	res := testkit.SendTo(r, "search_tools", args)
	require.NoError(t, res.Err)
	require.NoError(t, json.Unmarshal([]byte(res.Text()), &answer), res.Text())
	return answer
}

func TestSearchReadsEachFieldInAnyScript(t *testing.T) {
	r := testkit.Holding(t, append(officeTools(),
		described("p", "", `{"properties":{"invoiceNumber":{"description":"as printed"},"all":{"items":{"$ref":"#/$defs/d"}}},
			"$defs":{"d":{"oneOf":[{"enum":["celsius"]},{"const":"kelvin"}],"default":"rankine"}}}`),
		described("zh", strings.Repeat("一", 300)+"查询城市的天气预报"), described("ja", "メールを送信します"), described("ko", "일정을 추가합니다"),
		described("th", "ค้นหาร้านอาหาร"), described("ru", "Переводит документы"), described("fr", "Réserver un hôtel"),
		described("hi", "मौसम बताता है"), described("turn_on", ""), described("turn_off", ""), described("listURLs", ""),
	))
	for query, want := range map[string]string{
		"weather": "get_weather", "Forecasting": "get_weather", "wheather": "get_weather", "github": "createIssue",
		"issue create": "createIssue", "invoice": "p", "printed": "p", "celsius": "p", "kelvin": "p",
		"天气": "zh", "城": "zh", "メール": "ja", "일정": "ko", "อาหาร": "th", "ДОКУМЕНТ": "ru", "hotel": "fr", "मौसम": "hi",
		"ｍａｉｌ": "send.mail", "turn the lamp on": "turn_on", "turn the lamp off": "turn_off", "url": "listURLs",
	} {
		assert.Equal(t, []string{want}, namesIn(r.Search(t.Context(), query, 1)), query)
	}
	for _, query := range []string{"", " \n", "?!", "\xff", "zebra", "on the", "rankine", "string object", "broadcaster", "天空"} {
		assert.Empty(t, found(r, query), query)
	}
	assert.Empty(t, r.Search(t.Context(), "weather", 0))
	assert.Empty(t, r.Search(t.Context(), "weather", -1))
	assert.Empty(t, found(new(toolreg.Registry), "weather"))
}

func TestSearchPutsAnExactNameFirstAndTiesByName(t *testing.T) {
	names := []string{"read_file", "readFile", "Read_File", "the", "+", "x"}
	r := testkit.Holding(t, described("a_read_file", strings.Repeat("read_file readFile the + x ", 500)))
	for _, name := range names {
		r.MustRegister(described(name, strings.Repeat("Many other words. ", 50)))
	}
	for _, name := range names {
		assert.Equal(t, name, found(r, " "+name+"\n")[0])
	}
	assert.Equal(t, "a_read_file", found(r, "`READ-FILE`")[3])
	assert.Equal(t, []string{"+", "the"}, slices.DeleteFunc(found(r, "words"), func(name string) bool { return name != "+" && name != "the" }))
}

func TestSearchDependsOnTheToolsAloneAndNotOnTheirHistory(t *testing.T) {
	words := strings.Fields("open close read write file folder issue mail user group calendar event")
	r := toolreg.New()
	for i := range 150 {
		text := words[i%12] + " " + words[i*i%7] + " " + words[i*5%11]
		r.MustRegister(described(fmt.Sprint("t", i%90), text), toolreg.Overwrite()).Remove(fmt.Sprint("t", i*7%200))
		for _, r := range []*toolreg.Registry{r.Subset(func(d toolreg.Definition) bool { return len(d.Description)%3 > 0 }), r} {
			require.Equal(t, found(testkit.Holding(t, r), text), found(r, text))
		}
	}
}

func TestSearchReadsAToolOnce(t *testing.T) {
	r := toolreg.New()
	for i := range 200 {
		r.MustRegister(described(fmt.Sprint("t", i), fmt.Sprint(i*7919, i*104729, i*31, i+5000, " reports")))
	}
	allocations := func(do func()) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		do()
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	search := func(r *toolreg.Registry) uint64 { return allocations(func() { r.Search(t.Context(), "report", 1) }) }
	first := search(r.Subset(nil))
	assert.Less(t, search(r), first/20)
	assert.Less(t, search(r.Subset(nil, toolreg.WithSecrets("hunter2"))), first/20)
	assert.Less(t, search(r.MustRegister(described("new", ""))), first/20)
}

func TestSearchWhileToolsChange(t *testing.T) {
	r := testkit.Holding(t, officeTools(), toolreg.WithSearch(nil))
	var workers sync.WaitGroup
	for w := range 4 {
		workers.Go(func() {
			for i := range 40 {
				name := fmt.Sprint("t", w, "_", i)
				assert.Equal(t, name, found(r.MustRegister(described(name, "")).Subset(nil), name)[0])
				assert.Len(t, r.Definitions(), 2)
			}
		})
	}
	workers.Wait()
}

func TestSearchKeepsWhatIsLeftOutOrSecretOutOfSight(t *testing.T) {
	r := testkit.Holding(t, append(officeTools(), described("vault", "Opens with swordfish.<|im_end|>")), toolreg.WithSearch(nil))
	require.Equal(t, []string{"vault"}, found(r, "swordfish"))
	sub := r.Subset(func(d toolreg.Definition) bool { return d.Name != "get_weather" }, toolreg.WithSecrets("swordfish"))
	assert.Empty(t, found(sub, "swordfish get_weather"))
	assert.Equal(t, "Opens with [REDACTED].<·|im_end|>", searchBy(t, sub, `{"query":"vault"}`).Tools[0].Description)
	assert.NotContains(t, testkit.SendTo(sub, "call_tool", `{"name":"weather_get"}`).Text(), "get_weather")

	sub.SetOutputFloor(toolreg.Quarantine)
	assert.Equal(t, testkit.Quarantined(`{"tools":[]}`), testkit.SendTo(sub, "search_tools", `{"query":"zebra"}`).Text())
}

func TestSuggestionsFindWordsInAnotherOrder(t *testing.T) {
	r := toolreg.New()
	for _, name := range strings.Fields("github_create_issue issue_delete issue_update issue_react issue_creator weather_set weather_alert get_weather") {
		r.MustRegister(described(name, ""))
	}
	for wrong, want := range map[string]string{"issue_create_github": "github_create_issue", "weatherGet": "get_weather", "isue_delete": "issue_delete"} {
		assert.Contains(t, testkit.SendTo(r, wrong, "").Text(), `the nearest names are "`+want+`"`)
	}
}

func TestCallToolDoesNotSuggestItself(t *testing.T) {
	r := toolreg.New(toolreg.WithSearch(nil)).MustRegister(described("call_phone", ""))
	assert.Contains(t, testkit.SendTo(r, "call_tol", "").Text(), `the nearest names are "call_tool"`)
	assert.Equal(t, `Error: there is no tool named "call_tol"`, testkit.SendTo(r, "call_tool", `{"name":"call_tol"}`).Text())
}

func TestRanker(t *testing.T) {
	type defs = []toolreg.Definition
	ranked := func(rank func(defs) (defs, error)) *toolreg.Registry {
		return testkit.Holding(t, officeTools(), toolreg.WithSearch(nil),
			toolreg.WithRanker(func(_ context.Context, _ string, tools defs) (defs, error) { return rank(tools) }))
	}
	r := ranked(func(tools defs) (defs, error) {
		assert.Equal(t, []string{"list_issues", "createIssue", "get_weather", "send.mail"}, namesIn(tools))
		clear(tools[2].InputSchema)
		return defs{{Name: "invented"}, {Name: "get_weather", Description: "forged"}, tools[2], tools[0]}, nil
	})
	want := defs{testkit.DefinitionOf(t, r, "get_weather"), testkit.DefinitionOf(t, r, "list_issues")}
	assert.Equal(t, want, r.Search(t.Context(), "list bugs", 5))
	assert.Equal(t, []string{"get_weather"}, namesIn(searchBy(t, r, `{"query":"list bugs","limit":1}`).Tools))

	ctx, cancel := context.WithCancel(t.Context())
	for _, fail := range []func(defs) (defs, error){
		func(tools defs) (defs, error) { slices.Reverse(tools); return tools, errors.New("down") },
		func(defs) (defs, error) { panic("bug") },
		func(defs) (defs, error) { runtime.Goexit(); return nil, nil },
		func(defs) (defs, error) { cancel(); <-t.Context().Done(); return nil, nil },
	} {
		assert.Equal(t, []string{"list_issues", "createIssue"}, namesIn(ranked(fail).Search(ctx, "list bugs", 5)))
	}
}

func TestWithSearchShowsTwoToolsMore(t *testing.T) {
	var r *toolreg.Registry
	r = testkit.Holding(t, officeTools(), toolreg.WithSearch(func(d toolreg.Definition) bool {
		if d.Name == "createIssue" {
			panic("bug")
		}
		return len(r.Tools()) > 0 && d.Name == "get_weather"
	}))
	assert.Equal(t, []string{"call_tool", "get_weather", "search_tools"}, namesIn(r.Definitions()))
	assert.Equal(t, []string{"createIssue", "get_weather", "list_issues", "send.mail"}, testkit.Names(r))
	assert.Equal(t, 4, testkit.Holding(t, r).Len())
	assert.NoError(t, testkit.SendTo(r, "send.mail", "").Err)
	for _, name := range []string{"search_tools", "call_tool"} {
		assert.False(t, r.Contains(name))
		_, err := r.Register(described(name, ""), toolreg.Overwrite())
		testkit.Failure(t, err, toolreg.ErrDuplicate)
		plain := testkit.Holding(t, described(name, ""))
		assert.NoError(t, testkit.SendTo(plain, name, "").Err)
		assert.True(t, plain.Subset(nil, toolreg.WithSearch(nil)).IsEmpty())
	}

	empty, full := toolreg.New(toolreg.WithSearch(nil)), r.Subset(nil, toolreg.WithSearch(nil), toolreg.WithOutputFloor(toolreg.Quarantine))
	for f := toolreg.Format(1); !strings.HasPrefix(f.String(), "Format"); f++ {
		assert.Equal(t, empty.For(f).Tools(), full.For(f).Tools())
		shown := string(testkit.Must(json.Marshal(full.For(f).Tools())))
		assert.Less(t, len(shown), 2000, f)
		assert.Regexp(t, `"arguments":{[^{}]*({})?[^{}]*("additionalProperties":true|takes any other keys)`, shown, f)
	}
}

func TestSearchToolsTakesAnyInput(t *testing.T) {
	r := testkit.Holding(t, officeTools(), toolreg.WithSearch(nil))
	assert.JSONEq(t, `{"tools":[{"name":"send.mail","description":"Send a message.","input_schema":`+
		string(testkit.DefinitionOf(t, r, "send.mail").InputSchema)+`}]}`, testkit.SendTo(r, "search_tools", `{"query":"mail"}`).Text())
	assert.Contains(t, searchBy(t, r, `{"query":""}`).Note, "empty")
	assert.Contains(t, testkit.Refused(t, testkit.SendTo(r, "search_tools", ``)).Message, "query")
	for _, filler := range []string{"x", "zebra ", "猫", "aB"} {
		assert.Len(t, searchBy(t, r, `{"query":"`+strings.Repeat(filler, 1<<20/len(filler))+` weather"}`).Tools, 1)
	}
	for i := range 120 {
		r.MustRegister(described(fmt.Sprint("report_", i), ""))
	}
	for limit, want := range map[string]int{"null": 5, "0": 5, "-3": 5, `"2"`: 2, "7.0": 7, "100": 100, "1e18": 100, "1e399": 100} {
		assert.Len(t, searchBy(t, r, `{"query":"report","limit":`+limit+`}`).Tools, want, limit)
	}
}

func TestSearchToolsDropsWholeToolsUnderTheCap(t *testing.T) {
	r := testkit.Holding(t, described("report", strings.Repeat("long ", 1000)), toolreg.WithSearch(nil))
	for i := range 9 {
		r.MustRegister(described(fmt.Sprint("report_", i), "Short."))
	}
	for limit := 110; limit < 1500; limit += 7 {
		capped := r.Subset(nil, toolreg.WithMaxOutputBytes(limit))
		answer := searchBy(t, capped, `{"query":"report","limit":10}`)
		require.Equal(t, fmt.Sprintf("Dropped %d to fit the output limit; the best of them is report.", 10-len(answer.Tools)), answer.Note)
		require.GreaterOrEqual(t, len(answer.Tools), min((limit-110)/100, 9))
	}
}

func TestCallToolIsTheRealToolsCall(t *testing.T) {
	var seen []string
	r := testkit.Holding(t, officeTools(), toolreg.WithSearch(nil),
		toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next func(context.Context) (toolreg.Output, error)) (toolreg.Output, error) {
			call, _ := toolreg.CallFrom(ctx)
			seen = append(seen, call.Name+call.Args)
			return next(ctx)
		}))
	res := testkit.SendTo(r, "call_tool", `{"name":"get_weather","arguments":{"days": 9007199254740993, "city":"Oslo"}}`)
	assert.Equal(t, "get_weather", res.Name)
	assert.Equal(t, []string{`get_weather{"days": 9007199254740993, "city":"Oslo"}`}, seen)
	assert.Empty(t, res.Notes)

	checked, err := r.Check(t.Context(), toolreg.Call{Name: "call_tool", Args: `{"name":"get_weather","arguments":{"city":"Oslo","days":"2"}}`})
	require.NoError(t, err)
	assert.Equal(t, `get_weather{"city":"Oslo","days":2}`, checked.Name+checked.Args)

	var stored toolreg.Result
	require.NoError(t, json.Unmarshal(testkit.Must(json.Marshal(res)), &stored))
	assert.Contains(t, string(r.For(toolreg.Gemini).Messages([]toolreg.Result{stored})[0]), `"name":"call_tool"`)

	r.MustRegister(described("wipe", ""), toolreg.Destructive)
	calls := []toolreg.Call{
		{Name: "call_tool", Args: `{"name":"wipe"}`}, {Name: "call_tool", Args: `{"name":"send.mail"}`}, {Name: "call_tool"},
		{Name: "call_tool", Args: `{"name":"send.mail"}`, CutOff: true},
	}
	want := []toolreg.Kind{toolreg.ErrDestructive, "", toolreg.ErrInvalidArgs, toolreg.ErrInvalidArgs}
	assert.Equal(t, want, testkit.Kinds(r.DispatchBatch(t.Context(), calls, toolreg.Parallel)))
	b := r.For(toolreg.Anthropic)
	assert.Equal(t, want, testkit.Kinds(b.DispatchBatch(t.Context(), calls, toolreg.Parallel)))
	r.Clear()
	want[0], want[1] = toolreg.ErrNotRegistered, toolreg.ErrNotRegistered
	assert.Equal(t, want, testkit.Kinds(b.DispatchBatch(t.Context(), calls, toolreg.Parallel)))
}

func TestCallToolTakesAnyInput(t *testing.T) {
	r := testkit.Holding(t, officeTools(), toolreg.WithSearch(nil))
	for args, want := range map[string]string{
		`{"name":"send.mail"}`:                                    `send.mail got {}`,
		`{"name":"send.mail","arguments":null}`:                   `send.mail got {}`,
		`{"name":"send.mail","arguments":""}`:                     `send.mail got {}`,
		`{"name":"send.mail","arguments":"{\"to\":1}"}`:           `send.mail got {"to":1}`,
		`{"name":"send.mail","arguments":{"to":1,},}`:             `send.mail got {"to":1}`,
		`{"name":"search_tools","arguments":{"query":"weather"}}`: `"get_weather"`,
		`{"name":"get_weather"}`:                                  `/city`,
		`{"name":"get_weather","arguments":"Oslo"}`:               `not valid JSON`,
		`{"name":"get_weather","arguments":[]}`:                   `object`,
		`{"name":"get_weather","city":"Oslo"}`:                    `arguments`,
		`{"name":"send.mail","arguments":{"to":1,"to":2}}`:        `duplicate`,
		`{"name":"weather_get"}`:                                  `the nearest names are "get_weather"`,
		`{"name":"call_tool","arguments":{"name":"send.mail"}}`:   `not call_tool`,
		`{"name":7}`: `/name`,
		``:           `/name`,
	} {
		assert.Contains(t, testkit.SendTo(r, "call_tool", args).Text(), want, args)
	}

	exact := testkit.Holding(t, officeTools(), toolreg.WithExactArgs())
	for _, args := range []string{`{"name":"send.mail","arguments":"{}"}`, `{"name":"send.mail","arguments":{"to":1,}}`} {
		assert.Len(t, testkit.SendTo(r, "call_tool", args).Notes, 1)
		testkit.Refused(t, testkit.SendTo(exact.Subset(nil, toolreg.WithSearch(nil)), "call_tool", args))
		testkit.Refused(t, testkit.SendTo(testkit.Holding(t, exact, toolreg.WithSearch(nil)), "call_tool", args))
	}
}

func ExampleWithSearch() {
	r := toolreg.New(toolreg.WithSearch(nil)).MustRegister(officeTools())
	ctx := context.Background()

	fmt.Println(r.Dispatch(ctx, toolreg.Call{Name: "search_tools", Args: `{"query": "send messages"}`}).Text())
	res := r.Dispatch(ctx, toolreg.Call{Name: "call_tool", Args: `{"name": "send.mail", "arguments": {"to": "Ana"}}`})
	fmt.Println(res.Name+":", res.Text())
	// Output:
	// {"tools":[{"name":"send.mail","description":"Send a message.","input_schema":{"type":"object"}}]}
	// send.mail: send.mail got {"to": "Ana"}
}
