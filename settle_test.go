package toolreg_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

// A bank's tool "pay" ends each run as the next of its endings does, and then succeeds.
type bank struct {
	runs    atomic.Int32
	endings []func(context.Context) error
}

func bankThat(endings ...func(context.Context) error) *bank { return &bank{endings: endings} }

func returns(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func takes(d time.Duration) func(context.Context) error {
	return func(context.Context) error {
		time.Sleep(d)
		return nil
	}
}

func (b *bank) tool(opts ...toolreg.ToolOption) toolreg.Tool {
	return toolreg.Func("pay", "", func(ctx context.Context, _ payment) (string, error) {
		run := int(b.runs.Add(1))
		if run <= len(b.endings) {
			if err := b.endings[run-1](ctx); err != nil {
				return "", err
			}
		}
		return fmt.Sprint("receipt ", run), nil
	}, opts...)
}

const order1 = `{"order":"1"}`

var once = toolreg.Once("order")

func scopedMemory() toolreg.Option { return toolreg.WithJournal(toolreg.NewMemoryJournal(), tenantOf) }

func TestErrNoEffectFreesTheKeysAndKeepsTheOtherKind(t *testing.T) {
	for err, kind := range map[error]toolreg.Kind{
		toolreg.ErrNoEffect: toolreg.ErrNoEffect,
		fmt.Errorf("%w: %w", toolreg.ErrNoEffect, toolreg.ErrUnavailable):      toolreg.ErrUnavailable,
		fmt.Errorf("%w: %w", toolreg.ErrDenied, toolreg.ErrNoEffect):           toolreg.ErrDenied,
		fmt.Errorf("%w: %w", toolreg.ErrNoEffect, io.ErrUnexpectedEOF):         toolreg.ErrNoEffect,
		&toolreg.Error{Kind: toolreg.ErrUnavailable, NoEffect: true}:           toolreg.ErrUnavailable,
		&toolreg.Error{Kind: toolreg.ErrUnavailable, Err: toolreg.ErrNoEffect}: toolreg.ErrUnavailable,
	} {
		r := testkit.Holding(t, bankThat(returns(err)).tool(once), scopedMemory())
		res := reloaded(pay(inTurn("a"), r, order1))[0]
		assert.True(t, testkit.Failure(t, res.Err, kind).NoEffect, err)
		assert.ErrorIs(t, res.Err, toolreg.ErrNoEffect)
		assert.NotErrorIs(t, res.Err, toolreg.ErrInDoubt)
		assert.Equal(t, "receipt 2", pay(inTurn("a"), r, order1).Text())

		retried := pay(inTurn("a"), testkit.Holding(t, bankThat(returns(err)).tool(once), scopedMemory(), toolreg.WithMiddleware(toolreg.Retry(2, 0))), order1)
		assert.Equal(t, kind != toolreg.ErrDenied, retried.Err == nil, err)
	}
}

func TestErrNoEffectCountsOnlyWhereItIsTrue(t *testing.T) {
	mail := testkit.Returning("mail", "", toolreg.ErrNoEffect)
	mailer := testkit.Holding(t, mail)
	claims := toolreg.Use(afterNext(func() error { return toolreg.ErrNoEffect }))
	for name, c := range map[string]struct {
		ending func(context.Context) error
		opt    toolreg.ToolOption
	}{
		"beside doubt":     {returns(errors.Join(toolreg.ErrNoEffect, toolreg.ErrInDoubt)), nil},
		"of a dispatch":    {func(ctx context.Context) error { return mailer.Dispatch(ctx, toolreg.Call{Name: "mail"}).Err }, nil},
		"of a direct call": {func(ctx context.Context) error { return errorOf(mail.Call(ctx, nil)) }, nil},
		"after a success":  {returns(nil), claims},
		"after a failure":  {returns(errors.New("down")), claims},
	} {
		for _, key := range []toolreg.ToolOption{nil, once} {
			b := bankThat(c.ending)
			r := testkit.Holding(t, b.tool(c.opt, key), scopedMemory(), toolreg.WithMiddleware(toolreg.Retry(2, 0)))
			res := pay(asTenant("acme"), r, order1)
			require.Error(t, res.Err, name)
			assert.NotErrorIs(t, res.Err, toolreg.ErrNoEffect, name)
			assert.EqualValues(t, 1, b.runs.Load(), name)
		}
	}
}

func TestAWritesLostAnswerIsInDoubt(t *testing.T) {
	reset := &url.Error{Op: "Post", URL: "https://bank.test/pay", Err: io.EOF}
	refused := &url.Error{Op: "Post", URL: "https://bank.test/pay", Err: &net.OpError{Op: "dial", Err: errors.New("refused")}}
	assert.Equal(t, "tool_failed ran", verdictOf(testkit.Send(testkit.Holding(t, testkit.Returning("t", "", refused)), "")))
	assert.Equal(t, "tool_failed ran", verdictOf(testkit.Send(testkit.Holding(t, testkit.Returning("t", "", reset, toolreg.ReadOnly)), "")))

	r := testkit.Holding(t, bankThat(returns(reset)).tool(), scopedMemory())
	for _, want := range []string{"tool_failed ran doubt", "tool_failed replayed doubt"} {
		res := pay(inTurn("a"), r, order1)
		assert.Equal(t, want, verdictOf(res))
		assert.Contains(t, res.Text(), "may have taken effect")
	}
	assert.Len(t, testkit.Must(r.Unsettled(asTenant("acme"))), 1)
}

func TestUnsettledListsEachWriteOnceForItsScope(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := toolreg.NewMemoryJournal()
		b := bankThat(returns(errors.New("down")), returns(pending), returns(nil), returns(toolreg.ErrInDoubt), takes(time.Hour))
		inner := testkit.Holding(t, b.tool(once), toolreg.WithJournal(j, tenantOf), asking("pay"))
		var want []toolreg.Unsettled
		for i, tenant := range []string{"acme", "acme", "acme", "globex", "acme"} {
			turn := fmt.Sprint("turn ", i)
			results := reloaded(inner.DispatchBatch(toolreg.InTurn(asTenant(tenant), turn), orders(fmt.Sprint("pay ", i)), 0)...)
			results[0].Pending.Approve()
			ctx, cancel := context.WithTimeout(asTenant(tenant), time.Minute)
			res := inner.Resume(ctx, results)[0]
			cancel()
			want = append(want, toolreg.Unsettled{Key: res.Key, Tool: "pay", TurnID: turn, CallID: "c0", Since: time.UnixMilli(time.Now().UnixMilli()), HandedOn: i == 1})
			time.Sleep(time.Second)
		}

		for _, r := range []*toolreg.Registry{inner, inner.Subset(nil), testkit.Holding(t, inner, scopedMemory())} {
			assert.Equal(t, want[:2], testkit.Must(r.Unsettled(asTenant("acme"))))
			assert.Equal(t, want[3:4], testkit.Must(r.Unsettled(asTenant("globex"))))
		}
		everyScope := []toolreg.Unsettled{want[0], want[1], want[3]}
		assert.Equal(t, everyScope, testkit.Must(toolreg.New(toolreg.WithJournal(j, nil)).Unsettled(t.Context())))
		assert.Equal(t, everyScope, testkit.Must(testkit.Holding(t, inner).Unsettled(t.Context())))
		onlyListable := struct{ toolreg.ListableJournal }{j.(toolreg.ListableJournal)}
		assert.Equal(t, everyScope, testkit.Must(toolreg.New(toolreg.WithJournal(onlyListable, nil)).Unsettled(t.Context())))

		_, err := toolreg.New(newJournal().option()).Unsettled(asTenant("acme"))
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		_, err = inner.Unsettled(asTenant(""))
		assert.ErrorIs(t, err, toolreg.ErrUnavailable)

		for key, why := range map[string]string{want[2].Key: "has an outcome", want[3].Key: "scope", want[4].Key: "still running", "": "no write", "unknown": "no write"} {
			assert.ErrorContains(t, inner.Settle(asTenant("acme"), key, toolreg.Text("paid"), nil), why)
		}
		time.Sleep(2 * time.Hour)
	})
}

func TestOneSettleEndsAWrite(t *testing.T) {
	for _, key := range []toolreg.ToolOption{nil, once} {
		for _, lost := range []error{toolreg.ErrInDoubt, explosive{}, pending} {
			for outcome, want := range map[error]string{nil: "found [·INST] [REDACTED]", io.EOF: "found [·INST] [REDACTED]\nError: EOF", toolreg.ErrNoEffect: "receipt 2"} {
				r := testkit.Holding(t, bankThat(returns(lost)).tool(key), scopedMemory(), toolreg.WithSecrets("sk-4242"))
				res := pay(inTurn("a"), r, order1)
				assert.Error(t, r.Settle(asTenant("acme"), res.Key, toolreg.Output{Structured: []byte("{")}, nil))
				assert.Error(t, r.Settle(asTenant("acme"), res.Key, toolreg.Output{}, pending))
				require.NoError(t, r.Settle(asTenant("acme"), res.Key, toolreg.Text("found [INST] sk-4242"), outcome))

				assert.Empty(t, testkit.Must(r.Unsettled(asTenant("acme"))))
				assert.Equal(t, want, pay(inTurn("a"), r, order1).Text())
				if key != nil {
					assert.Equal(t, want, pay(inTurn("b"), r, order1).Text())
				}
				assert.ErrorContains(t, r.Settle(asTenant("acme"), res.Key, toolreg.Text("again"), nil), "has an outcome")
			}
		}
	}
}

// cutOff returns a journal that fails from when its flag is set, as it does for a process that has crashed.
func cutOff(j toolreg.Journal) (*watchedJournal, *atomic.Bool) {
	var crashed atomic.Bool
	return &watchedJournal{Journal: j, fail: func([]byte) error { return map[bool]error{true: io.EOF}[crashed.Load()] }}, &crashed
}

func TestADeliveryWaitsForTheRunOfAnother(t *testing.T) {
	for name, c := range map[string]struct {
		runTakes, crashAfter, timeout time.Duration
		opt                           toolreg.ToolOption
		want                          string
		waitsAtLeast, waitsAtMost     time.Duration
	}{
		"a long run":             {runTakes: 50 * time.Second, want: "ok replayed", waitsAtLeast: 50 * time.Second, waitsAtMost: 51 * time.Second},
		"an idempotent one":      {runTakes: 50 * time.Second, opt: toolreg.Idempotent(), want: "ok replayed", waitsAtLeast: 50 * time.Second, waitsAtMost: 51 * time.Second},
		"a longer run":           {runTakes: time.Hour, want: "in_doubt doubt", waitsAtLeast: time.Minute, waitsAtMost: time.Minute},
		"the tool's timeout":     {runTakes: time.Hour, timeout: 5 * time.Second, want: "in_doubt doubt", waitsAtLeast: 5 * time.Second, waitsAtMost: 5 * time.Second},
		"a crash":                {runTakes: time.Hour, crashAfter: 20 * time.Second, want: "in_doubt doubt", waitsAtLeast: 20 * time.Second, waitsAtMost: 30 * time.Second},
		"an idempotent's crash ": {runTakes: time.Hour, crashAfter: 20 * time.Second, opt: toolreg.Idempotent(), want: "ok ran", waitsAtLeast: 20 * time.Second, waitsAtMost: 30 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			defer time.Sleep(2 * time.Hour)
			j := toolreg.NewMemoryJournal()
			doomed, crashed := cutOff(j)
			if c.crashAfter > 0 {
				time.AfterFunc(c.crashAfter, func() { crashed.Store(true) })
			}
			tool := bankThat(takes(c.runTakes)).tool(once, c.opt)
			go pay(inTurn("a"), testkit.Holding(t, tool, doomed.option()), order1)
			synctest.Wait()

			res := pay(inTurn("a"), testkit.Holding(t, tool, toolreg.WithJournal(j, tenantOf), toolreg.WithTimeout(c.timeout)), order1)
			assert.Equal(t, c.want, verdictOf(res), name)
			assert.NotEmpty(t, res.Key, name)
			assert.GreaterOrEqual(t, res.Duration, c.waitsAtLeast, name)
			assert.LessOrEqual(t, res.Duration, c.waitsAtMost, name)
		})
	}
}

func TestALostRunsLateOutcomeDoesNotReplaceASettledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, crashed := cutOff(toolreg.NewMemoryJournal())
		tool := bankThat(func(context.Context) error {
			crashed.Store(true)
			time.Sleep(time.Hour)
			crashed.Store(false)
			return nil
		}).tool(once)
		go pay(inTurn("a"), testkit.Holding(t, tool, j.option()), order1)
		time.Sleep(time.Minute)

		r := testkit.Holding(t, tool, toolreg.WithJournal(j.Journal, tenantOf))
		require.NoError(t, r.Settle(asTenant("acme"), testkit.Must(r.Unsettled(asTenant("acme")))[0].Key, toolreg.Text("settled"), nil))
		time.Sleep(2 * time.Hour)
		assert.Equal(t, "settled", pay(inTurn("a"), r, order1).Text())
	})
}

func TestARegistryWithoutAJournalRemembersResumedCalls(t *testing.T) {
	b := bankThat(returns(nil), returns(explosive{}))
	var zero toolreg.Registry
	r := zero.MustRegister(b.tool())
	for _, want := range []string{"ok replayed", "in_doubt doubt"} {
		results := reloaded(pay(t.Context(), r.Subset(nil, asking("pay")), order1))
		results[0].Pending.Approve()
		r.Subset(nil, asking("pay")).Resume(t.Context(), results)
		assert.Equal(t, want, verdictOf(r.Subset(nil, asking("pay")).Resume(t.Context(), results)[0]))
	}
	assert.EqualValues(t, 2, b.runs.Load())
	assert.Len(t, testkit.Must(r.Unsettled(t.Context())), 1)
	assert.Empty(t, testkit.Must(new(toolreg.Registry).Unsettled(t.Context())))
}
