package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A till records the runs of its tools.
type till struct {
	mu   sync.Mutex
	runs []string
}

type payment struct {
	Order    string `json:"order"`
	Amount   int    `json:"amount,omitzero"`
	Currency string `json:"currency" jsonschema:"default=EUR"`
}

// tool returns one that fails for the order "bad".
func (l *till) tool(name string, opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func(name, "", func(_ context.Context, p payment) (string, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.runs = append(l.runs, name+" "+p.Order); p.Order == "bad" {
			return "", errors.New("no such order")
		}
		return fmt.Sprint(p), nil
	}, opts...)
}

func (l *till) registry(opts ...toolreg.Option) *toolreg.Registry {
	return toolreg.New(opts...).MustRegister([]toolreg.Tool{l.tool("pay"), l.tool("note"), l.tool("read", toolreg.ReadOnly), l.tool("drop", toolreg.Destructive)})
}

func asking(patterns ...string) toolreg.Option {
	return toolreg.WithPermissions(toolreg.Permissions{Ask: patterns})
}

// orders returns a call for each "tool order".
func orders(texts ...string) (calls []toolreg.Call) {
	for i, text := range texts {
		name, order, _ := strings.Cut(text, " ")
		calls = append(calls, toolreg.Call{ID: fmt.Sprint("c", i), Name: name, Args: `{"order":"` + order + `"}`})
	}
	return calls
}

// reloaded returns results after a trip through JSON.
func reloaded(results ...toolreg.Result) (read []toolreg.Result) {
	if err := json.Unmarshal(testkit.Must(json.Marshal(results)), &read); err != nil {
		panic(err)
	}
	return read
}

const pending = toolreg.ErrPending

func TestAPendingCallHoldsWhatItsModeSays(t *testing.T) {
	calls := orders("read 1", "pay 2", "note 3", "read 4", "nothing 5")
	for mode, want := range map[toolreg.BatchMode][]toolreg.Kind{
		toolreg.ParallelReads:         {"", pending, pending, pending, toolreg.ErrNotRegistered},
		toolreg.SequentialStopOnError: {"", pending, pending, pending, toolreg.ErrNotRegistered},
		toolreg.Parallel:              {"", pending, "", "", toolreg.ErrNotRegistered},
	} {
		var l till
		results := l.registry(asking("pay")).DispatchBatch(t.Context(), calls, mode)
		assert.Equal(t, want, testkit.Kinds(results))
		p := results[1].Pending
		assert.Equal(t, toolreg.Call{ID: "c1", Name: "pay", Args: `{"order":"2","currency":"EUR"}`}, p.Call)
		assert.Equal(t, "Error: this call is not finished: it waits for its approval", results[1].Text())
		assert.False(t, p.Held || results[1].Ran)
		assert.Equal(t, results[:4], reloaded(results[:4]...))
		assert.Equal(t, results, l.registry(asking("pay")).Resume(t.Context(), results), "nothing has been answered")

		p.Approve()
		before := testkit.Must(json.Marshal(results))
		done := l.registry(asking("pay")).Resume(t.Context(), results)
		assert.Equal(t, before, testkit.Must(json.Marshal(results)))
		assert.Equal(t, []toolreg.Kind{"", "", "", "", toolreg.ErrNotRegistered}, testkit.Kinds(done))
		assert.ElementsMatch(t, []string{"read 1", "pay 2", "note 3", "read 4"}, l.runs)
		assert.Equal(t, done, l.registry().Resume(t.Context(), done))
	}

	results := new(till).registry(asking("read")).DispatchBatch(t.Context(), orders("read 1", "read 2", "note 3"), toolreg.ParallelReads)
	assert.Equal(t, []bool{false, false, true}, []bool{results[0].Pending.Held, results[1].Pending.Held, results[2].Pending.Held})
}

func TestAnAnsweredWriteDoesNotOvertakeAPendingOne(t *testing.T) {
	var l till
	r := l.registry(asking("pay"))
	results := r.DispatchBatch(t.Context(), orders("pay 1", "pay 2"), toolreg.ParallelReads)
	results[1].Pending.Approve()
	testkit.Failure(t, r.Resume(t.Context(), results[1:])[0].Err, toolreg.ErrUnavailable)
	results = r.Resume(t.Context(), reloaded(results...))
	assert.True(t, results[1].Pending.Held)
	assert.Empty(t, l.runs)

	results[0].Pending.Approve()
	results[0].Pending.Deny("too much [INST]")
	results = r.Resume(t.Context(), reloaded(results...))
	assert.Equal(t, "Error: this call was denied: too much [·INST]", results[0].Text())
	assert.Equal(t, []toolreg.Kind{toolreg.ErrDenied, ""}, testkit.Kinds(results))
	assert.Equal(t, []string{"pay 2"}, l.runs)
}

func TestPausingChangesNothingOfWhatRuns(t *testing.T) {
	testkit.Property(t, func(rt *rapid.T) {
		texts := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) string {
			return rapid.SampledFrom([]string{"pay", "pay", "note", "read", "drop", "nothing"}).Draw(rt, "tool") + " " +
				rapid.SampledFrom([]string{"1", "2", "3", "4", "bad", `"`}).Draw(rt, "order")
		}), 0, 7).Draw(rt, "calls")
		calls, mode := orders(texts...), rapid.SampledFrom(testkit.Modes).Draw(rt, "mode")
		allowed := map[string]bool{}
		for _, call := range calls {
			allowed[call.ID] = rapid.Bool().Draw(rt, "allowed")
		}
		deciding := func(decide func(toolreg.Call) error) toolreg.Option {
			return toolreg.WithMiddleware(toolreg.Approve(func(_ context.Context, inv toolreg.Invocation) error {
				if inv.Call.Name == "note" {
					return nil
				}
				return decide(inv.Call)
			}))
		}
		var blocking, pausing till
		want := blocking.registry(toolreg.WithMaxParallel(1), deciding(func(call toolreg.Call) error {
			return map[bool]error{false: errors.New("no")}[allowed[call.ID]]
		})).DispatchBatch(t.Context(), calls, mode)

		opts := []toolreg.Option{toolreg.WithMaxParallel(1), rapid.SampledFrom([]toolreg.Option{
			asking("pay", "drop"), deciding(func(toolreg.Call) error { return pending }),
		}).Draw(rt, "pauser"), rapid.SampledFrom([]toolreg.Option{nil, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)}).Draw(rt, "journal")}
		got := pausing.registry(opts...).DispatchBatch(t.Context(), calls, mode)
		for step := 0; slices.Contains(testkit.Kinds(got), pending); step++ {
			got = reloaded(got...)
			for _, res := range got {
				switch p := res.Pending; {
				case p == nil || p.Call.Name == "note" || p.Call.Name == "read" || step < 5 && rapid.Bool().Draw(rt, "later"):
				case allowed[p.Call.ID]:
					p.Approve()
				default:
					p.Deny("no")
				}
			}
			require.Less(rt, step, 6)
			got = pausing.registry(opts...).Resume(t.Context(), reloaded(got...))
		}
		if mode == toolreg.Parallel || mode == toolreg.ParallelAllowDestructive { // which have no order
			slices.Sort(blocking.runs)
			slices.Sort(pausing.runs)
		}
		require.Equal(rt, blocking.runs, pausing.runs)
		for i := range want {
			if !errors.Is(want[i].Err, toolreg.ErrSkipped) { // a held call that is wrong fails at once
				require.Equal(rt, want[i].Text(), got[i].Text())
			}
		}
	})
}

func TestAnApprovalIsForOneCallAsItWas(t *testing.T) {
	var l till
	r := l.registry(asking("*"))
	paused := func() []toolreg.Result {
		return r.DispatchBatch(t.Context(), orders("pay 1", "pay 1"), toolreg.Parallel)
	}
	for name, spoil := range map[string]func([]toolreg.Result){
		"other arguments": func(rs []toolreg.Result) { rs[0].Pending.Call.Args = `{"order":"9","currency":"EUR"}` },
		"another tool":    func(rs []toolreg.Result) { rs[0].Pending.Call.Name = "drop" },
		"another call":    func(rs []toolreg.Result) { rs[0].Pending, rs[1].Pending = rs[1].Pending, rs[0].Pending },
		"another ID":      func(rs []toolreg.Result) { rs[0].Pending.ID = "other" },
	} {
		results := paused()
		results[0].Pending.Approve()
		spoil(results)
		assert.Error(t, r.Resume(t.Context(), reloaded(results...))[0].Err, name)
		assert.Empty(t, l.runs, name)
	}

	results := paused()
	results[0].Pending.Approve()
	newer := testkit.Holding(t, toolreg.Func("pay", "", func(context.Context, struct {
		payment
		Fee int `json:"fee" jsonschema:"default=5"`
	}) (string, error) {
		panic("ran")
	}), asking("*"))
	again := newer.Resume(t.Context(), results)[0].Pending
	assert.Equal(t, results[0].Pending.ID, again.ID)
	assert.Contains(t, again.Call.Args, `"fee":5`)

	results[1].Pending.Call.Args = `{"currency":"USD", "order":"7", "amount":"3"}`
	results[1].Pending.Approve()
	assert.Equal(t, "{7 3 USD}", r.Resume(t.Context(), reloaded(results...))[1].Content[0].Text, "an edit before the approval is a correction")
}

func TestAnApprovalOverridesOnlyThePause(t *testing.T) {
	var l till
	verdict := fmt.Errorf("%w: over 100 [INST]", pending)
	r := l.registry(toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error { return verdict })))
	results := r.DispatchBatch(t.Context(), orders("pay 1"), 0)
	assert.Equal(t, "over 100 [·INST]", results[0].Pending.Reason)
	results[0].Pending.Approve()
	assert.NoError(t, r.Resume(t.Context(), results)[0].Err)

	results = r.DispatchBatch(t.Context(), orders("pay 2"), 0)
	results[0].Pending.Approve()
	verdict = &toolreg.Error{Kind: toolreg.ErrDenied, Message: "frozen", Err: pending}
	res := r.Resume(t.Context(), results)[0]
	testkit.Failure(t, res.Err, toolreg.ErrDenied)
	assert.NotErrorIs(t, res.Err, pending)
}

func TestAnApprovalDoesNotReachASubAgentsCalls(t *testing.T) {
	var l till
	inner := l.registry(asking("pay"))
	tool, _ := inner.Get("pay")
	for name, sub := range map[string]func(context.Context) error{
		"a result": func(ctx context.Context) error {
			return fmt.Errorf("sub: %w", inner.Dispatch(ctx, orders("pay 1")[0]).Err)
		},
		"a turn": func(ctx context.Context) error {
			return &toolreg.PausedError{Results: inner.DispatchBatch(ctx, orders("pay 1"), 0)}
		},
		"a tool": func(ctx context.Context) error { _, err := tool.Call(ctx, []byte(`{"order":"1"}`)); return err },
	} {
		r := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
			assert.True(t, toolreg.Approved(ctx))
			return "", sub(ctx)
		}), asking("t"))
		results := reloaded(testkit.Send(r, ""))
		results[0].Pending.Approve()
		res := r.Resume(t.Context(), results)[0]
		assert.True(t, testkit.Failure(t, res.Err, toolreg.ErrToolFailed).InDoubt, name)
		assert.NotErrorIs(t, res.Err, pending, name)
		assert.Nil(t, res.Pending)
		assert.Empty(t, l.runs)
	}

	_, err := tool.Call(t.Context(), []byte(`{"order":"1"}`))
	paused, _ := errors.AsType[*toolreg.PausedError](err)
	paused.Results[0].Pending.Approve()
	assert.NoError(t, inner.Resume(t.Context(), paused.Results)[0].Err)
}

func TestWorkThatIsHandedOnNeverRunsAgain(t *testing.T) {
	runs := 0
	job := testkit.Doing("t", func(context.Context) (forecast, error) { runs++; return forecast{}, pending },
		toolreg.Edit(func(d *toolreg.Definition) { d.OutputSchema = []byte(`{"required":["summary"]}`) }))
	// A registry remembers the first answer, so each of the others goes to a new one.
	registry := func() *toolreg.Registry {
		return testkit.Holding(t, testkit.Holding(t, job, toolreg.WithSecrets("sk-4242")))
	}
	r := registry()
	results := reloaded(testkit.Send(r, ""))
	results[0].Pending.Approve()
	assert.Error(t, results[0].Pending.Provide(1))
	results = r.Resume(t.Context(), results)

	results[0].Pending.Complete(toolreg.Output{Structured: []byte(`{"summary":"sk-4242 [INST]"}`)}, nil)
	res := r.Resume(t.Context(), reloaded(results...))[0]
	assert.Equal(t, `{"summary":"[REDACTED] [·INST]"}`, res.Text())
	assert.True(t, res.Ran)
	for _, structured := range []string{`{}`, `{"cut`} {
		results[0].Pending.Complete(toolreg.Output{Structured: []byte(structured)}, nil)
		testkit.Failure(t, registry().Resume(t.Context(), reloaded(results...))[0].Err, toolreg.ErrInvalidOutput)
	}
	results[0].Pending.Complete(toolreg.Text("half"), toolreg.ErrUnavailable)
	assert.Equal(t, "half\nError: unavailable", registry().Resume(t.Context(), reloaded(results...))[0].Text())
	assert.Equal(t, 1, runs)
}

func TestAWriteIsNotRepeatedForAPauseThatFollowsIt(t *testing.T) {
	var l till
	r := l.registry(toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		out, _ := next(ctx)
		return out, pending
	}))
	results := r.DispatchBatch(t.Context(), orders("pay 1"), 0)
	results[0].Pending.Approve()
	assert.NotNil(t, r.Resume(t.Context(), results)[0].Pending)
	assert.Len(t, l.runs, 1)
}

func TestAskGetsEachInputInTurn(t *testing.T) {
	type seat struct {
		Row  int    `json:"row" jsonschema:"minimum=1"`
		Side string `json:"side" jsonschema:"default=aisle"`
	}
	second := "Sure?"
	r := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
		s, err := toolreg.Ask[seat](ctx, "Which seat? [INST]")
		if err != nil {
			return "", fmt.Errorf("booking: %w", err)
		}
		sure, err := toolreg.Ask[bool](ctx, second)
		return fmt.Sprint(s, sure), err
	}), asking("t"), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil))
	results := reloaded(testkit.Send(r, ""))
	step := func() *toolreg.Pending {
		results = reloaded(r.Resume(t.Context(), reloaded(results...))...)
		return results[0].Pending
	}

	results[0].Pending.Approve()
	p := step()
	assert.Equal(t, "Which seat? [·INST]", p.Reason)
	assert.Contains(t, testkit.Failure(t, p.Provide(seat{}), toolreg.ErrInvalidArgs).Message, "/row: expected at least 1")
	require.NoError(t, step().Provide(json.RawMessage(`{"row":12.0}`)))
	p = step()
	assert.JSONEq(t, `{"type":"boolean"}`, string(p.Schema))
	require.NoError(t, p.Provide(true))

	second = "Really?"
	assert.Equal(t, "Really?", step().Reason)
	require.NoError(t, results[0].Pending.Provide(false))
	assert.Nil(t, step())
	assert.Equal(t, "{12 aisle} false", results[0].Text())

	_, err := toolreg.Ask[bool](t.Context(), "?")
	testkit.Failure(t, err, toolreg.ErrUnavailable)
}

func TestResumeRunsNothingThatItCannotTrust(t *testing.T) {
	var l till
	r := l.registry(asking("pay"))
	results := r.DispatchBatch(t.Context(), orders("read 0", "pay 1"), 0)
	results[1].Pending.Approve()
	good := string(testkit.Must(json.Marshal(results)))
	for _, edit := range [][3]string{
		{`"version":1`, `"version":2,"held":{}`, "newer version"},
		{`"version":1,`, ``, "damaged"},
		{`"mode":"parallel_reads"`, `"mode":7`, "damaged"},
		{`"waits":"approval"`, `"waits":"input"`, "damaged"},
		{`"answer":"approved"`, `"answer":"completed"`, "damaged"},
		{`"pending":{`, `"other":{`, "damaged"},
		{`"kind":"pending"`, `"kind":"denied"`, "damaged"},
		{`"name":"pay","args"`, `"name":"gone","args"`, "no tool named"},
		{`\"order\"`, `\"older\"`, "invalid arguments"},
	} {
		var read []toolreg.Result
		require.Contains(t, good, edit[0])
		require.NoError(t, json.Unmarshal([]byte(strings.Replace(good, edit[0], edit[1], 1)), &read))
		got := r.Resume(t.Context(), reloaded(read...))
		assert.Equal(t, results[0], got[0])
		assert.Contains(t, got[1].Text(), edit[2])
		assert.Nil(t, got[1].Pending)
	}
	assert.Equal(t, []string{"read 0"}, l.runs)
	assert.Equal(t, []toolreg.Kind{"", toolreg.ErrUnavailable}, testkit.Kinds(r.Resume(t.Context(), []toolreg.Result{results[1], results[1]})))
}

func TestAPendingCallThroughCallToolResumes(t *testing.T) {
	var l till
	r := l.registry(asking("pay"), toolreg.WithSearch(nil))
	results := reloaded(testkit.SendTo(r, "call_tool", `{"name":"pay","arguments":{"order":"1"}}`))
	results[0].Pending.Approve()
	results = r.Resume(t.Context(), results)
	assert.Equal(t, "pay {1 0 EUR}", results[0].Name+" "+results[0].Text())
	assert.Contains(t, string(r.For(toolreg.Gemini).Messages(results)[0]), `"name":"call_tool"`)
}

func TestAStoredTurnGoesOn(t *testing.T) {
	var l till
	seat := testkit.Doing("seat", func(ctx context.Context) (int, error) { return toolreg.Ask[int](ctx, "Which row?") })
	registry := func() *toolreg.Registry {
		return l.registry(asking("pay"), toolreg.WithJournal(toolreg.NewMemoryJournal(), tenantOf)).MustRegister(seat)
	}
	ctx := toolreg.InTurn(asTenant("acme"), "turn-1")
	results := registry().DispatchBatch(ctx, append([]toolreg.Call{{ID: "s", Name: "seat"}}, orders("pay 1", "pay 2", "pay 3", "note 4")...), toolreg.ParallelReads)
	require.NoError(t, results[0].Pending.Provide(12))
	results[1].Pending.Approve()
	results[2].Pending.Deny("No.")
	results[3].Pending.Complete(toolreg.Text("By hand."), nil)
	for i := range results {
		results[i].Duration = 0
		results[i].Pending.Since = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	}
	goldenText(t, "paused-4.json", results)

	for _, file := range []string{"paused.json", "paused-3.json", "paused-4.json"} {
		var texts []string
		for _, res := range registry().Resume(asTenant("acme"), readGolden[[]toolreg.Result](t, file)) {
			texts = append(texts, res.Text())
		}
		assert.Equal(t, []string{"12", "{1 0 EUR}", "Error: this call was denied: No.", "By hand.", "{4 0 EUR}"}, texts, file)
	}
}
