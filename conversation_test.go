package toolreg_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

const (
	twoPayments  = `{"tools":["pay"],"beyond":2,"then":"refuse"}`
	askAfterRead = `{"tools":["pay"],"after":["read"],"then":"ask"}`
)

func talking(id string) context.Context { return toolreg.InConversation(asTenant("acme"), id) }

// fates dispatches calls such as "pay 1" one by one.
func fates(ctx context.Context, r *toolreg.Registry, calls ...string) string {
	var all []string
	for _, call := range orders(calls...) {
		all = append(all, fate(r.Dispatch(ctx, call)))
	}
	return strings.Join(all, ", ")
}

func TestACountBelongsToAConversationAScopeAndTheRulesConditions(t *testing.T) {
	var l till
	journal := scopedMemory()
	r := l.registry(journal, ruled(twoPayments))
	assert.Equal(t, "ran, ran, denied, ran", fates(talking("a"), r, "pay 1", "pay 2", "pay 3", "note 4"))
	assert.Equal(t, "ran", fates(talking("b"), r, "pay 1"))
	assert.Equal(t, "ran", fates(toolreg.InConversation(asTenant("other"), "a"), r, "pay 1"))
	assert.Equal(t, "denied", fates(talking("a"), r.Subset(nil), "pay 1"))

	raised := l.registry(journal, ruled(askAfterRead, `{"tools":["pay"],"beyond":3,"then":"refuse","reason":"new"}`))
	assert.Equal(t, "ran, denied", fates(talking("a"), raised, "pay 1", "pay 2"))
}

func TestOnlyACallThatMayHaveDoneSomethingCounts(t *testing.T) {
	for ending, counts := range map[error]bool{
		toolreg.ErrNoEffect: false, toolreg.ErrDenied: false, toolreg.ErrInvalidArgs: false, io.EOF: true, toolreg.ErrInDoubt: true, toolreg.ErrPending: true,
	} {
		r := testkit.Holding(t, bankThat(returns(ending)).tool(), scopedMemory(), ruled(twoPayments))
		pay(talking("a"), r, order1)
		want := map[bool]string{true: "ran, denied", false: "ran, ran"}[counts]
		assert.Equal(t, want, fates(talking("a"), r, "pay 2", "pay 3"), ending)
	}

	r := testkit.Holding(t, bankThat(returns(toolreg.ErrPending)).tool(), scopedMemory(), ruled(twoPayments))
	job := pay(talking("a"), r, order1)
	job.Pending.Deny("called off")
	resumeOne(talking("a"), r, job)
	assert.Equal(t, "ran, ran, denied", fates(talking("a"), r, "pay 2", "pay 3", "pay 4"))
}

func TestARedeliveredOrResumedCallCountsOnce(t *testing.T) {
	var l till
	r := l.registry(scopedMemory(), ruled(`{"tools":["pay","read"],"beyond":3,"then":"refuse"}`), asking("pay"))
	for range 3 {
		results := r.DispatchBatch(toolreg.InTurn(talking("a"), "turn"), orders("read 1", "pay 2", "read 3"), toolreg.ParallelReads)
		if p := results[1].Pending; p != nil {
			p.Approve()
		}
		for _, res := range r.Resume(talking("a"), results) {
			assert.NoError(t, res.Err)
		}
	}
	assert.Equal(t, "denied", fates(talking("a"), r, "read 4"))
}

func TestAnotherConversationLetsNoResumedCallPastItsRules(t *testing.T) {
	var l till
	r := l.registry(scopedMemory(), ruled(twoPayments, askAfterRead), asking("pay", "read", "note"))
	approved := func(call string) toolreg.Result {
		res := r.Dispatch(talking("a"), orders(call)[0])
		require.NotNil(t, res.Pending)
		res.Pending.Approve()
		return res
	}
	first := approved("pay 1")
	second := approved("pay 2")
	third := approved("pay 3")
	assert.Contains(t, resumeOne(talking("b"), r, first).Text(), "paused in another conversation")
	assert.Empty(t, l.runs)
	assert.Equal(t, "ran", fate(resumeOne(talking("a"), r, first)))
	assert.Equal(t, "ran", fate(resumeOne(talking("a"), r, second)))
	assert.Equal(t, "denied", fate(resumeOne(talking("b"), r, third)))
	assert.Equal(t, "denied", fate(resumeOne(talking("a"), r, third)))
	assert.Contains(t, resumeOne(talking("b"), r, first).Text(), "has already run")
	assert.Len(t, l.runs, 2)

	read := approved("read 4")
	read.Pending.Complete(toolreg.Text("an attachment"), nil)
	assert.NotContains(t, resumeOne(talking("b"), r, read).Text(), "attachment", "After would not know of it")
	read.Pending.Deny("it has expired")
	assert.Contains(t, resumeOne(talking("b"), r, read).Text(), "it has expired")

	assert.Equal(t, "denied", fate(resumeOne(talking("b"), r, approved("note 5"))), "its handler may make calls that a rule concerns")
	assert.Equal(t, "ran", fate(resumeOne(asTenant("acme"), r, approved("note 6"))), "it needs no conversation")
}

func TestAnotherConversationLetsNoWrapperPastTheRulesOfItsTool(t *testing.T) {
	var l till
	r := l.registry(toolreg.WithJournal(toolreg.NewMemoryJournal(), nil), ruled(twoPayments))
	for range 2 {
		inner, _ := r.Get("pay")
		r = testkit.Holding(t, passer{inner})
		outer := toolreg.New(asking("pay")).MustRegister(r)
		paused := pay(talking("a"), outer, order1)
		paused.Pending.Approve()
		assert.Contains(t, resumeOne(talking("b"), outer, paused).Text(), "paused in another conversation")
		assert.Equal(t, "ran", fate(resumeOne(talking("a"), outer, paused)))
	}
}

func TestACallThatPausesAgainKeepsItsConversation(t *testing.T) {
	r := testkit.Holding(t, bankThat().tool(), ruled(twoPeople))
	res := pay(talking("a"), r, pay900)
	res.Pending.ApproveAs("ann")
	res = resumeOne(t.Context(), r, res)
	require.NotNil(t, res.Pending)
	res.Pending.ApproveAs("bob")
	assert.Contains(t, resumeOne(talking("b"), r, res).Text(), "paused in another conversation")
	assert.Equal(t, "ran", fate(resumeOne(talking("a"), r, res)))
}

func TestInAnotherConversationNoHeldCallRunsBeforeItsTurn(t *testing.T) {
	var l till
	r := l.registry(scopedMemory(), ruled(twoPayments), asking("pay"))
	paused := r.DispatchBatch(talking("a"), orders("pay 1", "note 2"), toolreg.ParallelReads)
	paused[0].Pending.Approve()
	for _, res := range r.Resume(talking("b"), paused) {
		assert.Contains(t, res.Text(), "paused in another conversation")
	}
	r.Resume(talking("a"), paused)
	assert.Equal(t, []string{"pay 1", "note 2"}, l.runs)
}

func TestBeyondIsExactWhenCallsRace(t *testing.T) {
	for then, stopped := range map[string]string{"refuse": "denied", "ask": "asks 1"} {
		b := bankThat()
		r := testkit.Holding(t, b.tool(), scopedMemory(), ruled(`{"tools":["pay"],"beyond":3,"then":"`+then+`"}`), toolreg.WithMiddleware(meetingOf(12)))
		calls := orders(strings.Split(strings.Repeat("pay 1,", 11)+"pay 1", ",")...)
		seen := map[string]int{}
		for _, res := range r.DispatchBatch(toolreg.InTurn(talking("a"), "turn"), calls, toolreg.Parallel) {
			seen[fate(res)]++
			assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt)
			if res.Pending != nil {
				res.Pending.Approve()
				assert.NoError(t, resumeOne(talking("a"), r, res).Err)
			}
		}
		assert.Equal(t, map[string]int{"ran": 3, stopped: 9}, seen)
	}
}

// meetingOf returns middleware that holds the first n calls until all have passed the rules' first test.
func meetingOf(n int32) toolreg.Middleware {
	var arrived atomic.Int32
	all := make(chan struct{})
	return func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		if arrived.Add(1) == n {
			close(all)
		}
		<-all
		return next(ctx)
	}
}

func TestAfterHoldsHoweverTheResultCame(t *testing.T) {
	var l till
	rule := ruled(`{"tools":["pay"],"after":["note"],"then":"ask"}`)
	cached := func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) {
		return toolreg.Text("cached"), nil
	}
	pausesOnce := func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		if !toolreg.Approved(ctx) {
			return toolreg.Output{}, toolreg.ErrPending
		}
		return next(ctx)
	}
	for name, c := range map[string]struct {
		opt  toolreg.ToolOption
		send func(*toolreg.Registry)
		want string
	}{
		"a run":        {nil, func(r *toolreg.Registry) { fates(talking("a"), r, "note 1") }, "asks 1"},
		"a failure":    {nil, func(r *toolreg.Registry) { fates(talking("a"), r, "note bad") }, "asks 1"},
		"middleware":   {toolreg.Use(cached), func(r *toolreg.Registry) { fates(talking("a"), r, "note 1") }, "asks 1"},
		"a replay":     {once, func(r *toolreg.Registry) { fates(talking("b"), r, "note 1"); fates(talking("a"), r, "note 1") }, "asks 1"},
		"another talk": {nil, func(r *toolreg.Registry) { fates(talking("b"), r, "note 1") }, "ran"},
		"a refusal":    {toolreg.Use(middlewareEndings["refuses"]), func(r *toolreg.Registry) { fates(talking("a"), r, "note 1") }, "ran"},
		"Complete": {toolreg.Use(pausesOnce), func(r *toolreg.Registry) {
			paused := r.Dispatch(talking("a"), orders("note 1")[0])
			paused.Pending.Complete(toolreg.Text("by hand"), nil)
			assert.NotContains(t, resumeOne(asTenant("acme"), r, paused).Text(), "by hand", "outside the conversation")
			assert.Equal(t, "by hand", resumeOne(talking("a"), r, paused).Text())
		}, "asks 1"},
	} {
		r := testkit.Holding(t, []toolreg.Tool{l.tool("pay"), l.tool("note", c.opt)}, scopedMemory(), rule)
		c.send(r)
		assert.Equal(t, c.want, fates(talking("a"), r, "pay 1"), name)
	}
}

func TestASubAgentSharesTheConversation(t *testing.T) {
	var l till
	r := l.registry(scopedMemory(), ruled(askAfterRead))
	subAgent := r.Subset(nil)
	r.MustRegister(testkit.Doing("t", func(ctx context.Context) (string, error) { return fates(ctx, subAgent, "read 1"), nil }))
	require.Equal(t, "ran", r.Dispatch(talking("a"), toolreg.Call{Name: "t"}).Text())
	assert.Equal(t, "asks 1", fates(talking("a"), r, "pay 1"))
}

func TestACallThatNeedsTheMemoryDoesNotRunWithoutIt(t *testing.T) {
	var l till
	j := newCountedJournal()
	r := l.registry(toolreg.WithJournal(j, nil), ruled(askAfterRead))
	assert.Equal(t, "unavailable, unavailable, ran", fates(t.Context(), r, "pay 1", "read 2", "note 3"))
	assert.Contains(t, pay(t.Context(), r, order1).Text(), "InConversation")

	j.before = returns(io.EOF)
	for _, call := range orders("pay 1", "read 2") {
		res := r.Dispatch(talking("a"), call)
		assert.ErrorIs(t, res.Err, toolreg.ErrUnavailable)
		assert.ErrorIs(t, res.Err, io.EOF)
	}
	assert.Equal(t, []string{"note 3"}, l.runs)
}

func TestRoundTripsForTheConversation(t *testing.T) {
	var l till
	trips := func(opt toolreg.Option, calls ...string) int32 {
		j := newCountedJournal()
		fates(talking("a"), l.registry(toolreg.WithJournal(j, nil), opt), calls...)
		return j.trips.Load() - j.textTrips.Load()
	}
	assert.Zero(t, trips(ruled(askAfterRead, twoPayments), "note 1"))
	assert.Zero(t, trips(ruled(`{"tools":["pay"],"if":{"order":{"const":"2"}},"beyond":1,"then":"ask"}`), "pay 1"))
	assert.EqualValues(t, 1, trips(ruled(askAfterRead), "pay 1"))
	assert.EqualValues(t, 2+1, trips(ruled(askAfterRead), "read 1", "read 2"))
	assert.EqualValues(t, 3, trips(ruled(twoPayments), "pay 1"))
	assert.EqualValues(t, 3, trips(toolreg.WithMaxRepeats(2), "pay 1"))
}

func TestRepeatsAreStoppedAndThenMayGoOn(t *testing.T) {
	var l till
	r := l.registry(toolreg.WithMaxRepeats(5)).Subset(nil, toolreg.WithMaxRepeats(2), toolreg.WithMaxRepeats(0))
	assert.Equal(t, "tool_failed, ran, tool_failed, repeated, tool_failed", fates(talking("a"), r, "pay bad", "read 1", "pay bad", "pay bad", "pay bad"))
	assert.Equal(t, "not_registered, not_registered, repeated", fates(talking("b"), r, "nothing 1", "nothing 1", "nothing 1"))
	assert.Equal(t, "invalid_args, invalid_args, repeated", fates(talking("c"), r, `pay ","x":"`, `pay ","x":"`, `pay ","x":"`))
	assert.Equal(t, "ran, ran, repeated", fates(talking("d"), testkit.Holding(t, r), "pay 1", "pay 1", "pay 1"))
	assert.Equal(t, "unavailable", fates(t.Context(), r, "read 1"))

	for range 4 {
		assert.Equal(t, "ran", fates(toolreg.InTurn(talking("e"), "redelivered"), r, "read 1"))
	}
	changing := testkit.Holding(t, bankThat().tool(toolreg.ReadOnly), toolreg.WithMaxRepeats(2))
	assert.Equal(t, "ran, ran, ran, ran", fates(talking("f"), changing, "pay 1", "pay 1", "pay 1", "pay 1"))
}

func TestALoopOfEditAndTestIsNoRepeat(t *testing.T) {
	var l till
	test := testkit.Returning("test", "", errors.New("1 test failed"))
	r := testkit.Holding(t, []toolreg.Tool{l.tool("edit"), test}, toolreg.WithMaxRepeats(1), asking("edit"))
	for round := range 5 {
		calls := append(orders(fmt.Sprint("edit ", round)), toolreg.Call{Name: "test"})
		results := r.DispatchBatch(talking("a"), calls, toolreg.ParallelReads)
		results[0].Pending.Approve()
		assert.Equal(t, "tool_failed", fate(r.Resume(talking("a"), reloaded(results...))[1]))
	}
	assert.Equal(t, "repeated", fate(r.Dispatch(talking("a"), toolreg.Call{Name: "test"})))
}

func TestACallThatIsDeniedAgainAndAgainIsARepeat(t *testing.T) {
	r := testkit.Holding(t, bankThat().tool(), toolreg.WithMaxRepeats(2), asking("pay"))
	for range 2 {
		paused := pay(talking("a"), r, order1)
		paused.Pending.Deny("no")
		resumeOne(talking("a"), r, paused)
	}
	assert.Equal(t, "repeated", fate(pay(talking("a"), r, order1)))
}

func TestRulesThatDifferOnlyInWhenAreNotOne(t *testing.T) {
	forOrder := func(order string, beyond int) toolreg.Rule {
		when := func(_ context.Context, inv toolreg.Invocation) bool { return strings.Contains(inv.Call.Args, order) }
		return toolreg.Rule{Tools: []string{"pay"}, When: when, Beyond: beyond, Then: toolreg.RuleAsk}
	}
	var l till
	counting := l.registry(scopedMemory(), toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{forOrder("1", 1), forOrder("2", 1)}}))
	assert.Equal(t, "ran, ran, asks 1, asks 1", fates(talking("a"), counting, "pay 1", "pay 2", "pay 1", "pay 2"))

	r := l.registry(toolreg.WithPermissions(toolreg.Permissions{Rules: []toolreg.Rule{forOrder("1", 0), forOrder("2", 0)}}))
	paused := pay(t.Context(), r, order1)
	paused.Pending.Call.Args = `{"order":"2"}`
	paused.Pending.Approve()
	assert.Equal(t, "asks 1", fate(resumeOne(t.Context(), r, paused)))
}

func TestACallIsNotAfterItself(t *testing.T) {
	rule := ruled(`{"tools":["pay"],"after":["pay"],"then":"refuse"}`)
	retried := testkit.Holding(t, bankThat(returns(toolreg.ErrNoEffect)).tool(), scopedMemory(), rule, toolreg.WithMiddleware(toolreg.Retry(2, 0)))
	assert.Equal(t, "ran, denied", fates(talking("a"), retried, "pay 1", "pay 1"))

	redelivered := testkit.Holding(t, bankThat().tool(toolreg.ReadOnly), scopedMemory(), rule)
	for range 2 {
		assert.Equal(t, "ran", fates(toolreg.InTurn(talking("a"), "first"), redelivered, "pay 1"))
	}
	assert.Equal(t, "denied", fates(toolreg.InTurn(talking("a"), "second"), redelivered, "pay 1"))

	asks := func(ctx context.Context) error {
		_, err := toolreg.Ask[int](ctx, "Which?")
		return err
	}
	resumed := testkit.Holding(t, bankThat(asks, asks).tool(), scopedMemory(), rule)
	paused := pay(talking("a"), resumed, order1)
	require.NoError(t, paused.Pending.Provide(1))
	assert.Equal(t, "ran", fate(resumeOne(talking("a"), resumed, paused)))
}

// A passer is a wrapper that hides the tool inside it, and changes nothing.
type passer struct{ toolreg.Tool }

func TestAWrapperAndTheToolInsideItCountOnce(t *testing.T) {
	opts := []toolreg.Option{scopedMemory(), ruled(twoPayments)}
	inner, _ := testkit.Holding(t, bankThat().tool(toolreg.ReadOnly), opts...).Get("pay")
	underTheSameRules := testkit.Holding(t, passer{inner}, opts...)
	assert.Equal(t, "ran, ran, denied", fates(talking("a"), underTheSameRules, "pay 1", "pay 1", "pay 1"))

	outer := testkit.Holding(t, passer{inner})
	for range 3 {
		assert.Equal(t, "ran", fates(toolreg.InTurn(talking("b"), "redelivered"), outer, "pay 1"))
	}
	assert.Equal(t, "ran, denied", fates(talking("b"), outer, "pay 1", "pay 1"))
}

func TestARuleThatCountsWithoutAJournalSaysSo(t *testing.T) {
	inner := testkit.Holding(t, bankThat().tool(), ruled(`{"tools":["effect:destructive"],"beyond":1,"then":"refuse"}`))
	res := pay(talking("a"), toolreg.New().MustRegister(inner, toolreg.Destructive), order1)
	assert.ErrorIs(t, res.Err, toolreg.ErrUnavailable)
	assert.ErrorContains(t, res.Err, "no journal")
}

func TestUnderALimitOnRepeatsAnApprovedCallNeedsItsConversation(t *testing.T) {
	b := bankThat()
	r := testkit.Holding(t, b.tool(), toolreg.WithMaxRepeats(2), asking("pay"))
	paused := pay(talking("a"), r, order1)
	paused.Pending.Approve()
	assert.ErrorContains(t, resumeOne(t.Context(), r, paused).Err, "InConversation")
	assert.Zero(t, b.runs.Load())
	assert.Equal(t, "ran", fate(resumeOne(talking("a"), r, paused)))
}

func TestACallThatRunsAgainIsNotTakenOutByItsFirstRun(t *testing.T) {
	var r *toolreg.Registry
	turn := func() context.Context { return toolreg.InTurn(talking("a"), "turn") }
	overtaken := func(context.Context) error {
		assert.Equal(t, "ran", fates(turn(), r, "pay 1"))
		return toolreg.ErrNoEffect
	}
	r = testkit.Holding(t, bankThat(overtaken).tool(toolreg.ReadOnly), scopedMemory(), ruled(twoPayments))
	assert.Equal(t, "no_effect", fates(turn(), r, "pay 1"))
	assert.Equal(t, "ran, denied", fates(talking("a"), r, "pay 2", "pay 3"))
}

func TestRulesThatShareACountReleaseIt(t *testing.T) {
	r := testkit.Holding(t, bankThat(returns(toolreg.ErrNoEffect)).tool(), scopedMemory(), ruled(twoPayments, `{"tools":["pay"],"beyond":1,"then":"ask"}`))
	assert.Equal(t, "no_effect, ran, asks 1", fates(talking("a"), r, "pay 1", "pay 2", "pay 3"))
}
