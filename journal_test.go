package toolreg_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

type tenantKey struct{}

func asTenant(name string) context.Context {
	return context.WithValue(context.Background(), tenantKey{}, name)
}
func tenantOf(ctx context.Context) string { return ctx.Value(tenantKey{}).(string) }
func inTurn(id string) context.Context    { return toolreg.InTurn(asTenant("acme"), id) }

// A watchedJournal keeps what was last stored under each key, and fails when told to.
type watchedJournal struct {
	toolreg.Journal
	records sync.Map
	fail    func(next []byte) error
}

func newJournal() *watchedJournal {
	return &watchedJournal{Journal: toolreg.NewMemoryJournal(), fail: func([]byte) error { return nil }}
}

func (j *watchedJournal) option() toolreg.Option { return toolreg.WithJournal(j, tenantOf) }

func (j *watchedJournal) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	if err := j.fail(next); err != nil {
		return false, err
	}
	j.records.Store(key, next)
	return j.Journal.Swap(ctx, key, prev, next)
}

func (j *watchedJournal) put(t *testing.T, key string, record []byte) {
	require.True(t, testkit.Must(j.Swap(t.Context(), key, testkit.Must(j.Get(t.Context(), key)), record)))
}

func pay(ctx context.Context, r *toolreg.Registry, args string) toolreg.Result {
	return r.Dispatch(ctx, toolreg.Call{Name: "pay", Args: args})
}

func TestARedeliveredTurnIsReplayed(t *testing.T) {
	var l till
	j, calls := newJournal(), orders("pay 1", "pay 1", "read 2", "note bad")
	first := l.registry(j.option()).DispatchBatch(inTurn("a"), calls, 0)
	calls[0].ID, calls[0].Args = "other", ` {"order": "\u0031"}`
	again := l.registry(j.option(), toolreg.WithOutputFloor(toolreg.Quarantine)).DispatchBatch(inTurn("a"), calls, 0)
	assert.Equal(t, []string{"pay 1", "pay 1", "read 2", "note bad", "read 2"}, l.runs)
	for i, res := range reloaded(again...) {
		assert.Equal(t, testkit.Quarantined(first[i].Text()), res.Text())
		assert.Equal(t, []any{first[i].Key, i != 2, i == 2, i == 2}, []any{res.Key, res.Replayed, res.Ran, res.Key == ""})
	}

	for _, ctx := range []context.Context{inTurn("b"), toolreg.InTurn(asTenant("other"), "a"), asTenant("acme")} {
		assert.True(t, l.registry(j.option()).Dispatch(ctx, calls[0]).Ran)
	}
	for _, ctx := range []context.Context{inTurn(""), toolreg.InTurn(asTenant(""), "a"), toolreg.InTurn(t.Context(), "a")} {
		res := l.registry(j.option()).Dispatch(ctx, calls[0])
		testkit.Failure(t, res.Err, toolreg.ErrUnavailable)
		assert.False(t, res.Ran)
	}
}

func TestAMistakeOfTheHostIsNamedAndNotToBeTriedAgain(t *testing.T) {
	var l till
	for mistake, res := range map[string]toolreg.Result{
		"InTurn is empty":    l.registry(newJournal().option()).Dispatch(inTurn(""), orders("pay 1")[0]),
		"WithJournal is nil": l.registry(toolreg.WithJournal(nil, nil)).Dispatch(inTurn("a"), orders("pay 1")[0]),
	} {
		testkit.Failure(t, res.Err, toolreg.ErrUnavailable)
		assert.Contains(t, res.Text(), mistake)
		assert.NotContains(t, res.Text(), "try again")
	}
}

func TestOnceHoldsAcrossTurns(t *testing.T) {
	var l till
	j := newJournal()
	inner := testkit.Holding(t, l.tool("pay", toolreg.Once("order")), j.option())
	first := pay(inTurn("a"), inner, `{"order":"1","amount":5}`)
	tool, _ := inner.Get("pay")
	for name, r := range map[string]*toolreg.Registry{
		"itself":          inner,
		"a subset":        inner.Subset(nil, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)),
		"its scope again": inner.Subset(nil, j.option()),
		"nested":          testkit.Holding(t, inner, toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)),
		"wrapped":         testkit.Holding(t, wrapped{l.tool("pay", toolreg.Once("order"))}, j.option()),
		"an option":       toolreg.New(j.option()).MustRegister(l.tool("pay"), toolreg.Once("order")),
		"a tag": testkit.Holding(t, func(struct {
			_ struct{} `tool:"pay,once=order"`
			payment
		}) {
			t.Error("it ran")
		}, j.option()),
	} {
		res := pay(asTenant("acme"), r, `{"amount":5.0,"currency":"EUR","order":"1"}`)
		assert.Equal(t, []any{first.Text(), first.Key, true}, []any{res.Text(), res.Key, res.Replayed}, name)
		assert.Contains(t, testkit.Refused(t, pay(inTurn("b"), r, `{"order":"1","amount":6}`)).Message, "done already", name)
	}
	assert.True(t, toolreg.New().MustRegister(inner, toolreg.Prefix("x_")).Dispatch(inTurn("c"), toolreg.Call{Name: "x_pay", Args: `{"order":"1","amount":5}`}).Replayed)
	assert.Equal(t, first.Text(), testkit.Must(tool.Call(asTenant("acme"), []byte(`{"order":"1","amount":5}`))).Text())
	assert.Len(t, l.runs, 1)

	assert.True(t, pay(asTenant("other"), inner, `{"order":"1","amount":5}`).Ran, "one tenant's outcome is not another's")
	assert.True(t, pay(asTenant("acme"), inner.Subset(nil, toolreg.WithJournal(nil, func(context.Context) string { return "team" })), `{"order":"1"}`).Ran)
	assert.True(t, pay(asTenant("acme"), testkit.Holding(t, wrapped{l.tool("pay", toolreg.Once("order"))}, j.option()), `{"order":"2"}`).Ran)
}

func TestOnceIsRefusedWhereItCannotHold(t *testing.T) {
	var l till
	inject := toolreg.Inject("amount", func(context.Context) (any, error) { return 1, nil })
	plain := toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)
	for want, c := range map[string]struct {
		option toolreg.Option
		opts   []toolreg.ToolOption
	}{
		"no journal":        {nil, []toolreg.ToolOption{toolreg.Once("order")}},
		"does not require":  {plain, []toolreg.ToolOption{toolreg.Once("amount")}},
		"read-only":         {plain, []toolreg.ToolOption{toolreg.Once("order"), toolreg.ReadOnly}},
		"keep one":          {plain, []toolreg.ToolOption{toolreg.Once("order", "amount"), toolreg.Once("order"), inject}},
		"names no property": {plain, []toolreg.ToolOption{toolreg.Once()}},
		"beside Inject":     {plain, []toolreg.ToolOption{toolreg.Once("order"), inject}},
	} {
		_, err := toolreg.New(c.option).Register(wrapped{l.tool("pay", c.opts...)})
		assert.Contains(t, testkit.Failure(t, err, toolreg.ErrInvalidTool).Message, want)
	}
	testkit.Holding(t, l.tool("pay", toolreg.Once("order", "amount"), inject), plain)
	_, err := l.tool("pay", toolreg.Once("order")).Call(t.Context(), []byte(`{"order":"1"}`))
	testkit.Failure(t, err, toolreg.ErrUnavailable)
	assert.Empty(t, l.runs)
}

func TestWhatAHandlersErrorDoesToItsKeys(t *testing.T) {
	for _, c := range []struct {
		err               error
		opt               toolreg.ToolOption
		sameTurn, another string
	}{
		{io.EOF, nil, "replayed, in doubt", "in doubt"},
		{toolreg.ErrNoEffect, nil, "ran", "ran"},
		{toolreg.ErrInvalidArgs, nil, "replayed", "ran"},
		{toolreg.ErrDenied, nil, "replayed", "ran"},
		{io.EOF, toolreg.Idempotent(), "ran, still in doubt", "ran, still in doubt"}, // the first run's business key is unfinished
		{explosive{}, nil, "in doubt", "in doubt"},
		{pending, nil, "pending", "pending"},
	} {
		var keys []string
		r := testkit.Holding(t, toolreg.Func("pay", "", func(ctx context.Context, _ payment) (string, error) {
			keys = append(keys, toolreg.IdempotencyKey(ctx))
			return "", c.err
		}, toolreg.Once("order"), c.opt), newJournal().option())
		fate := func(turn string) string {
			res := pay(inTurn(turn), r, `{"order":"1"}`)
			return map[[4]bool]string{{true}: "ran", {1: true}: "replayed", {2: true}: "in doubt", {1: true, 2: true}: "replayed, in doubt", {0: true, 2: true}: "ran, still in doubt", {3: true}: "pending"}[[4]bool{
				res.Ran, res.Replayed, errors.Is(res.Err, toolreg.ErrInDoubt), res.Pending != nil}]
		}
		key := pay(inTurn("a"), r, `{"order":"1"}`).Key
		assert.Equal(t, []string{c.sameTurn, c.another}, []string{fate("a"), fate("b")}, "%#v", c.err)
		assert.Equal(t, []string{key}, slices.Compact(keys))
		assert.NotEmpty(t, key)
	}
}

func TestAnUnfinishedKeyIsInDoubtUntilItEndsOrIsDeleted(t *testing.T) {
	for _, opt := range []toolreg.ToolOption{nil, toolreg.Once("order")} {
		synctest.Test(t, func(t *testing.T) {
			var l till
			j := newJournal()
			r := l.registry(j.option(), toolreg.WithTimeout(time.Second)).MustRegister(toolreg.Func("slow", "", func(context.Context, payment) (string, error) {
				time.Sleep(time.Minute)
				return "late", nil
			}, opt))
			deliver := func() []toolreg.Result { return r.DispatchBatch(inTurn("a"), orders("slow 1", "note 2"), 0) }
			assert.True(t, testkit.Failure(t, deliver()[0].Err, toolreg.ErrTimeout).InDoubt)
			again := deliver()
			assert.Equal(t, []toolreg.Kind{toolreg.ErrInDoubt, toolreg.ErrSkipped}, testkit.Kinds(again))
			assert.False(t, again[0].Ran)

			j.put(t, again[0].Key, nil)
			assert.True(t, deliver()[0].Ran)
			time.Sleep(time.Hour)
			assert.Equal(t, "late", deliver()[0].Text())
			assert.Equal(t, []string{"note 2"}, l.runs)
		})
	}
}

func TestAJournalThatFailsNeverCausesASecondRun(t *testing.T) {
	var l till
	j := newJournal()
	r := testkit.Holding(t, l.tool("pay", toolreg.Once("order"), toolreg.Idempotent()), j.option())
	for _, fail := range []func([]byte) error{func([]byte) error { return io.EOF }, func([]byte) error { panic("boom") }} {
		j.fail = fail
		res := pay(inTurn("a"), r, `{"order":"1"}`)
		assert.False(t, testkit.Failure(t, res.Err, toolreg.ErrUnavailable).InDoubt || res.Ran)
	}

	j.fail = func(next []byte) error { return map[bool]error{true: io.EOF}[bytes.Contains(next, []byte("outcome"))] }
	res := pay(inTurn("a"), r, `{"order":"1"}`)
	require.NoError(t, res.Err)
	assert.Contains(t, res.Notes[0], "could not be recorded")

	j.fail = func([]byte) error { return nil }
	for _, record := range []string{"", "{", "null", `{"version":2,"state":"started"}`, `{"version":1,"state":"done"}`, `{"version":1,"state":"absent"}`} {
		j.put(t, res.Key, []byte(record))
		testkit.Failure(t, pay(inTurn("b"), r, `{"order":"1"}`).Err, toolreg.ErrInDoubt)
	}
	assert.Len(t, l.runs, 1)
}

func TestTheFirstAnswerWins(t *testing.T) {
	answers := map[string]func(*toolreg.Pending){
		"{1 0 EUR}":                       (*toolreg.Pending).Approve,
		"Error: this call was denied: no": func(p *toolreg.Pending) { p.Deny("no") },
		"by hand":                         func(p *toolreg.Pending) { p.Complete(toolreg.Text("by hand"), nil) },
	}
	for want, first := range answers {
		for _, second := range answers {
			for _, opt := range []toolreg.ToolOption{nil, toolreg.Once("order")} {
				var l till
				r := testkit.Holding(t, l.tool("pay", opt), asking("pay"), newJournal().option())
				once := reloaded(pay(asTenant("acme"), r, `{"order":"1"}`))
				twice := [][]toolreg.Result{reloaded(pay(inTurn("a"), r, `{"order":"1"}`)), reloaded(pay(inTurn("a"), r, `{"order":"1"}`))}
				if opt == nil && want != "by hand" { // a double click on a turn that has no id
					twice = [][]toolreg.Result{once, reloaded(once...)}
				}
				first(twice[0][0].Pending)
				second(twice[1][0].Pending)
				testkit.Failure(t, r.Resume(asTenant("other"), twice[0])[0].Err, toolreg.ErrDenied)
				for i, results := range twice {
					res := r.Resume(asTenant("acme"), results)[0]
					assert.Equal(t, []any{want, i == 1}, []any{res.Text(), res.Replayed})
				}
				assert.LessOrEqual(t, len(l.runs), 1)
			}
		}
	}
}

func TestADenialIsNotToldWhileAnotherReplicaPays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *toolreg.Registry
		var denial []toolreg.Result
		r = testkit.Holding(t, testkit.Doing("pay", func(context.Context) (string, error) {
			testkit.Failure(t, r.Resume(asTenant("acme"), denial)[0].Err, toolreg.ErrInDoubt)
			return "", pending
		}), asking("pay"), newJournal().option())
		approval := reloaded(pay(asTenant("acme"), r, ""))
		denial = reloaded(approval...)
		approval[0].Pending.Approve()
		denial[0].Pending.Deny("no")
		job := r.Resume(asTenant("acme"), approval)
		assert.NotNil(t, r.Resume(asTenant("acme"), denial)[0].Pending, "the work has been handed on")
		job[0].Pending.Complete(toolreg.Text("paid"), nil)
		assert.Equal(t, "paid", r.Resume(asTenant("acme"), job)[0].Text())
		assert.Equal(t, "paid", r.Resume(asTenant("acme"), denial)[0].Text())
	})
}

func TestAnAnswerSettlesTheBusinessKeyOfWorkThatWasHandedOn(t *testing.T) {
	r := testkit.Holding(t, toolreg.Func("pay", "", func(context.Context, payment) (string, error) { return "", pending }, toolreg.Once("order")), newJournal().option())
	ctx := asTenant("acme")
	job := reloaded(pay(ctx, r, `{"order":"1"}`))
	job[0].Pending.Deny("called off")
	r.Resume(ctx, job)
	job = reloaded(pay(ctx, r, `{"order":"1"}`))
	require.True(t, job[0].Ran)
	job[0].Pending.Complete(toolreg.Text("paid"), nil)
	r.Resume(ctx, job)
	assert.Equal(t, "paid", pay(ctx, r, `{"order":"1"}`).Text())
}

func TestRacingDeliveriesRunAWriteOnce(t *testing.T) {
	var l till
	r := testkit.Holding(t, l.tool("pay", toolreg.Once("order")), newJournal().option())
	var racers sync.WaitGroup
	for i := range 800 {
		racers.Go(func() {
			if res := pay(inTurn(fmt.Sprint(i/2)), r, fmt.Sprintf(`{"order":"%d"}`, i/8)); res.Err != nil {
				assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
			}
		})
	}
	racers.Wait()
	slices.Sort(l.runs)
	assert.Len(t, l.runs, 100)
	assert.Len(t, slices.Compact(l.runs), 100)
}

func TestAHandlersCallsDoNotInheritItsTurn(t *testing.T) {
	var l till
	r := l.registry(newJournal().option())
	r.MustRegister(testkit.Doing("t", func(ctx context.Context) (string, error) {
		return r.Dispatch(ctx, orders("pay 1")[0]).Key, nil
	}))
	assert.Empty(t, r.Dispatch(inTurn("a"), toolreg.Call{Name: "t"}).Text())
}

func TestEveryFailureAfterAPossibleWriteIsInDoubt(t *testing.T) {
	failing := toolreg.Use(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		out, _ := next(ctx)
		return out, errors.New("try later")
	})
	for name, c := range map[string]struct {
		tool  toolreg.Tool
		doubt bool
	}{
		"a panic":              {testkit.Returning("t", "", explosive{}), true},
		"a read's panic":       {testkit.Returning("t", "", explosive{}, toolreg.ReadOnly), false},
		"a handler's error":    {testkit.Returning("t", "", io.EOF), false},
		"one that says so":     {testkit.Returning("t", "", fmt.Errorf("%w: %w", toolreg.ErrUnavailable, toolreg.ErrInDoubt)), true},
		"an invalid output":    {testkit.Returning("t", math.NaN(), nil), true},
		"a broken structure":   {testkit.Returning("t", toolreg.Output{Structured: []byte("{")}, nil), true},
		"a panic made plain":   {testkit.Returning("t", "", explosive{}, failing), true},
		"a success made wrong": {testkit.Returning("t", "", nil, failing), true},
	} {
		res := testkit.Send(testkit.Holding(t, c.tool), "")
		require.Error(t, res.Err, name)
		assert.Equal(t, c.doubt, errors.Is(res.Err, toolreg.ErrInDoubt), name)
		assert.Equal(t, c.doubt, errors.Is(reloaded(res)[0].Err, toolreg.ErrInDoubt), name)
	}
}

func TestAnOutcomeThatWasCompletedIsHeldToTheFloorWhenReplayed(t *testing.T) {
	for _, out := range []toolreg.Output{
		{Structured: []byte(`{"summary":"[INST]"}`)},
		{Content: []toolreg.Part{{Text: "clean"}, {Text: "[INST]"}}},
	} {
		r := testkit.Holding(t, testkit.Returning("pay", forecast{}, pending), newJournal().option())
		job := reloaded(pay(inTurn("a"), r, ""))
		job[0].Pending.Complete(toolreg.Output{Structured: []byte(`{"summary":5}`)}, nil)
		testkit.Failure(t, testkit.Holding(t, testkit.Returning("pay", forecast{}, pending), newJournal().option()).Resume(asTenant("acme"), job)[0].Err, toolreg.ErrInvalidOutput)
		job[0].Pending.Complete(out, nil)
		r.Resume(asTenant("acme"), job)
		assert.Contains(t, pay(inTurn("a"), r, "").Text(), "[·INST]")
	}
}

func TestALateAnswerGetsNothingThatMiddlewareWithholds(t *testing.T) {
	var verdict error
	r := testkit.Holding(t, testkit.Returning("pay", "card 4111", nil), asking("pay"), newJournal().option(),
		toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			_, err := next(ctx)
			return toolreg.Text("card ****"), cmp.Or(err, verdict)
		}))
	answer := func(results []toolreg.Result, with func(*toolreg.Pending)) []toolreg.Result {
		results = reloaded(results...)
		with(results[0].Pending)
		return r.Resume(asTenant("acme"), results)
	}
	deny := func(p *toolreg.Pending) { p.Deny("withheld") }
	paused := reloaded(pay(inTurn("a"), r, ""))
	answer(paused, (*toolreg.Pending).Approve)
	assert.Equal(t, "card ****", answer(paused, deny)[0].Text())

	verdict = pending // for a person to review the output
	res := answer(answer(reloaded(pay(inTurn("b"), r, "")), (*toolreg.Pending).Approve), deny)[0]
	assert.Equal(t, "Error: withheld; it may have taken effect, so check before calling it again", res.Text())
	assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
}

func TestWorkThatWasHandedOnIsNeverCalledNotRun(t *testing.T) {
	j := newJournal()
	r := testkit.Holding(t, testkit.Returning("pay", "", pending), j.option())
	job := reloaded(pay(inTurn("a"), r, ""))
	job[0].Pending.Complete(toolreg.Text("paid"), nil)
	j.fail = func([]byte) error { return io.EOF }
	ended, cancel := context.WithCancel(asTenant("acme"))
	cancel()
	for _, res := range slices.Concat(r.Resume(asTenant("acme"), job), r.Resume(ended, job), r.Resume(asTenant("other"), job), toolreg.New().Resume(t.Context(), job)) {
		assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
		assert.NotContains(t, res.Text(), "not run")
	}
}

func TestASkippedWriteSaysThatAnEarlierDeliveryRanIt(t *testing.T) {
	var l till
	j := newJournal()
	r := l.registry(j.option())
	j.put(t, r.DispatchBatch(inTurn("a"), orders("pay 1", "pay 2"), 0)[0].Key, []byte("lost"))
	results := r.DispatchBatch(inTurn("a"), orders("pay 1", "pay 2", "pay 3"), 0)
	assert.True(t, testkit.Failure(t, results[1].Err, toolreg.ErrSkipped).InDoubt)
	assert.False(t, testkit.Failure(t, results[2].Err, toolreg.ErrSkipped).InDoubt)
}

func TestTheCallKeyHoldsWhateverBecomesOfAnInjectedValue(t *testing.T) {
	type tokenPayment struct {
		Order string `json:"order"`
		Token int    `json:"token"` // A credential does not bind the call.
	}
	for _, once := range []toolreg.ToolOption{toolreg.Once("order"), toolreg.Once("order", "token")} {
		synctest.Test(t, func(t *testing.T) {
			var r *toolreg.Registry
			var approval, denial []toolreg.Result
			values := []any{1, 2, "no number"}
			r = testkit.Holding(t, toolreg.Func("pay", "", func(context.Context, tokenPayment) (string, error) {
				require.Len(t, values, 2, "it ran twice")
				testkit.Failure(t, r.Resume(asTenant("acme"), approval)[0].Err, toolreg.ErrInDoubt)
				testkit.Failure(t, r.Resume(asTenant("acme"), denial)[0].Err, toolreg.ErrInDoubt)
				return "", nil
			}, once, toolreg.Inject("token", func(context.Context) (v any, _ error) {
				v, values = values[0], values[1:]
				return v, nil
			})), asking("pay"), newJournal().option())
			approval = reloaded(pay(asTenant("acme"), r, `{"order":"1"}`))
			denial = reloaded(approval...)
			approval[0].Pending.Approve()
			denial[0].Pending.Deny("no")
			assert.NoError(t, r.Resume(asTenant("acme"), approval)[0].Err)
		})
	}
}

func TestOnlyItsOwnCallFreesABusinessKey(t *testing.T) {
	runs, failure := 0, error(pending)
	r := testkit.Holding(t, toolreg.Func("pay", "", func(context.Context, payment) (string, error) { runs++; return "", failure }, toolreg.Once("order")), newJournal().option())
	pay(inTurn("a"), r, `{"order":"1"}`)
	duplicate := reloaded(pay(inTurn("b"), r, `{"order":"1"}`))
	duplicate[0].Pending.Deny("a duplicate")
	testkit.Failure(t, r.Resume(asTenant("acme"), duplicate)[0].Err, toolreg.ErrDenied)
	assert.NotNil(t, pay(inTurn("c"), r, `{"order":"1"}`).Pending)

	failure = fmt.Errorf("paid, but no mail: %w", testkit.SendTo(testkit.Holding(t, testkit.Echo("mail", "")), "mail", "{").Err)
	pay(inTurn("d"), r, `{"order":"2"}`)
	testkit.Failure(t, pay(inTurn("e"), r, `{"order":"2"}`).Err, toolreg.ErrInDoubt)
	assert.Equal(t, 2, runs)
}

func TestAWrappedToolOfAnotherRegistryKeepsItsScopeAndItsApproval(t *testing.T) {
	var l till
	tool, _ := testkit.Holding(t, l.tool("pay", toolreg.Once("order")), asking("pay"), toolreg.WithJournal(toolreg.NewMemoryJournal(), nil)).Get("pay")
	r := testkit.Holding(t, wrapped{tool}, newJournal().option())
	for _, tenant := range []string{"acme", "globex", "acme"} {
		results := reloaded(pay(asTenant(tenant), r, `{"order":"1"}`))
		results[0].Pending.Approve()
		assert.NoError(t, r.Resume(asTenant(tenant), results)[0].Err)
	}
	assert.Len(t, l.runs, 2)
}
