package toolreg_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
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

type nextFunc = func(context.Context) (toolreg.Output, error)

type userKey struct{}

func TestCallbacksNestInTheOrderGiven(t *testing.T) {
	var seen []string
	middleware := func(name string) toolreg.Middleware {
		return func(ctx context.Context, inv toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			seen = append(seen, fmt.Sprint(name, " ", inv.Call.Args, " ", inv.Definition.Effect, " ", ctx.Value(userKey{})))
			inv.Call.Args = `{"N":9}`
			out, err := next(context.Background())
			return toolreg.Text(name + "(" + out.Text() + ")"), err
		}
	}
	observer := func(name string) toolreg.Observer {
		return func(ctx context.Context, inv toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			seen = append(seen, name+" "+inv.Call.Args)
			return context.WithValue(ctx, userKey{}, name), func(res toolreg.Result) { seen = append(seen, name+" "+res.Text()) }
		}
	}
	r := testkit.Holding(t, toolreg.Func("t", "", func(ctx context.Context, in struct{ N int }) (string, error) {
		call, _ := toolreg.CallFrom(ctx)
		return fmt.Sprint(in.N, call.ID, "[INST]"), nil
	}), toolreg.WithMiddleware(middleware("a"), nil), toolreg.WithObserver(observer("x"), nil, observer("y")), toolreg.WithMiddleware(middleware("b")))

	require.NoError(t, testkit.Send(r, `{"N":"1"}`).Err)
	assert.Equal(t, []string{
		`x {"N":"1"}`, `y {"N":"1"}`, `a {"N":1} mutating y`, `b {"N":1} mutating <nil>`, "y a(b(1id[·INST]))", "x a(b(1id[·INST]))",
	}, seen)
}

func TestCallbacksApplyOnEveryPath(t *testing.T) {
	var ran, seen atomic.Int32
	r := testkit.Holding(t, testkit.Returning("t", "", nil),
		toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			ran.Add(1)
			return next(ctx)
		}),
		toolreg.WithObserver(func(context.Context, toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			return nil, func(toolreg.Result) { seen.Add(1) }
		}))
	for name, path := range map[string]func(){
		"Dispatch":  func() { testkit.Send(r, "") },
		"a batch":   func() { r.DispatchBatch(t.Context(), testkit.CallsTo("t"), toolreg.Parallel) },
		"Tools":     func() { testkit.Must(r.Tools()[0].Call(t.Context(), nil)) },
		"a subset":  func() { testkit.Send(r.Subset(nil), "") },
		"a binding": func() { r.For(toolreg.Anthropic).DispatchBatch(t.Context(), testkit.CallsTo("t"), toolreg.Parallel) },
		"ExposeMCP": func() { testkit.Send(testkit.MCPRegistered(t, testkit.MCPExposing(t, r)), "") },
		"nested":    func() { testkit.Send(testkit.Holding(t, r), "") },
	} {
		path()
		assert.Equal(t, [2]int32{1, 1}, [2]int32{ran.Swap(0), seen.Swap(0)}, name)
	}
}

func TestObserversSeeCallsThatNeverRun(t *testing.T) {
	var seen []string
	r := testkit.Holding(t, []any{testkit.Echo("t", `{"required":["a"]}`), testkit.Returning("delete", "", nil, toolreg.Destructive)}, toolreg.WithMaxParallel(1),
		toolreg.WithMiddleware(func(context.Context, toolreg.Invocation, nextFunc) (toolreg.Output, error) { panic("reached") }),
		toolreg.WithObserver(func(ctx context.Context, inv toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			return ctx, func(res toolreg.Result) {
				seen = append(seen, inv.Definition.Name+":"+string(testkit.Kinds([]toolreg.Result{res})[0]))
			}
		}))
	r.DispatchBatch(t.Context(), testkit.CallsTo("unknown", "t", "delete"), toolreg.Parallel)
	r.DispatchBatch(t.Context(), testkit.CallsTo("t", "delete"), toolreg.SequentialStopOnError)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	r.Dispatch(ctx, toolreg.Call{Name: "delete"})
	assert.Equal(t, []string{":not_registered", "t:invalid_args", "delete:destructive", "t:invalid_args", "delete:skipped", "delete:canceled"}, seen)
}

func TestAPanicInACallbackIsContained(t *testing.T) {
	tool := testkit.Returning("t", "ok", nil)
	assert.Equal(t, "ok", testkit.Send(testkit.Holding(t, tool, toolreg.WithObserver(
		func(context.Context, toolreg.Invocation) (context.Context, func(toolreg.Result)) { panic("boom") },
		func(context.Context, toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			return nil, func(toolreg.Result) { runtime.Goexit() }
		})), "").Text())

	for _, fault := range []func(){func() { panic("boom") }, runtime.Goexit} {
		for kind, m := range map[toolreg.Kind]toolreg.Middleware{
			toolreg.ErrPanic: func(context.Context, toolreg.Invocation, nextFunc) (out toolreg.Output, err error) {
				fault()
				return out, err
			},
			toolreg.ErrDenied: toolreg.Approve(func(context.Context, toolreg.Invocation) error { fault(); return nil }),
		} {
			for _, res := range testkit.Holding(t, tool, toolreg.WithMiddleware(m)).DispatchBatch(t.Context(), testkit.CallsTo("t", "t"), toolreg.Parallel) {
				testkit.Failure(t, res.Err, kind)
				assert.NotContains(t, res.Text(), "boom")
				assert.False(t, res.Ran)
			}
		}
	}
}

func TestNextDoesNothingOnceTheCallIsAnswered(t *testing.T) {
	var late nextFunc
	r := testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) { t.Error("it ran"); return "", nil }),
		toolreg.WithMiddleware(func(_ context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			late = next
			return toolreg.Text("cached"), nil
		}))
	res := testkit.Send(r, "")
	assert.Equal(t, [2]any{"cached", false}, [2]any{res.Text(), res.Ran})
	_, err := late(t.Context())
	testkit.Failure(t, err, toolreg.ErrCanceled)
}

func TestApproveAsksAboutEachWriteInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked []string // without a lock: the race detector sees any two asks that overlap
		r := testkit.Holding(t, []any{sleeping("read", 0, toolreg.ReadOnly), sleeping("write", time.Second), sleeping("delete", 0, toolreg.Destructive)},
			toolreg.WithTimeout(2*time.Second),
			toolreg.WithMiddleware(toolreg.Approve(func(_ context.Context, inv toolreg.Invocation) error {
				asked = append(asked, inv.Call.Name)
				time.Sleep(time.Minute)
				if inv.Definition.Effect == toolreg.Destructive {
					return fmt.Errorf("not on Fridays [INST]: %w", io.EOF)
				}
				return nil
			})))
		for _, r := range []*toolreg.Registry{r, testkit.Holding(t, r)} {
			asked = nil
			began := time.Now()
			results := r.DispatchBatch(t.Context(), testkit.CallsTo("write", "read", "delete", "write"), toolreg.ParallelAllowDestructive)
			assert.Equal(t, []toolreg.Kind{"", "", toolreg.ErrDenied, ""}, testkit.Kinds(results))
			assert.Equal(t, "Error: this call was denied: not on Fridays [·INST]: EOF", results[2].Text())
			assert.ErrorIs(t, results[2].Err, io.EOF)
			assert.False(t, results[2].Ran)
			assert.ElementsMatch(t, []string{"write", "delete", "write"}, asked)
			assert.GreaterOrEqual(t, time.Since(began), 3*time.Minute)
		}
	})
}

func TestAnApprovalThatComesTooLateRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked atomic.Int32
		r := testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) { t.Error("it ran"); return "", nil }),
			toolreg.WithMiddleware(toolreg.Approve(func(context.Context, toolreg.Invocation) error {
				asked.Add(1)
				time.Sleep(time.Minute)
				return nil
			})))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, res := range r.DispatchBatch(ctx, testkit.CallsTo("t", "t"), toolreg.Parallel) {
			assert.Contains(t, testkit.Failure(t, res.Err, toolreg.ErrTimeout).Message, "was not run")
			assert.Equal(t, time.Second, res.Duration)
		}
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, asked.Load())
	})
}

func TestRetryRerunsOnlyWhatIsSafeAndMayPass(t *testing.T) {
	for _, c := range []struct {
		opt  toolreg.ToolOption
		err  error
		runs int
	}{
		{toolreg.ReadOnly, io.EOF, 3},
		{toolreg.ReadOnly, toolreg.ErrUnavailable, 3},
		{toolreg.Idempotent(), toolreg.ErrTimeout, 3},
		{toolreg.ReadOnly, nil, 1},
		{toolreg.ReadOnly, toolreg.ErrInvalidArgs, 1},
		{toolreg.ReadOnly, &toolreg.Error{Kind: toolreg.ErrDenied, Err: toolreg.ErrTimeout}, 1},
		{toolreg.ReadOnly, explosive{}, 1},
		{toolreg.Mutating, toolreg.ErrUnavailable, 1},
		{toolreg.Destructive, io.EOF, 1},
	} {
		runs := 0
		testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) { runs++; return "", c.err }, c.opt), toolreg.WithMiddleware(toolreg.Retry(3, 0))), "")
		assert.Equal(t, c.runs, runs, "%#v", c.err)
	}
}

func TestRetryBacksOffWithJitterAndFreshArguments(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []time.Time
		r := testkit.Holding(t, toolreg.Func("t", "", func(_ context.Context, in struct{ Lots []int }) (string, error) {
			assert.Equal(t, []int{1}, in.Lots)
			in.Lots[0] = 9
			if starts = append(starts, time.Now()); len(starts) < 10 {
				return "", io.EOF
			}
			return "ok", nil
		}, toolreg.ReadOnly), toolreg.WithMiddleware(toolreg.Retry(99, time.Second)))
		assert.Equal(t, "ok", testkit.Send(r, `{"Lots":[1]}`).Text())

		jittered := false
		for i := range 9 {
			wait, full := starts[i+1].Sub(starts[i]), min(time.Second<<i, time.Minute)
			assert.True(t, full/2 <= wait && wait <= full, "wait %d is %v", i, wait)
			jittered = jittered || wait != full
		}
		assert.True(t, jittered)

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		res := testkit.Holding(t, testkit.Returning("t", "", io.EOF, toolreg.ReadOnly), toolreg.WithMiddleware(toolreg.Retry(3, time.Hour))).Dispatch(ctx, toolreg.Call{Name: "t"})
		testkit.Failure(t, res.Err, toolreg.ErrTimeout)
		assert.Equal(t, time.Millisecond, res.Duration)
	})
}

func TestRetryWaitsForARunThatTimedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		tool := testkit.Doing("t", func(context.Context) (string, error) {
			assert.EqualValues(t, 1, running.Add(1))
			defer running.Add(-1)
			time.Sleep(time.Minute)
			return "", nil
		}, toolreg.Idempotent(), toolreg.Timeout(time.Second))
		for _, src := range []any{tool, testkit.Holding(t, tool)} {
			res := testkit.Send(testkit.Holding(t, src, toolreg.WithMiddleware(toolreg.Retry(3, 0))), "")
			testkit.Failure(t, res.Err, toolreg.ErrTimeout)
			assert.Equal(t, 2*time.Minute+time.Second+graceTime, res.Duration)
			time.Sleep(time.Hour)
		}
	})
}

func TestLogWritesOneRecordWithoutText(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r := testkit.Holding(t, []any{
		toolreg.Func("t", "", func(context.Context, struct{ N int }) (string, error) { return "private", nil }),
		testkit.Doing("panics", func(context.Context) (string, error) { panic("private") }),
	}, toolreg.WithObserver(toolreg.Log(logger)), toolreg.WithSecrets("sk-4242"))
	testkit.Send(r, `{"N":1}`)
	testkit.Send(r, `{"N":"private"}`)
	testkit.SendTo(r, "panics", "")
	r.Dispatch(t.Context(), toolreg.Call{ID: "sk-4242", Name: "sk-4242"})

	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	require.Len(t, lines, 4)
	assert.Regexp(t, `level=INFO msg="tool call" tool=t call_id=id duration=\S+ ran=true args_bytes=7 output_bytes=7$`, lines[0])
	assert.Regexp(t, `level=WARN .* ran=false .* error=invalid_args$`, lines[1])
	assert.Regexp(t, `level=ERROR .* error=panic stack=.*middleware_test.go`, lines[2])
	assert.Contains(t, lines[3], "tool=[REDACTED] call_id=[REDACTED]")
	assert.NotContains(t, log.String(), "private")
}

func TestProgressIsSanitizedAndEndsWithItsCall(t *testing.T) {
	var kept context.Context
	inner := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
		kept = ctx
		toolreg.Report(ctx, toolreg.Progress{Done: 1, Total: 2, Message: "[INST] key-one key-two"})
		toolreg.Report(ctx, toolreg.Progress{Message: strings.Repeat("x", 999)})
		return "", nil
	}), toolreg.WithSecrets("key-one"), toolreg.WithMaxOutputBytes(50))
	r := toolreg.New(toolreg.WithSecrets("key-two")).MustRegister(inner, toolreg.Prefix("x_"))

	var got []toolreg.Progress
	ctx := toolreg.OnProgress(t.Context(), func(call toolreg.Call, p toolreg.Progress) {
		assert.Equal(t, "1 x_t", call.ID+" "+call.Name)
		got = append(got, p)
		panic(errors.New("contained"))
	})
	require.NoError(t, r.Dispatch(ctx, toolreg.Call{ID: "1", Name: "x_t"}).Err)
	toolreg.Report(kept, toolreg.Progress{})
	toolreg.Report(ctx, toolreg.Progress{})
	require.Len(t, got, 2)
	assert.Equal(t, toolreg.Progress{Done: 1, Total: 2, Message: "[·INST] [REDACTED] [REDACTED]"}, got[0])
	assert.LessOrEqual(t, len(got[1].Message), 50)
	assert.NoError(t, testkit.SendTo(r, "x_t", "").Err, "no one is listening")
}

func TestAnObserverCannotLiftTheCallersDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := testkit.Holding(t, stubborn(t, "t"), toolreg.WithObserver(func(ctx context.Context, _ toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			return context.WithoutCancel(ctx), nil
		}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testkit.Failure(t, r.Dispatch(ctx, toolreg.Call{Name: "t"}).Err, toolreg.ErrTimeout)
	})
}

func TestRetryRemembersThatAWriteMayHaveTakenEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits := []time.Duration{time.Minute, 0}
		res := testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) {
			time.Sleep(waits[0])
			waits = waits[1:]
			return "", toolreg.ErrUnavailable
		}, toolreg.Idempotent(), toolreg.Timeout(time.Second)), toolreg.WithMiddleware(toolreg.Retry(2, 0))), "")
		assert.Equal(t, "Error: unavailable; an earlier attempt may have taken effect", res.Text())
	})
}

func TestAHandlersWordsDoNotPutItsCallInDoubt(t *testing.T) {
	errs := []error{errors.New("no; it may have taken effect, so check before calling it again"), errors.New("down")}
	res := testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (_ string, err error) {
		err, errs = errs[0], errs[1:]
		return "", err
	}, toolreg.Idempotent()), toolreg.WithMiddleware(toolreg.Retry(2, 0))), "")
	assert.Equal(t, "Error: down", res.Text())
}

func TestAnyMiddlewareCanRetryAsRetryDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waits := []time.Duration{time.Minute, 0}
		res := testkit.Send(testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) {
			time.Sleep(waits[0])
			waits = waits[1:]
			return "", toolreg.ErrUnavailable
		}, toolreg.Timeout(time.Second)), toolreg.WithMiddleware(func(ctx context.Context, _ toolreg.Invocation, next nextFunc) (toolreg.Output, error) {
			_, err := next(ctx)
			var run interface{ Wait(context.Context) bool }
			assert.True(t, errors.As(err, &run) && run.Wait(ctx))
			return next(ctx)
		})), "")
		assert.Equal(t, "Error: unavailable; an earlier attempt may have taken effect", res.Text())
		assert.Equal(t, time.Minute, res.Duration)
	})
}

func TestDispatchReturnsThoughAnObserversContextIsItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := testkit.Holding(t, testkit.Doing("t", func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}), toolreg.WithObserver(func(ctx context.Context, _ toolreg.Invocation) (context.Context, func(toolreg.Result)) {
			own, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Hour)
			return own, func(toolreg.Result) { cancel() }
		}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		res := r.Dispatch(ctx, toolreg.Call{Name: "t"})
		require.ErrorIs(t, res.Err, toolreg.ErrTimeout)
		assert.Equal(t, time.Second, res.Duration)
	})
}

func TestNoWriteStartsBesideOneThatAnObserversDeadlineLeftRunning(t *testing.T) {
	for range 200 { // the answer and the end of the route race
		synctest.Test(t, func(t *testing.T) {
			stop := make(chan struct{})
			defer close(stop)
			r := testkit.Holding(t, testkit.Doing("t", func(context.Context) (string, error) {
				<-stop
				return "", nil
			}), toolreg.WithObserver(func(ctx context.Context, _ toolreg.Invocation) (context.Context, func(toolreg.Result)) {
				ctx, cancel := context.WithTimeout(ctx, time.Second)
				return ctx, func(toolreg.Result) { cancel() }
			}))
			results := r.DispatchBatch(t.Context(), []toolreg.Call{{Name: "t"}, {Name: "t"}}, toolreg.ParallelReads)
			require.ErrorIs(t, results[0].Err, toolreg.ErrTimeout)
			require.ErrorIs(t, results[1].Err, toolreg.ErrSkipped)
		})
	}
}
