package toolreg_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolreg/toolreg"
	"github.com/toolreg/toolreg/internal/test/testkit"
)

func passOn(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
	return next(ctx)
}

func TestARefusalThatAHandlerPassesOnFreesNoKey(t *testing.T) {
	for _, name := range []string{"pay", "y", "other"} {
		refusing := testkit.Returning(name, "", toolreg.ErrDenied)
		inner := testkit.Holding(t, refusing)
		taken, _ := inner.Get(name)
		for way, call := range map[string]func(context.Context) error{
			"Dispatch": func(ctx context.Context) error { return inner.Dispatch(ctx, toolreg.Call{Name: name}).Err },
			"a batch":  func(ctx context.Context) error { return inner.DispatchBatch(ctx, testkit.CallsTo(name), 0)[0].Err },
			"Get":      func(ctx context.Context) error { return errorOf(taken.Call(ctx, nil)) },
			"Func":     func(ctx context.Context) error { return errorOf(refusing.Call(ctx, nil)) },
		} {
			charges := 0
			r := testkit.Holding(t, toolreg.Func("pay", "", func(ctx context.Context, _ payment) (string, error) {
				charges++
				return "", fmt.Errorf("charged, but: %w", call(ctx))
			}, toolreg.Once("order")), newJournal().option())
			pay(inTurn("a"), r, `{"order":"1"}`)
			pay(inTurn("b"), r, `{"order":"1"}`)
			assert.Equal(t, 1, charges, "%s through %s", name, way)
		}
	}
}

func errorOf(_ toolreg.Output, err error) error { return err }

func TestAHandlersOwnRefusalFreesItsKey(t *testing.T) {
	runs := 0
	lookups := testkit.Holding(t, testkit.Returning("t", "", toolreg.ErrDenied))
	refusing := toolreg.Func("pay", "", func(ctx context.Context, _ payment) (string, error) {
		runs++
		res := lookups.Dispatch(ctx, toolreg.Call{Name: "t"})
		return "", &toolreg.Error{Kind: toolreg.ErrInvalidArgs, Tool: "pay", Message: res.Text()}
	})
	taken, _ := testkit.Holding(t, refusing).Get("pay")
	for name, src := range map[string]toolreg.Tool{"itself": refusing, "wrapped": wrapped{refusing}, "from Get": taken, "wrapped from Get": wrapped{taken}} {
		runs = 0
		r := toolreg.New(newJournal().option()).MustRegister(src, toolreg.Once("order"), toolreg.Prefix("x_"))
		for _, turn := range []string{"a", "b"} {
			r.Dispatch(inTurn(turn), toolreg.Call{Name: "x_pay", Args: `{"order":"1"}`})
		}
		assert.Equal(t, 2, runs, name)
	}
}

func TestAFuncCalledDirectlyIsAPartOfItsCallersCall(t *testing.T) {
	for _, opt := range []toolreg.ToolOption{nil, toolreg.Use(passOn)} {
		var kept context.Context
		question := func(text string) toolreg.Tool {
			return testkit.Doing("inner", func(ctx context.Context) (string, error) {
				kept = ctx
				toolreg.Report(ctx, toolreg.Progress{})
				answer, err := toolreg.Ask[string](ctx, text)
				return fmt.Sprint(answer, " ", toolreg.Approved(ctx), " ", toolreg.IdempotencyKey(ctx)), err
			}, opt)
		}
		r := testkit.Holding(t, toolreg.Raw(toolreg.Definition{Name: "t"}, func(ctx context.Context, args json.RawMessage) (toolreg.Output, error) {
			if _, err := question("First?").Call(ctx, args); err != nil {
				return toolreg.Output{}, err
			}
			return question("Second?").Call(ctx, args)
		}), asking("t"), newJournal().option())

		var reported []string
		ctx := toolreg.OnProgress(asTenant("acme"), func(call toolreg.Call, _ toolreg.Progress) { reported = append(reported, call.Name) })
		results := r.DispatchBatch(ctx, testkit.CallsTo("t"), 0)
		results[0].Pending.Approve()
		for _, want := range []string{"First?", "Second?"} {
			results = r.Resume(ctx, results)
			require.Equal(t, want, results[0].Pending.Reason)
			require.NoError(t, results[0].Pending.Provide("yes"))
		}
		res := r.Resume(ctx, results)[0]
		assert.Equal(t, "yes true "+res.Key, res.Text())
		assert.NotEmpty(t, res.Key)

		toolreg.Report(kept, toolreg.Progress{})
		assert.Equal(t, []string{"t", "t", "t", "t", "t"}, reported)
	}
}

func TestAFuncCalledDirectlyReturnsItsHandlersError(t *testing.T) {
	assert.Equal(t, io.EOF, errorOf(testkit.Returning("t", "", io.EOF).Call(t.Context(), nil)))
}

func TestNoWriteStartsBesideOneThatADirectCallLeftRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := stubborn(t, "inner", toolreg.Use(passOn))
		r := testkit.Holding(t, []any{toolreg.Raw(toolreg.Definition{Name: "first", Timeout: time.Second}, inner.Call), testkit.Returning("second", "", nil)})
		assert.Equal(t, []toolreg.Kind{toolreg.ErrTimeout, toolreg.ErrSkipped}, testkit.Kinds(r.DispatchBatch(t.Context(), testkit.CallsTo("first", "second"), 0)))
	})
}

func TestNothingIsRepairedAfterTheContextHasEnded(t *testing.T) {
	r := testkit.Holding(t, testkit.Taking[struct {
		Items []struct {
			N    int     `json:"n"`
			Note *string `json:"note"`
		} `json:"items"`
	}](), toolreg.WithSearch(func(toolreg.Definition) bool { return true }))
	args := `{"items":[` + strings.Repeat(`{"n":"1","note":null},`, 40_000) + `]}`
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b := r.For(toolreg.OpenAIChatStrict)
	for _, call := range []toolreg.Call{{Name: "t", Args: args}, {Name: "call_tool", Args: `{"name":"t","arguments":` + args + `}`}} {
		for _, dispatch := range []func(context.Context, []toolreg.Call, toolreg.BatchMode) []toolreg.Result{r.DispatchBatch, b.DispatchBatch} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			res := dispatch(ctx, []toolreg.Call{call}, 0)[0]
			runtime.ReadMemStats(&after)
			testkit.Failure(t, res.Err, toolreg.ErrCanceled)
			assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), len(args), call.Name)
		}
	}
}

func TestEachRunCountsItsOwnQuestions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		twiceAtOnce := func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			var other error
			var running sync.WaitGroup
			running.Go(func() { _, other = next(ctx) })
			out, err := next(ctx)
			running.Wait()
			return out, errors.Join(err, other)
		}
		r := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
			time.Sleep(time.Second)
			defer time.Sleep(time.Second)
			return toolreg.Ask[string](ctx, "Which row?")
		}, toolreg.ReadOnly), toolreg.WithMiddleware(twiceAtOnce))
		res := testkit.Send(r, "")
		require.NoError(t, res.Pending.Provide("seven"))
		assert.Equal(t, "seven", r.Resume(t.Context(), []toolreg.Result{res})[0].Text())
	})
}

func TestApproveAsksOneAtATimeAcrossSubAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r *toolreg.Registry
		var open atomic.Int32
		r = testkit.Holding(t, []any{testkit.Returning("shell", "", nil), testkit.Returning("log", "", nil)},
			toolreg.WithMiddleware(toolreg.Approve(func(ctx context.Context, inv toolreg.Invocation) error {
				if inv.Call.Name == "log" {
					return nil
				}
				assert.EqualValues(t, 1, open.Add(1))
				defer open.Add(-1)
				time.Sleep(time.Minute)
				return r.DispatchBatch(ctx, testkit.CallsTo("log"), 0)[0].Err // A call of its own does not wait for it.
			})))
		r.MustRegister(testkit.Doing("t", func(ctx context.Context) (string, error) {
			var agents sync.WaitGroup
			agents.Go(func() { assert.NoError(t, r.Dispatch(ctx, toolreg.Call{Name: "shell"}).Err) })
			agents.Go(func() { assert.NoError(t, r.Subset(nil).DispatchBatch(ctx, testkit.CallsTo("shell"), 0)[0].Err) })
			agents.Wait()
			return "", nil
		}, toolreg.ReadOnly))

		began := time.Now()
		testkit.Send(r, "")
		r.DispatchBatch(t.Context(), testkit.CallsTo("t", "t"), 0)
		assert.Equal(t, 6*time.Minute, time.Since(began))
	})
}

func TestOutputThatComesJustAfterATimeoutIsKept(t *testing.T) {
	for _, fails := range []bool{true, false} {
		for late, kept := range map[time.Duration]bool{0: true, graceTime - 1: true, graceTime + 1: false} {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Hour)
				inner := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
					<-ctx.Done()
					time.Sleep(late)
					return "=== RUN TestHang", map[bool]error{true: ctx.Err()}[fails]
				}, toolreg.Timeout(time.Minute)), toolreg.WithMiddleware(passOn))
				taken, _ := inner.Get("t")
				for _, r := range []*toolreg.Registry{inner, testkit.Holding(t, inner), testkit.Holding(t, toolreg.Raw(toolreg.Definition{Name: "t"}, taken.Call))} {
					res := testkit.Send(r, "")
					assert.True(t, testkit.Failure(t, res.Err, toolreg.ErrTimeout).InDoubt)
					assert.Equal(t, kept, strings.Contains(res.Text(), "TestHang"), late)
					assert.Equal(t, time.Minute+min(late, graceTime), res.Duration)
				}

				ctx, cancel := context.WithTimeout(t.Context(), time.Minute+time.Millisecond)
				defer cancel()
				assert.LessOrEqual(t, inner.Dispatch(ctx, toolreg.Call{Name: "t"}).Duration, time.Minute+time.Millisecond)
			})
		}
	}
}
