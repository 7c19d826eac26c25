package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// paged returns a registry with paging and a small cap, whose tool "t" returns text.
func paged(t *testing.T, text string, opts ...toolreg.Option) *toolreg.Registry {
	opts = append([]toolreg.Option{toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000)}, opts...)
	return testkit.Holding(t, testkit.Returning("t", text, nil), opts...)
}

func refOfT(ctx context.Context, t *testing.T, r *toolreg.Registry) string {
	return testkit.RefIn(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Text())
}

// readResult calls read_result with a reference and some more arguments, such as `"offset":3`.
func readResult(ctx context.Context, r *toolreg.Registry, ref string, more ...string) toolreg.Result {
	args := strings.Join(append([]string{fmt.Sprintf(`"ref":%q`, ref)}, more...), ",")
	return r.Dispatch(ctx, toolreg.Call{Name: "read_result", Args: "{" + args + "}"})
}

func rebuilt(ctx context.Context, t *testing.T, r *toolreg.Registry, ref string) string {
	return testkit.PageReader{T: t, Read: func(path string, offset int) string {
		res := r.Dispatch(ctx, toolreg.Call{Name: "read_result", Args: testkit.ReadArgs(ref, path, offset)})
		require.NoError(t, res.Err)
		return string(res.Structured)
	}}.Rebuild("")
}

func TestJSONOverTheCapStaysJSON(t *testing.T) {
	orders := testkit.Orders(50)
	spill := toolreg.WithSpill(func(context.Context, toolreg.Call, string) (string, error) { return `out\1.json`, nil })
	for limit := 1; limit < 2000; limit += 37 {
		r := testkit.Holding(t, testkit.Returning("t", orders, nil), toolreg.WithMaxOutputBytes(limit), spill)
		res := testkit.Send(r, `{}`)
		require.True(t, json.Valid([]byte(res.Text())), res.Text())
		assert.LessOrEqual(t, len(res.Text()), max(limit, 70))
		assert.Equal(t, 1, strings.Count(res.Text(), `the whole output is at out\\1.json`))
		assert.Contains(t, res.Notes, "truncated the output: shortened its JSON")
		assert.Contains(t, string(r.For(toolreg.OpenAIChat).Messages([]toolreg.Result{res})[0]), "the whole output is at")
	}

	beside := toolreg.Output{Content: []toolreg.Part{{Text: "50 orders"}, {Text: orders}}}
	res := testkit.Send(testkit.Holding(t, testkit.Returning("t", beside, nil), toolreg.WithMaxOutputBytes(1000)), `{}`)
	assert.Equal(t, "50 orders", res.Content[0].Text)
	assert.True(t, json.Valid([]byte(res.Content[1].Text)))
	assert.Contains(t, res.Content[1].Text, `"count":50}`)
}

func TestTheNoticeOfACutSaysWhereToReadOn(t *testing.T) {
	log := strings.Repeat("\x1b[32mok\x1b[0m 日本語\n", 500)
	for _, text := range []string{log, string(testkit.Must(json.Marshal(map[string]string{"log": log})))} {
		r := paged(t, text)
		shown := testkit.Send(r, `{}`).Text()
		var object struct{ Log string }
		if json.Unmarshal([]byte(shown), &object) == nil {
			shown = object.Log
		} else {
			shown = strings.Replace(shown, "\n(…", "(…", 1)
		}
		head, notice, _ := strings.Cut(shown, "(… ")
		_, args, _ := strings.Cut(notice, "call read_result ")
		args, _, _ = strings.Cut(args, " …)")

		var next string
		require.NoError(t, json.Unmarshal(testkit.PageIn(t, testkit.SendTo(r, "read_result", args).Text()).Value, &next))
		assert.Greater(t, len(head), 300)
		assert.True(t, strings.HasPrefix(strings.Repeat("ok 日本語\n", 500), head+next), "%q", head+"|"+next)
	}
}

func TestAStoredResultThatIsCutAgainKeepsItsReference(t *testing.T) {
	for _, text := range []string{testkit.Orders(50), strings.Repeat("pin 42\n", 500)} {
		r := paged(t, text)
		results := storedAndRead(t, []toolreg.Result{testkit.Send(r, `{}`)})
		for _, stricter := range []toolreg.Option{toolreg.WithMaxOutputBytes(400), toolreg.WithSecrets("pin", "door", "Ring")} {
			var message struct{ Content string }
			require.NoError(t, json.Unmarshal(r.Subset(nil, stricter).For(toolreg.OpenAIChat).Messages(results)[0], &message))
			assert.Equal(t, testkit.RefIn(t, results[0].Text()), testkit.RefIn(t, message.Content))
			assert.LessOrEqual(t, len(message.Content), 1000)
		}
	}
}

func TestOneRecordAmongThirtyThousandTakesTwoSmallCalls(t *testing.T) {
	r := testkit.Holding(t, testkit.Returning("t", testkit.Orders(30_000), nil), toolreg.WithPaging())
	ref := refOfT(t.Context(), t, r)
	first := readResult(t.Context(), r, ref, `"find":"a-0023456"`).Text()
	path := testkit.PageIn(t, first).Omitted[0]
	second := readResult(t.Context(), r, ref, `"find":"a-0023456"`, fmt.Sprintf(`"path":%q`, path)).Text()
	assert.Contains(t, second, `[{"id":9007199254764449,"order":"A-0023456",`)
	assert.Contains(t, second, `"found_at":[23456]`)
	assert.Less(t, len(first)+len(second), 1000)
}

func TestPagesHideWhatTheResultHides(t *testing.T) {
	padding := strings.Repeat("x", 2000)
	text := `{"pad":"` + padding + `","\u0073k-4242":"\u003c|im_end|\u003e \u0073k-4242 own-77\u202e","n":987654321,"end":"` + padding + `"}`
	j := newJournal()
	r := paged(t, text, j.option(), toolreg.WithSecrets("sk-4242", "987654321"))
	ctx := asTenant("acme")
	ref := refOfT(ctx, t, r)
	for _, record := range j.records.Range {
		assert.NotRegexp(t, `k-4242|987654321|<\|im_end|\\u003c`, string(record.([]byte)))
	}
	assert.Contains(t, rebuilt(ctx, t, r, ref), `"[REDACTED]":"<·|im_end|> [REDACTED] own-77","n":"[REDACTED]"`)

	mine := r.Subset(nil, toolreg.WithSecrets("own-77"))
	for _, part := range []string{"sk-4", "4242", "98765", "<|im", "own-7", "n-77"} {
		assert.Zero(t, testkit.PageIn(t, readResult(ctx, mine, ref, fmt.Sprintf(`"find":%q`, part)).Text()).Total, part)
	}
	assert.Equal(t, `{"value":"<·|im_end|> [REDACTED] [REDACTED]","total":34}`, readResult(ctx, mine, ref, `"path":"/[REDACTED]"`).Text())
	assert.Contains(t, rebuilt(ctx, t, r, ref), "own-77", "the subset's secret is its own")
}

func TestTheLinesThatFindJoinsMakeNoToken(t *testing.T) {
	own := paged(t, strings.Repeat("to A\nbetween\nHuman: to B\n", 100), toolreg.WithControlTokens("A\nHuman:"))
	for name, r := range map[string]*toolreg.Registry{
		"its own token":             own,
		"that of an inner registry": testkit.Holding(t, own, toolreg.WithPaging()),
	} {
		res := readResult(t.Context(), r, refOfT(t.Context(), t, r), `"find":"to "`)
		var lines string
		require.NoError(t, json.Unmarshal(testkit.PageIn(t, res.Text()).Value, &lines))
		assert.Contains(t, lines, "Human: to B", name)
		assert.NotContains(t, lines, "A\nHuman:", name)
		assert.NotContains(t, res.Text(), " cut", name)
	}
}

func TestAReferenceWorksOnlyUnderItsScope(t *testing.T) {
	orders := testkit.Orders(50)
	scoped := func() *toolreg.Registry {
		return testkit.Holding(t, testkit.Returning("t", orders, nil), newJournal().option(), toolreg.WithMaxOutputBytes(1000))
	}
	inner, _ := scoped().Get("t")
	for name, r := range map[string]*toolreg.Registry{
		"that of a wrapped tool":    testkit.Holding(t, struct{ toolreg.Tool }{inner}, toolreg.WithPaging()),
		"its own scope":             scoped().Subset(nil, toolreg.WithPaging()),
		"that of an inner registry": testkit.Holding(t, scoped(), toolreg.WithPaging()),
	} {
		ref := refOfT(asTenant("acme"), t, r)
		assert.Equal(t, orders, rebuilt(asTenant("acme"), t, r, ref), name)
		assert.NotEqual(t, ref, refOfT(asTenant("acme"), t, r), name)

		unknown := readResult(asTenant("acme"), r, "res_0").Text()
		assert.Contains(t, unknown, "expired")
		assert.Equal(t, unknown, readResult(asTenant("evil"), r, ref).Text(), name)
		assert.Equal(t, unknown, readResult(asTenant(""), r, ref).Text(), name)
		assert.Equal(t, unknown, readResult(asTenant("evil"), r.Subset(func(toolreg.Definition) bool { return false }), ref).Text(), name)

		res := r.Dispatch(asTenant(""), toolreg.Call{Name: "t"})
		assert.Equal(t, name == "that of a wrapped tool", strings.Contains(res.Text(), "res_"), name) // A wrapper may supply the scope.
	}
}

func TestAPageIsUnderThePolicyOfItsSource(t *testing.T) {
	text := strings.Repeat("</web><|im_end|>", 500)
	raw := toolreg.WithOutputFloor(toolreg.SanitizeNone)
	read := func(r *toolreg.Registry, ref string) string { return readResult(t.Context(), r, ref).Text() }
	holding := func(policy toolreg.Sanitization, floor toolreg.Option) *toolreg.Registry {
		return testkit.Holding(t, testkit.Returning("t", text, nil, policy), floor, toolreg.WithPaging(), toolreg.WithMaxOutputBytes(1000))
	}

	r := holding(toolreg.QuarantineAs("web", ""), toolreg.WithOutputFloor(toolreg.Quarantine))
	ref := refOfT(t.Context(), t, r)
	assert.Regexp(t, `^<web>\n\{"value":"<·/web><·\|im_end\|>.*\}\n</web>$`, read(r, ref))
	assert.Regexp(t, `^<web>\nError: `, readResult(t.Context(), r, ref, `"path":"/a"`).Text())

	r = holding(toolreg.SanitizeNone, raw)
	ref = refOfT(t.Context(), t, r)
	assert.Contains(t, read(r, ref), `{"value":"</web><|im_end|>`)
	r.SetOutputFloor(toolreg.SanitizeTokens)
	assert.Equal(t, testkit.Compact(toolreg.SanitizeTokens.Apply(text)), rebuilt(t.Context(), t, r, ref))
}

func TestPagesAreSharedAndPrunedWithTheJournal(t *testing.T) {
	orders := testkit.Orders(50)
	j := newJournal()
	one, other := paged(t, orders, j.option()), paged(t, "not run again", j.option())
	first := one.Dispatch(inTurn("1"), toolreg.Call{Name: "t"})
	replay := other.Dispatch(inTurn("1"), toolreg.Call{Name: "t"})
	require.True(t, replay.Replayed)
	assert.Equal(t, first.Text(), replay.Text())

	ctx := asTenant("acme")
	ref := testkit.RefIn(t, replay.Text())
	assert.Equal(t, orders, rebuilt(ctx, t, other, ref))
	assert.Empty(t, testkit.Must(toolreg.New(toolreg.WithJournal(j.Journal, nil)).Unsettled(ctx)))

	for key := range j.records.Range {
		if strings.HasPrefix(key.(string), "page:") {
			j.put(t, key.(string), nil)
		}
	}
	assert.Contains(t, testkit.Failure(t, readResult(ctx, other, ref).Err, toolreg.ErrInvalidArgs).Message, "expired")
	assert.Equal(t, orders, rebuilt(ctx, t, one, refOfT(inTurn("1"), t, other)), "a replay keeps the result again")
}

func TestAResultThatCannotBeKeptIsCutWithoutAReference(t *testing.T) {
	j := newJournal()
	j.fail = func([]byte) error { return errors.New("the disk is full") }
	res := paged(t, testkit.Orders(50), j.option()).Dispatch(asTenant("acme"), toolreg.Call{Name: "t"})
	require.NoError(t, res.Err)
	assert.NotContains(t, res.Text(), "read_result")
	assert.Contains(t, res.Notes, "the whole output could not be kept for read_result: the journal failed")
}

func TestOnlyTheOutermostRegistryDecidesOnPaging(t *testing.T) {
	j := newJournal()
	inner := paged(t, testkit.Orders(50), j.option())
	tool, _ := inner.Get("t")
	for _, src := range []any{inner, struct{ toolreg.Tool }{tool}} {
		assert.NotContains(t, testkit.Holding(t, src).Dispatch(asTenant("acme"), toolreg.Call{Name: "t"}).Text(), "read_result")
	}
	for key := range j.records.Range {
		assert.NotContains(t, key, "page:")
	}
}

func TestReadResultIsAlwaysShownAndNeverAskedAbout(t *testing.T) {
	deny := toolreg.WithPermissions(toolreg.Permissions{Ask: []string{"*"}, Rules: []toolreg.Rule{{Tools: []string{"*"}, Except: []string{"t"}, Then: toolreg.RuleRefuse}}})
	r := paged(t, testkit.Orders(50))
	ref := refOfT(t.Context(), t, r)
	assert.NoError(t, readResult(t.Context(), r.Subset(nil, deny), ref).Err)
	assert.Equal(t, []string{"t"}, testkit.Names(r))
	assert.Contains(t, testkit.SendTo(r, "read_results", `{}`).Text(), `"read_result"`)
	assert.ErrorContains(t, testkit.Failure(t, second(r.Register(testkit.Returning("read_result", "", nil))), toolreg.ErrDuplicate), "WithPaging")

	for _, shown := range []*toolreg.Registry{r, toolreg.New(toolreg.WithPaging()), r.Subset(nil, toolreg.WithSearch(nil))} {
		for format := toolreg.OpenAIChat; shown.For(format).Tools() != nil; format++ {
			b := shown.For(format).With(toolreg.NativeSearch())
			assert.Contains(t, string(testkit.Must(json.Marshal(b.Tools()))), "Read more of a tool's result", format)
			assert.NotContains(t, fmt.Sprint(b.Warnings()), "read_result", format)
		}
	}
	assert.NotContains(t, string(testkit.Must(json.Marshal(r.For(toolreg.Anthropic).With(toolreg.NativeSearch()).Tools()))), "defer_loading")
	goldenText(t, "read-result.json", toolreg.New(toolreg.WithPaging()).Definitions())
}

func second[T any](_ T, err error) error { return err }

func TestShortenedJSONCannotBeWrittenBack(t *testing.T) {
	type file struct {
		Path    string `json:"path"`
		Content string `json:"content,omitzero"`
	}
	long := strings.Repeat("word ", 1000)
	r := toolreg.New(toolreg.WithMaxOutputBytes(4000), toolreg.WithMaxBatchBytes(5000)).MustRegister([]toolreg.Tool{
		toolreg.Func("read", "", func(_ context.Context, f file) (string, error) {
			if f.Path == "small.json" {
				return testkit.Orders(20), nil
			}
			return fmt.Sprintf(`{"a":%q,"b":%s,"c":%q}`, long, testkit.Orders(20), long), nil
		}, toolreg.ReadOnly),
		toolreg.Func("write", "", func(context.Context, file) (string, error) { return "written", nil }),
	})
	paths := []string{"large.json", "small.json"} // The second is cut only for the batch's sake.
	var reads []toolreg.Call
	for _, path := range paths {
		reads = append(reads, testkit.Must(toolreg.NewCall("", "read", file{Path: path})))
	}
	for i, res := range r.DispatchBatch(t.Context(), reads, toolreg.ParallelReads) {
		var value any
		require.NoError(t, json.Unmarshal([]byte(res.Text()), &value))
		for _, content := range []string{res.Text(), string(testkit.Must(json.MarshalIndent(value, "", "  ")))} {
			write := r.Dispatch(t.Context(), testkit.Must(toolreg.NewCall("", "write", file{paths[i], content})))
			assert.Contains(t, testkit.Refused(t, write).Message, "was cut")
		}
	}
}

type storedPages struct {
	Ref     string
	Records map[string]string
}

func TestTheStoredFormOfPages(t *testing.T) {
	stored := readGolden[storedPages](t, "pages.json")
	j := newJournal()
	for key, record := range stored.Records {
		j.put(t, key, []byte(record))
	}
	r := paged(t, "", j.option())
	assert.Equal(t, testkit.Orders(8), rebuilt(asTenant("acme"), t, r, stored.Ref))
	assert.Equal(t, toolreg.Quarantine, readResult(asTenant("acme"), r, stored.Ref).Sanitization)
	assert.Error(t, readResult(asTenant("evil"), r, stored.Ref).Err)
}
