package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func TestAnErrorThatIsPassedOnFreesNoKey(t *testing.T) {
	for _, kind := range []error{toolreg.ErrInvalidArgs, toolreg.ErrDenied, toolreg.ErrNoEffect} {
		raw := toolreg.Raw(toolreg.Definition{Name: "notify"}, func(context.Context, json.RawMessage) (toolreg.Output, error) {
			return toolreg.Output{}, kind
		})
		namesake := testkit.Holding(t, testkit.Returning("pay", "", kind))
		for name, ending := range map[string]func(context.Context) error{
			"a tool from Raw":              func(ctx context.Context) error { return errorOf(raw.Call(ctx, nil)) },
			"a tool of the handler's name": func(ctx context.Context) error { return pay(ctx, namesake, "").Err },
		} {
			b := bankThat(ending)
			r := testkit.Holding(t, b.tool(once), scopedMemory(), toolreg.WithMiddleware(toolreg.Retry(3, 0)))
			assert.ErrorIs(t, pay(inTurn("a"), r, order1).Err, toolreg.ErrInDoubt, "%v of %s", kind, name)
			assert.ErrorIs(t, pay(inTurn("b"), r, order1).Err, toolreg.ErrInDoubt, "%v of %s", kind, name)
			assert.EqualValues(t, 1, b.runs.Load(), "%v of %s", kind, name)
		}
	}
}

func TestAHandlersOwnErrNoEffectMayHoldTheErrorOfALookup(t *testing.T) {
	lookups := testkit.Holding(t, testkit.Returning("t", "", errors.New("down")))
	lookUp := func(ctx context.Context) error {
		return fmt.Errorf("%w: %w", toolreg.ErrNoEffect, lookups.Dispatch(ctx, toolreg.Call{Name: "t"}).Err)
	}
	r := testkit.Holding(t, bankThat(lookUp).tool(once), scopedMemory())
	assert.ErrorIs(t, pay(inTurn("a"), r, order1).Err, toolreg.ErrNoEffect)
	assert.Equal(t, "receipt 2", pay(inTurn("b"), r, order1).Text())
}

func TestARefusalThatIsPassedOnAfterAWriteIsInDoubt(t *testing.T) {
	steps := testkit.Holding(t, []any{testkit.Returning("charge", "charged", nil), testkit.Returning("notify", "", toolreg.ErrDenied)})
	for first, inDoubt := range map[string]bool{"charge": true, "notify": false} {
		lastError := func(ctx context.Context) error {
			calls := []toolreg.Call{{Name: first}, {Name: "notify"}, {Name: "charge"}}
			return steps.DispatchBatch(ctx, calls, toolreg.SequentialStopOnError)[2].Err
		}
		res := pay(inTurn("a"), testkit.Holding(t, bankThat(lastError).tool()), order1)
		require.ErrorIs(t, res.Err, toolreg.ErrSkipped)
		assert.Equal(t, inDoubt, errors.Is(res.Err, toolreg.ErrInDoubt), first)
	}
}

func TestTheRefusalOfAToolInsideItsWrapperFreesTheirKey(t *testing.T) {
	answer := errors.New("not today")
	asking := toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error { return answer }))
	journal := scopedMemory()
	inner, _ := testkit.Holding(t, bankThat().tool(once), journal, asking).Get("pay")
	r := toolreg.New(journal).MustRegister(toolreg.Raw(inner.Definition(), inner.Call), once)

	refused := pay(inTurn("a"), r, order1)
	assert.ErrorIs(t, refused.Err, toolreg.ErrDenied)
	assert.NotErrorIs(t, refused.Err, toolreg.ErrInDoubt)
	answer = nil
	assert.Equal(t, "receipt 1", pay(inTurn("b"), r, order1).Text())
}
