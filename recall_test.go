package toolreg_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A countedJournal counts round trips, and lets a test stand in their way.
type countedJournal struct {
	toolreg.Journal
	trips     atomic.Int32
	textTrips atomic.Int32 // those of them that look for text which sanitizing has altered
	before    func(context.Context) error
}

func newCountedJournal() *countedJournal {
	return &countedJournal{Journal: toolreg.NewMemoryJournal(), before: returns(nil)}
}

func (j *countedJournal) Get(ctx context.Context, key string) ([]byte, error) {
	j.trips.Add(1)
	if strings.HasPrefix(key, "text:") {
		j.textTrips.Add(1)
	}
	if err := j.before(ctx); err != nil {
		return nil, err
	}
	return j.Journal.Get(ctx, key)
}

func (j *countedJournal) Swap(ctx context.Context, key string, prev, next []byte) (bool, error) {
	j.trips.Add(1)
	if err := j.before(ctx); err != nil {
		return false, err
	}
	return j.Journal.Swap(ctx, key, prev, next)
}

func TestAFirstWriteTakesTwoRoundTripsForEachKey(t *testing.T) {
	for want, key := range map[int32]toolreg.ToolOption{2: nil, 4: once} {
		j := newCountedJournal()
		r := testkit.Holding(t, bankThat().tool(key), toolreg.WithJournal(j, tenantOf), toolreg.WithMiddleware(passOn))
		require.NoError(t, pay(inTurn("a"), r, order1).Err)
		assert.Equal(t, want, j.trips.Load())
	}
}

func TestWhateverRefusesARedeliveryItIsNotToldThatItDidNotRun(t *testing.T) {
	ended, cancel := context.WithCancel(inTurn("a"))
	cancel()
	failingInjection := toolreg.Inject("amount", func(context.Context) (any, error) { return nil, io.EOF })
	stricter := toolreg.Edit(func(d *toolreg.Definition) { d.InputSchema = []byte(`{"required":["reason"]}`) })
	for name, c := range map[string]struct {
		ctx  context.Context
		src  any
		opt  toolreg.ToolOption
		mode toolreg.BatchMode
	}{
		"middleware that refuses":    {opt: toolreg.Use(middlewareEndings["refuses"])},
		"middleware that pauses":     {opt: toolreg.Use(middlewareEndings["pauses"])},
		"middleware that panics":     {opt: toolreg.Use(middlewareEndings["panics"])},
		"refusing after next":        {opt: toolreg.Use(middlewareEndings["then refuses"])},
		"a value that is not there":  {opt: failingInjection},
		"a schema that has changed":  {opt: stricter},
		"a tool that has gone":       {src: []any{}},
		"a context that has ended":   {ctx: ended},
		"the gate of parallel calls": {opt: toolreg.Destructive, mode: toolreg.Parallel},
	} {
		j := toolreg.NewMemoryJournal()
		b := bankThat()
		require.NoError(t, pay(inTurn("a"), testkit.Holding(t, b.tool(), toolreg.WithJournal(j, tenantOf)), order1).Err)

		if c.src == nil {
			c.src = b.tool(c.opt)
		}
		if c.ctx == nil {
			c.ctx = inTurn("a")
		}
		r := testkit.Holding(t, c.src, toolreg.WithJournal(j, tenantOf))
		synctest.Test(t, func(t *testing.T) { // The look at the journal after the context's end has all the time that it needs.
			results := r.DispatchBatch(c.ctx, []toolreg.Call{{Name: "pay", Args: order1}, {Name: "pay", Args: order1}}, c.mode)
			assert.True(t, results[0].Replayed, name)
			assert.Nil(t, results[0].Pending, name)
			assert.Contains(t, results[0].Text(), "has already run", name)
			assert.NotContains(t, results[0].Text(), "receipt", name)
			assert.False(t, results[1].Replayed, name)
			assert.Equal(t, strings.Contains(name, "after next") && results[1].Pending == nil, errors.Is(results[1].Err, toolreg.ErrInDoubt), name)
		})
	}
}

func TestNoOneIsAskedAboutACallWhoseKeyIsTaken(t *testing.T) {
	asked := 0
	counting := toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error {
		asked++
		return nil
	}))
	for _, guard := range []toolreg.Option{asking("pay"), counting} {
		j := toolreg.WithJournal(toolreg.NewMemoryJournal(), tenantOf)
		tool := bankThat().tool(once)
		pay(inTurn("a"), testkit.Holding(t, tool, j), order1)
		for _, turn := range []string{"a", "b"} {
			assert.Equal(t, "receipt 1", pay(inTurn(turn), testkit.Holding(t, tool, j, guard), order1).Text())
		}
	}
	assert.Zero(t, asked)
}

func TestAKeyThatIsFreedAfterTheGateDoesNotLetACallRunUnapproved(t *testing.T) {
	b := bankThat(returns(toolreg.ErrInDoubt))
	open := testkit.Holding(t, b.tool(), scopedMemory())
	key := pay(inTurn("a"), open, order1).Key
	guarded := open.Subset(nil, asking("pay"), toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		require.NoError(t, open.Settle(ctx, key, toolreg.Output{}, toolreg.ErrNoEffect))
		return next(ctx)
	}))
	assert.False(t, pay(inTurn("a"), guarded, order1).Ran)
	assert.NotNil(t, pay(inTurn("a"), guarded, order1).Pending)
}

func TestAJournalThatCannotBeReadLeavesACallInDoubt(t *testing.T) {
	hangs := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, fault := range []func(context.Context) error{returns(io.EOF), hangs} {
		for _, m := range []toolreg.Middleware{nil, middlewareEndings["refuses"]} {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Hour) // Each statement that is left behind has a deadline.
				j := newCountedJournal()
				j.before = fault
				r := testkit.Holding(t, bankThat().tool(), toolreg.WithJournal(j, tenantOf), toolreg.WithTimeout(time.Second), toolreg.WithMiddleware(m))
				res := pay(inTurn("a"), r, order1)
				assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
				assert.Contains(t, res.Text(), "an earlier delivery of it may have taken effect")
				assert.False(t, res.Ran)
				assert.LessOrEqual(t, res.Duration, time.Second+graceTime)

				ctx, cancel := context.WithCancel(inTurn("a"))
				cancel()
				began := time.Now()
				r.DispatchBatch(ctx, orders("pay 1", "pay 2", "pay 3"), 0)
				assert.LessOrEqual(t, time.Since(began), graceTime)
			})
		}
	}
}

func TestAReplayThatMiddlewarePausesWaitsForItsReviewAgain(t *testing.T) {
	b := bankThat()
	r := testkit.Holding(t, b.tool(toolreg.Use(middlewareEndings["then pauses"])), scopedMemory())
	first := pay(inTurn("a"), r, order1)
	again := pay(inTurn("a"), r, order1)
	require.NotNil(t, again.Pending)
	assert.Equal(t, first.Pending.ID, again.Pending.ID)
	assert.Contains(t, again.Text(), "the work has started")
	assert.EqualValues(t, 1, b.runs.Load())
}

func TestARefusalLooksUpABusinessKeyThatIsInjected(t *testing.T) {
	journal := scopedMemory()
	amount := toolreg.Inject("amount", func(context.Context) (any, error) { return 5, nil })
	key := toolreg.Once("order", "amount")
	require.NoError(t, pay(inTurn("a"), testkit.Holding(t, bankThat().tool(amount, key), journal), order1).Err)

	limited := testkit.Holding(t, bankThat().tool(amount, key, toolreg.Use(middlewareEndings["refuses"])), journal)
	assert.Contains(t, pay(inTurn("b"), limited, order1).Text(), "has already run")
}

func TestARetryThatIsRefusedAfterAnotherDeliveryHasPaidIsToldSo(t *testing.T) {
	journal := scopedMemory()
	b := bankThat(returns(toolreg.ErrNoEffect))
	overtaken := func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
		_, _ = next(ctx)
		assert.NoError(t, pay(inTurn("a"), testkit.Holding(t, b.tool(), journal), order1).Err)
		return toolreg.Output{}, toolreg.ErrUnavailable
	}
	res := pay(inTurn("a"), testkit.Holding(t, b.tool(toolreg.Use(overtaken)), journal), order1)
	assert.Contains(t, res.Text(), "has already run")
	assert.ErrorIs(t, res.Err, toolreg.ErrInDoubt)
}

func TestAShortOutageDoesNotLoseAnOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backAt time.Time
		j := newCountedJournal()
		j.before = func(context.Context) error {
			if time.Now().Before(backAt) {
				return io.EOF
			}
			return nil
		}
		outage := func(context.Context) error {
			backAt = time.Now().Add(200 * time.Millisecond)
			return nil
		}
		r := testkit.Holding(t, bankThat(outage).tool(), toolreg.WithJournal(j, nil))
		assert.Empty(t, pay(inTurn("a"), r, order1).Notes)
		assert.Equal(t, "receipt 1", pay(inTurn("a"), r, order1).Text())
	})
}

func TestARefusedDeliveryWaitsToLearnWhatItsTwinDoes(t *testing.T) {
	for ending, want := range map[error]string{nil: "has already run", toolreg.ErrNoEffect: "denied"} {
		synctest.Test(t, func(t *testing.T) {
			journal := scopedMemory()
			b := bankThat(func(context.Context) error {
				time.Sleep(time.Second)
				return ending
			})
			go pay(inTurn("a"), testkit.Holding(t, b.tool(), journal), order1)
			synctest.Wait()

			refuse := func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) {
				return toolreg.Output{}, toolreg.ErrDenied
			}
			res := pay(inTurn("a"), testkit.Holding(t, b.tool(toolreg.Use(refuse)), journal), order1)
			assert.Contains(t, res.Text(), want)
			assert.Equal(t, ending == nil, errors.Is(res.Err, toolreg.ErrInDoubt))
		})
	}
}
